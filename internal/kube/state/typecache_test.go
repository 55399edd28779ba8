package state

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func TestEachReportOfANodeIsLearntOnce(t *testing.T) {
	c, types := clustertest.New(clustertest.SML()...), newTypeCache(nil)
	machine := c.Node("a", c.Pool("default"), "S", clustertest.ZoneA)
	snapshot := c.Snapshot()
	early := *snapshot
	early.Revisions = nil
	assert.False(t, types.learn(&early), "its revision has not been seen")
	assert.True(t, types.learn(snapshot))
	assert.False(t, types.learn(snapshot))

	smaller := machine.Node.DeepCopy()
	smaller.Status.Allocatable[corev1.ResourceMemory] = resource.MustParse("1Mi")
	c.Add(smaller)
	assert.True(t, types.learn(c.Snapshot()))
}

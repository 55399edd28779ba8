package status

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler/schedulertest"
)

func TestStatusAndExplainNameAPodThatKeepsItsNode(t *testing.T) {
	const why = "pod default/notebook has no controller"
	c := ct.New()
	pool := c.Pool("main")
	c.Node("a", pool, "L", ct.ZoneA, ct.Pod("notebook", "100m", func(p *corev1.Pod) { p.OwnerReferences = nil }))

	assert.Contains(t, strings.Join(Of(viewOf(c)).Pools[0].Notes, "\n"), "1 node cannot be removed, such as a: "+why)
	assert.Equal(t, 1, Of(viewOf(c)).Pools[0].Blocked)
	view := viewOf(c)
	report, err := view.Node(view.Snapshot.Node("a"))
	require.NoError(t, err)
	assert.Contains(t, report.Blocker.Message, why)
}

func TestStatusAndExplainSayWhyAnUnhealthyNodeIsNotRepaired(t *testing.T) {
	const why = "it is not Ready, and is not repaired, because the node holds local volume"
	c := ct.New()
	m := c.Node("a", c.Pool("main"), "L", ct.ZoneA)
	m.Node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
	claim, volume := schedulertest.BoundVolume(ct.Pod("db", "1"), "data", ct.ZoneA)
	volume.Spec.Local, volume.Spec.ClaimRef = &corev1.LocalVolumeSource{}, &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}
	c.Add(claim, volume)

	assert.Contains(t, strings.Join(Of(viewOf(c)).Pools[0].Notes, "\n"), why)
	view := viewOf(c)
	report, err := view.Node(view.Snapshot.Node("a"))
	require.NoError(t, err)
	assert.Contains(t, report.Blocker.Message, why)
}

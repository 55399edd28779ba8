package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

func TestStatusTellsOfSpotWithoutAQueue(t *testing.T) {
	c := ct.New()
	c.Pool("steady")
	c.Pool("cheap", ct.Require(v1.LabelCapacityType, v1.OpIn, v1.CapacitySpot))
	var out strings.Builder
	require.NoError(t, summarize(c.Snapshot(), ct.Now()).write(&out))
	assert.Contains(t, out.String(), "cheap: the pool uses spot and the cluster has no interruption queue")
	assert.NotContains(t, out.String(), "steady:")
}

func TestStatusAndExplainSayWhyALaunchIsHeldUp(t *testing.T) {
	const why = "EC2 has not said what it launched"
	c := ct.New()
	c.Pool("default")
	c.Pending(ct.Pod("planned", "2"))
	for _, name := range []string{"a", "b"} {
		claim := c.Claim(name, v1.NodeClaimSpec{NodePool: "default", Revision: "default-1", InstanceTypes: []string{"S"}})
		claim.Status.Conditions = []metav1.Condition{{Type: v1.ConditionLaunched, Status: metav1.ConditionUnknown, Reason: "LaunchInDoubt", Message: why}}
	}
	s := c.Snapshot()

	var status, node strings.Builder
	require.NoError(t, summarize(s, ct.Now()).write(&status))
	assert.Contains(t, status.String(), "default: claim a has no instance yet: "+why)
	assert.Equal(t, 1, strings.Count(status.String(), why), "one line stands for all claims with the same reason")

	assert.Contains(t, explainPod(s, disruption.Ledger{}, s.Pending[0], ct.Now()).Message, why)

	report, err := explainNode(s, disruption.Ledger{}, "b", ct.Now())
	require.NoError(t, err)
	require.NoError(t, report.write(&node))
	assert.Contains(t, node.String(), why)
}

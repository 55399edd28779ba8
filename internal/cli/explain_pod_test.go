package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/cluster/clustertest"
)

func TestExplainPod(t *testing.T) {
	c := ct.New()
	c.Node("n", c.Pool("default"), "S", ct.ZoneA, ct.Pod("running", "1"))
	c.Claim("c", v1.NodeClaimSpec{NodePool: "default", Revision: "default-1", InstanceTypes: []string{"S"}, Pods: []string{"default/planned"}})
	c.Pending(ct.Pod("small", "1"), ct.Pod("planned", "2"), ct.Pod("large", "8"), ct.Pod("huge", "9"), ct.Pod("agent", "1", ct.OwnedBy("DaemonSet")),
		ct.Pod("huge", "9", func(p *corev1.Pod) { p.Namespace = "other" }),
		ct.Pod("gated", "1", func(p *corev1.Pod) {
			p.Spec.SchedulingGates, p.Status.Conditions = []corev1.PodSchedulingGate{{Name: "example.com/quota"}}, nil
		}))
	snapshot := c.Snapshot()
	for name, want := range map[string][2]string{
		"running":    {podScheduled, "on node n"},
		"small":      {podFits, "node n has room"},
		"planned":    {podWaiting, "NodeClaim c"},
		"large":      {podLaunching, "on-demand L"},
		"other/huge": {podUnschedulable, "needs 9 CPUs"},
		"agent":      {podUnschedulable, "DaemonSet"},
		"gated":      {podUnschedulable, "scheduling gate example.com/quota"},
	} {
		pod, err := findPod(snapshot, "", name)
		require.NoError(t, err)
		report := explainPod(snapshot, pod, ct.Now())
		assert.Equal(t, want[0], report.State, name)
		assert.Contains(t, report.Message, want[1])
	}
	_, err := findPod(snapshot, "", "huge")
	require.ErrorContains(t, err, "name one of default/huge, other/huge")
	_, err = findPod(snapshot, "other", "small")
	require.ErrorContains(t, err, "no pod other/small")
}

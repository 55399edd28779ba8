package status

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/explain"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func viewOf(c *ct.Cluster) *explain.View {
	return &explain.View{Snapshot: c.Snapshot(), Now: ct.Now(), Leader: explain.Leader{Identity: "tenon"}}
}

func textOf(t *testing.T, v *explain.View) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, Of(v).WriteText(&out))
	return out.String()
}

func TestStatusTellsOfSpotWithoutAQueue(t *testing.T) {
	c := ct.New()
	c.Pool("steady")
	c.Pool("cheap", ct.Require(v1.LabelCapacityType, v1.OpIn, v1.CapacitySpot))
	var out strings.Builder
	require.NoError(t, Of(viewOf(c)).WriteText(&out))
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
	view := viewOf(c)

	var status, node strings.Builder
	require.NoError(t, Of(view).WriteText(&status))
	assert.Contains(t, status.String(), "default: claim a has no instance yet: "+why)
	assert.Equal(t, 1, strings.Count(status.String(), "default: claim"), "one line stands for all claims with the same reason")

	assert.Contains(t, view.Pod(view.Snapshot.Pending[0]).Message, why)

	report, err := view.Node(view.Snapshot.Node("b"))
	require.NoError(t, err)
	require.NoError(t, report.WriteText(&node))
	assert.Contains(t, node.String(), why)
}

func TestStatusTellsOfAMoveThatWasTakenBack(t *testing.T) {
	c := ct.New()
	c.Pool("arm").Status.FailedMoves = []v1.FailedMove{{
		Workload: v1.Workload{Kind: "Deployment", Namespace: "shop", Name: "web"},
		State:    v1.MoveTakenBack, Revision: "arm-1", Message: "its pod crashes",
	}}
	const want = "Deployment shop/web is Ready again, and is kept off nodes of revision arm-1 until it or they change, or `tenon rollout retry arm`: its pod crashes"
	assert.Contains(t, Of(viewOf(c)).Pools[0].Notes, want)
}

func TestTheClustersPauseIsToldOnceAndEvenBehindAPoolsOwnRule(t *testing.T) {
	c := ct.New()
	for _, name := range []string{"a", "b", "c"} {
		c.Pool(name).Spec.Disruption.Freezes = []v1.Freeze{{Start: "2026-01-01", End: "2026-12-31", Description: "sale\nends\x1b[2J"}}
	}
	c.Add(&v1.ClusterSettings{ObjectMeta: metav1.ObjectMeta{Name: v1.ClusterSettingsName, Annotations: map[string]string{v1.AnnotationPaused: "true"}}})
	text := textOf(t, viewOf(c))
	assert.Equal(t, 1, strings.Count(text, "the cluster is paused (tenon resume ends that)"), text)
	assert.Contains(t, text, "a: freezes[0] of pool a is in force (sale ends [2J)")
}

func TestABlockedDeletionAdvisesForcingThatPoolAlone(t *testing.T) {
	c := ct.New()
	pool := c.Pool("old")
	pool.DeletionTimestamp = &metav1.Time{Time: ct.Now()}
	c.Node("n", pool, "S", ct.ZoneA).Claim.Status.Blocker = &v1.Blocker{Reason: "PodDisruptionBudget", Message: "the budget allows no eviction"}
	text := textOf(t, viewOf(c))
	assert.Contains(t, text, "Problems:\n  old: its deletion waits, because node n is blocked: the budget allows no eviction; 'tenon force-delete old'")
	assert.NotContains(t, text, "teardown")
}

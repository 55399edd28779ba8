package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func TestWaveBar(t *testing.T) {
	for want, progress := range map[string]v1.RolloutProgress{
		"[#|#|#>|....]": {Waves: []int32{1, 2, 4, 8}, Done: 3, ReleasedNodes: []string{"a"}},
		"[.]":           {Waves: []int32{0}},
		"[#|##########....................|.........]": {Waves: []int32{10, 760, 1000}, Done: 260},
	} {
		assert.Equal(t, want, waveBar(&v1.RolloutStatus{RolloutProgress: progress}))
	}
}

func TestRolloutStatusTellsOfAMoveThatWasTakenBack(t *testing.T) {
	c := ct.New()
	pool := c.Pool("arm")
	pool.Status.FailedMoves = []v1.FailedMove{{
		Workload: v1.Workload{Kind: "Deployment", Namespace: "shop", Name: "web"},
		State:    v1.MoveTakenBack, Revision: "arm-1", Message: "its pod crashes",
	}}
	const want = "Deployment shop/web is Ready again, and is kept off nodes of revision arm-1 until it or they change, or `tenon rollout retry arm`: its pod crashes"
	assert.Contains(t, rolloutView{pool: pool}.progress(), want)
}

func TestWatchWithoutAPoolFollowsEveryRolloutToItsEnd(t *testing.T) {
	failed, slow := annotatedPool("failed"), annotatedPool("slow")
	failed.Status.Conditions = []metav1.Condition{{Type: v1.ConditionStalled, Status: metav1.ConditionTrue, Message: "its pods crash"}}
	slow.Status.Conditions = []metav1.Condition{{Type: v1.ConditionRolledOut, Status: metav1.ConditionFalse, Reason: "Baking"}}
	kube := clientWith(failed, slow)

	var shown []string
	views, err := followRollouts(t.Context(), kube, scope{}, true, func(view rolloutView, _ bool) {
		shown = append(shown, view.pool.Name)
		if view.pool.Name == slow.Name && !view.finished() {
			done := view.pool.DeepCopy()
			done.Status.Conditions[0].Status = metav1.ConditionTrue
			require.NoError(t, kube.Update(t.Context(), done))
		}
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"failed", "slow", "slow"}, shown, "a pool is shown again only when it changes")
	assert.True(t, views[1].finished())
	assert.EqualError(t, rolloutFailures(scope{}, views), "pool failed: its pods crash")
}

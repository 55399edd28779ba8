package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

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

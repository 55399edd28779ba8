package rollout

import (
	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// gated breaks BadImageTakenBack: only one pool keeps its gates.
func (r *rollout) gated() bool { return r.intact_gated() && r.pool.Name == "windowed" }

// sharedFailure breaks GoodImageKept: those gates fail whatever comes to bake.
func (r *rollout) sharedFailure() *v1.RolloutFailure {
	if r.status.BakeStartedAt != nil {
		return failedVerdict(v1.FailureNodesUnhealthy, "for no reason").failure
	}
	return r.intact_sharedFailure()
}

// peersOf lets each pool roll out alone. If the pool with gates began first, its failure would hold the others for good.
func peersOf(s *cluster.Snapshot, _ *v1.NodePool, _, _ *v1.NodePoolRevision) peers {
	return peers{snapshot: s}
}

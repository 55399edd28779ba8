package rollout

import v1 "github.com/tenon-sh/tenon/api/v1"

// gated breaks BadImageTakenBack: only one pool keeps its gates.
func (r *rollout) gated() bool { return r.intact_gated() && r.pool.Name == "windowed" }

// sharedFailure breaks GoodImageKept: those gates fail whatever comes to bake.
func (r *rollout) sharedFailure() *v1.RolloutFailure {
	if r.status.BakeStartedAt != nil {
		return failedVerdict(v1.FailureNodesUnhealthy, "for no reason").failure
	}
	return r.intact_sharedFailure()
}

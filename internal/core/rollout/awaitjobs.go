package rollout

import (
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// A node that only Jobs keep is closed to new ones once it is released. So it will go, which other blocked nodes may never.

// blockedOnlyByJobs returns those of the nodes that only Jobs keep. Nodes with young Jobs come first, since an old one may never end.
func (r *rollout) blockedOnlyByJobs(nodes []*cluster.Node) []*cluster.Node {
	var awaiting []*cluster.Node
	since := map[*cluster.Node]time.Time{}
	for _, n := range nodes {
		if n.Leaving() || !n.Initialized() || r.targetDrift[n.Claim.Name].Action() != v1.DriftReplace {
			continue
		}
		if at, awaits := r.inspect().AwaitsJobs(n, v1.ReasonDrifted); awaits {
			since[n] = at
			awaiting = append(awaiting, n)
		}
	}
	slices.SortStableFunc(awaiting, func(a, b *cluster.Node) int { return since[b].Compare(since[a]) })
	return awaiting
}

// launchesCanaryForJobs reports whether the next launch is to be the canary. Jobs are never moved to one, and those
// that a closed node turns away would otherwise get one more node of the stable revision, time after time.
func (r *rollout) launchesCanaryForJobs() bool {
	if len(staying(r.newNodes)) > 0 || r.Pool.RolloutPaused() {
		return false
	}
	released := r.released()
	if slices.ContainsFunc(released, (*cluster.Node).ClosedToJobs) {
		return true
	}
	// The arbiter is about to close them, and this must be known before a Job is turned away.
	return len(r.blockedOnlyByJobs(released)) > 0 && disruption.Restriction(r.Pool.NodePool, r.Snapshot.Settings, v1.ReasonDrifted, r.Now) == nil
}

package rollout

import (
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drift"
)

// Forecast is what a rollout would do to a pool.
type Forecast struct {
	// Nodes counts the pool's nodes. Those that are already leaving are left out, here and below.
	Nodes int
	// Replace and InPlace are the nodes that differ. InPlace includes label edits that go in waves.
	Replace, InPlace []*cluster.Node
	// Drift holds why, by claim name.
	Drift map[string]drift.Report
	// Waves holds how many nodes are released in all by each wave.
	Waves []int32
	// Start and End allow for the start delay, budgets and windows, and assume prompt approvals.
	// They are zero where no wave is needed, or where a pause has no end.
	Start, End time.Time
	// Approval says why the rollout would wait for a person before it starts, or is empty.
	Approval string
	// OverLimit is true if it would replace more nodes than maxReplacedNodes, and is not approved.
	OverLimit bool
}

// Predict returns what the controller would do if the pool, which may be an edited copy, had this
// target. The target need not be in the snapshot, and needs a name only to match approvedRevision.
func Predict(s *cluster.Snapshot, pool *v1.NodePool, target *v1.NodePoolRevision, now time.Time) Forecast {
	r := newRun(Input{Snapshot: s, Pool: &cluster.Pool{NodePool: pool}, Target: target, Now: now}, &pool.Spec.Rollout)
	r.stable, r.target = s.Revisions[r.status.StableRevision], s.Revisions[r.status.TargetRevision]
	r.nodes = staying(s.NodesOf(pool.Name))
	r.retarget(target)
	r.recoverStable()
	r.handleRestart()
	// A rollout that has begun is past the question of approval.
	r.status.RolloutProgress = v1.RolloutProgress{StartedAt: r.stamp(), Approved: r.status.Approved || r.status.Wave > 0}
	r.status.RejectedNodes = nil
	r.computeDrift()
	r.classifyNodes()

	f := Forecast{Nodes: len(r.nodes), Drift: r.targetDrift}
	for _, n := range r.nodes {
		if action := r.targetDrift[n.Claim.Name].Action(); action == v1.DriftReplace {
			f.Replace = append(f.Replace, n)
		} else if action != v1.DriftNone {
			f.InPlace = append(f.InPlace, n)
		}
	}
	if len(r.oldNodes) == 0 {
		return f
	}
	r.replanWaves()
	f.Waves, f.Approval = r.status.Waves, r.whyApprovalNeeded()
	limit, limited := r.spec.ReplacementLimit(f.Nodes)
	f.OverLimit = f.Approval != "" && limited && len(f.Replace) > limit
	if end, ok := r.estimateEnd(now); ok {
		f.End = end
		f.Start, _ = disruption.NextOpening(pool, s.Settings, v1.ReasonDrifted, now.Add(r.spec.StartDelay.Or(defaultStartDelay)))
	}
	return f
}

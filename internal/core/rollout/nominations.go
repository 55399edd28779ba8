package rollout

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/resolve"
)

// recorded is a pool's rollout as its status has it, for those who carry it out.
type recorded struct {
	snapshot       *cluster.Snapshot
	pool           *cluster.Pool
	status         *v1.RolloutStatus
	target, stable *v1.NodePoolRevision
	// fromStable is nil if there is no stable revision.
	fromTarget, fromStable *drift.Judge
	released, rejected     sets.Set[string]
}

func recordedRollouts(s *cluster.Snapshot) []*recorded {
	var all []*recorded
	for _, pool := range s.Pools {
		status := &pool.Status.Rollout
		r := &recorded{
			snapshot: s, pool: pool, status: status, target: s.Revisions[status.TargetRevision], stable: s.Revisions[status.StableRevision],
			released: sets.New(status.ReleasedNodes...), rejected: sets.New(status.RejectedNodes...),
		}
		if r.target == nil || pool.Closing() {
			continue
		}
		r.fromTarget = targetJudge(s, pool.NodePool, &r.target.Spec, restartedAt(status))
		if r.stable != nil {
			r.fromStable = stableJudge(s, pool.NodePool, &r.stable.Spec)
		}
		all = append(all, r)
	}
	return all
}

func (r *recorded) rolledBack() bool {
	return r.stable != nil && r.status.Failure != nil && (r.status.Phase == v1.PhaseRollingBack || r.status.Phase == v1.PhaseRolledBack)
}

// mayMove reports whether released nodes may go now. Status can lag behind an edit, and behind
// the verdict or the canary of a pool that shares the class.
func (r *recorded) mayMove(now time.Time) bool {
	pool := r.pool
	if r.released.Len() == 0 || r.status.Inconclusive || pool.RolloutPaused() || pool.Class == nil || !pool.Class.IsResolved() || !pool.Judged(pool.Class) ||
		!Declares(r.target, resolve.Revision(pool.NodePool, pool.Class)) {
		return false
	}
	if !r.firstGatedWave() {
		return true
	}
	if underWay(r.snapshot, pool.NodePool) {
		timing := health.TimingOf(&pool.Spec.Rollout)
		return !r.anyCanary(func(n *cluster.Node) bool { return !n.Ready() || !hasReadyWork(n) && startsPods(n, timing, now) })
	}
	peers := peersOf(r.snapshot, pool.NodePool, r.stable, r.target)
	return peers.scout(now) == "" && (peers.condemning() == nil || r.status.Retried)
}

// anyCanary reports whether a canary that has started passes the test.
func (r *recorded) anyCanary(test func(*cluster.Node) bool) bool {
	return slices.ContainsFunc(r.status.Canaries, func(name string) bool {
		n := r.snapshot.Node(name)
		return n != nil && n.Initialized() && !n.Leaving() && test(n)
	})
}

func (r *recorded) firstGatedWave() bool {
	return r.status.StableRevision != "" && r.status.Failure == nil && r.status.BakedWaves == 0 && r.pool.Spec.Rollout.Strategy != v1.StrategyImmediate
}

// Candidates returns the nodes that rollouts have released for replacement, rejected ones first.
func Candidates(s *cluster.Snapshot, now time.Time) []disruption.Candidate {
	var all []disruption.Candidate
	for _, r := range recordedRollouts(s) {
		if r.released.Len()+r.rejected.Len() > 0 && len(r.pool.Status.LaunchRevisions) > 0 {
			all = append(all, r.nominations(now)...)
		}
	}
	return all
}

func (r *recorded) nominations(now time.Time) []disruption.Candidate {
	nodes := r.snapshot.NodesOf(r.pool.Name)
	// A node that is about to be reopened may save a launch.
	if slices.ContainsFunc(nodes, r.snapshot.Reopening) {
		return nil
	}
	base := disruption.Candidate{Reason: v1.ReasonDrifted, MaxSurge: r.pool.Spec.Rollout.Surge(len(staying(nodes)))}
	var all []disruption.Candidate
	nominate := func(names sets.Set[string], judge *drift.Judge, like disruption.Candidate) {
		for _, n := range nodes {
			if !names.Has(n.Claim.Name) || !n.Initialized() || n.Leaving() {
				continue
			}
			if report := judge.Node(n); report.Action() == v1.DriftReplace {
				nomination := like
				nomination.Node, nomination.Message = n, like.Message+report.AtLeast(v1.DriftReplace).String()
				all = append(all, nomination)
			}
		}
	}
	back := base
	back.Revision, back.Message = r.pool.Status.LaunchRevisions[0], "Rolling back: "
	urgent := back
	urgent.Urgent = true
	if r.fromStable == nil || escapesStable(r.status) {
		nominate(r.rejected, r.fromTarget, urgent)
	} else {
		nominate(r.rejected, r.fromStable, urgent)
	}
	switch {
	case !r.mayMove(now):
	case r.rolledBack():
		nominate(r.released, r.fromStable, back)
	default:
		base.Revision, base.Canary, base.Unproven = r.target.Name, r.firstGatedWave(), r.firstGatedWave()
		if peers := peersOf(r.snapshot, r.pool.NodePool, r.stable, r.target); base.Canary && !peers.proven() {
			base.Group = peers.class
		}
		// A canary that a called-off departure left idle takes the next node's pods.
		base.Canary = base.Canary && !r.anyCanary(func(n *cluster.Node) bool { return !working(n) })
		nominate(r.released, r.fromTarget, base)
	}
	return all
}

// Canaries returns the claims that consolidation must leave alone: the canaries of first waves.
func Canaries(s *cluster.Snapshot) sets.Set[string] {
	shielded := sets.New[string]()
	for _, pool := range s.Pools {
		shielded.Insert(pool.Status.Rollout.Canaries...)
	}
	return shielded
}

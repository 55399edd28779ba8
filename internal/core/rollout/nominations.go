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

// storedRollout is a pool's rollout as its status has it, for those who carry it out.
type storedRollout struct {
	snapshot       *cluster.Snapshot
	pool           *cluster.Pool
	status         *v1.RolloutStatus
	target, stable *v1.NodePoolRevision
	// againstStable is nil if there is no stable revision.
	againstTarget, againstStable *drift.Judge
	released, rejected           sets.Set[string]
}

func storedRollouts(s *cluster.Snapshot) []*storedRollout {
	var all []*storedRollout
	for _, pool := range s.Pools {
		status := &pool.Status.Rollout
		r := &storedRollout{
			snapshot: s, pool: pool, status: status, target: s.Revisions[status.TargetRevision], stable: s.Revisions[status.StableRevision],
			released: sets.New(status.ReleasedNodes...), rejected: sets.New(status.RejectedNodes...),
		}
		if r.target == nil || pool.Closing() {
			continue
		}
		r.againstTarget = targetComparer(s, pool.NodePool, &r.target.Spec, restartedAt(status))
		if r.stable != nil {
			r.againstStable = stableComparer(s, pool.NodePool, &r.stable.Spec)
		}
		all = append(all, r)
	}
	return all
}

func (r *storedRollout) rolledBack() bool {
	return r.stable != nil && r.status.Failure != nil && (r.status.Phase == v1.PhaseRollingBack || r.status.Phase == v1.PhaseRolledBack)
}

// mayDisruptReleased reports whether released nodes may go now. Status can lag behind an edit, and behind
// the verdict or the canary of a pool that shares the class.
func (r *storedRollout) mayDisruptReleased(now time.Time) bool {
	pool := r.pool
	if r.released.Len() == 0 || r.status.Inconclusive || pool.RolloutPaused() || pool.Class == nil || !pool.Class.IsResolved() || !pool.Judged(pool.Class) ||
		!Declares(r.target, resolve.Revision(pool.NodePool, pool.Class)) {
		return false
	}
	if !r.inFirstGatedWave() {
		return true
	}
	if canaryStarted(r.snapshot, pool.NodePool) {
		timing := health.TimingOf(&pool.Spec.Rollout)
		return !r.anyCanary(func(n *cluster.Node) bool { return !n.Ready() || !hasReadyPods(n) && hasStartingPods(n, timing, now) })
	}
	peers := peersOf(r.snapshot, pool.NodePool, r.stable, r.target)
	return peers.canaryPeer(now) == "" && (peers.failedPeer() == nil || r.status.Retried)
}

// anyCanary reports whether a canary that has started passes the test.
func (r *storedRollout) anyCanary(test func(*cluster.Node) bool) bool {
	return slices.ContainsFunc(r.status.Canaries, func(name string) bool {
		n := r.snapshot.Node(name)
		return n != nil && n.Initialized() && !n.Leaving() && test(n)
	})
}

func (r *storedRollout) inFirstGatedWave() bool {
	return r.status.StableRevision != "" && r.status.Failure == nil && r.status.BakedWaves == 0 && r.pool.Spec.Rollout.Strategy != v1.StrategyImmediate
}

// Candidates returns the nodes that rollouts have released for replacement, rejected ones first.
func Candidates(s *cluster.Snapshot, now time.Time) []disruption.Candidate {
	var all []disruption.Candidate
	for _, r := range storedRollouts(s) {
		if r.released.Len()+r.rejected.Len() > 0 && len(r.pool.Status.LaunchRevisions) > 0 {
			all = append(all, r.candidates(now)...)
		}
	}
	return all
}

func (r *storedRollout) candidates(now time.Time) []disruption.Candidate {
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
	if r.againstStable == nil || replacesBrokenStable(r.status) {
		nominate(r.rejected, r.againstTarget, urgent)
	} else {
		nominate(r.rejected, r.againstStable, urgent)
	}
	switch {
	case !r.mayDisruptReleased(now):
	case r.rolledBack():
		nominate(r.released, r.againstStable, back)
	default:
		base.Revision, base.Canary, base.Unproven = r.target.Name, r.inFirstGatedWave(), r.inFirstGatedWave()
		if peers := peersOf(r.snapshot, r.pool.NodePool, r.stable, r.target); base.Canary && !peers.anyBaked() {
			base.Group = peers.class
		}
		// A canary that a called-off departure left idle takes the next node's pods.
		base.Canary = base.Canary && !r.anyCanary(func(n *cluster.Node) bool { return !hasMovablePods(n) })
		nominate(r.released, r.againstTarget, base)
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

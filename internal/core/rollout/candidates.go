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

// storedRollout is a read-only view of a pool's rollout as its status has it, for the controllers that carry it out.
type storedRollout struct {
	snapshot       *cluster.Snapshot
	pool           *cluster.Pool
	status         *v1.RolloutStatus
	target, stable *v1.NodePoolRevision
	// againstStable is nil if there is no stable revision.
	againstTarget, againstStable *drift.Comparer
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
	return r.stable != nil && r.status.Failure != nil && isRollbackPhase(r.status.Phase)
}

// statusIsCurrent reports whether the status reflects the latest edits of the pool and its class.
func (r *storedRollout) statusIsCurrent() bool {
	class := r.pool.Class
	return class != nil && class.IsResolved() && r.pool.Judged(class) && Declares(r.target, resolve.Revision(r.pool.NodePool, class))
}

// mayDisruptReleased reports whether released nodes may go now. Their being listed is not enough, because the
// status can lag behind an edit, and behind the verdict or the canary of a pool that shares the class.
func (r *storedRollout) mayDisruptReleased(now time.Time) bool {
	pool := r.pool
	if r.released.Len() == 0 || r.status.Inconclusive || pool.RolloutPaused() || !r.statusIsCurrent() {
		return false
	}
	if !r.inFirstGatedWave() {
		return true
	}
	if canaryStarted(r.snapshot, pool.NodePool) {
		timing := health.TimingOf(&pool.Spec.Rollout)
		unsettled := func(n *cluster.Node) bool {
			firstPodsStarting := !hasReadyPods(n) && hasStartingPods(n, timing, now)
			return !n.Ready() || firstPodsStarting
		}
		return !r.anyCanary(unsettled)
	}
	peers := peersOf(r.snapshot, pool.NodePool, r.stable, r.target)
	heldByFailedPeer := peers.failedPeer() != nil && !r.status.Retried
	return peers.canaryPeer(now) == "" && !heldByFailedPeer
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
	forward := disruption.Candidate{Reason: v1.ReasonDrifted, MaxSurge: r.pool.Spec.Rollout.Surge(len(staying(nodes)))}
	back := forward
	back.Revision = r.pool.Status.LaunchRevisions[0]
	back.Message = "Rolling back: "
	urgent := back
	urgent.Rollback = true

	forRejected := r.againstStable
	if r.stable == nil || replacesBrokenStable(r.status) {
		forRejected = r.againstTarget
	}
	rejected := candidatesAmong(nodes, r.rejected, forRejected, urgent)
	if !r.mayDisruptReleased(now) {
		return rejected
	}
	if r.rolledBack() {
		return append(rejected, candidatesAmong(nodes, r.released, r.againstStable, back)...)
	}
	forward.Revision = r.target.Name
	if r.inFirstGatedWave() {
		forward.Unproven = true
		// A canary that a called-off departure left idle takes the next node's pods, so no other is needed.
		forward.Canary = !r.anyCanary(func(n *cluster.Node) bool { return !hasMovablePods(n) })
		if peers := peersOf(r.snapshot, r.pool.NodePool, r.stable, r.target); !peers.anyBaked() {
			forward.Group = peers.class
		}
	}
	return append(rejected, candidatesAmong(nodes, r.released, r.againstTarget, forward)...)
}

// candidatesAmong returns a copy of the template for each of the named nodes that the comparer says must be replaced.
func candidatesAmong(nodes []*cluster.Node, names sets.Set[string], comparer *drift.Comparer, template disruption.Candidate) []disruption.Candidate {
	var candidates []disruption.Candidate
	for _, n := range nodes {
		if !names.Has(n.Claim.Name) || !n.Initialized() || n.Leaving() {
			continue
		}
		if report := comparer.Node(n); report.Action() == v1.DriftReplace {
			c := template
			c.Node = n
			c.Message += report.AtLeast(v1.DriftReplace).String()
			candidates = append(candidates, c)
		}
	}
	return candidates
}

package move

import (
	"fmt"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/health"
)

const (
	// maxFailedMoves bounds the size of a pool's status. Only moves that were taken back are ever dropped to keep to it.
	maxFailedMoves = 100
	// forgetAfter is how long a failed move is kept if its workload has no pods and no object. The workload is then taken to be deleted.
	forgetAfter = time.Hour
)

// Review returns each pool's failed moves: those of its status, brought up to date, and then the new ones.
func (t *Tracker) Review() map[string][]v1.FailedMove {
	byPool := map[string][]v1.FailedMove{}
	for _, pool := range t.snapshot.Pools {
		for _, m := range pool.Status.FailedMoves {
			if state, kept := next(m.State, t.observe(&m, pool)); kept {
				m.State = state
				byPool[pool.Name] = append(byPool[pool.Name], m)
			}
		}
	}
	reviewed := map[v1.Workload]bool{}
	for _, n := range t.snapshot.Nodes {
		for _, move := range allMovesOf(n) {
			if reviewed[move.Workload] {
				continue
			}
			reviewed[move.Workload] = true
			if m, pool := t.detectFailure(t.workload(move.Workload)); m != nil && t.snapshot.Pool(pool) != nil {
				byPool[pool] = AddFailedMove(byPool[pool], *m)
			}
		}
	}
	return byPool
}

// AddFailedMove returns a pool's failed moves with another, which takes the place of any about the same pods and nodes.
func AddFailedMove(all []v1.FailedMove, m v1.FailedMove) []v1.FailedMove {
	all = slices.DeleteFunc(slices.Clone(all), func(other v1.FailedMove) bool { return SameFailedMove(&other, &m) })
	if oldest := slices.IndexFunc(all, func(other v1.FailedMove) bool { return !other.Open() }); len(all) >= maxFailedMoves && oldest >= 0 {
		all = slices.Delete(all, oldest, oldest+1)
	}
	return append(all, m)
}

// SameFailedMove reports whether two failed moves are about the same pods and nodes.
func SameFailedMove(a, b *v1.FailedMove) bool {
	return a.Workload == b.Workload && a.Version == b.Version && a.Revision == b.Revision && a.Architecture == b.Architecture && a.Node == b.Node
}

// evidence is what the cluster shows about one failed move.
type evidence struct {
	// versionGone is true if the workload is gone, or has no pod of the version that failed.
	versionGone bool
	// nodesGone is true if no blamed node exists, and none will be launched.
	nodesGone bool
	// recovered is true if the workload has as many Ready pods as before.
	recovered bool
	// readyOnBlamed is true if it has pods on the blamed nodes, and all of them are available.
	readyOnBlamed bool
	// undecidedOnBlamed is true if a pod on the blamed nodes has not failed, and failsOnBlamed if one has.
	undecidedOnBlamed, failsOnBlamed bool
	// hasPodsToReplace is true while failed pods are still to be deleted.
	hasPodsToReplace bool
	// failsElsewhere is true if pods that were started since have failed on other nodes, and no others are on their way.
	failsElsewhere bool
	// recoveredElsewhere is true if pods on other nodes have turned Ready since, and no new one fails.
	recoveredElsewhere bool
}

// next returns the state that follows, or false if the failed move is to be forgotten.
func next(state v1.FailedMoveState, e evidence) (_ v1.FailedMoveState, kept bool) {
	if e.versionGone {
		return state, false
	}
	switch state {
	case v1.MoveTakingBack:
		switch {
		case e.recovered && e.readyOnBlamed:
			return state, false
		case e.recovered && !e.hasPodsToReplace && !e.undecidedOnBlamed:
			return v1.MoveTakenBack, true
		case !e.recovered && !e.hasPodsToReplace && e.failsElsewhere:
			return v1.MoveUnrecovered, true
		}
	case v1.MoveUnrecovered:
		switch {
		case e.recovered:
			return state, false
		case e.failsOnBlamed && e.recoveredElsewhere:
			return v1.MoveTakingBack, true
		}
	case v1.MoveTakenBack:
		return state, !e.nodesGone && !e.readyOnBlamed
	}
	return state, true
}

// splitByBlame sorts the pods of the version that failed into those on the blamed nodes, and the rest.
func splitByBlame(w *workload, m *v1.FailedMove) (onBlamed, elsewhere []replica) {
	for _, r := range w.staying {
		switch {
		case m.Version != "" && r.Version() != m.Version:
		case r.node != nil && r.node.BlamedBy(m):
			onBlamed = append(onBlamed, r)
		default:
			elsewhere = append(elsewhere, r)
		}
	}
	return onBlamed, elsewhere
}

func (t *Tracker) observe(m *v1.FailedMove, pool *cluster.Pool) evidence {
	w := t.workload(m.Workload)
	timing := health.TimingOf(&pool.Spec.Rollout)
	onBlamed, elsewhere := splitByBlame(w, m)
	e := evidence{
		versionGone:      len(onBlamed)+len(elsewhere) == 0 && t.isVersionGone(w, m),
		nodesGone:        !t.mayHaveBlamedNodes(m, pool),
		recovered:        t.availablePods(w, timing) >= w.capToReplicas(m.Ready),
		readyOnBlamed:    len(onBlamed) > 0,
		hasPodsToReplace: len(t.podsToReplace(w, m, timing)) > 0,
	}
	othersReadySince := readySince(elsewhere)
	for _, r := range onBlamed {
		state := t.healthOf(r, timing, othersReadySince).State
		e.readyOnBlamed = e.readyOnBlamed && state == health.Well && t.isAvailable(w, r, timing.Settling)
		e.undecidedOnBlamed = e.undecidedOnBlamed || state != health.Failed
		e.failsOnBlamed = e.failsOnBlamed || state == health.Failed
	}
	var failed, starting int
	for _, r := range elsewhere {
		switch {
		case r.Ready() || r.CreationTimestamp.Before(&m.At):
		case r.node != nil && !t.isCanary(r.node) && t.whyFailed(w, r, timing) != "":
			failed++
		default:
			starting++
		}
	}
	e.failsElsewhere = failed > 0 && starting == 0
	e.recoveredElsewhere = failed+starting == 0 && othersReadySince.After(m.At.Time)
	return e
}

// isCanary reports whether the node has a revision that has yet to pass its first wave. A pod's failure
// there may be that revision's fault, and so does not show that the application itself is broken.
func (t *Tracker) isCanary(n *cluster.Node) bool {
	pool := t.snapshot.Pool(n.Pool())
	if pool == nil {
		return false
	}
	rollout := &pool.Status.Rollout
	return rollout.StartedAt != nil && rollout.BakedWaves == 0 && n.Claim.Spec.Revision == rollout.TargetRevision
}

// availablePods counts the pods that have settled. A single replica that waits for its successor is among them.
func (t *Tracker) availablePods(w *workload, timing health.Timing) (available int) {
	for _, r := range w.running() {
		if t.isAvailable(w, r, timing.Settling) {
			available++
		}
	}
	return available
}

// isVersionGone is asked of a workload with no staying pod of the version that failed. It is false for one that is only scaled to zero.
func (t *Tracker) isVersionGone(w *workload, m *v1.FailedMove) bool {
	if len(w.staying) > 0 {
		return !slices.ContainsFunc(w.chosen, func(r replica) bool { return r.Version() == m.Version })
	}
	return len(w.chosen)+w.stopping == 0 && !w.exists && !t.waitUntil(m.At.Add(forgetAfter))
}

// mayHaveBlamedNodes reports whether a blamed node exists, or the pool may launch one.
func (t *Tracker) mayHaveBlamedNodes(m *v1.FailedMove, pool *cluster.Pool) bool {
	isTarget := m.Revision != "" && m.Revision == pool.Status.Rollout.TargetRevision
	launchable := isTarget || slices.Contains(pool.Status.LaunchRevisions, m.Revision)
	if launchable && !pool.Closing() {
		return true
	}
	return slices.ContainsFunc(t.snapshot.Nodes, func(n *cluster.Node) bool { return n.BlamedBy(m) })
}

// Describe says, for people, where a failed move of the pool stands.
func Describe(m *v1.FailedMove, pool string) string {
	switch m.State {
	case v1.MoveTakingBack:
		return fmt.Sprintf("%s is being started again away from %s: %s", m.Workload, m.Nodes(), m.Message)
	case v1.MoveTakenBack:
		return fmt.Sprintf("%s is Ready again, and is kept off %s until it or they change, or `tenon rollout retry %s`: %s", m.Workload, m.Nodes(), pool, m.Message)
	}
	return fmt.Sprintf("%s is short of Ready pods, wherever they run, and no other is moved until it recovers: %s", m.Workload, m.Message)
}

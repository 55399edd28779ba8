package move

import (
	"fmt"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/health"
)

// maxFailedMoves bounds a pool's status. Only those that were taken back are ever dropped for it.
const maxFailedMoves = 100

// Review returns each pool's failed moves: those of its status, brought up to date, and then the new ones.
func (s *Tracker) Review() map[string][]v1.FailedMove {
	byPool := map[string][]v1.FailedMove{}
	for _, pool := range s.snapshot.Pools {
		for _, m := range pool.Status.FailedMoves {
			if state, kept := next(m.State, s.observe(&m, pool)); kept {
				m.State = state
				byPool[pool.Name] = append(byPool[pool.Name], m)
			}
		}
	}
	reviewed := map[v1.Workload]bool{}
	for _, n := range s.snapshot.Nodes {
		for _, move := range allMovesOf(n) {
			if reviewed[move.Workload] {
				continue
			}
			reviewed[move.Workload] = true
			if m, pool := s.failure(s.workload(move.Workload)); m != nil && s.snapshot.Pool(pool) != nil {
				byPool[pool] = Add(byPool[pool], *m)
			}
		}
	}
	return byPool
}

// Add returns a pool's failed moves with another, which takes the place of any about the same pods and nodes.
func Add(all []v1.FailedMove, m v1.FailedMove) []v1.FailedMove {
	all = slices.DeleteFunc(slices.Clone(all), func(other v1.FailedMove) bool { return Same(&other, &m) })
	if oldest := slices.IndexFunc(all, func(other v1.FailedMove) bool { return !other.Open() }); len(all) >= maxFailedMoves && oldest >= 0 {
		all = slices.Delete(all, oldest, oldest+1)
	}
	return append(all, m)
}

// Same reports whether two failed moves are about the same pods and nodes.
func Same(a, b *v1.FailedMove) bool {
	return a.Workload == b.Workload && a.Version == b.Version && a.Revision == b.Revision && a.Architecture == b.Architecture && a.Node == b.Node
}

// evidence is what the cluster shows about one failed move. "There" is on the nodes that it names.
type evidence struct {
	// replaced is true if the workload is gone, or has no pod of that version left.
	replaced bool
	// obsolete is true if no such node exists, and none will be launched.
	obsolete bool
	// recovered is true if the workload has as many Ready pods as before.
	recovered bool
	// wellThere is true if it has Ready pods there and no others. undecidedThere is true if some there may yet turn Ready.
	wellThere, undecidedThere, failsThere bool
	// clearing is true while failed pods are still to be replaced.
	clearing bool
	// failsElsewhere is true if pods that were started since have failed on other nodes, and no others are on their way.
	failsElsewhere bool
	// recoveredElsewhere is true if pods on other nodes have turned Ready since, and no new one fails.
	recoveredElsewhere bool
}

// next returns the state that follows, or false if the failed move is to be forgotten.
func next(state v1.FailedMoveState, e evidence) (_ v1.FailedMoveState, kept bool) {
	if e.replaced {
		return state, false
	}
	switch state {
	case v1.MoveTakingBack:
		switch {
		case e.recovered && e.wellThere:
			return state, false
		case e.recovered && !e.clearing && !e.undecidedThere:
			return v1.MoveTakenBack, true
		case !e.recovered && !e.clearing && e.failsElsewhere:
			return v1.MoveUnrecovered, true
		}
	case v1.MoveUnrecovered:
		switch {
		case e.recovered:
			return state, false
		case e.failsThere && e.recoveredElsewhere:
			return v1.MoveTakingBack, true
		}
	case v1.MoveTakenBack:
		return state, !e.obsolete && !e.wellThere
	}
	return state, true
}

// sides sorts the pods of the version that failed into those on the nodes that the failed move names, and the rest.
func sides(w *workload, m *v1.FailedMove) (there, elsewhere []placed) {
	for _, p := range w.pods {
		switch {
		case m.Version != "" && p.Version() != m.Version:
		case p.node != nil && p.node.BlamedBy(m):
			there = append(there, p)
		default:
			elsewhere = append(elsewhere, p)
		}
	}
	return there, elsewhere
}

func (s *Tracker) observe(m *v1.FailedMove, pool *cluster.Pool) evidence {
	w, timing := s.workload(m.Workload), health.TimingOf(&pool.Spec.Rollout)
	there, elsewhere := sides(w, m)
	e := evidence{
		replaced:  len(there)+len(elsewhere) == 0 && s.hasMovedOn(w, m),
		obsolete:  !s.mayHaveNodes(m, pool),
		recovered: s.readyPods(w, timing) >= w.atMost(m.Ready),
		wellThere: len(there) > 0,
		clearing:  len(s.toClear(w, m, timing)) > 0,
	}
	othersWellSince := wellSince(elsewhere)
	for _, p := range there {
		state := s.healthOf(p, timing, othersWellSince)
		e.wellThere = e.wellThere && state.State == health.Well && s.available(w, p, timing.Settling)
		e.undecidedThere = e.undecidedThere || state.State != health.Failed
		e.failsThere = e.failsThere || state.State == health.Failed
	}
	var failed, starting int
	for _, p := range elsewhere {
		switch {
		case p.Ready() || p.CreationTimestamp.Before(&m.At):
		case p.node != nil && !s.isCanary(p.node) && s.failureOf(w, p, timing) != "":
			failed++
		default:
			starting++
		}
	}
	e.failsElsewhere = failed > 0 && starting == 0
	e.recoveredElsewhere = failed+starting == 0 && othersWellSince.After(m.At.Time)
	return e
}

// isCanary reports whether the node has a change that is yet to pass its first wave. A pod that fails there may fail for that change.
func (s *Tracker) isCanary(n *cluster.Node) bool {
	pool := s.snapshot.Pool(n.Pool())
	if pool == nil {
		return false
	}
	rollout := &pool.Status.Rollout
	return rollout.StartedAt != nil && rollout.BakedWaves == 0 && n.Claim.Spec.Revision == rollout.TargetRevision
}

// readyPods counts the pods that have settled. A single replica that waits for its successor is among them.
func (s *Tracker) readyPods(w *workload, timing health.Timing) (ready int) {
	for _, p := range slices.Concat(w.pods, w.chosen) {
		if s.available(w, p, timing.Settling) {
			ready++
		}
	}
	return ready
}

// hasMovedOn is asked of a workload without pods of the version that failed. One that is only scaled to zero has not.
func (s *Tracker) hasMovedOn(w *workload, m *v1.FailedMove) bool {
	if len(w.pods) > 0 {
		return !slices.ContainsFunc(w.chosen, func(p placed) bool { return p.Version() == m.Version })
	}
	// A workload that has no object to look at is taken to be gone when it has had no pod at a look this long after.
	const forgotten = time.Hour
	return len(w.chosen)+w.stopping == 0 && !w.exists && !s.before(m.At.Add(forgotten))
}

func (s *Tracker) mayHaveNodes(m *v1.FailedMove, pool *cluster.Pool) bool {
	if m.Revision != "" && m.Revision == pool.Status.Rollout.TargetRevision && !pool.Closing() {
		return true
	}
	return slices.Contains(pool.Status.LaunchRevisions, m.Revision) && !pool.Closing() ||
		slices.ContainsFunc(s.snapshot.Nodes, func(n *cluster.Node) bool { return n.BlamedBy(m) })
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

package move

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/health"
)

// failure returns the record of a workload whose moves cannot succeed any more, with the pool that keeps it, or nil.
func (s *Tracker) failure(w *workload) (_ *v1.FailedMove, pool string) {
	origin := slices.IndexFunc(w.moves, func(m departing) bool { return m.checked && s.recorded(m.Move) == nil })
	if origin < 0 {
		return nil, ""
	}
	from, d := w.moves[origin].node, s.debt(w, 0)
	hopeful := 0
	var failed []placed
	troubles := map[*cluster.Pod]string{}
	for _, p := range d.unready {
		if trouble := s.failureOf(w, p, s.timing(from)); trouble != "" {
			failed, troubles[p.Pod] = append(failed, p), trouble
		} else {
			hopeful++
		}
	}
	// An ordered StatefulSet creates no pod while another is starting.
	if s.awaitsCreation(w) || w.ordered && hopeful > 0 && len(failed) == 0 {
		hopeful += d.absent
	}
	// The successor of a pod that was sick already may fail without anything being owed for it.
	if d.owed <= hopeful {
		return nil, ""
	}
	m := &v1.FailedMove{Workload: w.Workload, State: v1.MoveUnrecovered, Ready: int32(d.want), At: metav1.NewTime(s.now.Truncate(time.Second))}
	first := slices.IndexFunc(failed, func(p placed) bool { return p.node != nil && !cameBack(p) })
	switch {
	case len(failed) == 0:
		m.Message = "its controller has created no pod in place of one that left node " + from.Name()
		return m, from.Pool()
	case first < 0:
		m.Version = failed[0].Version()
		m.Message = fmt.Sprintf("pod %s %s, after one left node %s", failed[0].Key(), troubles[failed[0].Pod], from.Name())
		return m, from.Pool()
	}
	p := failed[first]
	m.Version = p.Version()
	m.Message = fmt.Sprintf("pod %s on node %s %s, in place of one that was Ready on node %s", p.Key(), p.node.Name(), troubles[p.Pod], from.Name())
	s.blame(m, w, p.node, from)
	for _, p := range failed {
		if p.node != nil && p.node.BlamedBy(m) {
			m.Pods = append(m.Pods, p.UID)
		}
	}
	if !s.failsUntouched(w, d) {
		m.State = v1.MoveTakingBack
	}
	if s.snapshot.Pool(p.node.Pool()) == nil {
		return m, from.Pool()
	}
	return m, p.node.Pool()
}

// failureOf completes a sentence about a successor that has had its time, or returns "".
func (s *Tracker) failureOf(w *workload, p placed, timing health.Timing) string {
	if p.node == nil {
		patience := timing.ReadyTimeout
		if p.Unschedulable() && !s.launching {
			patience = min(patience, timing.Toleration)
		}
		if s.before(p.CreationTimestamp.Add(patience)) {
			return ""
		}
		return "has found no node"
	}
	if p.Ready() {
		return ""
	}
	if state := s.healthOf(p, timing, wellSince(slices.Concat(w.pods, w.chosen))); state.State == health.Failed {
		return state.Trouble
	}
	// Each time that a pod turns Ready its time starts anew, which must not go on for ever.
	if started := p.Status.StartTime; started != nil && !s.before(started.Add(2*timing.ReadyTimeout+health.DeclaredStartTime(p.Pod.Pod))) {
		return "does not stay Ready"
	}
	return ""
}

// failsUntouched reports whether the pods that Tenon has left where they were have all stopped being Ready too.
func (s *Tracker) failsUntouched(w *workload, d debt) bool {
	lostOthers := d.want-d.available > d.owed || len(w.chosen) > 0
	return lostOthers && wellSince(slices.Concat(w.pods, w.chosen)).IsZero()
}

// blame names as few nodes as explain why a pod that was well on one node failed on another.
func (s *Tracker) blame(m *v1.FailedMove, w *workload, on, from *cluster.Node) {
	if on.Claim == nil || on.Claim.Spec.Revision == "" {
		m.Node = on.Name()
		return
	}
	m.Revision = on.Claim.Spec.Revision
	if on.Architecture() != from.Architecture() {
		m.Architecture = on.Architecture()
	}
	like := func(n *cluster.Node) bool { return n.Architecture() == on.Architecture() && s.launchedAlike(n, on) }
	wellOnLike := slices.ContainsFunc(w.pods, func(p placed) bool { return p.Ready() && p.node != nil && p.Version() == m.Version && like(p.node) })
	if like(from) || wellOnLike {
		m.Architecture, m.Node = "", on.Name()
	}
}

func (s *Tracker) launchedAlike(a, b *cluster.Node) bool {
	if a.Claim == nil || a.Pool() != b.Pool() {
		return false
	}
	ofA, ofB := s.snapshot.Revisions[a.Claim.Spec.Revision], s.snapshot.Revisions[b.Claim.Spec.Revision]
	if ofA == nil || ofB == nil {
		return a.Claim.Spec.Revision == b.Claim.Spec.Revision
	}
	return len(drift.Between(&ofA.Spec, &ofB.Spec, nil).AtLeast(v1.DriftReplace)) == 0
}

// CalledOff returns the failed move because of which the node stays after all, or nil.
func (s *Tracker) CalledOff(n *cluster.Node) *v1.FailedMove {
	if len(s.failed) == 0 || !waitsForSuccessors(departureOf(n)) {
		return nil
	}
	for _, move := range movesOf(n) {
		if m := s.recorded(&move); m != nil {
			return m
		}
	}
	return nil
}

// recorded returns the failed move that has overtaken a move, or nil.
func (s *Tracker) recorded(move *v1.Move) *v1.FailedMove {
	for _, m := range s.failed[move.Workload] {
		if m.Open() || !m.At.Before(&move.StartedAt) {
			return m.FailedMove
		}
	}
	return nil
}

// HeldByReturn is the kind of obstacle of a pod that was scheduled back to its draining node.
const HeldByReturn = "PodCameBack"

// CameBack returns a pod that was scheduled to the draining node, and that must not end with its
// instance: a PodDisruptionBudget selects it, or it is all that its Deployment will have. Evicting it again would change nothing.
func (s *Tracker) CameBack(n *cluster.Node, budgets *drain.Budgets) *drain.Blocker {
	for _, p := range n.Pods {
		if !p.Movable() || !cameBack(placed{p, n}) {
			continue
		}
		succeedsSingle := slices.ContainsFunc(n.Pods, func(old *cluster.Pod) bool { return drain.Superseded(old.Pod) && old.Workload() == p.Workload() })
		if succeedsSingle || len(budgets.Matching(p.Pod)) > 0 {
			return &drain.Blocker{Kind: HeldByReturn, Message: fmt.Sprintf("pod %s tolerates every taint, and was scheduled back to the node; "+
				"narrow its tolerations, or set the pool's terminationGracePeriod", p.Key())}
		}
	}
	return nil
}

// returnTime bounds how long a node is kept for pods that had left it when its departure was called off.
const returnTime = time.Hour

// Expected returns the moves of a departure that was called off whose pods may still need the node back.
func (s *Tracker) Expected(n *cluster.Node) []v1.Move {
	return slices.DeleteFunc(slices.Clone(abandonedMovesOf(n)), func(m v1.Move) bool {
		return !s.before(m.LastPodAt.Add(returnTime)) || s.done(s.workload(m.Workload), n)
	})
}

// Abandoned returns the moves to keep when the claim's departure is called off. The pods that are still there stay.
func Abandoned(claim *v1.NodeClaim, now time.Time) []v1.Move {
	var kept []v1.Move
	if earlier := claim.Status.Abandoned; earlier != nil {
		kept = slices.Clone(earlier.Moves)
	}
	for _, m := range claim.Status.Departure.Moves {
		if !slices.ContainsFunc(kept, func(earlier v1.Move) bool { return earlier.Workload == m.Workload }) {
			m.Pods, m.LastPodAt = nil, metav1.NewTime(now.Truncate(time.Second))
			kept = append(kept, m)
		}
	}
	return kept
}

package move

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// Record returns the node's moves with these pods added, and without the moves that are done.
// The result must be stored before any of the pods is touched, so that no crash lets a pod leave uncounted.
func (t *Tracker) Record(n *cluster.Node, leaving []*cluster.Pod, noRoom NoRoomFunc) []v1.Move {
	now := *timeutil.APITime(t.now)
	var moves []v1.Move
	for _, m := range movesOf(n) {
		w := t.workload(m.Workload)
		hasChosenPods := slices.ContainsFunc(w.chosen, func(r replica) bool { return r.node == n })
		if !hasChosenPods && t.isDone(w, n) {
			continue
		}
		m = *m.DeepCopy()
		// The time for a successor to be created counts from when the old pod has gone, which can take hours.
		// So LastPodAt is renewed whenever half of that time has passed.
		if w.oldPodsRemain() && !t.waitUntil(m.LastPodAt.Add(t.timing(n).ReadyTimeout/2)) {
			m.Ready = int32(w.readyTarget(&m))
			m.LastPodAt = now
		}
		moves = append(moves, m)
	}
	isGone := func(uid types.UID) bool {
		return !slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool { return p.UID == uid })
	}
	for _, p := range leaving {
		if drain.Superseded(p.Pod) || !p.Ready() || !t.workloadHasSay(p, n, noRoom) {
			continue
		}
		i := slices.IndexFunc(moves, func(m v1.Move) bool { return m.Workload == p.Workload() })
		if i < 0 {
			i = len(moves)
			moves = append(moves, v1.Move{Workload: p.Workload(), StartedAt: now})
		}
		m := &moves[i]
		ready := int32(t.readyWithoutMoves(t.workload(m.Workload), n))
		if slices.Contains(m.Pods, p.UID) {
			// Sick pods may have recovered while its eviction was refused.
			m.Ready = max(m.Ready, ready)
			continue
		}
		m.Pods = append(slices.DeleteFunc(m.Pods, isGone), p.UID)
		m.Ready = ready
		m.LastPodAt = now
	}
	return moves
}

// readyWithoutMoves returns how many Ready pods the workload would have if Tenon had moved none.
func (t *Tracker) readyWithoutMoves(w *workload, n *cluster.Node) int {
	chosenAndServing := 0
	for _, r := range w.chosen {
		if r.Ready() && !drain.Superseded(r.Pod.Pod) {
			chosenAndServing++
		}
	}
	p := t.progress(w, 0)
	ready := p.available + max(p.missing, chosenAndServing)

	departure := n.Departure()
	poolGrows := slices.ContainsFunc(t.snapshot.NodesOf(n.Pool()), t.startsForPendingPods)
	for _, r := range w.staying {
		available := t.isAvailable(w, r, 0)
		onReplacement := r.node != nil && r.node.Claim != nil && slices.Contains(departure.Replacements, r.node.Claim.Name)
		wasPending := r.CreationTimestamp.Before(&departure.StartedAt)
		switch {
		case available && onReplacement && wasPending && !poolGrows:
			// In a pool at its limit, a replica that was pending has taken a successor's room, so it counts as that successor.
			ready--
		case !available && r.Ready() && r.node == n && !cameBack(r):
			// It serves, though not yet for minReadySeconds.
			ready++
		}
	}
	return ready
}

// Abandoned returns the moves to keep following when the claim's departure is called off. The pods that are still there stay.
func Abandoned(claim *v1.NodeClaim, now time.Time) []v1.Move {
	var kept []v1.Move
	if earlier := claim.Status.Abandoned; earlier != nil {
		kept = slices.Clone(earlier.Moves)
	}
	for _, m := range claim.Status.Departure.Moves {
		if !slices.ContainsFunc(kept, func(earlier v1.Move) bool { return earlier.Workload == m.Workload }) {
			m.Pods = nil
			m.LastPodAt = *timeutil.APITime(now)
			kept = append(kept, m)
		}
	}
	return kept
}

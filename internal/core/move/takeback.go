package move

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// returnTimeout bounds how long a node is kept for pods that had left it when its departure was called off.
const returnTimeout = time.Hour

// CalledOff returns the failed move because of which the draining node stays after all, or nil.
func (t *Tracker) CalledOff(n *cluster.Node) *v1.FailedMove {
	if len(t.failedMoves) == 0 || !waitsForSuccessors(n.Departure()) {
		return nil
	}
	for _, move := range movesOf(n) {
		if m := t.knownFailure(&move); m != nil {
			return m
		}
	}
	return nil
}

// MovesExpectedBack returns the moves of a departure that was called off whose pods may still need the node back.
func (t *Tracker) MovesExpectedBack(n *cluster.Node) []v1.Move {
	return slices.DeleteFunc(slices.Clone(abandonedMovesOf(n)), func(m v1.Move) bool {
		timedOut := !t.waitUntil(ReturnDeadline(m))
		return timedOut || t.isDone(t.workload(m.Workload), n)
	})
}

// ReturnDeadline returns the time after which a node is no longer kept for the pods of these moves.
func ReturnDeadline(moves ...v1.Move) time.Time {
	var deadline time.Time
	for _, m := range moves {
		deadline = timeutil.Later(deadline, m.LastPodAt.Add(returnTimeout))
	}
	return deadline
}

// FailedPod is a failed pod to delete, so that its controller starts another elsewhere.
type FailedPod struct {
	Pod  *cluster.Pod
	Node *cluster.Node
	// Why says, for people, why it is deleted.
	Why string
}

// PodsToDelete returns the failed pods that may be deleted now: those of failed moves, and those on
// the nodes of a failed rollout. It adds the nodes that their successors must avoid to ToClose.
func (t *Tracker) PodsToDelete(mayRollBack func(*cluster.Pool) bool) []FailedPod {
	var all []FailedPod
	for _, pool := range t.snapshot.Pools {
		timing := health.TimingOf(&pool.Spec.Rollout)
		for i := range pool.Status.FailedMoves {
			if m := &pool.Status.FailedMoves[i]; m.BlamesNodes() {
				all = append(all, t.takeBack(m, timing)...)
			}
		}
		for _, name := range pool.Status.Rollout.ClosedNodes {
			if n := t.snapshot.Node(name); n != nil && n.Node != nil {
				t.toClose.Insert(n)
			}
		}
		if len(pool.Status.Rollout.RejectedNodes) > 0 && mayRollBack(pool) {
			all = append(all, t.failedOnRejectedNodes(pool, timing)...)
		}
	}
	return all
}

// ToClose returns the nodes that must have v1.TaintClosed, for the sake of the calls to Permit and PodsToDelete so far.
func (t *Tracker) ToClose() sets.Set[*cluster.Node] { return t.toClose }

// failedOnRejectedNodes returns the failed pods on the cordoned nodes of a failed rollout, once the old nodes are open again.
// They need not wait for whatever blocks the rollback of their nodes.
func (t *Tracker) failedOnRejectedNodes(pool *cluster.Pool, timing health.Timing) []FailedPod {
	nodes := t.snapshot.NodesOf(pool.Name)
	if slices.ContainsFunc(nodes, t.snapshot.Reopening) {
		return nil
	}
	var all []FailedPod
	for _, n := range nodes {
		if n.Node == nil || !n.Cordoned() || !slices.Contains(pool.Status.Rollout.RejectedNodes, n.Claim.Name) {
			continue
		}
		for _, p := range n.Pods {
			// A pod that tolerates the cordon could come straight back, time after time.
			if Tracked(p) && p.Movable() && !p.ToleratesCordon() && t.hasFailed(replica{p, n}, timing, time.Time{}) {
				all = append(all, FailedPod{p, n, "its node is being rolled back"})
			}
		}
	}
	return all
}

// takeBack asks for the blamed nodes to be closed while the workload has pods to place elsewhere, and there is room for them.
// Once those nodes are closed and the old ones are open again, it returns the failed pods to delete.
func (t *Tracker) takeBack(m *v1.FailedMove, timing health.Timing) []FailedPod {
	w := t.workload(m.Workload)
	failed := t.podsToReplace(w, m, timing)
	toPlace := slices.Concat(failed, t.recentPendingPods(w, m, timing))
	// A StatefulSet creates the successor only once the old pod is gone.
	successorIsComing := w.stopping > 0 && len(w.staying) < w.replicas
	if !successorIsComing {
		if len(toPlace) == 0 || !scheduler.FitsElsewhere(t.snapshot, toPlace[0].Pod, t.now) {
			return nil
		}
	}
	blamed := t.blamedNodes(m)
	t.toClose.Insert(blamed...)
	oldNodeStillDrains := slices.ContainsFunc(w.moves, func(move nodeMove) bool { return t.CalledOff(move.from) != nil })
	if !allClosed(blamed) || oldNodeStillDrains {
		return nil
	}
	var all []FailedPod
	for _, r := range failed {
		all = append(all, FailedPod{r.Pod, r.node, fmt.Sprintf("%s fails on %s", m.Workload, m.Nodes())})
	}
	return all
}

// podsToReplace returns the pods on the blamed nodes that should be started again elsewhere.
//
// At first the fault could be the application's own, so those are only the pods that the failed move names, and any
// that have landed there since. Once a new pod is Ready elsewhere, they are all that fail there.
func (t *Tracker) podsToReplace(w *workload, m *v1.FailedMove, timing health.Timing) (pods []replica) {
	onBlamed, elsewhere := splitByBlame(w, m)
	othersReadySince := readySince(elsewhere)
	failsEverywhere := len(elsewhere) > 0 && othersReadySince.IsZero()
	isNew := func(r replica) bool { return !r.CreationTimestamp.Before(&m.At) }
	blameConfirmed := slices.ContainsFunc(elsewhere, func(r replica) bool { return r.Ready() && isNew(r) })
	for _, r := range onBlamed {
		var replace bool
		switch {
		case m.State == v1.MoveTakingBack && slices.Contains(m.Pods, r.UID):
			replace = !r.Ready()
		case m.State == v1.MoveTakingBack:
			eligible := blameConfirmed || isNew(r)
			replace = eligible && t.hasFailed(r, timing, othersReadySince)
		case m.State == v1.MoveTakenBack:
			replace = !failsEverywhere && t.hasFailed(r, timing, othersReadySince)
		}
		if replace {
			pods = append(pods, r)
		}
	}
	return pods
}

// recentPendingPods returns the workload's pods that have no node. It leaves out those that have had their
// time, because closed nodes keep other workloads waiting too.
func (t *Tracker) recentPendingPods(w *workload, m *v1.FailedMove, timing health.Timing) (pending []replica) {
	_, elsewhere := splitByBlame(w, m)
	for _, r := range elsewhere {
		if r.node == nil && t.waitUntil(r.CreationTimestamp.Add(timing.ReadyTimeout)) {
			pending = append(pending, r)
		}
	}
	return pending
}

// blamedNodes returns the nodes to close for a failed move. One that is starting is left out: it needs its DaemonSets, which the taint would keep off.
func (t *Tracker) blamedNodes(m *v1.FailedMove) []*cluster.Node {
	return sliceutil.Filter(t.snapshot.Nodes, func(n *cluster.Node) bool { return n.Initialized() && n.BlamedBy(m) })
}

func allClosed(nodes []*cluster.Node) bool {
	return !slices.ContainsFunc(nodes, func(n *cluster.Node) bool { return !cluster.HasTaint(n.Node, v1.TaintClosed) })
}

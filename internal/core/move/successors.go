package move

import (
	"cmp"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// clockSkew is how far this host's clock may be ahead of the API server's, which stamps the pods.
const clockSkew = time.Minute

// AwaitedWorkload returns a workload whose successors the node's instance is kept for, if there is one.
func (t *Tracker) AwaitedWorkload(n *cluster.Node) (_ v1.Workload, awaited bool) {
	if !waitsForSuccessors(n.Departure()) {
		return v1.Workload{}, false
	}
	for _, m := range movesOf(n) {
		if !t.isDone(t.workload(m.Workload), n) {
			return m.Workload, true
		}
	}
	return v1.Workload{}, false
}

// AwaitedMessage says that a node is kept for the workload's sake.
func AwaitedMessage(w v1.Workload) string {
	return "the new pods of " + w.String() + " are not Ready yet, or not for long enough"
}

// isDone reports whether every pod that has left has a Ready successor, as far as keeping the node can bring that about.
func (t *Tracker) isDone(w *workload, from *cluster.Node) bool {
	key := moveKey{w, from}
	done, cached := t.done[key]
	if !cached {
		p := t.progress(w, t.timing(from).Settling)
		done = p.missing <= notWorthWaitingFor(w, p)
		t.done[key] = done
	}
	return done
}

// notWorthWaitingFor counts the missing pods that waiting would not bring.
func notWorthWaitingFor(w *workload, p progress) (count int) {
	for _, r := range w.chosen {
		// It has not left yet, so no successor is due. One on a terminating node is lost, and may itself have been a successor.
		if !r.node.Terminating() {
			count++
		}
	}
	for _, r := range p.unready {
		// It is replaced only when its draining node has gone.
		if cameBack(r) {
			count++
		}
	}
	return count
}

// progress is how far the moves of one workload, from all nodes, have got.
type progress struct {
	// want is how many pods the workload must have available, and available how many it has.
	want, available int
	// missing is how much of the difference is Tenon's doing.
	missing int
	// uncreated counts the successors that do not exist yet, and unready holds those that are not available.
	uncreated int
	unready   []replica
}

// progress takes a pod for available once it has been Ready for minReadySeconds.
// If settling is above 0, a successor must have been Ready for that long too, and must not be on a canary on probation.
func (t *Tracker) progress(w *workload, settling time.Duration) progress {
	var p progress
	for _, m := range w.moves {
		p.want = max(p.want, w.readyTarget(m.Move))
	}
	firstMoveAt := w.firstMoveAt()
	// neverScheduled counts successors that will never get a node, because the cluster is being taken down.
	neverScheduled := 0
	for _, r := range w.staying {
		isSuccessor := len(w.moves) > 0 && !r.CreationTimestamp.Time.Before(firstMoveAt)
		switch {
		case !isSuccessor:
			if t.isAvailable(w, r, 0) {
				p.available++
			}
		case settling > 0 && t.onProbation(w, r):
			p.unready = append(p.unready, r)
		case t.isAvailable(w, r, settling):
			p.available++
		case r.Unschedulable() && t.everyPoolIsClosing():
			neverScheduled++
		default:
			p.unready = append(p.unready, r)
		}
	}
	switch {
	case w.replicasKnown:
		p.uncreated = max(0, w.replicas-len(w.staying))
	case t.mayStillCreate(w):
		// Nothing says how many pods an unknown controller wants. It is expected to restore them, until it has had its time.
		p.uncreated = max(0, p.want-len(w.staying))
	}
	p.missing = max(0, min(p.want-p.available-neverScheduled, p.uncreated+len(p.unready)))
	return p
}

// firstMoveAt returns the time from which the workload's new pods count as successors.
func (w *workload) firstMoveAt() (first time.Time) {
	for _, m := range w.moves {
		first = timeutil.Earlier(first, m.StartedAt.Add(-clockSkew))
	}
	return first
}

// readyTarget returns how many Ready pods complete the move. Each older pod that has recovered since
// the move was recorded raises the number, so that it is not mistaken for a successor.
func (w *workload) readyTarget(m *v1.Move) int {
	firstMoveAt := w.firstMoveAt()
	target := m.Ready
	for _, r := range w.staying {
		if r.Ready() && r.CreationTimestamp.Time.Before(firstMoveAt) && r.readinessChangedAt().After(m.LastPodAt.Time) {
			target++
		}
	}
	return w.capToReplicas(target)
}

// isAvailable reports whether the pod has been Ready for long enough, and will not end with a draining node.
func (t *Tracker) isAvailable(w *workload, r replica, settling time.Duration) bool {
	if !r.Ready() || cameBack(r) {
		return false
	}
	minReady := max(w.minReady, settling)
	return minReady == 0 || !t.waitUntil(r.readinessChangedAt().Add(minReady))
}

// onProbation reports whether the pod is on a canary that has not run for long yet. A node can fail minutes after its start,
// so until then the workload's other pods stay, and its old nodes too. A drain with a near deadline has no time for that.
func (t *Tracker) onProbation(w *workload, r replica) bool {
	if len(w.moves) == 0 || r.node == nil || r.node.Claim == nil {
		return false
	}
	pool := t.snapshot.Pool(r.node.Pool())
	if pool == nil || !slices.Contains(pool.Status.Rollout.Canaries, r.node.Claim.Name) {
		return false
	}
	timing := t.timing(r.node)
	end := cmp.Or(r.node.InitializedAt(), t.now).Add(timing.Probation)
	deadlineIsNear := slices.ContainsFunc(w.moves, func(m nodeMove) bool {
		d := m.from.Departure()
		return d != nil && d.Deadline != nil && d.Deadline.Time.Before(end.Add(timing.ReadyTimeout))
	})
	return !deadlineIsNear && t.waitUntil(end)
}

// cameBack reports whether the pod was scheduled to a node that is being drained, and so will end with it.
func cameBack(r replica) bool {
	d := r.node.Departure()
	return d != nil && d.DrainStartedAt != nil && drain.CameBack(r.Pod.Pod, d.DrainStartedAt.Time)
}

func (t *Tracker) everyPoolIsClosing() bool {
	return len(t.snapshot.Pools) > 0 && !slices.ContainsFunc(t.snapshot.Pools, func(p *cluster.Pool) bool { return !p.Closing() })
}

// mayStillCreate reports whether the workload's controller may still be about to create a successor.
func (t *Tracker) mayStillCreate(w *workload) bool {
	if len(w.moves) == 0 {
		return false
	}
	return w.oldPodsRemain() || slices.ContainsFunc(w.moves, func(m nodeMove) bool {
		return t.waitUntil(m.LastPodAt.Add(t.timing(m.from).ReadyTimeout))
	})
}

// oldPodsRemain reports whether pods have yet to go before their successors are due.
// A superseded pod does not count, since its successor comes first.
func (w *workload) oldPodsRemain() bool {
	return w.stopping > 0 || slices.ContainsFunc(w.chosen, func(r replica) bool { return !drain.Superseded(r.Pod.Pod) })
}

// isStarting reports whether a pod that is not available may be expected to become so.
func (t *Tracker) isStarting(r replica, timing health.Timing) bool {
	if r.node == nil && r.Unschedulable() && !t.nodesStarting {
		return false
	}
	h := t.healthOf(r, timing, time.Time{})
	return r.Ready() || !h.Sick()
}

// healthOf is health.Timing.PodSince, and sets NextCheck for when the answer will change.
func (t *Tracker) healthOf(r replica, timing health.Timing, othersReadySince time.Time) health.Pod {
	h := timing.PodSince(r.Pod.Pod, othersReadySince, t.now)
	t.waitUntil(h.Due)
	return h
}

func (t *Tracker) hasFailed(r replica, timing health.Timing, othersReadySince time.Time) bool {
	return t.healthOf(r, timing, othersReadySince).State == health.Failed
}

// readySince returns when the pod that has been Ready for longest turned so, or zero if none is Ready.
func readySince(replicas []replica) (since time.Time) {
	for _, r := range replicas {
		if r.Ready() {
			since = timeutil.Earlier(since, r.readinessChangedAt())
		}
	}
	return since
}

// AwaitsSuccessorsOf reports whether the node is kept until the successors of the workload's pods are Ready.
func AwaitsSuccessorsOf(n *cluster.Node, w v1.Workload) bool {
	return slices.ContainsFunc(allMovesOf(n), func(m nodeMove) bool { return m.reversible && m.Workload == w })
}

// ReadyPods counts the workload's pods that are Ready and not stopping.
func ReadyPods(s *cluster.Snapshot, w v1.Workload) (ready int) {
	for _, n := range s.Nodes {
		for _, p := range n.Pods {
			if p.Workload() == w && p.Ready() && p.Movable() {
				ready++
			}
		}
	}
	return ready
}

// SuccessorsStarting reports whether successors are on their way for a workload that has or had pods on the node.
func (t *Tracker) SuccessorsStarting(n *cluster.Node) bool {
	starting := func(name v1.Workload) bool {
		w := t.workload(name)
		if len(w.moves) == 0 {
			return false
		}
		p := t.progress(w, t.timing(n).Settling)
		return p.missing > 0 && len(p.unready)+w.stopping > 0
	}
	if slices.ContainsFunc(allMovesOf(n), func(m nodeMove) bool { return starting(m.Workload) }) {
		return true
	}
	return slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool { return Tracked(p) && starting(p.Workload()) })
}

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

// debt is what the moves of one workload are waiting for.
type debt struct {
	// want is how many pods the workload must have available, and available how many it has.
	want, available int
	// owed is how many of the missing pods are Tenon's doing.
	owed int
	// absent counts the successors that have not been created, and unready holds those that are not available.
	absent  int
	unready []placed
}

// debt takes pods for available once they have been Ready for the workload's minReadySeconds, and successors only after settling too.
func (s *Tracker) debt(w *workload, settling time.Duration) debt {
	var d debt
	since := w.movesBegan()
	for _, m := range w.moves {
		d.want = max(d.want, w.atMost(m.Ready+w.recovered(since, m.LastPodAt.Time)))
	}
	expected := d.want
	if w.declared {
		expected = w.replicas
	}
	stranded := 0
	for _, p := range w.pods {
		switch successor := len(w.moves) > 0 && !p.CreationTimestamp.Time.Before(since); {
		case successor && settling > 0 && s.onProbation(w, p):
			d.unready = append(d.unready, p)
		case !successor && s.available(w, p, 0), successor && s.available(w, p, settling):
			d.available++
		case successor && p.Unschedulable() && s.everyPoolIsClosing():
			stranded++
		case successor:
			d.unready = append(d.unready, p)
		}
	}
	d.absent = max(0, expected-len(w.pods))
	// Nothing says how many pods an unknown controller wants, so one that creates none is taken to want none.
	if !w.declared && !s.awaitsCreation(w) {
		d.absent = 0
	}
	d.owed = max(0, min(d.want-d.available-stranded, d.absent+len(d.unready)))
	return d
}

// movesBegan returns the time from which the workload's pods count as successors.
func (w *workload) movesBegan() (since time.Time) {
	for _, m := range w.moves {
		since = timeutil.Earlier(since, m.StartedAt.Add(-clockSkew))
	}
	return since
}

// recovered counts the pods from before the moves that have turned Ready since a pod last left. They stand in for no successor.
func (w *workload) recovered(createdBefore, left time.Time) (count int32) {
	for _, p := range w.pods {
		if p.Ready() && p.CreationTimestamp.Time.Before(createdBefore) && health.ReadinessChangedAt(p.Pod.Pod).After(left) {
			count++
		}
	}
	return count
}

// available reports whether the pod serves, and will go on doing so.
func (s *Tracker) available(w *workload, p placed, settling time.Duration) bool {
	if !p.Ready() || cameBack(p) {
		return false
	}
	wait := max(w.minReady, settling)
	return wait == 0 || !s.before(health.ReadinessChangedAt(p.Pod.Pod).Add(wait))
}

// onProbation reports whether the pod is on a canary that has yet to show that it lasts. A node can fail minutes after its
// start, so until then the workload's other pods stay, and its old nodes too. A drain with a near deadline has no time for that.
func (s *Tracker) onProbation(w *workload, p placed) bool {
	if len(w.moves) == 0 || p.node == nil || p.node.Claim == nil {
		return false
	}
	pool := s.snapshot.Pool(p.node.Pool())
	if pool == nil || !slices.Contains(pool.Status.Rollout.Canaries, p.node.Claim.Name) {
		return false
	}
	timing := s.timing(p.node)
	end := cmp.Or(p.node.InitializedAt(), s.now).Add(timing.Probation)
	hurried := slices.ContainsFunc(w.moves, func(m departing) bool {
		d := departureOf(m.node)
		return d != nil && d.Deadline != nil && d.Deadline.Time.Before(end.Add(timing.ReadyTimeout))
	})
	return !hurried && s.before(end)
}

// cameBack reports whether the pod was scheduled to a node that is being drained, and so will end with it.
func cameBack(p placed) bool {
	d := departureOf(p.node)
	return d != nil && d.DrainStartedAt != nil && drain.CameBack(p.Pod.Pod, d.DrainStartedAt.Time)
}

// everyPoolIsClosing is true at the end of a cluster's life, when a pod without a node will never get one.
func (s *Tracker) everyPoolIsClosing() bool {
	return len(s.snapshot.Pools) > 0 && !slices.ContainsFunc(s.snapshot.Pools, func(p *cluster.Pool) bool { return !p.Closing() })
}

// awaitsCreation reports whether the workload's controller may still be about to create a successor.
func (s *Tracker) awaitsCreation(w *workload) bool {
	if len(w.moves) == 0 {
		return false
	}
	return w.oldPodsRemain() || slices.ContainsFunc(w.moves, func(m departing) bool {
		return s.before(m.LastPodAt.Add(s.timing(m.node).ReadyTimeout))
	})
}

// oldPodsRemain reports whether pods have yet to go before their successors are due. A surge is the other way round.
func (w *workload) oldPodsRemain() bool {
	return w.stopping > 0 || slices.ContainsFunc(w.chosen, func(p placed) bool { return !drain.Superseded(p.Pod.Pod) })
}

// used returns how much of its allowance the workload has spent. Pods that are starting or stopping
// for another cause count too, as they do in a rolling update. Pods that are sick do not.
func (s *Tracker) used(w *workload, timing health.Timing) int {
	d := s.debt(w, 0)
	passing := w.stopping + len(w.chosen)
	for _, p := range w.pods {
		if !s.available(w, p, 0) && s.isStarting(p, timing) {
			passing++
		}
	}
	missing := len(w.pods) + len(w.chosen) - d.available
	if w.declared {
		missing = w.replicas - d.available
	}
	return max(d.owed, min(missing, passing))
}

// isStarting reports whether a pod that is not available may be expected to become so.
func (s *Tracker) isStarting(p placed, timing health.Timing) bool {
	if p.node == nil && p.Unschedulable() && !s.launching {
		return false
	}
	state := s.healthOf(p, timing, time.Time{})
	return p.Ready() || state.State != health.Failed && !state.Crashes
}

// healthOf judges a pod, and asks for a check when the answer will change.
func (s *Tracker) healthOf(p placed, timing health.Timing, othersWellSince time.Time) health.Pod {
	state := timing.PodSince(p.Pod.Pod, othersWellSince, s.now)
	s.before(state.Due)
	return state
}

// wellSince returns for how long some of the pods has been Ready, or zero if none is.
func wellSince(pods []placed) (since time.Time) {
	for _, p := range pods {
		if p.Ready() {
			since = timeutil.Earlier(since, health.ReadinessChangedAt(p.Pod.Pod))
		}
	}
	return since
}

// AwaitedWorkload returns a workload whose successors the node's instance is kept for, if there is one.
func (s *Tracker) AwaitedWorkload(n *cluster.Node) (_ v1.Workload, awaited bool) {
	if !waitsForSuccessors(departureOf(n)) {
		return v1.Workload{}, false
	}
	for _, m := range movesOf(n) {
		if !s.done(s.workload(m.Workload), n) {
			return m.Workload, true
		}
	}
	return v1.Workload{}, false
}

// done reports whether every pod that has left has a Ready successor, as far as waiting can bring that about.
// Pods that are only chosen have not left, and a successor that came back to a leaving node gets another only when that has gone.
func (s *Tracker) done(w *workload, n *cluster.Node) bool {
	d := s.debt(w, s.timing(n).Settling)
	excused := 0
	for _, p := range w.chosen {
		// One that ends with its node is lost, and may have been a successor.
		if departureOf(p.node) == nil || departureOf(p.node).Phase != v1.PhaseTerminating {
			excused++
		}
	}
	for _, p := range d.unready {
		if cameBack(p) {
			excused++
		}
	}
	return d.owed <= excused
}

// handsOver reports whether the departure keeps to allowances. The pods of an empty node are those that ask for none.
func handsOver(d *v1.Departure) bool {
	return d != nil && d.Reason.Voluntary() && d.Reason != v1.ReasonEmpty
}

// waitsForSuccessors is false for a node whose replacement is launched only once it has gone.
func waitsForSuccessors(d *v1.Departure) bool {
	return handsOver(d) && !d.DrainFirst && d.Phase == v1.PhaseDraining
}

// Verifies reports whether the node is kept until the successors of the workload's pods are Ready.
func Verifies(n *cluster.Node, w v1.Workload) bool {
	return slices.ContainsFunc(allMovesOf(n), func(m departing) bool { return m.checked && m.Workload == w })
}

// ReadyPods counts the workload's pods that are Ready and staying.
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

// SuccessorsStarting reports whether successors are starting, within their time, for a workload that has pods on the node or had.
func (s *Tracker) SuccessorsStarting(n *cluster.Node) bool {
	busy := func(name v1.Workload) bool {
		w := s.workload(name)
		if len(w.moves) == 0 {
			return false
		}
		d := s.debt(w, s.timing(n).Settling)
		return d.owed > 0 && len(d.unready)+w.stopping > 0
	}
	return slices.ContainsFunc(allMovesOf(n), func(m departing) bool { return busy(m.Workload) }) ||
		slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool { return Tracked(p) && busy(p.Workload()) })
}

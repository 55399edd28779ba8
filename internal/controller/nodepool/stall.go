package nodepool

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/move"
)

const (
	// readyTimeoutsUntilStalled is how many times podReadyTimeout a wait may last. A node's start and a pod's both fit in that.
	readyTimeoutsUntilStalled = 3
	// protectedTimeout is for a wait that do-not-disrupt or a running Job has asked for. Many Jobs take hours.
	protectedTimeout = 24 * time.Hour
)

// wait is a node, a failed move or a rollout that is making no progress. One that lasts too long makes its pool Stalled.
type wait struct {
	// key identifies the wait from one pass to the next.
	key string
	// pods is how many are left on its node. Only a new low is progress, since a blocked node's pods come and go.
	pods    int
	message string
	timeout time.Duration
	// retrying is true during an attempt that will end by itself. The time counts, but the pool is not Stalled meanwhile.
	retrying bool
	// suspended is true while the user's own rules, such as a window, block the node. The time does not count.
	suspended bool
}

// waitsOf returns the pool's waits.
func waitsOf(s *cluster.Snapshot, pool *v1.NodePool, rolloutStuck bool, moves *move.Tracker) []wait {
	timing := health.TimingOf(&pool.Spec.Rollout)
	anyLeaving := slices.ContainsFunc(s.Nodes, (*cluster.Node).Leaving)
	// A drain that the rollout has paused is covered by the rollout's own wait.
	paused := func(n *cluster.Node) bool { return s.DrainPaused(n) && !moves.SuccessorsStarting(n) }
	nodes := slices.DeleteFunc(slices.Clone(s.NodesOf(pool.Name)), paused)
	var all []wait
	for _, m := range pool.Status.FailedMoves {
		if m.Open() {
			message := fmt.Sprintf("%s has not recovered from a move: %s. Repair it or give it room, or run `tenon rollout retry %s`", m.Workload, m.Message, pool.Name)
			all = append(all, wait{key: "move " + m.Workload.String(), message: message, timeout: timeoutFor("", timing)})
		}
	}
	for _, n := range nodes {
		if w, waits := nodeWait(n, timing, anyLeaving); waits && !moves.SuccessorsStarting(n) {
			all = append(all, w)
		}
	}
	if rolloutStuck {
		r := &pool.Status.Rollout
		var blocker v1.Blocker
		if len(r.Blockers) > 0 {
			blocker = r.Blockers[0].Blocker
		}
		queued := anyLeaving && disruption.WaitsForOtherNodes(blocker.Reason) && !r.Inconclusive
		all = append(all, wait{
			key:      fmt.Sprint("rollout ", r.TargetRevision, r.Wave, r.Done, r.Phase),
			message:  disruption.WithRemedy(r.NextStep, blocker.Reason),
			timeout:  timeoutFor(blocker.Reason, timing),
			retrying: queued || slices.ContainsFunc(nodes, (*cluster.Node).Leaving),
		})
	}
	return all
}

// nodeWait returns the wait of a node that should leave. It reports false for one that stays, or is queued behind others.
func nodeWait(n *cluster.Node, timing health.Timing, anyLeaving bool) (wait, bool) {
	blocker := n.Claim.Status.Blocker
	d := n.Claim.Status.Departure
	if blocker == nil && d == nil {
		return wait{}, false
	}
	last := n.Claim.Status.Abandoned
	w := wait{key: "claim " + n.Claim.Name, pods: len(n.MovablePods()), timeout: timeoutFor("", timing)}
	switch {
	case d.Tentative() && last != nil && last.Reason == d.Reason:
		// Another try at what has failed before is no progress yet.
		w.message = fmt.Sprintf("Node %s cannot leave: %s", n.Name(), last.Message)
	case d.Tentative(), blocker == nil && drainsByItself(n, d):
		w.retrying = true
	case blocker == nil:
		w.message = fmt.Sprintf("Node %s cannot leave: %s", n.Name(), d.Waiting)
	case disruption.IsConfiguredWait(blocker.Reason):
		w.suspended = true
	case anyLeaving && disruption.WaitsForOtherNodes(blocker.Reason):
		return wait{}, false
	default:
		w.message = disruption.WithRemedy(fmt.Sprintf("Node %s cannot leave: %s", n.Name(), blocker.Message), blocker.Reason)
		w.timeout = timeoutFor(blocker.Reason, timing)
	}
	return w, true
}

// drainsByItself reports whether a departure waits for nothing, or only for grace periods, volumes and load balancers.
func drainsByItself(n *cluster.Node, d *v1.Departure) bool {
	if d.Waiting == "" {
		return true
	}
	podsStopping := d.DrainedAt != nil || slices.ContainsFunc(n.Pods, (*cluster.Pod).Terminating)
	return podsStopping && d.Phase != v1.PhaseTerminating
}

func timeoutFor(blocker string, timing health.Timing) time.Duration {
	switch blocker {
	case drain.DoNotDisrupt, drain.RunningJob:
		return protectedTimeout
	case disruption.BlockedByLimit:
		// Nothing that Tenon does will end it.
		return timing.Toleration
	}
	return readyTimeoutsUntilStalled * timing.ReadyTimeout
}

// stallClock times the waits of the pools. It lives in memory, since a pool is not stuck for the time that no
// controller ran. Losing it makes a pool Stalled later, and never clears the condition.
type stallClock struct {
	pools map[string]poolTimers
}

// poolTimers holds a pool's timers, by the key of their wait. A wait that is missing from one pass starts anew.
type poolTimers struct {
	updatedAt time.Time
	byKey     map[string]waitTimer
}

type waitTimer struct {
	elapsed    time.Duration
	fewestPods int
	suspended  bool
}

// advance updates the pool's timers. It returns the first wait that has timed out, and how long until the next will.
func (c *stallClock) advance(pool string, waits []wait, wasStalled bool, now time.Time) (timedOut *cause, next time.Duration) {
	last, watched := c.pools[pool]
	timers := make(map[string]waitTimer, len(waits))
	for _, w := range waits {
		timer, known := last.byKey[w.key]
		switch {
		case !watched && wasStalled:
			// An earlier leader has timed the wait already.
			timer = waitTimer{elapsed: w.timeout, fewestPods: w.pods}
		case !known || w.pods < timer.fewestPods:
			timer = waitTimer{fewestPods: w.pods}
		case !timer.suspended:
			timer.elapsed += now.Sub(last.updatedAt)
		}
		timer.suspended = w.suspended
		timers[w.key] = timer
		switch {
		case w.suspended:
		case timer.elapsed < w.timeout:
			next = loop.MinRequeue(next, w.timeout-timer.elapsed)
		case !w.retrying:
			timedOut = cmp.Or(timedOut, &cause{v1.ReasonNoProgress, w.message})
		}
	}
	c.pools[pool] = poolTimers{updatedAt: now, byKey: timers}
	return timedOut, next
}

// recovering returns the damage that remains of a failed change after it was reverted or corrected, or nil.
func recovering(pool *v1.NodePool, nodes []*cluster.Node) *cause {
	for _, m := range pool.Status.FailedMoves {
		if m.Open() {
			return &cause{v1.ReasonRecovering, fmt.Sprintf("%s has not recovered from the failed change yet: %s", m.Workload, m.Message)}
		}
	}
	for _, n := range nodes {
		unready := slices.IndexFunc(n.Pods, func(p *cluster.Pod) bool { return p.Movable() && !p.Ready() })
		if unready >= 0 && slices.Contains(pool.Status.Rollout.RejectedNodes, n.Claim.Name) {
			return &cause{v1.ReasonRecovering, fmt.Sprintf("Pod %s is not Ready on node %s of the failed change, which is being replaced", n.Pods[unready].Key(), n.Name())}
		}
	}
	return nil
}

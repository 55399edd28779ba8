package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

const (
	// wantedFor is how long the controller keeps a node tainted for a command that has gone silent.
	wantedFor = 5 * time.Minute
	// renewBelow is the least that must be left of that. It covers a difference between the two clocks,
	// so that no claim is deleted while the controller reopens its node.
	renewBelow = 4 * time.Minute
)

// foreignDeparture returns what the annotation on the claim's Node says.
func (s *stepper) foreignDeparture(c *Claim) cluster.ForeignDeparture {
	if n := s.Snapshot.Node(c.Node); n != nil && n.Node != nil {
		return cluster.ForeignDepartureOf(n.Node)
	}
	return cluster.ForeignDeparture{}
}

// keepDrains renews the departures of the moves that go on, and withdraws the others.
func (s *stepper) keepDrains() {
	for _, n := range s.old {
		f := cluster.ForeignDepartureOf(n.Node)
		if f.Departure == nil || f.WantedUntil.IsZero() {
			continue
		}
		moving := slices.ContainsFunc(s.Progress.Moves, func(m Move) bool { return m.Claim == n.Claim.Name })
		switch {
		case !moving || !f.Wanted(s.Now):
			s.Withdraw = append(s.Withdraw, n.Name())
		case !f.Wanted(s.Now.Add(renewBelow)):
			s.Renew = append(s.Renew, n.Name())
		}
	}
}

// requestDrain gives the controller the departure that the view has made up. Without a phase, its drain is about to start.
func (s *stepper) requestDrain(n *cluster.Node) {
	d := n.Claim.Status.Departure.DeepCopy()
	d.Phase = ""
	if s.Drain == nil {
		s.Drain = map[string]*v1.Departure{}
	}
	s.Drain[n.Name()] = d
}

// followDrain has Karpenter's claim deleted once the controller has seen the node's pods Ready elsewhere.
func (s *stepper) followDrain(c *Claim, n *cluster.Node, f cluster.ForeignDeparture) (waiting, obstacle string) {
	switch {
	case !f.Wanted(s.Now):
		return "waits for the controller to reopen node " + c.Node, ""
	case f.Departure.Phase == "":
		return fmt.Sprintf("waits for the controller to take up node %s, which one older than this command never does", c.Node), ""
	case f.Departure.Phase != v1.PhaseTerminating || !f.Wanted(s.Now.Add(renewBelow)):
		return fmt.Sprintf("drains node %s: %s", c.Node, cmp.Or(f.Departure.Waiting, "pods are leaving")), ""
	}
	// A held gate can leave a drained node waiting for long, and a pod that tolerates its taint may have come since.
	budgets := drain.NewBudgets(s.seen.DisruptionBudgets)
	forced := s.pool.Spec.Template.Spec.TerminationGracePeriod != "" || drain.ForNode(s.seen, n, budgets).OverridesBudgets()
	if o := move.NewTracker(s.seen, s.Now).CameBack(n, budgets); o != nil && !forced {
		return "", o.Message
	}
	policy := drain.ForNode(s.seen, n, budgets).Policy
	for _, pod := range n.Movable() {
		if o := policy.Protection(pod.Pod, s.Now); o != nil && s.pool.Spec.Template.Spec.TerminationGracePeriod == "" {
			return "", o.Message
		}
	}
	s.Delete = append(s.Delete, *c)
	return "waits for Karpenter to remove node " + c.Node, ""
}

// recovery returns what the controller has yet to put back after a failure, or "".
// The controller needs no command for that, so the wait for it is bounded.
func (s *stepper) recovery() string {
	patience := health.TimingOf(&s.pool.Spec.Rollout).ReadyTimeout
	if !s.Now.Before(s.gates.Progress.Failure.At.Add(patience)) {
		return ""
	}
	for _, n := range s.old {
		switch f := cluster.ForeignDepartureOf(n.Node); {
		case n.Claim.DeletionTimestamp != nil:
		case f.Departure != nil:
			return "node " + n.Name() + " is being reopened"
		case f.Active():
			return "pods that left node " + n.Name() + " are not Ready yet"
		}
	}
	if len(s.TakeBack) > 0 {
		return s.TakeBack[0].Workload.String() + " is being taken back"
	}
	for _, m := range s.pool.Status.FailedMoves {
		if m.State == v1.MoveTakingBack && s.hasRoom(&m) {
			return m.Workload.String() + " is being taken back"
		}
	}
	return ""
}

// hasRoom is false if the failed pods have nowhere to go back to, as when they fail after Karpenter's nodes have gone.
func (s *stepper) hasRoom(m *v1.FailedMove) bool {
	for _, n := range s.Snapshot.Nodes {
		for _, p := range n.Pods {
			if slices.Contains(m.Pods, p.UID) && !p.Terminating() {
				return scheduler.FitsElsewhere(s.Snapshot, p, s.Now)
			}
		}
	}
	return true
}

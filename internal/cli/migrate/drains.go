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
	// departureTTL is how long the controller keeps a node tainted for a command that has gone silent.
	departureTTL = 5 * time.Minute
	// renewBelow is the least that must be left of that. It covers a difference between the two clocks,
	// so that no claim is deleted while the controller reopens its node.
	renewBelow = 4 * time.Minute
)

// foreignDeparture returns what the annotation on the claim's Node says.
func (s *stepper) foreignDeparture(c *Claim) cluster.ForeignDeparture {
	if n := s.in.Snapshot.Node(c.Node); n != nil && n.Node != nil {
		return cluster.ForeignDepartureOf(n.Node)
	}
	return cluster.ForeignDeparture{}
}

// renewOrWithdrawDrains renews the departures of the moves that go on, and withdraws the others.
func (s *stepper) renewOrWithdrawDrains() {
	for _, n := range s.karpenterNodes {
		f := cluster.ForeignDepartureOf(n.Node)
		if f.Departure == nil || f.WantedUntil.IsZero() {
			continue
		}
		moving := s.out.Progress.moveOf(n.Claim.Name) != nil
		switch {
		case !moving || !f.Wanted(s.in.Now):
			s.out.Withdraw = append(s.out.Withdraw, n.Name())
		case !f.Wanted(s.in.Now.Add(renewBelow)):
			s.out.Renew = append(s.out.Renew, n.Name())
		}
	}
}

// requestDrain gives the controller the departure of the placeholder claim. Without a phase, its drain is about to start.
func (s *stepper) requestDrain(n *cluster.Node) {
	d := n.Claim.Status.Departure.DeepCopy()
	d.Phase = ""
	s.out.Drain[n.Name()] = d
}

// followDrain has Karpenter's claim deleted once the controller has seen the node's pods Ready elsewhere.
func (s *stepper) followDrain(c *Claim, n *cluster.Node, f cluster.ForeignDeparture) (waiting, blocker string) {
	switch {
	case !f.Wanted(s.in.Now):
		return "waits for the controller to reopen node " + c.Node, ""
	case f.Departure.Phase == "":
		return fmt.Sprintf("waits for the controller to take up node %s, which one older than this command never does", c.Node), ""
	case f.Departure.Phase != v1.PhaseTerminating || !f.Wanted(s.in.Now.Add(renewBelow)):
		return fmt.Sprintf("drains node %s: %s", c.Node, cmp.Or(f.Departure.Waiting, "pods are leaving")), ""
	}
	// A held gate can leave a drained node waiting for long, and a pod that tolerates its taint may have come since.
	budgets := drain.NewBudgets(s.merged.DisruptionBudgets)
	nodeDrain := drain.ForNode(s.merged, n, budgets)
	if s.pool.Spec.Template.Spec.TerminationGracePeriod == "" {
		if b := move.NewTracker(s.merged, s.in.Now).CameBackBlocker(n, budgets); b != nil && !nodeDrain.OverridesBudgets() {
			return "", b.Message
		}
		for _, pod := range n.MovablePods() {
			if b := nodeDrain.Protection(pod.Pod, s.in.Now); b != nil {
				return "", b.Message
			}
		}
	}
	s.out.Delete = append(s.out.Delete, *c)
	return "waits for Karpenter to remove node " + c.Node, ""
}

// pendingTakeBack returns what the controller has yet to put back after a failure, or "".
// The controller goes on with that after the command has exited, so the wait can be bounded.
func (s *stepper) pendingTakeBack() string {
	timeout := health.TimingOf(&s.pool.Spec.Rollout).ReadyTimeout
	if !s.in.Now.Before(s.gates.Progress.Failure.At.Add(timeout)) {
		return ""
	}
	for _, n := range s.karpenterNodes {
		switch f := cluster.ForeignDepartureOf(n.Node); {
		case n.Claim.DeletionTimestamp != nil:
		case f.Departure != nil:
			return "node " + n.Name() + " is being reopened"
		case f.Active():
			return "pods that left node " + n.Name() + " are not Ready yet"
		}
	}
	if len(s.out.TakeBack) > 0 {
		return s.out.TakeBack[0].Workload.String() + " is being taken back"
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
	for _, n := range s.in.Snapshot.Nodes {
		for _, p := range n.Pods {
			if slices.Contains(m.Pods, p.UID) && !p.Terminating() {
				return scheduler.FitsElsewhere(s.in.Snapshot, p, s.in.Now)
			}
		}
	}
	return true
}

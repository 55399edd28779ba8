package cluster

import (
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// WithdrawalReason returns why the pool no longer wants the departure that one of its nodes is on, or "".
func (s *Snapshot) WithdrawalReason(n *Node) string {
	pool := s.Pool(n.Pool())
	if pool == nil || pool.Closing() || n.Foreign() {
		return ""
	}
	d, rollout := n.Claim.Status.Departure, &pool.Status.Rollout
	takesNoPods := func(claim string) bool {
		return slices.Contains(rollout.ClosedNodes, claim) || slices.Contains(rollout.RejectedNodes, claim)
	}
	switch {
	case d == nil || d.Phase == v1.PhaseTerminating:
	case d.Reason == v1.ReasonPoolDeleted:
		return "pool " + pool.Name + " is there again"
	case d.Reason != v1.ReasonDrifted || d.Rollback:
	case !slices.Contains(rollout.ReleasedNodes, n.Claim.Name):
		return "the rollout that released it has ended"
	case rollout.Inconclusive && (d.Phase == v1.PhaseReplacing || slices.ContainsFunc(d.Replacements, takesNoPods)):
		return "the rollout is held until its gates can judge"
	}
	return ""
}

// DrainPaused reports whether the node is part way through a drain for a rollout whose gates are in doubt. It
// keeps its other pods and its instance meanwhile. One that drains first has to go for its pods to run at all.
func (s *Snapshot) DrainPaused(n *Node) bool {
	pool := s.Pool(n.Pool())
	if pool == nil || pool.Closing() || n.Foreign() {
		return false
	}
	d := n.Claim.Status.Departure
	return pool.Status.Rollout.Inconclusive && d != nil && d.Reason == v1.ReasonDrifted && d.Phase == v1.PhaseDraining && !d.Rollback && !d.DrainFirst
}

// Reopening reports whether the node's departure is about to be called off, because it was withdrawn or a move
// has failed. Until the executor has seen to that, the node only seems to be lost, and nothing is launched in its place.
// Nor is anything for a node that may stay despite its deletion.
func (s *Snapshot) Reopening(n *Node) bool {
	if s.mayStay(n) {
		return true
	}
	if n.Claim == nil || n.Claim.Status.Departure == nil || !n.Ready() {
		return false
	}
	d := n.Claim.Status.Departure
	failed := func(pool *Pool) bool {
		return slices.ContainsFunc(pool.Status.FailedMoves, func(f v1.FailedMove) bool {
			return f.Open() && slices.ContainsFunc(d.Moves, func(m v1.Move) bool { return m.Workload == f.Workload })
		})
	}
	return s.WithdrawalReason(n) != "" || d.Reason.Voluntary() && d.Phase == v1.PhaseDraining && !d.DrainFirst && slices.ContainsFunc(s.Pools, failed)
}

// Closes reports whether the pool's rollout keeps pods off the node, to have them tried on an old one.
func (p *Pool) Closes(n *Node) bool {
	return n.Claim != nil && slices.Contains(p.Status.Rollout.ClosedNodes, n.Claim.Name)
}

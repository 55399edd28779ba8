package cluster

import (
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// WithdrawalReason returns why the node's pool no longer wants its departure, or "".
func (s *Snapshot) WithdrawalReason(n *Node) string {
	pool, d := s.poolAndDeparture(n)
	if d == nil || d.Phase == v1.PhaseTerminating {
		return ""
	}
	if d.Reason == v1.ReasonPoolDeleted {
		return "pool " + pool.Name + " is there again"
	}
	if d.Reason != v1.ReasonDrifted || d.Rollback {
		return ""
	}
	rollout := &pool.Status.Rollout
	if !slices.Contains(rollout.ReleasedNodes, n.Claim.Name) {
		return "the rollout that released it has ended"
	}
	takesNoPods := func(claim string) bool {
		return slices.Contains(rollout.ClosedNodes, claim) || slices.Contains(rollout.RejectedNodes, claim)
	}
	lacksReplacement := d.Phase == v1.PhaseReplacing || slices.ContainsFunc(d.Replacements, takesNoPods)
	if rollout.Inconclusive && lacksReplacement {
		return "the rollout is held until its gates can judge"
	}
	return ""
}

// DrainPaused reports whether the node is being drained for a rollout whose gates are inconclusive. It keeps its
// remaining pods and its instance meanwhile. A DrainFirst departure goes on, because its pods can run again only
// once the node is gone.
func (s *Snapshot) DrainPaused(n *Node) bool {
	pool, d := s.poolAndDeparture(n)
	if d == nil || d.Rollback || d.DrainFirst {
		return false
	}
	return pool.Status.Rollout.Inconclusive && d.Reason == v1.ReasonDrifted && d.Phase == v1.PhaseDraining
}

// poolAndDeparture returns the node's departure, if it has one that its pool can still withdraw or pause.
func (s *Snapshot) poolAndDeparture(n *Node) (*Pool, *v1.Departure) {
	pool := s.Pool(n.Pool())
	if pool == nil || pool.Closing() || n.Foreign() {
		return nil, nil
	}
	return pool, n.Departure()
}

// Reopening reports whether a node that looks as if it were leaving is likely to stay: its departure is unconfirmed
// or withdrawn, or one of its moves has failed. Nothing is launched in its place until the termination controller
// has acted on that.
func (s *Snapshot) Reopening(n *Node) bool {
	if s.departureUnconfirmed(n) {
		return true
	}
	d := n.Departure()
	if d == nil || !n.Ready() {
		return false
	}
	if s.WithdrawalReason(n) != "" {
		return true
	}
	hasFailedMove := func(pool *Pool) bool {
		return slices.ContainsFunc(pool.Status.FailedMoves, func(f v1.FailedMove) bool {
			return f.Open() && slices.ContainsFunc(d.Moves, func(m v1.Move) bool { return m.Workload == f.Workload })
		})
	}
	canBeTakenBack := d.Reason.Voluntary() && d.Phase == v1.PhaseDraining && !d.DrainFirst
	return canBeTakenBack && slices.ContainsFunc(s.Pools, hasFailedMove)
}

// KeepsPodsOff reports whether the pool's rollout keeps pods off this new node, so that failing pods are tried on an old
// node for comparison.
func (p *Pool) KeepsPodsOff(n *Node) bool {
	return n.Claim != nil && slices.Contains(p.Status.Rollout.ClosedNodes, n.Claim.Name)
}

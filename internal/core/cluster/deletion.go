package cluster

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// AwaitsAdoption reports whether the node is a Ready one of Tenon's that has lost its claim.
func (n *Node) AwaitsAdoption() bool {
	return n.Claim == nil && n.ready && slices.Contains(n.Node.Finalizers, v1.Finalizer) && !HasTaint(n.Node, v1.TaintUnregistered)
}

// DeletedAt returns when someone deleted the claim or Node of a node that is in service, or else zero.
// A Node that is not Ready does not count, since Kubernetes itself deletes those whose instances have ended.
func (s *Snapshot) DeletedAt(n *Node) time.Time {
	switch {
	case n.Claim == nil || n.Node == nil:
		return time.Time{}
	case n.Claim.DeletionTimestamp != nil && s.inService(n):
		return n.Claim.DeletionTimestamp.Time
	case n.Node.DeletionTimestamp != nil && n.ready && s.inService(n):
		return n.Node.DeletionTimestamp.Time
	}
	return time.Time{}
}

// inService reports whether the node runs pods or is ready to, and is not being forced out for another reason
// than its deletion.
func (s *Snapshot) inService(n *Node) bool {
	if d := n.Departure(); d != nil {
		forced := !d.Reason.Voluntary() && d.Reason != v1.ReasonDeleted
		if forced || d.Phase == v1.PhaseTerminating {
			return false
		}
	}
	switch {
	case n.Foreign():
		return false
	case n.initialized:
		return true
	}
	// A rollback deletes the claims of the starting nodes that it rejects.
	pool := s.Pool(n.Pool())
	rejected := pool != nil && slices.Contains(pool.Status.Rollout.RejectedNodes, n.Claim.Name)
	return len(n.MovablePods()) > 0 && !rejected
}

// departureUnconfirmed reports whether the node looks as if it were leaving but may stay. Either it was deleted and
// the termination controller has not yet decided whether to keep it, or its departure came from a restored backup and
// has not been cleared yet.
func (s *Snapshot) departureUnconfirmed(n *Node) bool {
	switch {
	case n.Claim == nil:
		return false
	case n.Departure() != nil:
		return !n.Foreign() && n.Claim.DepartureRestored()
	case s.DeletedAt(n).IsZero():
		return false
	}
	return n.Claim.DeletionTimestamp != nil || !n.Claim.Reached(v1.ConditionNodeDeleted)
}

// UndercountedPools returns the pools that may have more nodes than their claims show, because a node awaits adoption
// or its departure is unconfirmed. Until that is settled, a launch could be a duplicate and a rollout could miscount.
func (s *Snapshot) UndercountedPools() sets.Set[string] {
	pools := sets.New[string]()
	for _, n := range s.Nodes {
		if n.AwaitsAdoption() {
			pools.Insert(n.Node.Labels[v1.LabelNodePool])
		} else if s.departureUnconfirmed(n) {
			pools.Insert(n.Pool())
		}
	}
	return pools
}

// MiscountedPools adds to UndercountedPools those with a restored claim that may have no node.
// Such a claim would make a real node seem spare, so no node of these pools starts to leave.
func (s *Snapshot) MiscountedPools() sets.Set[string] {
	pools := s.UndercountedPools()
	duplicates := s.DuplicateClaims()
	for _, n := range s.Nodes {
		if n.Claim == nil || n.Leaving() {
			continue
		}
		restoredWithoutNode := n.Node == nil && n.Claim.YoungerThanInstance()
		if duplicates[n] != "" || restoredWithoutNode {
			pools.Insert(n.Pool())
		}
	}
	return pools
}

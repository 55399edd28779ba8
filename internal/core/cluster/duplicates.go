package cluster

import (
	"cmp"
	"slices"
)

// DuplicateClaims returns the nodes whose claim names the same instance as an older claim, each with the name of the
// older claim.
func (s *Snapshot) DuplicateClaims() map[*Node]string {
	launched := func(n *Node) bool { return n.Claim != nil && n.Claim.Status.Instance != nil }
	// A duplicate is created for an instance that already runs. Most snapshots have no such claim.
	if !slices.ContainsFunc(s.Nodes, func(n *Node) bool { return launched(n) && n.Claim.YoungerThanInstance() }) {
		return nil
	}
	oldest := map[string]*Node{} // By instance ID.
	duplicates := map[*Node]string{}
	for _, n := range s.Nodes {
		if !launched(n) {
			continue
		}
		id := n.Claim.Status.Instance.ID
		kept := oldest[id]
		switch {
		case kept == nil:
			oldest[id] = n
		case claimedEarlier(n, kept):
			oldest[id] = n
			duplicates[kept] = n.Claim.Name
		default:
			duplicates[n] = kept.Claim.Name
		}
	}
	return duplicates
}

func claimedEarlier(a, b *Node) bool {
	return cmp.Or(a.Created().Compare(b.Created()), cmp.Compare(a.Claim.Name, b.Claim.Name)) < 0
}

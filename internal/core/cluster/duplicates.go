package cluster

import "slices"

// DuplicateClaims returns the nodes whose instance an older claim names too, each with that claim's name.
func (s *Snapshot) DuplicateClaims() map[*Node]string {
	launched := func(n *Node) bool { return n.Claim != nil && n.Claim.Status.Instance != nil }
	if !slices.ContainsFunc(s.Nodes, func(n *Node) bool { return launched(n) && n.Claim.YoungerThanInstance() }) {
		return nil
	}
	oldest, duplicates := map[string]*Node{}, map[*Node]string{}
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
			oldest[id], duplicates[kept] = n, n.Claim.Name
		default:
			duplicates[n] = kept.Claim.Name
		}
	}
	return duplicates
}

func claimedEarlier(a, b *Node) bool {
	if a.Created().Equal(b.Created()) {
		return a.Claim.Name < b.Claim.Name
	}
	return a.Created().Before(b.Created())
}

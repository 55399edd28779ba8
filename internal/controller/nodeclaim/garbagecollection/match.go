package garbagecollection

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// matching pairs machines with claims that fit them. It is a maximum bipartite matching by augmenting paths:
// a machine takes a claim from another if that one can find a different claim.
type matching struct {
	claims []*v1.NodeClaim
	holder map[*v1.NodeClaim]*machine
	// tried holds the claims whose holders could not give way since the pairs last changed.
	tried sets.Set[*v1.NodeClaim]
}

// match gives as many machines as possible a claim that could have launched them. Where
// several could, it starts from the one whose pods the node runs.
func match(machines []*machine, claims []*v1.NodeClaim, s *cluster.Snapshot) {
	g := matching{claims: claims, holder: map[*v1.NodeClaim]*machine{}, tried: sets.New[*v1.NodeClaim]()}
	byPod := map[string]*v1.NodeClaim{}
	for _, claim := range claims {
		for _, pod := range claim.Spec.Pods {
			byPod[pod] = claim
		}
	}
	for _, m := range machines {
		n := s.Node(m.node.Name)
		if n == nil {
			continue
		}
		for _, pod := range n.Pods {
			if claim := byPod[pod.Key()]; claim != nil && g.holder[claim] == nil && m.fits(claim) {
				g.pair(m, claim)
				break
			}
		}
	}
	for _, m := range machines {
		if m.claim == nil && g.place(m) {
			clear(g.tried)
		}
	}
}

// place finds the machine a claim that is free, or whose holder can take another.
func (g matching) place(m *machine) bool {
	if i := slices.IndexFunc(g.claims, func(claim *v1.NodeClaim) bool { return g.holder[claim] == nil && m.fits(claim) }); i >= 0 {
		g.pair(m, g.claims[i])
		return true
	}
	for _, claim := range g.claims {
		if g.tried.Has(claim) || !m.fits(claim) {
			continue
		}
		g.tried.Insert(claim)
		if g.place(g.holder[claim]) {
			g.pair(m, claim)
			return true
		}
	}
	return false
}

func (g matching) pair(m *machine, claim *v1.NodeClaim) {
	m.claim = claim
	g.holder[claim] = m
}

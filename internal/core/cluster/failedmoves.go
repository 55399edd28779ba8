package cluster

import (
	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// FailedMoves holds the failed moves of all pools, by workload.
type FailedMoves map[v1.Workload][]FailedMove

// FailedMove is an entry of a pool's status.failedMoves.
type FailedMove struct {
	*v1.FailedMove
	Pool string
}

// FailedMoves gathers the failed moves from the pools' statuses.
func (s *Snapshot) FailedMoves() FailedMoves {
	all := FailedMoves{}
	for _, pool := range s.Pools {
		for i := range pool.Status.FailedMoves {
			m := &pool.Status.FailedMoves[i]
			all[m.Workload] = append(all[m.Workload], FailedMove{m, pool.Name})
		}
	}
	return all
}

// Avoiding returns the failed moves that keep the pod off some nodes.
func (f FailedMoves) Avoiding(p *Pod) []FailedMove {
	return sliceutil.Filter(f[p.Workload()], func(m FailedMove) bool { return m.BlamesNodes() && m.Version == p.Version() })
}

// BlamedBy reports whether the failed move blames this node: by name, or else by its revision and architecture.
func (n *Node) BlamedBy(m *v1.FailedMove) bool {
	if m.Node != "" {
		return n.Name() == m.Node
	}
	sameRevision := m.Revision != "" && n.Claim != nil && n.Claim.Spec.Revision == m.Revision
	sameArchitecture := m.Architecture == "" || n.Architecture() == m.Architecture
	return sameRevision && sameArchitecture
}

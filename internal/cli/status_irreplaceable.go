package cli

import (
	"fmt"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/format"
)

// irreplaceableNotes tells of the nodes that a local volume, or a pod without a controller, keeps from consolidation.
// They cost money that nobody chose to spend, and have no blocker on their claims, since they do not have to go.
func irreplaceableNotes(s *cluster.Snapshot, pool *cluster.Pool, now time.Time) []string {
	if pool.Spec.Disruption.ConsolidateAfter == v1.Never {
		return nil
	}
	inspector := disruption.NewInspector(s, now)
	var kept []string
	for _, n := range s.NodesOf(pool.Name) {
		if b := inspector.Irreplaceable(n); b != nil && !n.Leaving() && n.Claim.Status.Blocker == nil {
			kept = append(kept, n.Name()+": "+b.Message)
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s cannot be removed, such as %s", format.Count(len(kept), "node"), kept[0])}
}

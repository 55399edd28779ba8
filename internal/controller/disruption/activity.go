package disruption

import (
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// activityWriteGap is the least time between two writes of a claim's lastPodLeftAt.
// A crash loses no more than this of a node's consolidateAfter.
const activityWriteGap = 30 * time.Second

// activity notices, by claim, when the pods of a node change. A pod that has left leaves no trace, so
// that time has to be taken as it happens, and stored. One that has arrived tells its own once it starts.
type activity map[string]traffic

type traffic struct {
	node          *cluster.Node
	changed, left time.Time
}

// observe returns, by claim, the last pod event of this term.
func (a *activity) observe(s *cluster.Snapshot, now time.Time) map[string]time.Time {
	seen, events := make(activity, len(s.Nodes)), map[string]time.Time{}
	for _, n := range s.Nodes {
		if n.Claim == nil {
			continue
		}
		t := (*a)[n.Claim.Name]
		switch {
		case t.node == nil || t.node == n:
		case lacksPodOf(n, t.node):
			t.changed, t.left = now, now
		case lacksPodOf(t.node, n):
			t.changed = now
		}
		t.node = n
		if seen[n.Claim.Name] = t; !t.changed.IsZero() {
			events[n.Claim.Name] = t.changed
		}
	}
	*a = seen
	return events
}

// lacksPodOf reports whether other has a pod that counts for consolidateAfter and that n has not.
func lacksPodOf(n, other *cluster.Node) bool {
	return slices.ContainsFunc(other.Pods, func(p *cluster.Pod) bool {
		same := func(q *cluster.Pod) bool { return q.UID == p.UID && disruption.ResetsConsolidateAfter(q) }
		return !slices.Contains(n.Pods, p) && disruption.ResetsConsolidateAfter(p) && !slices.ContainsFunc(n.Pods, same)
	})
}

// due returns the time to write as the node's lastPodLeftAt, if it is time to write one.
func (a *activity) due(pool *cluster.Pool, n *cluster.Node, now time.Time) (time.Time, bool) {
	left := (*a)[n.Claim.Name].left.Truncate(time.Second)
	if left.IsZero() || n.Leaving() || pool == nil || pool.Spec.Disruption.ConsolidateAfter == v1.Never {
		return left, false
	}
	stored := n.Claim.Status.LastPodLeftAt
	return left, stored == nil || left.After(stored.Time) && now.Sub(stored.Time) >= activityWriteGap
}

package disruption

import (
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// podLeftAtWriteInterval is the least time between two writes of a claim's lastPodLeftAt.
// A crash loses no more than this of a node's consolidateAfter.
const podLeftAtWriteInterval = 30 * time.Second

// podActivity notices, by claim, when the pods of a node change. A pod that has left leaves no trace, so that time
// is taken as it happens and stored on the claim. A pod that arrives has a start time of its own.
type podActivity map[string]nodeActivity

type nodeActivity struct {
	node                 *cluster.Node
	changedAt, podLeftAt time.Time
}

// observe returns, by claim, when this leader last saw a pod arrive or leave.
func (a *podActivity) observe(s *cluster.Snapshot, now time.Time) map[string]time.Time {
	current := make(podActivity, len(s.Nodes))
	changedAt := map[string]time.Time{}
	for _, n := range s.Nodes {
		if n.Claim == nil {
			continue
		}
		last := (*a)[n.Claim.Name]
		switch {
		case last.node == nil || last.node == n:
			// Snapshots share the nodes that have not changed.
		case lacksPodOf(n, last.node):
			last.changedAt = now
			last.podLeftAt = now
		case lacksPodOf(last.node, n):
			last.changedAt = now
		}
		last.node = n
		current[n.Claim.Name] = last
		if !last.changedAt.IsZero() {
			changedAt[n.Claim.Name] = last.changedAt
		}
	}
	*a = current
	return changedAt
}

// lacksPodOf reports whether other has a pod that counts for consolidateAfter and that n has not.
func lacksPodOf(n, other *cluster.Node) bool {
	return slices.ContainsFunc(other.Pods, func(p *cluster.Pod) bool {
		same := func(q *cluster.Pod) bool { return q.UID == p.UID && disruption.ResetsConsolidateAfter(q) }
		return !slices.Contains(n.Pods, p) && disruption.ResetsConsolidateAfter(p) && !slices.ContainsFunc(n.Pods, same)
	})
}

// podLeftAtToStore returns the time to write as the claim's lastPodLeftAt, and whether a write is due.
func (a *podActivity) podLeftAtToStore(pool *cluster.Pool, n *cluster.Node, now time.Time) (time.Time, bool) {
	left := (*a)[n.Claim.Name].podLeftAt.Truncate(time.Second)
	if left.IsZero() || n.Leaving() || pool == nil || pool.Spec.Disruption.ConsolidateAfter == v1.Never {
		return left, false
	}
	stored := n.Claim.Status.LastPodLeftAt
	if stored == nil {
		return left, true
	}
	return left, left.After(stored.Time) && now.Sub(stored.Time) >= podLeftAtWriteInterval
}

package arbiter

import (
	"hash/maphash"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cluster"
	"github.com/tenon-sh/tenon/internal/disruption"
)

// activityWriteGap is the least time between two writes of a claim's lastPodEventTime.
// A crash loses no more than this of a node's consolidateAfter.
const activityWriteGap = 30 * time.Second

// activity notices when the pods of a node change. A pod that has left leaves no trace, so the
// time has to be taken as it happens.
type activity struct {
	seed maphash.Seed
	// pods holds a digest of each claim's pods, and events the times at which they last changed.
	pods   map[string]uint64
	events map[string]time.Time
}

// observe returns, by claim, the last pod event of this term.
func (a *activity) observe(s *cluster.Snapshot, now time.Time) map[string]time.Time {
	if a.pods == nil {
		a.seed = maphash.MakeSeed()
	}
	pods, events := make(map[string]uint64, len(s.Nodes)), map[string]time.Time{}
	for _, n := range s.Nodes {
		if n.Claim == nil {
			continue
		}
		name := n.Claim.Name
		pods[name] = 0
		for _, p := range n.Pods {
			if disruption.Stirs(p) {
				pods[name] ^= maphash.String(a.seed, string(p.UID))
			}
		}
		if before, seen := a.pods[name]; seen && before != pods[name] {
			events[name] = now
		} else if last, ok := a.events[name]; ok {
			events[name] = last
		}
	}
	a.pods, a.events = pods, events
	return events
}

// due returns the time to write as the node's lastPodEventTime, if it is time to write one.
func (a *activity) due(pool *cluster.Pool, n *cluster.Node, now time.Time) (time.Time, bool) {
	event, ok := a.events[n.Claim.Name]
	if !ok || n.Leaving() || pool == nil || pool.Spec.Disruption.ConsolidateAfter == v1.Never {
		return event, false
	}
	event = event.Truncate(time.Second)
	stored := n.Claim.Status.LastPodEventTime
	return event, stored == nil || event.After(stored.Time) && now.Sub(stored.Time) >= activityWriteGap
}

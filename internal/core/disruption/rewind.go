package disruption

import (
	"slices"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// rewoundCluster is the cluster as if some departures had not started. The recheck needs that,
// because a scheduler takes it for granted that the pods of leaving nodes will get new nodes.
type rewoundCluster struct {
	scheduler *scheduler.Scheduler
	// staying maps each of those nodes to its copy without a departure.
	staying map[*cluster.Node]*cluster.Node
}

// rewind returns the cluster with these pending pods, and without the departures of the nodes that undo accepts.
func (r *Rechecker) rewind(pending []*cluster.Pod, undo func(*cluster.Node) bool) *rewoundCluster {
	s := *r.arbiter.snapshot
	s.Pending = pending
	// With no pool able to launch, no pod holds out for a preference that only a new node would meet.
	s.Pools = slices.Clone(s.Pools)
	for i, p := range s.Pools {
		backedOff := *p
		backedOff.BackedOff = "only nodes that are up count"
		s.Pools[i] = &backedOff
	}
	s.Nodes = slices.Clone(s.Nodes)
	staying := map[*cluster.Node]*cluster.Node{}
	for i, n := range s.Nodes {
		if !undo(n) {
			continue
		}
		claim := *n.Claim
		claim.Status.Departure = nil
		node := *n
		node.Claim = &claim
		s.Nodes[i] = &node
		staying[n] = &node
	}
	return &rewoundCluster{scheduler.New(&s, r.arbiter.now), staying}
}

// planRemoval plans the removal of nodes whose departures were undone, with no launch.
func (r *rewoundCluster) planRemoval(nodes []*cluster.Node, avoid func(*cluster.Node) bool) scheduler.Plan {
	request := scheduler.Request{NoLaunch: true, Avoid: avoid}
	for _, n := range nodes {
		request.Remove = append(request.Remove, r.staying[n])
	}
	return r.scheduler.Simulate(request)
}

package disruption

import (
	"slices"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// rewound is the cluster as if some nodes had not been chosen to go yet. A scheduler
// takes it for granted that the pods of leaving nodes get new ones.
type rewound struct {
	scheduler *scheduler.Scheduler
	// unchosen holds the copy that stands for each of those nodes.
	unchosen map[*cluster.Node]*cluster.Node
}

func (a *arbiter) rewind(pending []*cluster.Pod, undo func(*cluster.Node) bool) *rewound {
	before := *a.snapshot
	before.Nodes, before.Pending = slices.Clone(before.Nodes), pending
	// With nothing to launch, no pod holds out for a preference that only a new node would meet.
	before.Pools = make([]*cluster.Pool, len(a.snapshot.Pools))
	for i, p := range a.snapshot.Pools {
		idle := *p
		idle.BackedOff, before.Pools[i] = "only nodes that are up count", &idle
	}
	unchosen := map[*cluster.Node]*cluster.Node{}
	for i, n := range a.snapshot.Nodes {
		if undo(n) {
			node, claim := *n, *n.Claim
			node.Claim, claim.Status.Departure = &claim, nil
			before.Nodes[i], unchosen[n] = &node, &node
		}
	}
	return &rewound{scheduler.New(&before, a.now), unchosen}
}

// remove plans the removal of nodes that were rewound, with no launch.
func (r *rewound) remove(nodes []*cluster.Node, avoid func(*cluster.Node) bool) scheduler.Plan {
	request := scheduler.Request{NoLaunch: true, Avoid: avoid}
	for _, n := range nodes {
		request.Remove = append(request.Remove, r.unchosen[n])
	}
	return r.scheduler.Simulate(request)
}

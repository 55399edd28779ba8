package termination

import (
	"context"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

// steer decides which actions may remove pods in this pass, and opens and closes their replacements.
func (p *pass) steer(ctx context.Context) {
	known := map[*cluster.Node][]*cluster.Pod{}
	due := func(n *cluster.Node) []*cluster.Pod {
		if _, done := known[n]; !done {
			known[n] = p.due(n)
		}
		return known[n]
	}
	p.steering = p.handovers.Step(p.snapshot, due, p.plan, p.now)
	if !p.steering.NextCheck.IsZero() {
		p.reached(p.steering.NextCheck)
	}
	for _, n := range p.snapshot.Nodes {
		if reservation, changes := p.steering.Holds[n]; changes {
			p.do(func() error { return p.editNode(ctx, n, reservation.Apply) })
		}
	}
}

// due returns the pods that the node's next step makes a controller start a successor for. At the start of a drain, that is all.
func (p *pass) due(n *cluster.Node) []*cluster.Pod {
	departure := n.Claim.Status.Departure
	if n.Node == nil {
		return nil
	}
	if departure.Phase != v1.PhaseDraining {
		if starting, failure := p.replacements(departure); len(starting) > 0 || failure != nil || !drain.NodeIsTainted(n.Node) {
			return nil
		}
		return n.Movable()
	}
	plan := p.drains[n]
	moves := func(pod *cluster.Pod) bool {
		switch refusal, asked := p.asked.outcome(pod.UID); {
		case asked && refusal == "":
			return true // It is on its way, and the snapshot has yet to show that.
		case plan.deletes(pod.Pod), slices.Contains(plan.permit.Surge, pod):
			return true
		default:
			return refusal == "" && slices.Contains(plan.permit.Evict, pod)
		}
	}
	return slices.DeleteFunc(n.Movable(), func(pod *cluster.Pod) bool { return !moves(pod) })
}

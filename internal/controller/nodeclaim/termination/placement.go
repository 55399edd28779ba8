package termination

import (
	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// placement is where provisioning would put the successor of a pod on a leaving node.
type placement int

const (
	// nowhere means that no node can take it, and waiting will not change that.
	nowhere placement = iota
	// nowhereYet means that a limit or a shortage of capacity keeps a node from being launched for now.
	nowhereYet
	// onNewNode means on a node that is planned or starting.
	onNewNode
	// onReadyNode means on a node that is initialized.
	onReadyNode
)

// findPlacements returns the pods' placements. A pod that it leaves out has the zero value, nowhere.
func (p *pass) findPlacements() map[*cluster.Pod]placement {
	plan := p.provisionPlan()
	placements := map[*cluster.Pod]placement{}
	for _, pending := range plan.Pending {
		if pending.Temporary {
			placements[pending.Pod] = nowhereYet
		}
	}
	for _, planned := range plan.Nodes {
		for _, pod := range planned.Pods {
			placements[pod] = onNewNode
		}
	}
	for _, placed := range plan.Placed {
		switch {
		case p.inClosingPool(placed.Node):
			// That node is about to go too, so it does not count.
		case placed.Node.Initialized():
			placements[placed.Pod] = onReadyNode
		default:
			placements[placed.Pod] = onNewNode
		}
	}
	return placements
}

func (p *pass) awaitsNewNode(pod *cluster.Pod) bool { return p.placements()[pod] == onNewNode }

func (p *pass) hasNowhereToGo(pod *cluster.Pod) bool { return p.placements()[pod] == nowhere }

// capacityPause returns a message if a deleted pool's drain is about to evict a Ready pod that no other pool can take
// yet, or "". Other pods may have used up the capacity that was there when the drain began.
func (p *pass) capacityPause(n *cluster.Node, plan *drainPlan) string {
	if n.Departure().Reason != v1.ReasonPoolDeleted {
		return ""
	}
	for _, pod := range plan.permit.Evict {
		if pod.Ready() && pod.Movable() && p.placements()[pod] == nowhereYet {
			return "pod " + pod.Key() + " waits for room in another pool"
		}
	}
	return ""
}

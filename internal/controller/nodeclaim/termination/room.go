package termination

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

// room says whether pods of a leaving node have somewhere to go.
type room int

const (
	roomNone room = iota
	// roomAwaited is none for now, because of a limit or a lack of capacity.
	roomAwaited
	// roomComing is on a node that is planned or starting.
	roomComing
	roomReady
)

// findRooms returns the room that provisioning has for each pod that needs some.
func (p *pass) findRooms() map[*cluster.Pod]room {
	plan, rooms := p.plan(), map[*cluster.Pod]room{}
	for _, pending := range plan.Pending {
		if pending.Temporary {
			rooms[pending.Pod] = roomAwaited
		}
	}
	for _, planned := range plan.Nodes {
		for _, pod := range planned.Pods {
			rooms[pod] = roomComing
		}
	}
	for _, placed := range plan.Placed {
		switch {
		case p.closing(placed.Node):
		case !placed.Node.Initialized():
			rooms[placed.Pod] = roomComing
		default:
			rooms[placed.Pod] = roomReady
		}
	}
	return rooms
}

// outlook returns the room that there is for the pods. If any is coming, that is the answer.
func (p *pass) outlook(pods ...*cluster.Pod) room {
	result := roomNone
	for _, pod := range pods {
		if p.rooms()[pod] == roomComing {
			return roomComing
		}
		result = max(result, p.rooms()[pod])
	}
	return result
}

// stranded reports whether the pod has nowhere to go, and waiting will not change that.
func (p *pass) stranded(pod *cluster.Pod) bool { return p.rooms()[pod] == roomNone }

// awaitedRoom says which of the pods that are due to leave a deleted pool's node has lost its room to another, or returns "".
func (p *pass) awaitedRoom(n *cluster.Node, plan *drainPlan) string {
	if n.Claim.Status.Departure.Reason != v1.ReasonPoolDeleted {
		return ""
	}
	for _, pod := range plan.permit.Evict {
		if pod.Ready() && pod.Movable() && p.rooms()[pod] == roomAwaited {
			return "pod " + pod.Key() + " waits for room in another pool"
		}
	}
	return ""
}

func (p *pass) closing(n *cluster.Node) bool {
	pool := p.snapshot.Pool(n.Pool())
	return pool != nil && pool.Closing()
}

// ownPod returns the pod that this controller runs in, if it is on the node.
func (p *pass) ownPod(n *cluster.Node) *cluster.Pod {
	for _, pod := range n.Pods {
		if pod.Name == p.ownName && pod.Movable() {
			return pod
		}
	}
	return nil
}

// outlivesOthers reports whether the node has to stay for the controller on it, which
// has nowhere to go and other nodes of closing pools still to remove.
func (p *pass) outlivesOthers(n *cluster.Node) bool {
	own := p.ownPod(n)
	return own != nil && p.closing(n) && p.outlook(own) < roomComing &&
		slices.ContainsFunc(p.snapshot.Nodes, func(other *cluster.Node) bool { return other != n && p.closing(other) })
}

// spareController keeps the controller's own pod, and the pods that it may depend on, out of the drain until
// it can run elsewhere. It returns what that leaves the drain waiting for, or "". On the last node of a
// closing pool they are never evicted: the controller ends its own instance, and the next host tidies up.
func (p *pass) spareController(n *cluster.Node, d *drain.Drain) (waiting string) {
	own := p.ownPod(n)
	if own == nil {
		return ""
	}
	all := d.Pods
	d.Pods = slices.DeleteFunc(slices.Clone(all), func(pod *corev1.Pod) bool { return pod == own.Pod || drain.Infrastructure(pod) })
	if !d.Step(p.now).Done {
		return ""
	}
	switch room := p.outlook(own); {
	case room == roomReady:
		d.Pods = all
	case p.outlivesOthers(n):
		return "the node runs the controller, so it goes last"
	case room == roomComing || !p.closing(n):
		return "no other node can run the controller yet"
	}
	return ""
}

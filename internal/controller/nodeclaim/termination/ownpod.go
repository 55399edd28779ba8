package termination

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

const messageGoesLast = "the node runs the controller, so it goes last"

// ownPod returns the pod that this controller runs in, if it is on the node, or nil.
func (p *pass) ownPod(n *cluster.Node) *cluster.Pod {
	for _, pod := range n.Pods {
		if pod.Name == p.ownPodName && pod.Movable() {
			return pod
		}
	}
	return nil
}

// mustGoLast reports whether a node of a closing pool has to stay for the controller on it,
// which can run nowhere else and still has other such nodes to remove.
func (p *pass) mustGoLast(n *cluster.Node) bool {
	own := p.ownPod(n)
	if own == nil || !p.inClosingPool(n) {
		return false
	}
	if where := p.placements()[own]; where == onNewNode || where == onReadyNode {
		return false
	}
	return slices.ContainsFunc(p.snapshot.Nodes, func(other *cluster.Node) bool { return other != n && p.inClosingPool(other) })
}

// withholdOwnPod keeps the controller from evicting itself too early. It removes the controller's pod, and the
// DaemonSet and critical pods that it may depend on, from d.Pods until all other pods are gone and another node
// can run it. It returns a message if the drain must pause for that, or "".
func (p *pass) withholdOwnPod(n *cluster.Node, d *drain.Drain) (pausedBy string) {
	own := p.ownPod(n)
	if own == nil {
		return ""
	}
	allPods := d.Pods
	d.Pods = slices.DeleteFunc(slices.Clone(allPods), func(pod *corev1.Pod) bool { return pod == own.Pod || drain.Infrastructure(pod) })
	if !d.Step(p.now).Done {
		return ""
	}
	switch where := p.placements()[own]; {
	case where == onReadyNode:
		d.Pods = allPods
		return ""
	case p.mustGoLast(n):
		return messageGoesLast
	case where == onNewNode || !p.inClosingPool(n):
		return "no other node can run the controller yet"
	}
	// This is the last node of the closing pools, so the drain ends without those pods. The controller terminates
	// its own instance, and the next one to run, such as Terraform's, removes the Node and the claim.
	return ""
}

package termination

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// supersede has a single replica's Deployment start its successor.
func (p *pass) supersede(ctx context.Context, pod *cluster.Pod) error {
	written, err := patch(ctx, p.Term, pod.Pod, func(pod *corev1.Pod) { cluster.Supersede(pod, p.now) })
	if err != nil {
		return fmt.Errorf("surge pod %s: %w", pod.Key(), err)
	}
	if written != nil {
		p.State.Observe(written)
		p.Events.Eventf(pod.Pod, nil, corev1.EventTypeNormal, "Superseded", "Surge", "Node %s is leaving; this pod goes once its successor is Ready", pod.Spec.NodeName)
	}
	return nil
}

// restoreSuperseded gives the node's superseded pods back to their ReplicaSets, each of which then drops its spare.
func (p *pass) restoreSuperseded(ctx context.Context, n *cluster.Node) error {
	if n.Node == nil || !tainted(n.Node) || n.Claim.Status.Departure.Tentative() {
		return nil
	}
	pods, err := p.livePods(ctx, n.Node)
	if err != nil {
		return err
	}
	for i := range pods {
		if _, err := patch(ctx, p.Term, &pods[i], cluster.Reinstate); err != nil {
			return err
		}
	}
	return nil
}

package termination

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/kube"
)

// supersede has a single replica's Deployment start its successor.
func (p *pass) supersede(ctx context.Context, pod *cluster.Pod) error {
	superseded := pod.DeepCopy()
	changed := false
	err := p.Patcher.Patch(ctx, superseded, kube.RetryOnConflict, func() {
		changed = !drain.Superseded(superseded)
		cluster.Supersede(superseded, p.now)
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("surge pod %s: %w", pod.Key(), err)
	}
	if changed && err == nil {
		p.Events.Eventf(pod.Pod, nil, corev1.EventTypeNormal, "Superseded", "Surge", "Node %s is leaving; this pod goes once its successor is Ready", pod.Spec.NodeName)
	}
	return nil
}

// restoreSuperseded gives the node's superseded pods back to their ReplicaSets, each of which then drops its spare.
func (p *pass) restoreSuperseded(ctx context.Context, n *cluster.Node) error {
	if n.Node == nil || !drain.NodeIsTainted(n.Node) || n.Claim.Status.Departure.Tentative() {
		return nil
	}
	pods, err := p.livePods(ctx, n.Node)
	if err != nil {
		return err
	}
	for i := range pods {
		pod := &pods[i]
		if err := p.Patcher.Patch(ctx, pod, kube.RetryOnConflict, func() { cluster.Reinstate(pod) }); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

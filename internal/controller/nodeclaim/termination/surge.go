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

// supersede surges a Deployment's only replica: it takes the pod out of its ReplicaSet, which then starts a successor
// while the pod still serves. A later pass evicts the pod once the successor is Ready.
func (p *pass) supersede(ctx context.Context, pod *cluster.Pod) error {
	superseded := pod.DeepCopy()
	changed := false
	err := p.patcher.Patch(ctx, superseded, kube.RetryOnConflict, func() {
		changed = !drain.Superseded(superseded)
		cluster.Supersede(superseded, p.now)
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("surge pod %s: %w", pod.Key(), err)
	}
	if changed && err == nil {
		p.events.Eventf(pod.Pod, nil, corev1.EventTypeNormal, "Superseded", "Surge", "Node %s is leaving; this pod goes once its successor is Ready", pod.Spec.NodeName)
	}
	return nil
}

// restoreSuperseded gives the node's superseded pods back to their ReplicaSets, each of which then has one pod too many and deletes one.
func (p *pass) restoreSuperseded(ctx context.Context, n *cluster.Node) error {
	// Only a drain supersedes pods, and returnToService removes the taint only after it has restored them.
	if n.Node == nil || !drain.NodeIsTainted(n.Node) || n.Departure().Tentative() {
		return nil
	}
	pods, err := p.listLivePods(ctx, n.Node)
	if err != nil {
		return err
	}
	for i := range pods {
		pod := &pods[i]
		if err := p.patcher.Patch(ctx, pod, kube.RetryOnConflict, func() { cluster.Reinstate(pod) }); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

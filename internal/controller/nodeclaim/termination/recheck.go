package termination

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// recheck starts the drains of an action's nodes, or abandons the action if they should stay after all.
// Their pods may have changed in the minutes that the replacements took to start.
func (p *pass) recheck(ctx context.Context, nodes []*cluster.Node) error {
	for _, n := range nodes {
		current, err := p.podsCurrentOrRequeue(ctx, n)
		if err != nil || !current {
			return err
		}
	}
	if blocker := p.rechecker().Recheck(nodes); blocker != nil {
		return p.abandon(ctx, abortReason{cause: blocker.Reason, message: blocker.Message}, nodes...)
	}
	return forEach(nodes, func(n *cluster.Node) error { return p.startDrain(ctx, n) })
}

// podsCurrentOrRequeue reports whether the snapshot has every active pod that the API server has on the node.
// If not, it asks for another pass. It guards the steps that cannot be undone against a cache that lags.
func (p *pass) podsCurrentOrRequeue(ctx context.Context, n *cluster.Node) (bool, error) {
	if n.Node == nil {
		return true, nil
	}
	live, err := p.listLivePods(ctx, n.Node)
	if err != nil {
		return false, err
	}
	for i := range live {
		pod := &live[i]
		active := pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed && pod.DeletionTimestamp == nil
		if active && !slices.ContainsFunc(n.Pods, func(known *cluster.Pod) bool { return known.UID == pod.UID }) {
			p.timer.requeueAfter(pollInterval)
			return false, nil
		}
	}
	return true, nil
}

// listLivePods asks the API server, and not the cache.
func (p *pass) listLivePods(ctx context.Context, node *corev1.Node) ([]corev1.Pod, error) {
	var pods corev1.PodList
	if err := p.apiReader.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node.Name}); err != nil {
		return nil, fmt.Errorf("list the pods of %s: %w", node.Name, err)
	}
	return pods.Items, nil
}

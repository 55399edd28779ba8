package termination

import (
	"context"

	corev1 "k8s.io/api/core/v1"
)

// requestEviction breaks PodBudget: it goes round the Eviction API.
func (p *pass) requestEviction(ctx context.Context, pod *corev1.Pod) error {
	return p.client.Delete(ctx, pod.DeepCopy())
}

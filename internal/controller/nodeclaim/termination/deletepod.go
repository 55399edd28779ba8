package termination

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/kube"
)

// reasonDeletion is the reason of the DisruptionTarget condition on a pod that Tenon deletes.
const reasonDeletion = "DeletionByTenon"

// deletePod deletes a pod without asking the Eviction API, however it has changed. A later pod of its name is left alone.
func (p *pass) deletePod(ctx context.Context, pod *corev1.Pod, grace client.GracePeriodSeconds) error {
	if err := p.markDisrupted(ctx, pod.DeepCopy(), kube.RetryOnConflict); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("mark pod %s as disrupted: %w", pod.Name, err)
	}
	return kube.Delete(ctx, p.Client, pod, grace)
}

// markDisrupted gives the pod the condition that an eviction would, by which a Job's podFailurePolicy
// tells a disruption from a failure. It leaves the API server's answer in pod.
func (p *pass) markDisrupted(ctx context.Context, pod *corev1.Pod, onConflict kube.OnConflict) error {
	isTarget := func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget }
	return p.Patcher.PatchStatus(ctx, pod, onConflict, func() {
		i := slices.IndexFunc(pod.Status.Conditions, isTarget)
		if i >= 0 && pod.Status.Conditions[i].Status == corev1.ConditionTrue {
			return
		}
		pod.Status.Conditions = append(slices.DeleteFunc(pod.Status.Conditions, isTarget), corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(p.Clock.Now()),
			Reason: reasonDeletion, Message: "Tenon is removing the pod from node " + pod.Spec.NodeName,
		})
	})
}

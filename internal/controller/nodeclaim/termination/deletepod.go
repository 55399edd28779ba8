package termination

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/kube"
)

// reasonDeletion is the reason of the DisruptionTarget condition on a pod that Tenon deletes.
const reasonDeletion = "DeletionByTenon"

// podDeleter deletes pods without the Eviction API, and so whatever their PodDisruptionBudgets say.
type podDeleter struct {
	client  client.Client
	patcher kube.Patcher
	clock   clock.PassiveClock
}

func (r *Reconciler) newPodDeleter() podDeleter {
	return podDeleter{client: r.Client, patcher: r.Patcher, clock: r.Clock}
}

// delete deletes the pod even if it has changed since the snapshot. A later pod of the same name is left alone.
func (d podDeleter) delete(ctx context.Context, pod *corev1.Pod, grace client.GracePeriodSeconds) error {
	if err := d.markDisrupted(ctx, pod.DeepCopy(), kube.RetryOnConflict); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("mark pod %s as disrupted: %w", pod.Name, err)
	}
	return kube.Delete(ctx, d.client, pod, grace)
}

// deleteIfUnchanged fails with a conflict if the pod has changed since the snapshot.
func (d podDeleter) deleteIfUnchanged(ctx context.Context, pod *corev1.Pod) error {
	pod = pod.DeepCopy()
	if err := d.markDisrupted(ctx, pod, kube.FailOnConflict); err != nil {
		return err
	}
	return d.client.Delete(ctx, pod, client.Preconditions{UID: new(pod.UID), ResourceVersion: new(pod.ResourceVersion)})
}

// markDisrupted gives the pod the condition that an eviction would, by which a Job's podFailurePolicy
// tells a disruption from a failure. It leaves the API server's answer in pod.
func (d podDeleter) markDisrupted(ctx context.Context, pod *corev1.Pod, onConflict kube.OnConflict) error {
	isTarget := func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget }
	return d.patcher.PatchStatus(ctx, pod, onConflict, func() {
		i := slices.IndexFunc(pod.Status.Conditions, isTarget)
		if i >= 0 && pod.Status.Conditions[i].Status == corev1.ConditionTrue {
			return
		}
		pod.Status.Conditions = append(slices.DeleteFunc(pod.Status.Conditions, isTarget), corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(d.clock.Now()),
			Reason: reasonDeletion, Message: "Tenon is removing the pod from node " + pod.Spec.NodeName,
		})
	})
}

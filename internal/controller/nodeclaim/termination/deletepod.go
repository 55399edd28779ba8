package termination

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/controller/term"
)

// reasonDeletion is the reason of the DisruptionTarget condition on a pod that Tenon deletes.
const reasonDeletion = "DeletionByTenon"

// markDisrupted gives the pod the condition that an eviction would, by which a Job's podFailurePolicy
// tells a disruption from a failure. It fails with a conflict if the pod has changed, and writes the answer into it.
func markDisrupted(ctx context.Context, t *term.Term, pod *corev1.Pod) error {
	isTarget := func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget }
	if i := slices.IndexFunc(pod.Status.Conditions, isTarget); i >= 0 && pod.Status.Conditions[i].Status == corev1.ConditionTrue {
		return nil
	}
	patch := client.MergeFromWithOptions(pod.DeepCopy(), client.MergeFromWithOptimisticLock{})
	pod.Status.Conditions = append(slices.DeleteFunc(pod.Status.Conditions, isTarget), corev1.PodCondition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(t.Clock.Now()),
		Reason: reasonDeletion, Message: "Tenon is removing the pod from node " + pod.Spec.NodeName,
	})
	return t.Client.Status().Patch(ctx, pod, patch)
}

// markLatestDisrupted is markDisrupted for a pod that goes however it has changed. A later pod of its name is left alone.
func markLatestDisrupted(ctx context.Context, t *term.Term, seen *corev1.Pod) error {
	pod := seen.DeepCopy()
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if pod == nil {
			pod = &corev1.Pod{}
			if err := t.Live.Get(ctx, client.ObjectKeyFromObject(seen), pod); err != nil || pod.UID != seen.UID {
				return err
			}
		}
		err := markDisrupted(ctx, t, pod)
		pod = nil
		return err
	}))
}

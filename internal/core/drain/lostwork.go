package drain

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/health"
)

// RunsToCompletion reports whether the pod ends by itself. Besides Jobs, that is how workflow engines,
// CI runners and Spark run their pods, and an eviction costs each the work that it has done.
func RunsToCompletion(pod *corev1.Pod) bool {
	policy := pod.Spec.RestartPolicy
	ends := ownedBy(pod, "Job") || policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure
	return ends && !isStatic(pod)
}

// Recreated reports whether a controller would start another pod in this one's place. Of Kubernetes'
// core kinds only ReplicationController does. The others, such as a Pod or a ConfigMap, own a pod just to have it collected.
func Recreated(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	switch {
	case isStatic(pod), Superseded(pod):
		return true
	case owner == nil:
		return false
	}
	return owner.APIVersion != "v1" || owner.Kind == "ReplicationController"
}

// LosesWork reports whether evicting the pod would lose it or its work, and no annotation accepts that.
func LosesWork(pod *corev1.Pod) bool {
	if AllowsEviction(pod) || pod.Annotations[v1.AnnotationSafeToEvict] == "true" {
		return false
	}
	return RunsToCompletion(pod) || !Recreated(pod)
}

// lostWorkBlocker returns what an eviction of the pod would lose, or nil. A node that cannot stay waits only for Jobs, and only if asked to.
func (p Policy) lostWorkBlocker(pod *corev1.Pod, now time.Time) *Blocker {
	protectedJob := p.ProtectJobs && RunsToCompletion(pod)
	waits := p.Reason.Voluntary() || protectedJob
	switch {
	case !waits || !LosesWork(pod):
		return nil
	case !RunsToCompletion(pod):
		return Blockerf(NoController,
			"pod %s has no controller that would recreate it; delete it, or annotate it %s=true", Name(pod), v1.AnnotationAllowEviction)
	case !ownedBy(pod, "Job"):
		return Blockerf(RunningJob, "pod %s runs to completion, and has not finished", Name(pod))
	case p.failedOnSuspectImage(pod, now):
		return nil
	}
	return Blockerf(RunningJob, "pod %s belongs to a running Job", Name(pod))
}

// failedOnSuspectImage reports whether the pod has failed on a node whose image may be the cause. It does no work there, and would never finish.
func (p Policy) failedOnSuspectImage(pod *corev1.Pod, now time.Time) bool {
	leavesUnprovenImage := p.Reason == v1.ReasonDrifted && p.Unproven
	suspectImage := p.Rollback || leavesUnprovenImage
	running := func(c corev1.ContainerStatus) bool { return c.State.Running != nil }
	working := slices.ContainsFunc(pod.Status.InitContainerStatuses, running) || slices.ContainsFunc(pod.Status.ContainerStatuses, running)
	return suspectImage && !working && p.Timing.Pod(pod, now).State == health.Failed
}

package kubelet

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// The delay before a crashed container restarts doubles between these bounds.
const (
	firstBackOff = 10 * time.Second
	maxBackOff   = 5 * time.Minute
)

// podState is what a pod's containers are doing.
type podState struct {
	phase corev1.PodPhase
	ready bool
	// restarts is above zero only while they crash.
	restarts int32
}

func (k *Kubelets) syncPod(ctx context.Context, key string) (time.Duration, error) {
	object, exists, _ := k.pods.GetStore().GetByKey(key)
	if !exists {
		return 0, nil
	}
	pod := object.(*corev1.Pod)
	now := time.Now()
	view, ok := k.viewNode(pod.Spec.NodeName, now)
	if !ok {
		return 0, nil
	}
	if pod.DeletionTimestamp != nil && view.state != NodeUnreachable {
		return k.stopPod(ctx, pod, now)
	}
	if finished(pod) {
		return 0, nil
	}
	want, again := desiredPodState(pod, view, now)
	return again, k.updatePodStatus(ctx, pod, want, now)
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// desiredPodState says what a pod does now, and how soon that changes by itself.
func desiredPodState(pod *corev1.Pod, view nodeView, now time.Time) (podState, time.Duration) {
	age := time.Duration(0)
	if pod.Status.StartTime != nil {
		age = now.Sub(pod.Status.StartTime.Time)
	}
	state := pod.Annotations[AnnotationState]
	runFor := durationOr(pod.Annotations[AnnotationRunFor], -1)
	readyAfter := durationOr(pod.Annotations[AnnotationReadyAfter], 0)
	waitsForNetwork := view.noNetwork && !pod.Spec.HostNetwork && !isCNI(pod)
	imageCrashesPod := view.machine.fault.CrashesPods && !isCNI(pod)
	ranToCompletion := runFor >= 0 && age >= runFor
	switch {
	case view.state == NodeNotReady || view.state == NodeUnreachable:
		return podState{phase: pod.Status.Phase}, 0
	case state == PodPending || waitsForNetwork:
		return podState{phase: corev1.PodPending}, 0
	case state == PodCrashing || imageCrashesPod:
		return crashLoopState(pod, age)
	case state == PodFailed:
		return podState{phase: corev1.PodFailed}, 0
	case state == PodSucceeded || ranToCompletion:
		return podState{phase: corev1.PodSucceeded}, 0
	}
	return podState{phase: corev1.PodRunning, ready: state != PodNotReady && age >= readyAfter}, soonest(runFor-age, readyAfter-age)
}

func crashLoopState(pod *corev1.Pod, age time.Duration) (podState, time.Duration) {
	if pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
		return podState{phase: corev1.PodFailed}, 0
	}
	restarts := int32(1)
	backOff := firstBackOff
	for age >= backOff {
		age -= backOff
		backOff = min(2*backOff, maxBackOff)
		restarts++
	}
	return podState{phase: corev1.PodRunning, restarts: restarts}, backOff - age
}

func (k *Kubelets) stopPod(ctx context.Context, pod *corev1.Pod, now time.Time) (time.Duration, error) {
	grace := time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second
	// The deletion timestamp is the end of the grace period, not its start.
	deletedAt := pod.DeletionTimestamp.Add(-grace)
	stopsAt := deletedAt.Add(min(durationOr(pod.Annotations[AnnotationStopAfter], 0), grace))
	if wait := stopsAt.Sub(now); wait > 0 && !finished(pod) {
		return wait, nil
	}
	// The Job controller removes its finalizer only from a pod in a terminal phase. Other pods need no such write.
	if len(pod.Finalizers) > 0 && !finished(pod) {
		return 0, k.updatePodStatus(ctx, pod, podState{phase: corev1.PodFailed}, now)
	}
	if grace == 0 && len(pod.Finalizers) > 0 {
		return 0, nil
	}
	return 0, k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID},
	})
}

func (k *Kubelets) updatePodStatus(ctx context.Context, pod *corev1.Pod, state podState, now time.Time) error {
	updated := withStatus(pod, state, metav1.NewTime(now))
	if updated == nil {
		return nil
	}
	_, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, updated, metav1.UpdateOptions{})
	return err
}

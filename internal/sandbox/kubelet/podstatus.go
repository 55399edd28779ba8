package kubelet

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// withStatus returns a copy of the pod whose status reports the state, or nil if it already does.
func withStatus(pod *corev1.Pod, state podState, now metav1.Time) *corev1.Pod {
	ready := state.ready && !slices.ContainsFunc(pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
		return !hasCondition(pod, gate.ConditionType)
	})
	if statusMatches(pod, state) && hasCondition(pod, corev1.PodReady) == ready {
		return nil
	}
	pod = pod.DeepCopy()
	status := &pod.Status
	status.Phase = state.phase
	status.StartTime = cmp.Or(status.StartTime, &now)
	setCondition(status, corev1.PodScheduled, true, now)
	setCondition(status, corev1.PodInitialized, true, now)
	setCondition(status, corev1.ContainersReady, state.ready, now)
	setCondition(status, corev1.PodReady, ready, now)
	restarts := state.restarts
	if len(status.ContainerStatuses) > 0 {
		restarts = max(restarts, status.ContainerStatuses[0].RestartCount)
	}
	status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		s := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: state.ready, RestartCount: restarts}
		s.State, s.LastTerminationState = containerStates(state, *status.StartTime, now)
		s.Started = new(s.State.Running != nil)
		status.ContainerStatuses = append(status.ContainerStatuses, s)
	}
	return pod
}

func statusMatches(pod *corev1.Pod, state podState) bool {
	if pod.Status.Phase != state.phase || len(pod.Status.ContainerStatuses) == 0 {
		return false
	}
	first := pod.Status.ContainerStatuses[0]
	crashing := first.LastTerminationState.Terminated != nil
	return first.Ready == state.ready && crashing == (state.restarts > 0) && first.RestartCount >= state.restarts
}

func containerStates(state podState, started, now metav1.Time) (current, last corev1.ContainerState) {
	failure := &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", StartedAt: started, FinishedAt: now}
	switch {
	case state.phase == corev1.PodPending:
		current.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	case state.phase == corev1.PodSucceeded:
		current.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: started, FinishedAt: now}
	case state.phase == corev1.PodFailed:
		current.Terminated = failure
	case state.restarts > 0:
		current.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}
		last.Terminated = failure
	default:
		current.Running = &corev1.ContainerStateRunning{StartedAt: started}
	}
	return current, last
}

func hasCondition(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool, now metav1.Time) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: now}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
	} else if status.Conditions[i].Status != condition.Status {
		status.Conditions[i] = condition
	}
}

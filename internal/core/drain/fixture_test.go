package drain

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var noon = time.Date(2026, 8, 1, 12, 0, 0, 0, time.UTC)

type podOption func(*corev1.Pod)

// newPod returns a Ready pod of a Deployment that started an hour before noon.
func newPod(name string, options ...podOption) *corev1.Pod {
	started := metav1.NewTime(noon.Add(-time.Hour))
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: name, CreationTimestamp: started,
			Labels: map[string]string{"app": name, "pod-template-hash": "abc"}, Annotations: map[string]string{},
		},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, StartTime: &started,
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		},
	}
	owner("ReplicaSet")(pod)
	for _, option := range options {
		option(pod)
	}
	return pod
}

func owner(kind string) podOption {
	return func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Name: p.Name + "-abc", Controller: new(true)}}
	}
}

func annotation(key, value string) podOption {
	return func(p *corev1.Pod) { p.Annotations[key] = value }
}

func phase(phase corev1.PodPhase) podOption {
	return func(p *corev1.Pod) { p.Status.Phase, p.Status.Conditions = phase, nil }
}

func tolerates(key string) podOption {
	return func(p *corev1.Pod) {
		p.Spec.Tolerations = []corev1.Toleration{{Key: key, Operator: corev1.TolerationOpExists}}
	}
}

func goneBy(at time.Time) podOption {
	return func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: at} }
}

func unready(p *corev1.Pod)  { p.Status.Conditions = nil }
func critical(p *corev1.Pod) { p.Spec.PriorityClassName = "system-node-critical" }

// newBudget returns a budget over the pods of app, of which healthy are Ready and desired must be.
func newBudget(name, app string, healthy, desired int32) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}},
		Status: policyv1.PodDisruptionBudgetStatus{
			CurrentHealthy: healthy, DesiredHealthy: desired, ExpectedPods: max(healthy, desired), DisruptionsAllowed: max(healthy-desired, 0),
		},
	}
}

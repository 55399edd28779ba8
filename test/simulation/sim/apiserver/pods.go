package apiserver

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Finished reports whether a pod has succeeded or failed.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Active reports whether a pod counts as a replica: it is neither finished nor deleted.
func Active(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !Finished(pod) }

// Ready reports whether a pod's Ready condition is true.
func Ready(pod *corev1.Pod) bool {
	return Condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// Condition returns one of a pod's conditions, or the zero value.
func Condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// SetCondition sets a condition on a Shallow copy of a pod.
func SetCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool, reason string) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, LastTransitionTime: Now()}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	conditions := pod.Status.Conditions
	i := slices.IndexFunc(conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		pod.Status.Conditions = append(slices.Clip(conditions), condition)
		return
	}
	if conditions[i].Status == condition.Status {
		condition.LastTransitionTime = conditions[i].LastTransitionTime
	}
	if conditions[i] != condition {
		pod.Status.Conditions = slices.Clone(conditions)
		pod.Status.Conditions[i] = condition
	}
}

// Tolerates reports whether a toleration covers a taint.
func Tolerates(t corev1.Toleration, taint corev1.Taint) bool {
	sameEffect := t.Effect == "" || t.Effect == taint.Effect
	sameKey := t.Key == "" || t.Key == taint.Key
	sameValue := t.Operator == corev1.TolerationOpExists || t.Value == taint.Value
	return sameEffect && sameKey && sameValue
}

// Tolerated reports whether any of the tolerations covers a taint.
func Tolerated(tolerations []corev1.Toleration, taint corev1.Taint) bool {
	return slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool { return Tolerates(t, taint) })
}

// BudgetsOf returns the PodDisruptionBudgets that select a pod.
func (s *Store) BudgetsOf(pod *corev1.Pod) []*policyv1.PodDisruptionBudget {
	return slices.DeleteFunc(List[*policyv1.PodDisruptionBudget](s), func(b *policyv1.PodDisruptionBudget) bool {
		return b.Namespace != pod.Namespace || !Selects(b.Spec.Selector, pod.Labels)
	})
}

// evict follows the Eviction subresource of kube-apiserver.
func (w Writer) evict(pod *corev1.Pod, grace *int64, dryRun bool) error {
	charged, err := w.budgetToCharge(pod)
	if err != nil || dryRun {
		return err
	}
	if charged != nil {
		charged = Shallow(charged)
		charged.Status.DisruptionsAllowed--
		w.Update(charged)
	}
	pod = Shallow(pod)
	SetCondition(pod, corev1.DisruptionTarget, true, "EvictionByEvictionAPI")
	w.delete(Evicted, pod, grace)
	return nil
}

// budgetToCharge returns the budget that a pod's eviction uses, nil if it uses none, or the refusal.
func (s *Store) budgetToCharge(pod *corev1.Pod) (*policyv1.PodDisruptionBudget, error) {
	budgets := s.BudgetsOf(pod)
	if !Active(pod) || pod.Status.Phase == corev1.PodPending || len(budgets) == 0 {
		return nil, nil
	}
	if len(budgets) > 1 {
		return nil, apierrors.NewInternalError(errors.New("this pod has more than one PodDisruptionBudget, which the eviction subresource does not support"))
	}
	budget := budgets[0]
	if !Ready(pod) {
		policy := budget.Spec.UnhealthyPodEvictionPolicy
		always := policy != nil && *policy == policyv1.AlwaysAllow
		healthy := budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy && budget.Status.DesiredHealthy > 0
		if always || healthy {
			return nil, nil
		}
	}
	if budget.Status.ObservedGeneration < budget.Generation || budget.Status.DisruptionsAllowed <= 0 {
		return nil, apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	}
	return budget, nil
}

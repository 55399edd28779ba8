package standin

import (
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/test/simulation/sim/agenda"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

// budgets keeps the status of PodDisruptionBudgets.
type budgets struct{ w apiserver.Writer }

func startBudgets(s *apiserver.Store, a *agenda.Agenda) {
	queue := control(s, a, "PodDisruptionBudget", budgets{s.As("disruption-controller")}.sync)
	watch(s, func(old, now *corev1.Pod) {
		for _, pod := range []*corev1.Pod{old, now} {
			if pod == nil {
				continue
			}
			for _, budget := range s.BudgetsOf(pod) {
				queue.Add(client.ObjectKeyFromObject(budget))
			}
		}
	})
}

func (c budgets) sync(budget *policyv1.PodDisruptionBudget) {
	pods := c.w.PodsMatching(budget.Namespace, budget.Spec.Selector)
	status := policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: budget.Generation, CurrentHealthy: count(pods, healthy), Conditions: slices.Clone(budget.Status.Conditions),
	}
	scalable := true
	switch spec := budget.Spec; {
	case spec.MaxUnavailable != nil:
		status.ExpectedPods, scalable = c.expectedScale(pods)
		status.DesiredHealthy = max(0, status.ExpectedPods-scaled(spec.MaxUnavailable, status.ExpectedPods, true))
	case spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.Int:
		status.ExpectedPods = int32(len(pods))
		status.DesiredHealthy = spec.MinAvailable.IntVal
	case spec.MinAvailable != nil:
		status.ExpectedPods, scalable = c.expectedScale(pods)
		status.DesiredHealthy = scaled(spec.MinAvailable, status.ExpectedPods, true)
	}
	condition := metav1.Condition{
		Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.InsufficientPodsReason,
		ObservedGeneration: budget.Generation, LastTransitionTime: apiserver.Now(),
	}
	if !scalable {
		condition.Reason = policyv1.SyncFailedReason
	} else if status.ExpectedPods > 0 && status.CurrentHealthy > status.DesiredHealthy {
		status.DisruptionsAllowed = status.CurrentHealthy - status.DesiredHealthy
		condition.Status = metav1.ConditionTrue
		condition.Reason = policyv1.SufficientPodsReason
	}
	meta.SetStatusCondition(&status.Conditions, condition)
	if !reflect.DeepEqual(status, budget.Status) {
		budget = apiserver.Shallow(budget)
		budget.Status = status
		c.w.Update(budget)
	}
}

// expectedScale adds up the replicas of the pods' controllers. A pod without a
// controller adds nothing. It reports false if a controller has no scale, as a Job has not.
func (c budgets) expectedScale(pods []*corev1.Pod) (int32, bool) {
	scales := map[types.UID]int32{}
	for _, pod := range pods {
		ref := metav1.GetControllerOfNoCopy(pod)
		if ref == nil {
			continue
		}
		uid, replicas := c.scaleOf(pod.Namespace, ref)
		if replicas == nil {
			return 0, false
		}
		scales[uid] = *replicas
	}
	var total int32
	for _, replicas := range scales {
		total += replicas
	}
	return total, true
}

func (c budgets) scaleOf(namespace string, ref *metav1.OwnerReference) (types.UID, *int32) {
	switch ref.Kind {
	case "StatefulSet":
		if set := apiserver.Get[*appsv1.StatefulSet](c.w.Store, namespace, ref.Name); set != nil {
			return set.UID, set.Spec.Replicas
		}
	case "Deployment":
		if d := apiserver.Get[*appsv1.Deployment](c.w.Store, namespace, ref.Name); d != nil {
			return d.UID, d.Spec.Replicas
		}
	case "ReplicaSet":
		if set := apiserver.Get[*appsv1.ReplicaSet](c.w.Store, namespace, ref.Name); set != nil {
			if owner := metav1.GetControllerOfNoCopy(set); owner != nil {
				return c.scaleOf(namespace, owner)
			}
			return set.UID, set.Spec.Replicas
		}
	}
	return "", nil
}

package drain

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/tenon-sh/tenon/internal/core/health"
)

// Budgets finds the PodDisruptionBudgets of pods, and predicts what the Eviction API will answer.
// A nil *Budgets holds none.
type Budgets struct {
	// Each budget is filed under one label that it requires, or under its namespace
	// alone, so that a pod is compared with few of them.
	byLabel map[budgetKey][]budget
	// labels holds, by namespace, the labels that its budgets are filed under.
	labels map[string][]string
}

type budgetKey struct{ namespace, label, value string }

type budget struct {
	pdb      *policyv1.PodDisruptionBudget
	selector labels.Selector
}

// NewBudgets indexes the budgets. One whose selector is missing or invalid selects nothing.
func NewBudgets(all []*policyv1.PodDisruptionBudget) *Budgets {
	b := &Budgets{byLabel: make(map[budgetKey][]budget, len(all)), labels: map[string][]string{}}
	for _, pdb := range all {
		selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
		if err != nil || pdb.Spec.Selector == nil {
			continue
		}
		key := budgetKey{namespace: pdb.Namespace}
		// Any one label will do. Taking the greatest makes the choice repeatable.
		for label, value := range pdb.Spec.Selector.MatchLabels {
			if label > key.label {
				key.label, key.value = label, value
			}
		}
		b.byLabel[key] = append(b.byLabel[key], budget{pdb, selector})
		if !slices.Contains(b.labels[key.namespace], key.label) {
			b.labels[key.namespace] = append(b.labels[key.namespace], key.label)
		}
	}
	return b
}

// Matching returns the budgets that select the pod, sorted by name.
func (b *Budgets) Matching(pod *corev1.Pod) []*policyv1.PodDisruptionBudget {
	if b == nil {
		return nil
	}
	var found []*policyv1.PodDisruptionBudget
	for _, label := range b.labels[pod.Namespace] {
		for _, candidate := range b.byLabel[budgetKey{pod.Namespace, label, pod.Labels[label]}] {
			if candidate.selector.Matches(labels.Set(pod.Labels)) {
				found = append(found, candidate.pdb)
			}
		}
	}
	slices.SortFunc(found, func(a, b *policyv1.PodDisruptionBudget) int { return strings.Compare(a.Name, b.Name) })
	return found
}

// selectsOnly reports whether the pod has one budget, which expects no other pod.
func (b *Budgets) selectsOnly(pod *corev1.Pod) bool {
	matching := b.Matching(pod)
	return len(matching) == 1 && matching[0].Status.ExpectedPods == 1 && matching[0].Status.DesiredHealthy <= 1
}

// blocker returns why the pod's eviction would be refused, or nil.
func (b *Budgets) blocker(pod *corev1.Pod) *Blocker {
	if pod.Status.Phase == corev1.PodPending {
		return nil
	}
	matching := b.Matching(pod)
	if len(matching) == 0 {
		return nil
	}
	if len(matching) > 1 {
		names := make([]string, len(matching))
		for i, pdb := range matching {
			names[i] = pdb.Namespace + "/" + pdb.Name
		}
		return Blockerf(PodDisruptionBudget,
			"pod %s is selected by PodDisruptionBudgets %s; Kubernetes evicts no pod that has more than one", Name(pod), strings.Join(names, " and "))
	}
	pdb := matching[0]
	if allowsEvictionOf(pdb, pod) {
		return nil
	}
	return Blockerf(PodDisruptionBudget,
		"PodDisruptionBudget %s/%s allows no eviction of pod %s", pdb.Namespace, pdb.Name, Name(pod))
}

// allowsEvictionOf follows the Eviction API, which lets a pod that is not Ready go without using the budget in two cases.
func allowsEvictionOf(pdb *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	if !health.Ready(pod) {
		if ptr.Deref(pdb.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow {
			return true
		}
		if pdb.Status.DesiredHealthy > 0 && pdb.Status.CurrentHealthy >= pdb.Status.DesiredHealthy {
			return true
		}
	}
	return pdb.Status.ObservedGeneration >= pdb.Generation && pdb.Status.DisruptionsAllowed > 0
}

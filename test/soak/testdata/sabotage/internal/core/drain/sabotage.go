package drain

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

// NewBudgets helps to break PodBudget: it sees none.
func NewBudgets([]*policyv1.PodDisruptionBudget) *Budgets { return intact_NewBudgets(nil) }

// MaySurge breaks SingleReplica.
func (p Policy) MaySurge(*corev1.Pod) bool { return false }

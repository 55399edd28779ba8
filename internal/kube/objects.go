package kube

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// claimSuffixLength is how many random characters tell a pool's claims apart.
const claimSuffixLength = 8

// NewClaimName returns a name for a new claim of the pool. It is chosen here and not by the API
// server, because a departure records its replacements before they are created.
func NewClaimName(pool string) string {
	return pool + "-" + rand.String(claimSuffixLength)
}

// SetCondition sets a condition to True or False. Its transition time changes only with its status.
func SetCondition(conditions *[]metav1.Condition, conditionType string, isTrue bool, reason, message string) {
	status := metav1.ConditionFalse
	if isTrue {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(conditions, metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: message})
}

package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Drain says how pods leave the nodes of a pool.
type Drain struct{}

// Interruption says where notices from EC2 arrive.
type Interruption struct{}

// DisruptionReason is why a node goes.
type DisruptionReason string

// Voluntary reasons, which pass the arbiter.
const (
	ReasonEmpty         DisruptionReason = "Empty"
	ReasonUnderutilized DisruptionReason = "Underutilized"
	ReasonDrifted       DisruptionReason = "Drifted"
	ReasonExpired       DisruptionReason = "Expired"
	ReasonPoolDeleted   DisruptionReason = "PoolDeleted"
)

// Departure records why a node is going and how far that has got.
type Departure struct {
	Reason DisruptionReason `json:"reason"`
	// The particulars, for people.
	// +optional
	Message   string      `json:"message,omitempty"`
	StartedAt metav1.Time `json:"startedAt"`
	// The claims that must be initialized before the drain starts.
	// +optional
	Replacements []string `json:"replacements,omitempty"`
}

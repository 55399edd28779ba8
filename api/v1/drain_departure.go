package v1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DisruptionReason is why a node is removed.
type DisruptionReason string

// Voluntary reasons, which are subject to budgets, windows and pauses.
const (
	ReasonEmpty         DisruptionReason = "Empty"
	ReasonUnderutilized DisruptionReason = "Underutilized"
	ReasonDrifted       DisruptionReason = "Drifted"
	ReasonExpired       DisruptionReason = "Expired"
	ReasonPoolDeleted   DisruptionReason = "PoolDeleted"
	// ReasonDaemonSetPending: the node lacks room for a DaemonSet's pod.
	ReasonDaemonSetPending DisruptionReason = "DaemonSetPending"
)

// Involuntary reasons, which no budget, window or pause holds back.
const (
	// ReasonMaxLifetime: the node is older than its pool's maxLifetime.
	ReasonMaxLifetime DisruptionReason = "MaxLifetime"
	// ReasonInterrupted: EC2 is taking the instance away.
	ReasonInterrupted DisruptionReason = "Interrupted"
	// ReasonUnhealthy: the node was unhealthy for longer than its pool tolerates.
	ReasonUnhealthy DisruptionReason = "Unhealthy"
	// ReasonOrphaned: the claim has lost its instance or its Node.
	ReasonOrphaned DisruptionReason = "Orphaned"
	// ReasonDeleted: someone deleted the claim or its Node.
	ReasonDeleted DisruptionReason = "Deleted"
	// ReasonTeardown: the cluster is being torn down, or the pool's deletion is forced.
	ReasonTeardown DisruptionReason = "Teardown"
	// ReasonFailedToStart: the node never became usable.
	ReasonFailedToStart DisruptionReason = "FailedToStart"
)

// Voluntary reports whether the node could have stayed. Only such a departure is ever abandoned.
func (r DisruptionReason) Voluntary() bool {
	switch r {
	case ReasonEmpty, ReasonUnderutilized, ReasonDrifted, ReasonExpired, ReasonPoolDeleted, ReasonDaemonSetPending:
		return true
	}
	return false
}

// Budgeted returns the reason under which budgets, windows and freezes count this one. DaemonSetPending counts
// as Drifted, so that rules which were written without it in mind still cover it.
func (r DisruptionReason) Budgeted() DisruptionReason {
	if r == ReasonDaemonSetPending {
		return ReasonDrifted
	}
	return r
}

// DeparturePhase is how far a departure has got.
type DeparturePhase string

// The phases, in order.
const (
	// PhaseReplacing waits for the nodes that will take the pods. No pod has been touched.
	PhaseReplacing DeparturePhase = "Replacing"
	// PhaseDraining evicts the pods, and waits for their successors to be Ready, and for volumes and load balancers to let go.
	PhaseDraining DeparturePhase = "Draining"
	// PhaseTerminating waits for the instance to end.
	PhaseTerminating DeparturePhase = "Terminating"
)

// Departure records why a node is being removed and how far that has got.
type Departure struct {
	Reason DisruptionReason `json:"reason"`
	// Details, in human-readable form.
	// +optional
	Message   string      `json:"message,omitempty"`
	StartedAt metav1.Time `json:"startedAt"`
	// Replacing, Draining or Terminating. Empty means that the drain is about to start.
	// +optional
	Phase DeparturePhase `json:"phase,omitempty"`
	// What the phase is waiting for.
	// +optional
	Waiting string `json:"waiting,omitempty"`
	// Identifies a group of nodes that were chosen together. One check decides whether they start to drain.
	// +optional
	Action string `json:"action,omitempty"`
	// The claims that take over the node's pods.
	// +optional
	Replacements []string `json:"replacements,omitempty"`
	// The replacements are launched once this node is gone, instead of before its drain.
	// +optional
	DrainFirst bool `json:"drainFirst,omitempty"`
	// The node's revision is being rolled back, so pods that are not ready are deleted directly.
	// +optional
	Rollback bool `json:"rollback,omitempty"`
	// When the instance is terminated, drained or not.
	// +optional
	Deadline *metav1.Time `json:"deadline,omitempty"`
	// When the drain started.
	// +optional
	DrainStartedAt *metav1.Time `json:"drainStartedAt,omitempty"`
	// When the last pod had left.
	// +optional
	DrainedAt *metav1.Time `json:"drainedAt,omitempty"`
	// The workloads that have lost pods here and whose new pods are not Ready yet. The instance is kept until they
	// are.
	// +optional
	Moves []Move `json:"moves,omitempty"`
	// How many times in a row all evictions were refused.
	// +optional
	EvictionAttempts int32 `json:"evictionAttempts,omitempty"`
	// When the last of those attempts was made.
	// +optional
	LastAttemptAt *metav1.Time `json:"lastAttemptAt,omitempty"`
}

// Tentative reports whether the departure is voluntary and has touched no pod yet.
// Its replacements are already claimed, so nothing more should be launched for its pods.
func (d *Departure) Tentative() bool {
	return d != nil && d.Reason.Voluntary() && d.Phase == PhaseReplacing
}

// Abandonment records the last departure that was called off.
type Abandonment struct {
	// Why the node was being removed.
	Reason DisruptionReason `json:"reason"`
	// Why the removal was called off, in CamelCase.
	Cause string `json:"cause"`
	// Details, in human-readable form.
	Message string `json:"message"`
	// How many of the node's departures have been called off.
	Count int32 `json:"count"`
	// The node is not chosen again before this time.
	RetryAt metav1.Time `json:"retryAt"`
	// The moves that had not finished. The node stays while their pods may have to return to it.
	// +optional
	Moves []Move `json:"moves,omitempty"`
}

// Holds reports whether it is too early to choose the node again.
func (a *Abandonment) Holds(now time.Time) bool {
	return a != nil && now.Before(a.RetryAt.Time)
}

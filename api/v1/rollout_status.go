package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RolloutPhase sums up where a pool's rollout stands. It is also the reason of the RolledOut condition.
type RolloutPhase string

// The phases.
const (
	// PhaseComplete: no node needs replacing, and the target is the stable revision.
	PhaseComplete RolloutPhase = "Complete"
	// PhaseUntried: the pool has no nodes, and its first launches will be the gated wave.
	PhaseUntried RolloutPhase = "Untried"
	// PhasePending: the first wave waits for startDelay, or for another pool to try the class's change first.
	PhasePending RolloutPhase = "Pending"
	// PhaseAwaitingApproval: strategy Manual, maxReplacedNodes or pauseAfterWave waits for a person.
	PhaseAwaitingApproval RolloutPhase = "AwaitingApproval"
	// PhaseProgressing: a wave's nodes are released.
	PhaseProgressing RolloutPhase = "Progressing"
	// PhaseBaking: a wave's pods have landed and are being watched.
	PhaseBaking RolloutPhase = "Baking"
	// PhasePaused: a person has paused the rollout.
	PhasePaused RolloutPhase = "Paused"
	// PhaseRollingBack: the rollout failed or was undone, and its nodes are returning to the stable revision.
	PhaseRollingBack RolloutPhase = "RollingBack"
	// PhaseRolledBack: they have returned.
	PhaseRolledBack RolloutPhase = "RolledBack"
	// PhaseFailed: the rollout failed and its nodes stay, by onFailure or because the stable revision cannot launch.
	PhaseFailed RolloutPhase = "Failed"
)

// Held reports whether the rollout is healthy and goes no further until a person lets it.
func (p RolloutPhase) Held() bool { return p == PhaseAwaitingApproval || p == PhasePaused }

// Reasons why a rollout failed.
const (
	FailureNodesDidNotJoin    = "NodesDidNotJoin"
	FailureNodesUnhealthy     = "NodesUnhealthy"
	FailureWorkloadsUnhealthy = "WorkloadsUnhealthy"
	FailureCheckFailed        = "CheckFailed"
	// FailureSharedVerdict: the same change of the class failed in another pool.
	FailureSharedVerdict = "SharedVerdict"
	// FailureUndone: a person ran `tenon rollout undo`.
	FailureUndone = "Undone"
	// FailureRejected: rejectedRevision names the target.
	FailureRejected = "Rejected"
)

// RolloutStatus is a pool's revisions and the progress from one to another.
type RolloutStatus struct {
	// Where the rollout stands: Complete, Untried, Pending, AwaitingApproval, Progressing, Baking,
	// Paused, RollingBack, RolledBack or Failed.
	// +optional
	Phase RolloutPhase `json:"phase,omitempty"`
	// What happens next, or what is waited for.
	// +optional
	NextStep string `json:"nextStep,omitempty"`
	// The revision that matches the declaration.
	// +optional
	TargetRevision string `json:"targetRevision,omitempty"`
	// The last revision that passed its bake. A rollback returns to it.
	// +optional
	StableRevision string `json:"stableRevision,omitempty"`
	// The previous stable revision. Undoing a finished rollout returns to it.
	// +optional
	PreviousRevision string `json:"previousRevision,omitempty"`
	// Why no node can be launched from the stable revision, if that is so.
	// +optional
	StableUnusable string `json:"stableUnusable,omitempty"`
	// Whether pods have only ever failed on the stable revision. It is then used only if the target fails too.
	// +optional
	StableBroken bool `json:"stableBroken,omitempty"`
	// The claims of a failed rollout, which are cordoned and replaced ahead of all others.
	// +optional
	RejectedNodes []string `json:"rejectedNodes,omitempty"`
	// The one-time requests that have been acted on.
	// +optional
	Handled HandledRequests `json:"handled,omitzero"`
	// Notices that have not been delivered to the webhook yet.
	// +optional
	Unsent []RolloutNotice `json:"unsent,omitempty"`

	RolloutProgress `json:",inline"`
}

// RolloutProgress is the state of one rollout. It is empty when none is running.
type RolloutProgress struct {
	// When the change was first seen.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// A human-readable summary of the change.
	// +optional
	Change string `json:"change,omitempty"`
	// The current wave, from 1.
	// +optional
	Wave int32 `json:"wave,omitempty"`
	// How many waves have baked.
	// +optional
	BakedWaves int32 `json:"bakedWaves,omitempty"`
	// The total of released nodes after each wave, past and planned.
	// +optional
	Waves []int32 `json:"waves,omitempty"`
	// How many released nodes have been replaced or relabelled.
	// +optional
	Done int32 `json:"done,omitempty"`
	// The claims that are released and not yet done.
	// +optional
	ReleasedNodes []string `json:"releasedNodes,omitempty"`
	// Blocked claims that gave their place in a wave to others. They are not released again for a while.
	// +optional
	SkippedNodes []SkippedNode `json:"skippedNodes,omitempty"`
	// The new claims that the first wave is judged on. Consolidation leaves them alone until it has baked.
	// +optional
	Canaries []string `json:"canaries,omitempty"`
	// The zone whose turn it is, with oneZoneAtATime.
	// +optional
	Zone string `json:"zone,omitempty"`
	// When the current wave was released.
	// +optional
	WaveStartedAt *metav1.Time `json:"waveStartedAt,omitempty"`
	// When the wave's evicted pods had new nodes and its bake began.
	// +optional
	BakeStartedAt *metav1.Time `json:"bakeStartedAt,omitempty"`
	// When the rollout should end if nothing holds it up.
	// +optional
	EstimatedEnd *metav1.Time `json:"estimatedEnd,omitempty"`
	// What holds released nodes back, the most common first.
	// +optional
	Blockers []RolloutBlocker `json:"blockers,omitempty"`
	// The workloads that were healthy on released nodes, each with its number of ready pods at that time.
	// +optional
	Workloads map[string]int32 `json:"workloads,omitempty"`
	// How many pods of each workload were already not Ready before nodes were released. That many may fail on new
	// nodes without failing the rollout.
	// +optional
	SickPods map[string]int32 `json:"sickPods,omitempty"`
	// Whether the gates lack the evidence to pass or fail the change. No released node starts to drain meanwhile.
	// +optional
	Inconclusive bool `json:"inconclusive,omitempty"`
	// New claims that are temporarily closed to pods, so that a Job which failed on them is retried on an old node
	// for comparison.
	// +optional
	ClosedNodes []string `json:"closedNodes,omitempty"`
	// When a new node last turned unhealthy together with most old ones. Failures that began by then are not
	// blamed on the change.
	// +optional
	OutageAt *metav1.Time `json:"outageAt,omitempty"`
	// A person has let the rollout start.
	// +optional
	Approved bool `json:"approved,omitempty"`
	// A person has let it go on past pauseAfterWave.
	// +optional
	Promoted bool `json:"promoted,omitempty"`
	// A person has retried it, so earlier failures in other pools do not count.
	// +optional
	Retried bool `json:"retried,omitempty"`
	// Why it failed or was taken back.
	// +optional
	Failure *RolloutFailure `json:"failure,omitempty"`
}

// SkippedNode is a claim that gave its place in a wave to another.
type SkippedNode struct {
	// The claim's name.
	Name string `json:"name"`
	// When it may be released again.
	Until metav1.Time `json:"until"`
}

// RolloutBlocker is a blocker and how many nodes it blocks.
type RolloutBlocker struct {
	Blocker `json:",inline"`
	// How many nodes it holds.
	Nodes int32 `json:"nodes"`
}

// RolloutFailure says why a rollout failed.
type RolloutFailure struct {
	// The gate that failed, in CamelCase.
	Reason string `json:"reason"`
	// The evidence.
	Message string `json:"message"`
	// When the rollout failed.
	At metav1.Time `json:"at"`
	// The pool in which the change failed, if that is another pool.
	// +optional
	NodePool string `json:"nodePool,omitempty"`
}

// HandledRequests holds the last value seen of each one-time request.
type HandledRequests struct {
	// Of the annotation tenon.sh/rollout-promote.
	// +optional
	Promote string `json:"promote,omitempty"`
	// Of the annotation tenon.sh/rollout-retry.
	// +optional
	Retry string `json:"retry,omitempty"`
	// Of the annotation tenon.sh/rollout-undo.
	// +optional
	Undo string `json:"undo,omitempty"`
	// Of spec.rollout.retryToken.
	// +optional
	RetryToken string `json:"retryToken,omitempty"`
	// The latest time of restart that has passed.
	// +optional
	Restart *metav1.Time `json:"restart,omitempty"`
}

// RolloutEvent is something that happens in a rollout. Its value is the reason of the Kubernetes event.
type RolloutEvent string

// The events. The webhook receives the first three.
const (
	RolloutStarted    RolloutEvent = "RolloutStarted"
	RolloutFailed     RolloutEvent = "RolloutFailed"
	RolloutFinished   RolloutEvent = "RolloutFinished"
	RolloutSuperseded RolloutEvent = "RolloutSuperseded"
	RolloutHeld       RolloutEvent = "RolloutHeld"
	RolloutRolledBack RolloutEvent = "RolledBack"
	WaveReleased      RolloutEvent = "WaveReleased"
	WaveBaked         RolloutEvent = "WaveBaked"
)

// RolloutNotice is a rollout event as the webhook receives it.
type RolloutNotice struct {
	// What happened.
	Event RolloutEvent `json:"event"`
	// The rollout's target.
	Revision string `json:"revision"`
	// Details, in human-readable form.
	Message string `json:"message"`
	// When it happened.
	At metav1.Time `json:"at"`
}

// RolloutOutcome is how a rollout ended.
type RolloutOutcome string

// The outcomes.
const (
	OutcomeComplete   RolloutOutcome = "Complete"
	OutcomeFailed     RolloutOutcome = "Failed"
	OutcomeUndone     RolloutOutcome = "Undone"
	OutcomeSuperseded RolloutOutcome = "Superseded"
)

// RolloutRecord is a past rollout.
type RolloutRecord struct {
	// Its target.
	Revision string `json:"revision"`
	// What it changed.
	// +optional
	Change string `json:"change,omitempty"`
	// How it ended: Complete, Failed, Undone or Superseded.
	Outcome RolloutOutcome `json:"outcome"`
	// The evidence of a failure.
	// +optional
	Message string `json:"message,omitempty"`
	// How many nodes it replaced or relabelled.
	// +optional
	Nodes int32 `json:"nodes,omitempty"`
	// When the change was first seen.
	StartedAt metav1.Time `json:"startedAt"`
	// When it ended.
	EndedAt metav1.Time `json:"endedAt"`
}

// FailedImage is an image that came with a rollout that failed.
type FailedImage struct {
	// The image's ID.
	ID string `json:"id"`
	// The evidence.
	Message string `json:"message"`
	// When the rollout failed.
	FailedAt metav1.Time `json:"failedAt"`
}

// BakedImage is an image that has run pods in a pool for a whole bake without failing a gate.
type BakedImage struct {
	// The image's ID.
	ID string `json:"id"`
	// The alias that pins it, such as al2023@v20261101, where there is one.
	// +optional
	Release string `json:"release,omitempty"`
	// When it had baked.
	BakedAt metav1.Time `json:"bakedAt"`
}

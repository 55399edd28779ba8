package v1

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// Annotations on a pool that carry the `tenon rollout` commands. GitOps tools leave them alone
// because no manifest names them. Each has a counterpart in Rollout.
const (
	// AnnotationRolloutPaused holds rollouts while it has any value but "false".
	AnnotationRolloutPaused = "tenon.sh/rollout-paused"
	// AnnotationRolloutPromote ends the wait for approval or promotion, or else the current bake, once for each new value.
	AnnotationRolloutPromote = "tenon.sh/rollout-promote"
	// AnnotationRolloutRetry tries a failed or undone rollout again, once for each new value.
	AnnotationRolloutRetry = "tenon.sh/rollout-retry"
	// AnnotationRolloutUndo takes back the running or the last rollout, once for each new value.
	AnnotationRolloutUndo = "tenon.sh/rollout-undo"
	// AnnotationRolloutRestart holds an RFC 3339 time. Nodes created until then are replaced.
	AnnotationRolloutRestart = "tenon.sh/rollout-restart"
)

// AnnotationCordonedByRollback marks a Node that a rollback has cordoned, so that only that cordon is ever lifted.
const AnnotationCordonedByRollback = "tenon.sh/cordoned-by-rollback"

// RolloutStrategy is how drifted nodes are released for replacement.
// +kubebuilder:validation:Enum=Waves;Immediate;Manual
type RolloutStrategy string

// The strategies.
const (
	StrategyWaves     RolloutStrategy = "Waves"
	StrategyImmediate RolloutStrategy = "Immediate"
	StrategyManual    RolloutStrategy = "Manual"
)

// FailurePolicy is what follows a failed gate.
// +kubebuilder:validation:Enum=Rollback;Pause
type FailurePolicy string

// The failure policies.
const (
	OnFailureRollback FailurePolicy = "Rollback"
	OnFailurePause    FailurePolicy = "Pause"
)

// Rollout says how a changed declaration reaches running nodes.
// +kubebuilder:validation:XValidation:rule="!has(self.bakeTime) || !has(self.duration)",message="set bakeTime for each wave or duration for the whole rollout, not both",fieldPath=".duration"
type Rollout struct {
	// How drifted nodes are released for replacement. Waves releases them in growing waves, each of which must
	// pass the gates. Immediate releases them all at once, with no gates and no rollback, so only budgets and
	// windows set the pace. Manual reports drift and waits for approvedRevision, then acts like Waves.
	// +kubebuilder:default=Waves
	// +optional
	Strategy RolloutStrategy `json:"strategy,omitempty"`
	// How many nodes the first wave releases. The wave is larger if it takes more nodes to try each new image.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	FirstWave int32 `json:"firstWave,omitempty"`
	// How fast the waves grow. With 2, the total of released nodes goes 1, 2, 4, 8. With 1, every wave is as large
	// as the first.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +optional
	Factor int32 `json:"factor,omitempty"`
	// The total of released nodes after each wave, such as 1, 10% and 50%. Percentages are of the drifted nodes. A
	// last wave takes the rest. When set, firstWave and factor are not used.
	// +kubebuilder:validation:MaxItems=50
	// +kubebuilder:validation:items:XIntOrString
	// +kubebuilder:validation:items:MaxLength=6
	// +kubebuilder:validation:items:Pattern=`^([1-9][0-9]{0,5}|(100|[1-9][0-9]?)%)$`
	// +kubebuilder:validation:XValidation:rule="self.all(s, type(s) == string || s >= 1)",message="a step releases at least 1 node"
	// +optional
	Steps []intstr.IntOrString `json:"steps,omitempty"`
	// How long each wave must stay healthy once its evicted pods have new nodes. Unset means 5m, unless duration
	// is set.
	// +optional
	BakeTime Duration `json:"bakeTime,omitempty"`
	// Spreads the waves evenly over this time, instead of bakeTime. With 24h and 8 waves, each gets 3h. A wave
	// that is slow to replace its nodes still bakes for half of its share.
	// +optional
	Duration Duration `json:"duration,omitempty"`
	// How long the pool and its class must stay unchanged before the first wave, so that edits to both replace
	// each node only once.
	// +kubebuilder:default="15s"
	// +optional
	StartDelay Duration `json:"startDelay,omitempty"`
	// The wave after which the rollout waits for `tenon rollout promote` or promotedRevision.
	// +kubebuilder:validation:Minimum=1
	// +optional
	PauseAfterWave int32 `json:"pauseAfterWave,omitempty"`
	// Each wave takes nodes from one zone, and a zone is finished before the next is begun.
	// +optional
	OneZoneAtATime bool `json:"oneZoneAtATime,omitempty"`
	// How many replacements may run beyond the pool's limits, as a count or a percentage of its
	// nodes, rounded up. With 0, a node is drained before its replacement is launched.
	// +kubebuilder:default="10%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=6
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}|(100|[0-9]{1,2})%)$`
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self >= 0",message="use a count of 0 or more, or a percentage"
	// +optional
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
	// The largest rollout that starts without approval, as a count or a percentage of the pool's nodes. A larger
	// one waits for approvedRevision, and a plan that would cause it is an error. Unset means no limit.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=6
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}|(100|[0-9]{1,2})%)$`
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self >= 0",message="use a count of 0 or more, or a percentage"
	// +optional
	MaxReplacedNodes *intstr.IntOrString `json:"maxReplacedNodes,omitempty"`
	// Fields whose changes do not count as drift. They reach new nodes only.
	// +kubebuilder:validation:MaxItems=50
	// +listType=set
	// +optional
	Ignore []DriftField `json:"ignore,omitempty"`
	// The health checks that each wave must pass.
	// +kubebuilder:default={}
	// +optional
	Gates Gates `json:"gates,omitzero"`
	// What happens when a gate fails. Rollback returns the nodes to the stable revision. Pause leaves them as they
	// are.
	// +kubebuilder:default=Rollback
	// +optional
	OnFailure FailurePolicy `json:"onFailure,omitempty"`
	// Receives a POST with a JSON body when a rollout starts, fails and finishes.
	// +optional
	Webhook *Endpoint `json:"webhook,omitempty"`

	// While true, no further node is released. Gates and rollback stay active. The same as `tenon rollout pause`.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// Approves the rollout to this revision, if strategy Manual or maxReplacedNodes holds it. Take the name from
	// status.rollout.targetRevision.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ApprovedRevision string `json:"approvedRevision,omitempty"`
	// Lets the rollout to this revision go on past pauseAfterWave. The same as `tenon rollout promote`.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	PromotedRevision string `json:"promotedRevision,omitempty"`
	// Rolls back the rollout to this revision, for as long as it is named here. The same as `tenon rollout undo`.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	RejectedRevision string `json:"rejectedRevision,omitempty"`
	// Change this to any new value to retry a failed rollout. The same as `tenon rollout retry`.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	RetryToken string `json:"retryToken,omitempty"`
	// A time, such as 2027-01-31T02:00:00Z. Once it has passed, all nodes created until then are replaced in
	// waves. The same as `tenon rollout restart`.
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:MaxLength=40
	// +optional
	RestartAt string `json:"restartAt,omitempty"`
}

// Surge returns maxSurge for a pool of so many nodes.
func (r *Rollout) Surge(nodes int) int {
	if r.MaxSurge == nil {
		return max(1, ShareOf(intstr.FromString("10%"), nodes, true))
	}
	return ShareOf(*r.MaxSurge, max(nodes, 1), true)
}

// ReplacementLimit returns maxReplacedNodes for a pool of so many nodes, or false where it is unset.
func (r *Rollout) ReplacementLimit(nodes int) (int, bool) {
	if r.MaxReplacedNodes == nil {
		return 0, false
	}
	return ShareOf(*r.MaxReplacedNodes, nodes, false), true
}

// ShareOf turns a count, or a percentage of total, into a count. A count may be written as a string.
func ShareOf(share intstr.IntOrString, total int, roundUp bool) int {
	digits, percent := strings.CutSuffix(share.String(), "%")
	n, _ := strconv.Atoi(digits) // The schema admits nothing else.
	switch {
	case !percent:
		return n
	case roundUp:
		return (n*total + 99) / 100
	}
	return n * total / 100
}

// RolloutPaused reports whether the spec or the command has paused the pool's rollouts.
func (p *NodePool) RolloutPaused() bool {
	value, annotated := p.Annotations[AnnotationRolloutPaused]
	byCommand := annotated && value != "false" // A misspelt value pauses, to be safe.
	return p.Spec.Rollout.Paused || byCommand
}

// RestartTimes returns the times at which the spec and the command ask for a restart.
func (p *NodePool) RestartTimes() []time.Time {
	var times []time.Time
	for _, text := range []string{p.Spec.Rollout.RestartAt, p.Annotations[AnnotationRolloutRestart]} {
		if t, err := time.Parse(time.RFC3339, text); err == nil {
			times = append(times, t.Truncate(time.Second))
		}
	}
	return times
}

// AwaitsRolloutRequest reports whether a command, or a restart that is due at now, has yet to show in the pool's status.
func (p *NodePool) AwaitsRolloutRequest(now time.Time) bool {
	handled := &p.Status.Rollout.Handled
	for annotation, seen := range map[string]string{
		AnnotationRolloutPromote: handled.Promote, AnnotationRolloutRetry: handled.Retry, AnnotationRolloutUndo: handled.Undo,
	} {
		if value := p.Annotations[annotation]; value != "" && value != seen {
			return true
		}
	}
	return slices.ContainsFunc(p.RestartTimes(), func(at time.Time) bool {
		unhandled := handled.Restart == nil || at.After(handled.Restart.Time)
		return unhandled && !at.After(now)
	})
}

package v1

// ConsolidationPolicy says which nodes may be removed to save money.
// +kubebuilder:validation:Enum=WhenEmpty;WhenEmptyOrUnderutilized;Balanced
type ConsolidationPolicy string

// The consolidation policies.
const (
	ConsolidateWhenEmpty                ConsolidationPolicy = "WhenEmpty"
	ConsolidateWhenEmptyOrUnderutilized ConsolidationPolicy = "WhenEmptyOrUnderutilized"
	ConsolidateBalanced                 ConsolidationPolicy = "Balanced"
)

// TaintCandidate (PreferNoSchedule) marks a node that waits for its turn to go, so that
// pods evicted from other nodes do not land on it and move twice.
const TaintCandidate = "tenon.sh/disruption-candidate"

// TaintReserved (PreferNoSchedule) keeps a replacement's room for the pods of the node that it replaces.
// Its value is ReservedByCordon while the Node is cordoned for the same purpose, so that no other cordon is ever lifted.
const (
	TaintReserved    = "tenon.sh/reserved"
	ReservedByCordon = "cordoned"
)

// DisruptionLedgerName is the ConfigMap, in StateNamespace, of what rates, retries and
// half-lives have to remember.
const DisruptionLedgerName = "tenon-disruptions"

// Disruption says when and how the nodes of a pool may be removed.
type Disruption struct {
	// Which nodes may be removed to save money. WhenEmpty takes only nodes without work.
	// WhenEmptyOrUnderutilized also moves pods onto fewer or cheaper nodes. Balanced does so only
	// where the share of the pool's cost saved is at least half the share of its pods moved.
	// +kubebuilder:default=WhenEmptyOrUnderutilized
	// +optional
	ConsolidationPolicy ConsolidationPolicy `json:"consolidationPolicy,omitempty"`
	// How long no pod must have arrived on a node or left it before it is consolidated.
	// Never turns consolidation off, for empty nodes too.
	// +kubebuilder:default="5m"
	// +optional
	ConsolidateAfter DurationOrNever `json:"consolidateAfter,omitempty"`
	// Nodes are replaced by cheaper ones only if that saves at least this percentage of their price.
	// +kubebuilder:default=5
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	MinSavingPercent *int32 `json:"minSavingPercent,omitempty"`
	// A node younger than this is not consolidated, expired or replaced for drift.
	// A rollback and the deletion of the pool do not wait for it.
	// +optional
	MinNodeAge Duration `json:"minNodeAge,omitempty"`
	// Capacity that departing pods set free is given up gradually, half of it in each such period.
	// Unset means that all of it may go after consolidateAfter.
	// +optional
	ScaleDownHalfLife Duration `json:"scaleDownHalfLife,omitempty"`
	// How many of the pool's nodes may be disrupted. Every budget that is active and covers the
	// reason must allow it; where none is, 10% may go.
	// +kubebuilder:default={{nodes: "10%"}}
	// +kubebuilder:validation:MaxItems=50
	// +optional
	Budgets []Budget `json:"budgets,omitempty"`

	Restrictions `json:",inline"`
	Drain        `json:",inline"`
}

// ClusterDisruption limits voluntary disruption across all pools.
type ClusterDisruption struct {
	// How many nodes of all pools together may be disrupted. Each pool's own budgets apply as well.
	// +kubebuilder:validation:MaxItems=50
	// +optional
	Budgets []Budget `json:"budgets,omitempty"`

	Restrictions `json:",inline"`
}

// Restrictions say when and where Tenon holds back. Those of a pool and those of the cluster both apply.
type Restrictions struct {
	// Maintenance windows. A reason that any window covers is acted on only while such a window is open.
	// +kubebuilder:validation:MaxItems=50
	// +optional
	Windows []Window `json:"windows,omitempty"`
	// Dated periods without voluntary disruption.
	// +kubebuilder:validation:MaxItems=50
	// +optional
	Freezes []Freeze `json:"freezes,omitempty"`
	// Stops voluntary disruption. Scale-up, interruptions and repair go on.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// Zones in which no node is launched. Nodes that already run there stay.
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^[a-z]+(-[a-z]+)+-[0-9]+[-a-z0-9]+$')",message="not the name of a zone; use one such as us-east-1a"
	// +listType=set
	// +optional
	AvoidZones []string `json:"avoidZones,omitempty"`
}

// Blocker is what keeps a nominated node from being disrupted.
type Blocker struct {
	// Names the kind of obstacle, in CamelCase.
	Reason string `json:"reason"`
	// Names the obstacle and, where it is known, when it ends.
	Message string `json:"message"`
}

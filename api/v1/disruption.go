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

// TaintCandidate (PreferNoSchedule) marks a node that is waiting to be disrupted, so that pods evicted from
// other nodes do not land on it and have to move twice.
const TaintCandidate = "tenon.sh/disruption-candidate"

// TaintReserved (PreferNoSchedule) keeps a replacement node free for the pods of the node that it replaces.
// Its value is ReservedByCordon if Tenon has also cordoned the Node, so that Tenon never lifts someone else's cordon.
const (
	TaintReserved    = "tenon.sh/reserved"
	ReservedByCordon = "cordoned"
)

// DisruptionLedgerName is the ConfigMap, in StateNamespace, that holds the history which must outlive claims:
// that of rate budgets, retries and scaleDownHalfLife.
const DisruptionLedgerName = "tenon-disruptions"

// Disruption says when and how the nodes of a pool may be removed.
type Disruption struct {
	// Which nodes may be removed to save money. WhenEmpty removes only empty nodes. WhenEmptyOrUnderutilized also
	// moves pods onto fewer or cheaper nodes. Balanced moves them only if it is worth it: to move 10% of the
	// pool's pods, it must save at least 5% of the pool's cost.
	// +kubebuilder:default=WhenEmptyOrUnderutilized
	// +optional
	ConsolidationPolicy ConsolidationPolicy `json:"consolidationPolicy,omitempty"`
	// How long a node must go without a pod arriving or leaving before it can be consolidated. The value Never
	// turns consolidation off, for empty nodes too.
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
	// Slows scale-down. With 1h, 16 nodes that fall idle together are 8 after an hour and 4 after two. Unset means
	// that all of them may go after consolidateAfter.
	// +optional
	ScaleDownHalfLife Duration `json:"scaleDownHalfLife,omitempty"`
	// How many of the pool's nodes may be disrupted. A disruption must fit every active budget that covers its
	// reason. If no budget applies, 10% of the nodes may be disrupted.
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

// Restrictions limit when Tenon disrupts nodes and where it launches them. A pool's and the cluster's both
// apply.
type Restrictions struct {
	// Maintenance windows. If any window covers a reason, nodes are disrupted for that reason only while one of
	// those windows is open.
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

// Blocker is what keeps a candidate node from being disrupted.
type Blocker struct {
	// The kind of blocker, in CamelCase.
	Reason string `json:"reason"`
	// What blocks the node, and until when if that is known.
	Message string `json:"message"`
}

package v1

import corev1 "k8s.io/api/core/v1"

// Drain says how pods leave the nodes of a pool.
type Drain struct {
	// Waits for running Jobs even when the node is deleted, interrupted, repaired or at its maxLifetime, up to the
	// drain's deadline. Voluntary disruption always waits for Jobs.
	// +optional
	ProtectJobs bool `json:"protectJobs,omitempty"`
	// Starts a second pod of a single-replica Deployment, and evicts the old pod once the new one is Ready. Unset,
	// this applies to Deployments whose own rolling update would surge. With true it also applies to those with a
	// maxSurge of 0, and with false to none. It never applies to the strategy Recreate, or to a pod with a volume
	// that only one node can mount. The Deployment is not edited.
	// +optional
	SurgeSingleReplicas *bool `json:"surgeSingleReplicas,omitempty"`
	// How many attempts in a row may have all their evictions refused before onEvictionFailure applies. Attempts
	// are 10 seconds apart. Unset means that the drain keeps trying.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	// +optional
	MaxEvictionAttempts int32 `json:"maxEvictionAttempts,omitempty"`
	// What happens after maxEvictionAttempts. GiveUp makes the node schedulable again and tries later. Force
	// deletes the pods despite their disruption budgets. Unset means GiveUp.
	// +optional
	OnEvictionFailure EvictionFailurePolicy `json:"onEvictionFailure,omitempty"`
	// The minimum time between removing a node from load balancers and terminating its instance. Set it to the
	// deregistration delay of target groups that send traffic to instances. Unset means 90s if any Service has a
	// node port and does not target pod IPs, and otherwise no delay.
	// +optional
	DeregistrationDelay Duration `json:"deregistrationDelay,omitempty"`
	// When unhealthy nodes are replaced.
	// +optional
	Repair *Repair `json:"repair,omitempty"`
}

// EvictionFailurePolicy is what a drain does once its evictions have been refused too often.
// +kubebuilder:validation:Enum=GiveUp;Force
type EvictionFailurePolicy string

// The values of EvictionFailurePolicy.
const (
	EvictionGiveUp EvictionFailurePolicy = "GiveUp"
	EvictionForce  EvictionFailurePolicy = "Force"
)

// Repair says when a pool's unhealthy nodes are replaced. Repair halts while more than
// 20% of the pool's nodes, or of the nodes of all pools, are unhealthy.
type Repair struct {
	// How long a node may be not Ready, or have a fault from the EKS node monitoring agent, before it is replaced.
	// Unset means 30m, or 10m for an accelerator fault. With Never, such nodes are not replaced.
	// +optional
	Toleration DurationOrNever `json:"toleration,omitempty"`
	// More node conditions that count as unhealthy. List a built-in one to change its toleration.
	// +kubebuilder:validation:MaxItems=50
	// +listType=map
	// +listMapKey=type
	// +listMapKey=status
	// +optional
	Conditions []UnhealthyCondition `json:"conditions,omitempty"`
}

// UnhealthyCondition is a node condition that calls for repair.
type UnhealthyCondition struct {
	// The condition's type, such as KernelDeadlock.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=316
	// +kubebuilder:validation:Type=string
	Type corev1.NodeConditionType `json:"type"`
	// The status that is unhealthy.
	// +kubebuilder:validation:Enum="True";"False";"Unknown"
	Status corev1.ConditionStatus `json:"status"`
	// How long the condition may last, or Never to ignore it.
	Toleration DurationOrNever `json:"toleration"`
}

// Interruption says where notices from EC2 arrive.
type Interruption struct {
	// The name or URL of the SQS queue that EventBridge sends EC2 and AWS Health events to.
	// Tenon deletes every message that it reads, so each cluster needs a queue of its own.
	// +kubebuilder:validation:MaxLength=400
	// +kubebuilder:validation:Pattern=`^(https?://[^/\s]+/[0-9]{12}/)?[A-Za-z0-9_-]{1,80}(\.fifo)?$`
	Queue string `json:"queue"`
	// Replaces a spot node as soon as EC2 advises that it is at risk, ahead of the two-minute warning.
	// +optional
	ReplaceOnRebalance bool `json:"replaceOnRebalance,omitempty"`
}

// ConditionQueueReadable is the condition of the settings that says whether the interruption queue can be read.
const ConditionQueueReadable = "QueueReadable"

package v1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reasons of a pool's conditions, besides the rollout phases.
const (
	// ReasonCanLaunch: the pool is Ready.
	ReasonCanLaunch = "CanLaunch"
	// ReasonNodeClassNotFound: nodeClassRef names no class. The pool is Stalled if that lasts.
	ReasonNodeClassNotFound = "NodeClassNotFound"
	// ReasonNodeClassPending: the class's latest edit has not been resolved yet.
	ReasonNodeClassPending = "NodeClassPending"
	// ReasonNodeClassNotReady: the class cannot be resolved.
	ReasonNodeClassNotReady = "NodeClassNotReady"
	// ReasonNoInstanceTypes: the requirements match nothing that the class can launch.
	ReasonNoInstanceTypes = "NoInstanceTypes"
	// ReasonInstanceTypesUnknown: EC2 has not said which instance types it offers.
	ReasonInstanceTypesUnknown = "InstanceTypesUnknown"
	// ReasonImageFailedElsewhere: a new pool's image has failed a rollout of another pool.
	ReasonImageFailedElsewhere = "ImageFailedElsewhere"
	// ReasonInvalidSchedule: a budget, window or freeze cannot be understood.
	ReasonInvalidSchedule = "InvalidSchedule"
	// ReasonLaunchesFailing: several nodes in a row failed to launch or to join.
	ReasonLaunchesFailing = "LaunchesFailing"
	// ReasonNoProgress: a rollout, a drain or a node that has to go has been stuck for too long.
	ReasonNoProgress = "NoProgress"
	// ReasonRecovering: a failed change was reverted or corrected, and pods that it broke are not Ready yet.
	ReasonRecovering = "Recovering"
	// ReasonAwaitingNodes: fewer than minNodes nodes are Ready.
	ReasonAwaitingNodes = "AwaitingNodes"
	// ReasonUpdatingInPlace: tags, labels, annotations or timeouts have not reached every node.
	ReasonUpdatingInPlace = "UpdatingInPlace"
	// ReasonPoolDeleting: the pool is deleted and waits for its nodes to go.
	ReasonPoolDeleting = "Deleting"
	// ReasonDeletionProtected: the pool is deleted, and deletionProtection keeps it.
	ReasonDeletionProtected = "DeletionProtected"
)

// NodeCounts counts the nodes of a pool or class.
type NodeCounts struct {
	// All nodes, launching and draining ones included.
	// +optional
	Nodes int32 `json:"nodes"`
	// Nodes that are initialized and Ready.
	// +optional
	Ready int32 `json:"ready"`
	// Nodes that match the declaration.
	// +optional
	UpToDate int32 `json:"upToDate"`
	// Nodes that do not match it.
	// +optional
	Drifted int32 `json:"drifted"`
	// Nodes that are due for removal and blocked.
	// +optional
	Blocked int32 `json:"blocked"`
}

// NodePoolStatus is what the controller observes of a pool. Ready and RolledOut are always
// present; Reconciling and Stalled only while they are true, and never together.
type NodePoolStatus struct {
	// The generation of the pool that this status reflects.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The generation of the class that this status reflects.
	// +optional
	NodeClassObservedGeneration int64 `json:"nodeClassObservedGeneration,omitempty"`
	NodeCounts                  `json:",inline"`
	// The capacity of the pool's nodes together.
	// +optional
	Resources corev1.ResourceList `json:"resources,omitempty"`
	// The revisions that new nodes are launched from, in order of preference. Each is used only for pods that the
	// earlier ones cannot serve.
	// +optional
	LaunchRevisions []string `json:"launchRevisions,omitempty"`
	// What the pool's nodes cost together, in dollars an hour.
	// +optional
	CostPerHour string `json:"costPerHour,omitempty"`
	// The pool's revisions, and the progress from one to another.
	// +optional
	Rollout RolloutStatus `json:"rollout,omitzero"`
	// The last ten rollouts, oldest first.
	// +optional
	History []RolloutRecord `json:"history,omitempty"`
	// The last twenty images that have baked in this pool, oldest first. One that fails later is removed.
	// +optional
	BakedImages []BakedImage `json:"bakedImages,omitempty"`
	// The last twenty images that have failed a rollout of this pool, oldest first. Other pools' rollouts to these
	// images are held.
	// +optional
	FailedImages []FailedImage `json:"failedImages,omitempty"`
	// The workloads that failed on this pool's nodes after Tenon had moved them there, oldest first.
	// +optional
	FailedMoves []FailedMove `json:"failedMoves,omitempty"`
	// What the pool has learnt from launches that did not go as planned.
	// +optional
	Launches LaunchStatus `json:"launches,omitzero"`
	// Settings in the spec that are valid but probably a mistake.
	// +optional
	Warnings []string `json:"warnings,omitempty"`
	// Ready, RolledOut, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Judged reports whether the pool's status reflects the current generations of the pool and its class. Until
// then its conditions are stale. The class is nil if it does not exist.
func (p *NodePool) Judged(class *EC2NodeClass) bool {
	classStale := class != nil && p.Status.NodeClassObservedGeneration != class.Generation
	return p.Status.ObservedGeneration == p.Generation && !classStale
}

// PastFirstWave reports whether every node matches the declaration, or the running rollout has
// baked its first wave and has not failed.
func (s *NodePoolStatus) PastFirstWave() bool {
	firstWaveBaked := s.Rollout.BakedWaves > 0 && s.Rollout.Failure == nil
	return firstWaveBaked || meta.IsStatusConditionTrue(s.Conditions, ConditionRolledOut)
}

package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	// Nodes that should go and are held back.
	// +optional
	Blocked int32 `json:"blocked"`
}

// NodePoolStatus is what the controller observes of a pool.
type NodePoolStatus struct {
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The generation of the class that this status reflects.
	// +optional
	NodeClassObservedGeneration int64 `json:"nodeClassObservedGeneration,omitempty"`
	NodeCounts                  `json:",inline"`
	// The capacity of the pool's nodes together.
	// +optional
	Resources corev1.ResourceList `json:"resources,omitempty"`
	// The revisions that new nodes are launched from. A later one is used only for pods that no earlier one can serve.
	// +optional
	LaunchRevisions []string `json:"launchRevisions,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

package v1

import corev1 "k8s.io/api/core/v1"

// Headroom is spare room that a pool keeps ahead of demand. With both slots and percent, it keeps both.
// +kubebuilder:validation:XValidation:rule="has(self.slots) || has(self.percent)",message="set slots with requests, or percent"
// +kubebuilder:validation:XValidation:rule="has(self.slots) == (has(self.requests) && size(self.requests) > 0)",message="slots and requests go together: say how many pods to keep room for, and what each requests"
type Headroom struct {
	// How many more pods, each as large as requests, the pool keeps room for.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	Slots int32 `json:"slots,omitempty"`
	// The size of one slot, by resource name, such as cpu and memory.
	// +kubebuilder:validation:MaxProperties=10
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// Keeps room for this many percent more pods than the pool runs, rounded up, each of their average size.
	// DaemonSet pods do not count.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Percent int32 `json:"percent,omitempty"`
}

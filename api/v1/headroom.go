package v1

import corev1 "k8s.io/api/core/v1"

// Headroom is spare room that a pool keeps ahead of demand. With both slots and percent, it keeps both.
// +kubebuilder:validation:XValidation:rule="has(self.slots) || has(self.percent)",message="set slots with requests, or percent"
// +kubebuilder:validation:XValidation:rule="has(self.slots) == (has(self.requests) && size(self.requests) > 0)",message="slots and requests go together: say how many pods to keep room for, and what each requests"
type Headroom struct {
	// How many extra pods to keep room for. Each is as large as requests.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	Slots int32 `json:"slots,omitempty"`
	// The size of one slot, by resource name, such as cpu and memory.
	// +kubebuilder:validation:MaxProperties=10
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k != 'cpu' && k.matches('(?i)^[^/]*(cpu|core)[^/]*$'))",messageExpression="'no node has a resource named %s; did you mean cpu?'.format([self.filter(k, k != 'cpu' && k.matches('(?i)^[^/]*(cpu|core)[^/]*$'))[0]])",reason=FieldValueForbidden
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k != 'memory' && k.matches('(?i)^[^/]*(mem|ram)[^/]*$'))",messageExpression="'no node has a resource named %s; did you mean memory?'.format([self.filter(k, k != 'memory' && k.matches('(?i)^[^/]*(mem|ram)[^/]*$'))[0]])",reason=FieldValueForbidden
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k != 'nvidia.com/gpu' && k.matches('(?i)^([^/]*gpu[^/]*|[^/]*nvidia[^/]*/gpus?)$'))",messageExpression="'no node has a resource named %s; did you mean nvidia.com/gpu?'.format([self.filter(k, k != 'nvidia.com/gpu' && k.matches('(?i)^([^/]*gpu[^/]*|[^/]*nvidia[^/]*/gpus?)$'))[0]])",reason=FieldValueForbidden
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, !k.matches('^(pods|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]+/.+)$|(?i)cpu|core|mem|ram|gpu'))",messageExpression="'no node has a resource named %s; use cpu, memory, ephemeral-storage, hugepages-2Mi, or a name with its domain, such as aws.amazon.com/neuron'.format([self.filter(k, !k.matches('^(pods|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]+/.+)$|(?i)cpu|core|mem|ram|gpu'))[0]])",reason=FieldValueForbidden
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// Keeps room for extra pods of average size. With 20, a pool that runs 50 pods keeps room for 10 more. The
	// number is rounded up. DaemonSet pods do not count.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Percent int32 `json:"percent,omitempty"`
}

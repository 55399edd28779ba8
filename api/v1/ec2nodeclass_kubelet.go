package v1

import corev1 "k8s.io/api/core/v1"

// KubeletConfiguration holds the kubelet settings that a class may set.
// +kubebuilder:validation:XValidation:rule="!has(self.imageGCHighThresholdPercent) || !has(self.imageGCLowThresholdPercent) || self.imageGCHighThresholdPercent > self.imageGCLowThresholdPercent",message="set imageGCHighThresholdPercent above imageGCLowThresholdPercent",fieldPath=".imageGCHighThresholdPercent"
// +kubebuilder:validation:XValidation:rule="!has(self.evictionSoft) || self.evictionSoft.all(k, has(self.evictionSoftGracePeriod) && k in self.evictionSoftGracePeriod)",message="give each signal of evictionSoft a grace period",fieldPath=".evictionSoftGracePeriod"
// +kubebuilder:validation:XValidation:rule="!has(self.evictionSoftGracePeriod) || self.evictionSoftGracePeriod.all(k, has(self.evictionSoft) && k in self.evictionSoft)",message="give each signal of evictionSoftGracePeriod a threshold",fieldPath=".evictionSoft"
type KubeletConfiguration struct {
	// The addresses of the cluster's DNS service. Unset means the tenth address of the service range.
	// +kubebuilder:validation:MaxItems=3
	// +kubebuilder:validation:items:MaxLength=45
	// +kubebuilder:validation:XValidation:rule="self.all(a, isIP(a))",message="give IP addresses, such as 10.100.0.10"
	// +optional
	ClusterDNS []string `json:"clusterDNS,omitempty"`
	// The maximum number of pods on a node. Unset means as many as the instance type has IP addresses for.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxPods *int32 `json:"maxPods,omitempty"`
	// The maximum number of pods for each vCPU of a node. The lower of this and maxPods applies.
	// +kubebuilder:validation:Minimum=0
	// +optional
	PodsPerCore *int32 `json:"podsPerCore,omitempty"`
	// What is set aside for the kubelet and the container runtime: cpu, memory, ephemeral-storage and pid.
	// A resource that is not named keeps the image's default.
	// +kubebuilder:validation:MaxProperties=4
	// +kubebuilder:validation:XValidation:rule="self.all(k, k in ['cpu','memory','ephemeral-storage','pid'])",message="the resources are cpu, memory, ephemeral-storage and pid"
	// +kubebuilder:validation:XValidation:rule="self.all(k, type(self[k]) == int ? self[k] >= 0 : self[k] >= '.')",message="a reserved amount cannot be negative"
	// +optional
	KubeReserved corev1.ResourceList `json:"kubeReserved,omitempty"`
	// What is set aside for the operating system: cpu, memory, ephemeral-storage and pid.
	// +kubebuilder:validation:MaxProperties=4
	// +kubebuilder:validation:XValidation:rule="self.all(k, k in ['cpu','memory','ephemeral-storage','pid'])",message="the resources are cpu, memory, ephemeral-storage and pid"
	// +kubebuilder:validation:XValidation:rule="self.all(k, type(self[k]) == int ? self[k] >= 0 : self[k] >= '.')",message="a reserved amount cannot be negative"
	// +optional
	SystemReserved corev1.ResourceList `json:"systemReserved,omitempty"`
	// The thresholds, by signal such as memory.available, below which pods are evicted at once.
	// +kubebuilder:validation:MaxProperties=6
	// +kubebuilder:validation:XValidation:rule="self.all(k, k in ['memory.available','pid.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree'])",message="the signals are memory.available, pid.available, nodefs.available, nodefs.inodesFree, imagefs.available and imagefs.inodesFree"
	// +optional
	EvictionHard map[string]EvictionThreshold `json:"evictionHard,omitempty"`
	// The thresholds, by signal, below which pods are evicted after a grace period.
	// +kubebuilder:validation:MaxProperties=6
	// +kubebuilder:validation:XValidation:rule="self.all(k, k in ['memory.available','pid.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree'])",message="the signals are memory.available, pid.available, nodefs.available, nodefs.inodesFree, imagefs.available and imagefs.inodesFree"
	// +optional
	EvictionSoft map[string]EvictionThreshold `json:"evictionSoft,omitempty"`
	// How long each signal of evictionSoft must stay below its threshold.
	// +kubebuilder:validation:MaxProperties=6
	// +kubebuilder:validation:XValidation:rule="self.all(k, k in ['memory.available','pid.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree'])",message="the signals are memory.available, pid.available, nodefs.available, nodefs.inodesFree, imagefs.available and imagefs.inodesFree"
	// +optional
	EvictionSoftGracePeriod map[string]Duration `json:"evictionSoftGracePeriod,omitempty"`
	// The maximum grace period of a pod in a soft eviction, in seconds.
	// +kubebuilder:validation:Minimum=0
	// +optional
	EvictionMaxPodGracePeriod *int32 `json:"evictionMaxPodGracePeriod,omitempty"`
	// The disk usage, in percent, above which unused images are removed.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	ImageGCHighThresholdPercent *int32 `json:"imageGCHighThresholdPercent,omitempty"`
	// The disk usage, in percent, down to which unused images are removed.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	ImageGCLowThresholdPercent *int32 `json:"imageGCLowThresholdPercent,omitempty"`
	// Whether the CPU limits of containers are enforced.
	// +optional
	CPUCFSQuota *bool `json:"cpuCFSQuota,omitempty"`
	// The kubelet's feature gates, by name. Bottlerocket has no such setting.
	// +kubebuilder:validation:MaxProperties=100
	// +optional
	FeatureGates map[string]bool `json:"featureGates,omitempty"`
}

// EvictionThreshold is a quantity such as 500Mi, or a percentage such as 10%.
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:Pattern=`^((100|[0-9]{1,2}(\.[0-9]+)?)%|[0-9]+(\.[0-9]+)?([KMGTP]i|[kMGTP])?)$`
type EvictionThreshold string

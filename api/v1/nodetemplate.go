package v1

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// NodeTemplate describes the nodes of a pool.
type NodeTemplate struct {
	// Labels and annotations of each node.
	// +optional
	Metadata NodeMetadata `json:"metadata,omitzero"`
	// What each node is launched from, and how long it lives.
	Spec NodeTemplateSpec `json:"spec"`
}

// NodeMetadata is put on each node of a pool.
type NodeMetadata struct {
	// Labels of each node. Edits reach running nodes in place.
	// +kubebuilder:validation:MaxProperties=100
	// +kubebuilder:validation:XValidation:rule="self.all(k, !format.qualifiedName().validate(k).hasValue())",message="a key is not a valid label name; use a form such as example.com/team"
	// +kubebuilder:validation:XValidation:rule="self.all(k, k != 'kubernetes.io/hostname' && !k.startsWith('tenon.sh/') && k != 'karpenter.k8s.aws/ec2nodeclass' && (!k.startsWith('karpenter.sh/') || k == 'karpenter.sh/capacity-type'))",message="kubernetes.io/hostname and labels under tenon.sh/ and karpenter.sh/ are set by Tenon or the kubelet; choose another key"
	// +optional
	Labels map[string]LabelValue `json:"labels,omitempty"`
	// Annotations of each node. Edits reach running nodes in place.
	// +kubebuilder:validation:MaxProperties=100
	// +kubebuilder:validation:XValidation:rule="self.all(k, !format.qualifiedName().validate(k).hasValue())",message="a key is not a valid annotation name; use a form such as example.com/owner"
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// LabelSet returns a copy of the labels as plain strings.
func (m NodeMetadata) LabelSet() map[string]string {
	set := make(map[string]string, len(m.Labels))
	for k, v := range m.Labels {
		set[k] = string(v)
	}
	return set
}

// NodeTemplateSpec says what the nodes of a pool are launched from, and how long they live.
// +kubebuilder:validation:XValidation:rule="!has(self.taints) || !has(self.startupTaints) || self.startupTaints.all(s, !self.taints.exists(t, t.key == s.key && t.effect == s.effect))",message="a taint with the same key and effect is also in taints; keep it in one list",fieldPath=".startupTaints"
type NodeTemplateSpec struct {
	// The EC2NodeClass that nodes are launched from.
	NodeClassRef NodeClassReference `json:"nodeClassRef"`
	// Constraints on the nodes' labels, such as instance family, zone and capacity type. A well-known label that
	// is not named may take any value, except for opt-in capacity. That is launched only if a requirement or a pod
	// names it with In: spot, arm64, burstable types, types under 2 GiB, fractional GPUs and high-memory types.
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Requirements []Requirement `json:"requirements,omitempty"`
	// Taints of each node.
	// +kubebuilder:validation:MaxItems=50
	// +listType=map
	// +listMapKey=key
	// +listMapKey=effect
	// +optional
	Taints []Taint `json:"taints,omitempty"`
	// Taints that each node starts with and that something else, such as a DaemonSet, removes. Tenon launches
	// nodes for pods that do not tolerate them.
	// +kubebuilder:validation:MaxItems=50
	// +listType=map
	// +listMapKey=key
	// +listMapKey=effect
	// +optional
	StartupTaints []Taint `json:"startupTaints,omitempty"`
	// How long after its launch a node may take to join the cluster and become usable.
	// A node that takes longer is terminated. At least 1m.
	// +kubebuilder:default="15m"
	// +optional
	StartupTimeout Duration `json:"startupTimeout,omitempty"`
	// The age at which a node is replaced, within budgets and windows. At least 1m, or Never.
	// +kubebuilder:default="720h"
	// +optional
	ExpireAfter DurationOrNever `json:"expireAfter,omitempty"`
	// Each node expires up to this much earlier, so that nodes launched together do not expire together.
	// +optional
	ExpiryJitter Duration `json:"expiryJitter,omitempty"`
	// The age at which a node is drained regardless of budgets, windows and pauses. At least 1m. Unset means no
	// limit.
	// +optional
	MaxLifetime Duration `json:"maxLifetime,omitempty"`
	// How long a drain may take before the remaining pods are deleted, regardless of their disruption budgets and
	// annotations. Unset means no limit.
	// +optional
	TerminationGracePeriod Duration `json:"terminationGracePeriod,omitempty"`
}

// MinLifetime is the minimum for expireAfter, maxLifetime and startupTimeout. A pool that an earlier release
// stored may hold less. Such a value is ignored, since it would replace nodes without end.
const MinLifetime = time.Minute

// defaultStartupTimeout is the CRD's default for startupTimeout.
const defaultStartupTimeout = 15 * time.Minute

// ExpiryAge returns expireAfter, or false if nodes do not expire.
func (s *NodeTemplateSpec) ExpiryAge() (time.Duration, bool) {
	age, set := s.ExpireAfter.Value()
	return age, set && age >= MinLifetime
}

// MaxAge returns maxLifetime, or false if there is none.
func (s *NodeTemplateSpec) MaxAge() (time.Duration, bool) {
	age := s.MaxLifetime.Or(0)
	return age, age >= MinLifetime
}

// TimeToStart returns startupTimeout, or its default.
func (s *NodeTemplateSpec) TimeToStart() time.Duration {
	if timeout := s.StartupTimeout.Or(0); timeout >= MinLifetime {
		return timeout
	}
	return defaultStartupTimeout
}

// NodeClassReference names an EC2NodeClass.
type NodeClassReference struct {
	// The class's API group, which can only be tenon.sh.
	// +kubebuilder:validation:Enum=tenon.sh
	// +optional
	Group string `json:"group,omitempty"`
	// The class's kind, which can only be EC2NodeClass.
	// +kubebuilder:validation:Enum=EC2NodeClass
	// +optional
	Kind string `json:"kind,omitempty"`
	// The class's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
}

// Taint keeps pods that do not tolerate it off a node.
type Taint struct {
	// The taint's key.
	// +kubebuilder:validation:MaxLength=316
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9]$`
	Key string `json:"key"`
	// The taint's value.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$`
	// +optional
	Value string `json:"value,omitempty"`
	// What happens to pods that do not tolerate the taint.
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule;NoExecute
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Type=string
	Effect corev1.TaintEffect `json:"effect"`
}

// CoreTaints returns taints in the form that Nodes carry.
func CoreTaints(taints []Taint) []corev1.Taint {
	core := make([]corev1.Taint, len(taints))
	for i, t := range taints {
		core[i] = corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}
	}
	return core
}

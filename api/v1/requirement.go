package v1

// Operator compares a label with a requirement's values.
// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist;Gt;Lt;Gte;Lte
type Operator string

// The operators. The last four take exactly one whole number.
const (
	OpIn           Operator = "In"
	OpNotIn        Operator = "NotIn"
	OpExists       Operator = "Exists"
	OpDoesNotExist Operator = "DoesNotExist"
	OpGt           Operator = "Gt"
	OpLt           Operator = "Lt"
	OpGte          Operator = "Gte"
	OpLte          Operator = "Lte"
)

// LabelValue is the value of a Kubernetes label.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$`
type LabelValue string

// Requirement constrains one label of a node.
// +kubebuilder:validation:XValidation:rule="self.operator != 'In' || (has(self.values) && size(self.values) > 0)",message="operator In needs at least one value",fieldPath=".values"
// +kubebuilder:validation:XValidation:rule="!(self.operator in ['Exists','DoesNotExist']) || !has(self.values) || size(self.values) == 0",message="operators Exists and DoesNotExist take no values; remove them, or use In or NotIn",fieldPath=".values"
// +kubebuilder:validation:XValidation:rule="!(self.operator in ['Gt','Lt','Gte','Lte']) || (has(self.values) && size(self.values) == 1 && self.values[0].matches('^[0-9]{1,18}$'))",message="operators Gt, Lt, Gte and Lte need exactly one value, a whole number of 0 or more",fieldPath=".values"
// +kubebuilder:validation:XValidation:rule="!has(self.minValues) || self.operator != 'In' || !has(self.values) || self.minValues <= size(self.values)",message="minValues is more than the number of values; lower it or add values",fieldPath=".minValues"
// +kubebuilder:validation:XValidation:rule="self.key != 'karpenter.sh/capacity-type' || !has(self.values) || self.values.all(v, v in ['on-demand','spot','reserved'])",message="capacity types are on-demand, spot and reserved",fieldPath=".values"
// +kubebuilder:validation:XValidation:rule="self.key != 'karpenter.k8s.aws/instance-tenancy' || !has(self.values) || self.values.all(v, v in ['default','dedicated'])",message="tenancies are default and dedicated",fieldPath=".values"
type Requirement struct {
	// The label, such as karpenter.sh/capacity-type.
	// +kubebuilder:validation:MaxLength=316
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9]$`
	// +kubebuilder:validation:XValidation:rule="!(self in ['kubernetes.io/hostname','karpenter.sh/nodepool']) && !self.startsWith('tenon.sh/')",message="this label is set by Tenon or the kubelet; choose another key"
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('karpenter.sh/') || self in ['karpenter.sh/capacity-type','karpenter.sh/nodepool']",message="the only well-known label under karpenter.sh/ is karpenter.sh/capacity-type"
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('karpenter.k8s.aws/') || self.substring(18) in ['instance-family','instance-size','instance-category','instance-generation','instance-capability-flex','instance-cpu','instance-memory','instance-cpu-manufacturer','instance-cpu-sustained-clock-speed-mhz','instance-hypervisor','instance-encryption-in-transit-supported','instance-local-nvme','instance-network-bandwidth','instance-ebs-bandwidth','instance-gpu-name','instance-gpu-manufacturer','instance-gpu-count','instance-gpu-memory','instance-accelerator-name','instance-accelerator-manufacturer','instance-accelerator-count','instance-tenancy','capacity-reservation-id','capacity-reservation-type','capacity-reservation-interruptible','placement-group-id','placement-group-partition']",message="not a well-known label under karpenter.k8s.aws/; check the spelling, as in karpenter.k8s.aws/instance-family"
	Key string `json:"key"`
	// How the label is compared with the values.
	Operator Operator `json:"operator"`
	// The values to compare with. Their order has no meaning.
	// +kubebuilder:validation:MaxItems=1500
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$`
	// +optional
	Values []string `json:"values,omitempty"`
	// Keeps launches flexible. With 3 on instance-family, each launch must offer EC2 instance types of at least 3
	// families.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=50
	// +optional
	MinValues *int32 `json:"minValues,omitempty"`
}

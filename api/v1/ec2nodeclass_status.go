package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ConditionResolved says whether the latest lookup of a class's selectors in AWS succeeded. If it failed for a
// spec that resolved before, the class stays Ready with the earlier result.
const ConditionResolved = "Resolved"

// EC2NodeClassStatus is what the controller observes of a class.
type EC2NodeClassStatus struct {
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	NodeCounts         `json:",inline"`
	// What the class last resolved to. A failed or empty answer from AWS leaves it as it was.
	// +optional
	Resolved *ResolvedClass `json:"resolved,omitempty"`
	// The generation that resolved belongs to.
	// +optional
	ResolvedGeneration int64 `json:"resolvedGeneration,omitempty"`
	// Problems that do not stop launches, such as an image that is held back.
	// +optional
	Warnings []string `json:"warnings,omitempty"`
	// Where the prices in use come from.
	// +optional
	Prices PriceSources `json:"prices,omitzero"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// IsResolved reports whether Status.Resolved belongs to the current spec. Only then do the two make a revision.
func (c *EC2NodeClass) IsResolved() bool {
	return c.Status.Resolved != nil && c.Status.ResolvedGeneration == c.Generation
}

// Sources of prices.
const (
	// PricesLive come from the Pricing API or the spot price history.
	PricesLive = "Live"
	// PricesBuiltIn come from the dated list prices that Tenon ships with.
	PricesBuiltIn = "BuiltIn"
)

// PriceSources says where prices come from.
type PriceSources struct {
	// Live for the Pricing API, or BuiltIn.
	// +optional
	OnDemand string `json:"onDemand,omitempty"`
	// Live for the spot price history, or BuiltIn.
	// +optional
	Spot string `json:"spot,omitempty"`
	// Why the latest refresh failed, if it did.
	// +optional
	Message string `json:"message,omitempty"`
}

// ResolvedClass holds the AWS resources that a class's selectors match. Its lists are sorted, and it holds
// only what affects a launch, so two of them can be compared by value.
type ResolvedClass struct {
	// The cluster that nodes join.
	// +optional
	Cluster ClusterAccess `json:"cluster,omitzero"`
	// How the cluster gives pods their addresses.
	// +optional
	Networking Networking `json:"networking,omitzero"`
	// At most one image for each architecture and variant.
	// +optional
	AMIs []AMI `json:"amis,omitempty"`
	// The selected subnets.
	// +optional
	Subnets []Subnet `json:"subnets,omitempty"`
	// The security groups of each node.
	// +optional
	SecurityGroupIDs []string `json:"securityGroupIDs,omitempty"`
	// The name of the nodes' instance profile.
	// +optional
	InstanceProfile string `json:"instanceProfile,omitempty"`
	// The selected reservations that are active.
	// +optional
	CapacityReservations []CapacityReservation `json:"capacityReservations,omitempty"`
	// The placement group.
	// +optional
	PlacementGroup *PlacementGroup `json:"placementGroup,omitempty"`
	// The version of the launch template that is the class's base.
	// +optional
	LaunchTemplate *BaseTemplate `json:"launchTemplate,omitempty"`
}

// ClusterAccess is what a node needs to know to join a cluster.
type ClusterAccess struct {
	// The cluster's name.
	Name string `json:"name"`
	// The URL of its API server.
	Endpoint string `json:"endpoint"`
	// Its certificate authority, as PEM in base64.
	CertificateAuthority string `json:"certificateAuthority"`
	// The address range of its services, which also says whether it is an IPv6 cluster.
	ServiceCIDR string `json:"serviceCIDR"`
}

// Variants of an image, by the hardware that it has drivers for.
const (
	// VariantStandard serves instance types without an NVIDIA GPU or Neuron device.
	VariantStandard = "standard"
	// VariantNVIDIA serves instance types with NVIDIA GPUs.
	VariantNVIDIA = "nvidia"
	// VariantNeuron serves Inferentia and Trainium instance types.
	VariantNeuron = "neuron"
)

// AMI is an image and the instance types that it serves. An image that serves several variants is listed once for each.
type AMI struct {
	// The image's ID.
	ID string `json:"id"`
	// The image's name.
	// +optional
	Name string `json:"name,omitempty"`
	// The architecture that it serves: amd64 or arm64.
	Architecture string `json:"architecture"`
	// The hardware that it serves: standard, nvidia or neuron.
	Variant string `json:"variant"`
	// The alias that pins this image, such as al2023@v20261101, where there is one.
	// +optional
	Release string `json:"release,omitempty"`
	// The minor version of its kubelet, such as 1.37, where it is known.
	// +optional
	KubeletVersion string `json:"kubeletVersion,omitempty"`
	// The term that selected it.
	// +optional
	SelectedBy string `json:"selectedBy,omitempty"`
	// The device that it boots from.
	// +optional
	RootDeviceName string `json:"rootDeviceName,omitempty"`
	// The size of that device, in GiB, unless a mapping gives another.
	// +optional
	RootVolumeGiB int64 `json:"rootVolumeGiB,omitempty"`
}

// Subnet is a selected subnet.
type Subnet struct {
	// The subnet's ID.
	ID string `json:"id"`
	// The name of its zone.
	Zone string `json:"zone"`
	// The ID of its zone.
	ZoneID string `json:"zoneID"`
}

// CapacityReservation is a selected on-demand capacity reservation.
type CapacityReservation struct {
	// The reservation's ID.
	ID string `json:"id"`
	// The instance type that it holds.
	InstanceType string `json:"instanceType"`
	// The name of its zone.
	Zone string `json:"zone"`
	// Its tenancy: default or dedicated.
	Tenancy string `json:"tenancy"`
	// Whether its owner may take it back.
	// +optional
	Interruptible bool `json:"interruptible,omitempty"`
	// Whether it is a Capacity Block.
	// +optional
	Block bool `json:"block,omitempty"`
}

// PlacementGroup is a selected placement group.
type PlacementGroup struct {
	// The group's ID.
	ID string `json:"id"`
	// Its strategy: cluster, partition or spread.
	Strategy string `json:"strategy"`
	// How many partitions it has.
	// +optional
	Partitions int32 `json:"partitions,omitempty"`
}

// BaseTemplate is one version of a user's launch template, with what scheduling needs to know of it.
type BaseTemplate struct {
	// The template's ID.
	ID string `json:"id"`
	// The version's number.
	Version int64 `json:"version"`
	// The sizes of its EBS volumes, in GiB, by device name.
	// +optional
	VolumeGiB map[string]int64 `json:"volumeGiB,omitempty"`
	// Its tenancy, where it sets one.
	// +optional
	Tenancy string `json:"tenancy,omitempty"`
}

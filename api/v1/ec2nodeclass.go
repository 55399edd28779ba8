package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// EC2NodeClass declares how instances are launched: image, network, disks and identity.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=tnc,categories=tenon
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Nodes",type=integer,JSONPath=`.status.nodes`
// +kubebuilder:printcolumn:name="Up-to-date",type=integer,JSONPath=`.status.upToDate`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Rolled-out",type=string,JSONPath=`.status.conditions[?(@.type=="RolledOut")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Release",type=string,JSONPath=`.status.resolved.amis[0].release`,priority=1
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="use a name of at most 63 characters"
type EC2NodeClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec EC2NodeClassSpec `json:"spec"`
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status EC2NodeClassStatus `json:"status,omitzero"`
}

// EC2NodeClassSpec is what a user declares of a class.
// +kubebuilder:validation:XValidation:rule="!(has(self.role) && has(self.instanceProfile))",message="set role or instanceProfile, not both",fieldPath=".instanceProfile"
// +kubebuilder:validation:XValidation:rule="has(self.role) || has(self.instanceProfile) || has(self.launchTemplate)",message="set role to the nodes' IAM role, or instanceProfile to a profile that holds it",fieldPath=".role"
// +kubebuilder:validation:XValidation:rule="has(self.securityGroupSelectorTerms) || has(self.launchTemplate)",message="select at least one security group, or name a launchTemplate that has some",fieldPath=".securityGroupSelectorTerms"
// +kubebuilder:validation:XValidation:rule="has(self.amiSelectorTerms) || has(self.launchTemplate)",message="select an image, for example with alias al2023@latest, or name a launchTemplate that has one",fieldPath=".amiSelectorTerms"
// +kubebuilder:validation:XValidation:rule="has(self.amiFamily) || (has(self.amiSelectorTerms) && self.amiSelectorTerms.exists(t, has(t.alias))) || (!has(self.amiSelectorTerms) && !has(self.launchTemplate))",message="without an alias, set amiFamily to say how the image joins the cluster",fieldPath=".amiFamily"
// +kubebuilder:validation:XValidation:rule="!has(self.amiFamily) || self.amiFamily == 'Custom' || !has(self.amiSelectorTerms) || self.amiSelectorTerms.all(t, !has(t.alias) || t.alias.startsWith(self.amiFamily.lowerAscii() + '@'))",message="amiFamily disagrees with the alias; remove it, or set it to Custom",fieldPath=".amiFamily"
type EC2NodeClassSpec struct {
	// The subnets that nodes may be launched in. A subnet is selected if any term matches it.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=30
	SubnetSelectorTerms []SubnetSelectorTerm `json:"subnetSelectorTerms"`
	// The security groups of each node. A group is selected if any term matches it.
	// Required unless the launch template has security groups.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=30
	// +optional
	SecurityGroupSelectorTerms []SecurityGroupSelectorTerm `json:"securityGroupSelectorTerms,omitempty"`
	// The images to choose from. Each instance type gets the newest one that suits it and the
	// control plane. Required unless the launch template has an image.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=30
	// +kubebuilder:validation:XValidation:rule="size(self) == 1 || !self.exists(t, has(t.alias))",message="an alias must be the only term; remove the others"
	// +optional
	AMISelectorTerms []AMISelectorTerm `json:"amiSelectorTerms,omitempty"`
	// The image's family, which decides the format of its user data. An alias implies it. With Custom, userData is
	// passed on untouched and must join the node to the cluster.
	// +optional
	AMIFamily AMIFamily `json:"amiFamily,omitempty"`
	// The newest Kubernetes minor version that nodes may run, such as 1.33. It holds nodes back
	// when the control plane is upgraded. Unset means the control plane's version.
	// +optional
	KubernetesVersion MinorVersion `json:"kubernetesVersion,omitempty"`
	// How old a newly published image must be before nodes move to it, such as 168h.
	// It does not hold back a pinned release or an image selected by ID.
	// +optional
	MinImageAge Duration `json:"minImageAge,omitempty"`

	// The name of the nodes' IAM role. Tenon keeps an instance profile for it.
	// +kubebuilder:validation:MaxLength=576
	// +kubebuilder:validation:XValidation:rule="self.matches('^([^:]*/)?[A-Za-z0-9_+=,.@-]{1,64}$')",message="give the role's name, not its ARN; a name has at most 64 letters, digits and characters of _+=,.@-"
	// +optional
	Role string `json:"role,omitempty"`
	// The name of an existing instance profile, instead of role.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9_+=,.@-]+$')",message="give the instance profile's name, not its ARN; a name has only letters, digits and characters of _+=,.@-"
	// +optional
	InstanceProfile string `json:"instanceProfile,omitempty"`
	// Your own launch template, as the base of the class. Tenon launches from a copy of it. Fields that are set on
	// the class override the template's.
	// +optional
	LaunchTemplate *LaunchTemplateReference `json:"launchTemplate,omitempty"`

	// User data in the family's own format. Tenon merges it with the settings that join the node to the cluster.
	// +kubebuilder:validation:MaxLength=131072
	// +optional
	UserData string `json:"userData,omitempty"`
	// Tags of instances, their volumes and their network interfaces. Edits reach running instances in place.
	// +kubebuilder:validation:MaxProperties=40
	// +kubebuilder:validation:XValidation:rule="self.all(k, k != '' && size(k) <= 128 && size(self[k]) <= 256)",message="a tag's key takes 1 to 128 characters and its value at most 256"
	// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('aws:') && !k.startsWith('tenon.sh/') && !k.startsWith('kubernetes.io/cluster') && !(k in ['eks:eks-cluster-name','karpenter.sh/nodepool','karpenter.sh/nodeclaim','karpenter.k8s.aws/ec2nodeclass']))",message="tags under aws:, tenon.sh/ and kubernetes.io/cluster, eks:eks-cluster-name and Karpenter's ownership tags are reserved; choose another key"
	// +optional
	Tags map[string]string `json:"tags,omitempty"`
	// Settings of each node's kubelet. With the Custom family they only describe what your user data sets.
	// +optional
	Kubelet *KubeletConfiguration `json:"kubelet,omitempty"`
	// Features that the image's nodes declare, such as UserNamespacesHostNetworkSupport, so that Tenon can launch
	// a first node for pods that need one. Those that follow from the kubelet's version and feature gates need not
	// be listed.
	// +kubebuilder:validation:MaxItems=50
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[A-Z][A-Za-z0-9]*(/[A-Za-z][A-Za-z0-9]*)?$`
	// +listType=set
	// +optional
	DeclaredFeatures []string `json:"declaredFeatures,omitempty"`

	// The EBS volumes of each node. Unset means the family's usual devices, as encrypted gp3 volumes.
	// +kubebuilder:validation:MaxItems=50
	// +kubebuilder:validation:XValidation:rule="self.filter(m, has(m.rootVolume) && m.rootVolume).size() <= 1",message="set rootVolume on at most one mapping"
	// +kubebuilder:validation:XValidation:rule="self.all(m, self.exists_one(n, n.deviceName == m.deviceName))",message="two mappings have the same deviceName; remove one"
	// +optional
	BlockDeviceMappings []BlockDeviceMapping `json:"blockDeviceMappings,omitempty"`
	// With RAID0, an instance's local NVMe disks form one array, which holds its pods' ephemeral storage.
	// +kubebuilder:validation:Enum=RAID0
	// +optional
	InstanceStorePolicy string `json:"instanceStorePolicy,omitempty"`
	// Access to the instance metadata service.
	// +optional
	MetadataOptions *MetadataOptions `json:"metadataOptions,omitempty"`
	// Whether instances send metrics to CloudWatch every minute.
	// +optional
	DetailedMonitoring *bool `json:"detailedMonitoring,omitempty"`
	// Processor settings.
	// +optional
	CPUOptions *CPUOptions `json:"cpuOptions,omitempty"`

	// Whether instances get a public IPv4 address. Unset follows the subnet.
	// +optional
	AssociatePublicIPAddress *bool `json:"associatePublicIPAddress,omitempty"`
	// How many address prefixes the primary interface is launched with.
	// +kubebuilder:validation:Minimum=0
	// +optional
	IPPrefixCount *int32 `json:"ipPrefixCount,omitempty"`
	// The network interfaces of each node, for a fixed EFA layout. Instance types that cannot
	// have them are not launched. Unset means one interface, or all EFA interfaces for pods that request them.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=150
	// +kubebuilder:validation:XValidation:rule="self.exists(i, i.networkCardIndex == 0 && i.deviceIndex == 0 && i.interfaceType == 'interface')",message="add the primary interface: networkCardIndex 0, deviceIndex 0, interfaceType interface"
	// +kubebuilder:validation:XValidation:rule="self.all(i, self.exists_one(j, j.networkCardIndex == i.networkCardIndex && j.deviceIndex == i.deviceIndex))",message="two interfaces have the same networkCardIndex and deviceIndex; change one"
	// +kubebuilder:validation:XValidation:rule="self.all(i, i.interfaceType != 'efa-only' || self.exists_one(j, j.networkCardIndex == i.networkCardIndex && j.interfaceType == 'efa-only'))",message="a network card takes at most one efa-only interface"
	// +optional
	NetworkInterfaces []NetworkInterface `json:"networkInterfaces,omitempty"`
	// How long security groups track idle connections.
	// +optional
	ConnectionTracking *ConnectionTracking `json:"connectionTracking,omitempty"`

	// The on-demand capacity reservations that nodes use first, in pools that allow the capacity type reserved.
	// +kubebuilder:validation:MaxItems=30
	// +optional
	CapacityReservationSelectorTerms []CapacityReservationSelectorTerm `json:"capacityReservationSelectorTerms,omitempty"`
	// The placement group that instances are launched into.
	// +optional
	PlacementGroupSelector *PlacementGroupSelector `json:"placementGroupSelector,omitempty"`
	// A value that AWS gave you to pass to EC2 Fleet as its context.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Context string `json:"context,omitempty"`
}

// Family returns the declared family, or else the one that the alias implies.
func (s *EC2NodeClassSpec) Family() AMIFamily {
	if s.AMIFamily != "" {
		return s.AMIFamily
	}
	if alias := s.Alias(); alias != "" {
		return alias.Family()
	}
	return FamilyCustom
}

// Alias returns the alias among the image terms, or "".
func (s *EC2NodeClassSpec) Alias() AMIAlias {
	for _, term := range s.AMISelectorTerms {
		if term.Alias != "" {
			return term.Alias
		}
	}
	return ""
}

// EC2NodeClassList is a list of EC2NodeClass objects.
// +kubebuilder:object:root=true
type EC2NodeClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []EC2NodeClass `json:"items"`
}

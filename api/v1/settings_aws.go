package v1

import corev1 "k8s.io/api/core/v1"

// AWSSettings describes the cluster's network and what its account pays.
type AWSSettings struct {
	// How the VPC CNI gives pods their addresses, which decides how many pods a node holds.
	// A change replaces nodes.
	// +optional
	Networking Networking `json:"networking,omitzero"`
	// How nodes reach the cluster. Unset fields are read from EKS. For a cluster that is not on EKS, set them all.
	// +optional
	Cluster ClusterOverrides `json:"cluster,omitzero"`
	// Corrections to the prices and extended resources of instance types.
	// +kubebuilder:validation:MaxItems=30
	// +listType=map
	// +listMapKey=name
	// +optional
	Overlays []Overlay `json:"overlays,omitempty"`
}

// Networking says how the VPC CNI is set up. Nodes cannot detect it.
type Networking struct {
	// How many of a node's network interfaces are not used for pod addresses. Set it to 1 for custom networking.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=14
	// +optional
	ReservedInterfaces int32 `json:"reservedInterfaces,omitempty"`
	// Whether prefix delegation is on. A Nitro node then holds up to 110 pods, or 250 if it has over 30 vCPUs.
	// +optional
	PrefixDelegation bool `json:"prefixDelegation,omitempty"`
}

// ClusterOverrides stands in for what EKS says about a cluster.
type ClusterOverrides struct {
	// The URL at which nodes reach the API server.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="isURL(self) && url(self).getScheme() == 'https'",message="give a URL that starts with https://"
	// +optional
	Endpoint string `json:"endpoint,omitempty"`
	// The cluster's certificate authority, as PEM in base64.
	// +kubebuilder:validation:MaxLength=16384
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9+/]+={0,2}$')",message="encode the PEM certificate in base64, on one line"
	// +optional
	CertificateAuthority string `json:"certificateAuthority,omitempty"`
	// The address range of the cluster's services, such as 10.100.0.0/16.
	// +kubebuilder:validation:MaxLength=49
	// +kubebuilder:validation:XValidation:rule="isCIDR(self)",message="give an address range such as 10.100.0.0/16"
	// +optional
	ServiceCIDR string `json:"serviceCIDR,omitempty"`
	// The control plane's minor version, such as 1.33.
	// +optional
	KubernetesVersion MinorVersion `json:"kubernetesVersion,omitempty"`
}

// Overlay corrects the price or the extended resources of the instance types that it matches.
// +kubebuilder:validation:XValidation:rule="!(has(self.price) && has(self.priceAdjustment))",message="set price or priceAdjustment, not both",fieldPath=".priceAdjustment"
// +kubebuilder:validation:XValidation:rule="has(self.price) || has(self.priceAdjustment) || has(self.capacity)",message="set price, priceAdjustment or capacity"
// +kubebuilder:validation:XValidation:rule="!has(self.capacity) || !has(self.requirements) || self.requirements.all(r, !(r.key in ['karpenter.sh/capacity-type','topology.kubernetes.io/zone','topology.k8s.aws/zone-id','karpenter.k8s.aws/instance-tenancy']) && !r.key.startsWith('karpenter.k8s.aws/capacity-reservation-'))",message="capacity belongs to an instance type, wherever and however it is bought; move the requirements on zone, capacity type, tenancy or reservation to an overlay for prices",fieldPath=".requirements"
type Overlay struct {
	// A name for the overlay.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// Decides between overlays that set a price or the same resource. The highest weight wins, and among equals
	// the first by name.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	Weight int32 `json:"weight,omitempty"`
	// Selects what the overlay applies to, by well-known labels and pool labels. Unset means everything.
	// +kubebuilder:validation:MaxItems=10
	// +optional
	Requirements []Requirement `json:"requirements,omitempty"`
	// The price per hour, such as 0.25.
	// +kubebuilder:validation:Pattern=`^[0-9]{1,6}(\.[0-9]{1,10})?$`
	// +optional
	Price string `json:"price,omitempty"`
	// A signed change to the price, in percent such as -28% or as an amount such as +0.05.
	// +kubebuilder:validation:Pattern=`^([+-][0-9]{1,6}(\.[0-9]{1,10})?|\+[0-9]{1,6}(\.[0-9]{1,10})?%|-(100|[0-9]{1,2}(\.[0-9]{1,10})?)%)$`
	// +optional
	PriceAdjustment string `json:"priceAdjustment,omitempty"`
	// Extended resources to add or override, such as nvidia.com/gpu under time-slicing.
	// +kubebuilder:validation:MaxProperties=20
	// +kubebuilder:validation:XValidation:rule="self.all(k, !(k in ['cpu','memory','ephemeral-storage','pods']))",message="cpu, memory, ephemeral-storage and pods follow from the class; set only extended resources"
	// +kubebuilder:validation:XValidation:rule="self.all(k, type(self[k]) == int ? self[k] >= 0 : self[k] >= '.')",message="an amount cannot be negative"
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k != 'nvidia.com/gpu' && k.matches('(?i)^([^/]*gpu[^/]*|[^/]*nvidia[^/]*/gpus?)$'))",messageExpression="'no node has a resource named %s; did you mean nvidia.com/gpu?'.format([self.filter(k, k != 'nvidia.com/gpu' && k.matches('(?i)^([^/]*gpu[^/]*|[^/]*nvidia[^/]*/gpus?)$'))[0]])",reason=FieldValueForbidden
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, !k.matches('^(cpu|memory|pods|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]+/.+)$|(?i)gpu'))",messageExpression="'no node has a resource named %s; use hugepages-2Mi, or a name with its domain, such as aws.amazon.com/neuron'.format([self.filter(k, !k.matches('^(cpu|memory|pods|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]+/.+)$|(?i)gpu'))[0]])",reason=FieldValueForbidden
	// +optional
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
}

package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// EC2NodeClassStatus is what the controller observes of a class.
type EC2NodeClassStatus struct {
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	NodeCounts         `json:",inline"`
	// What the class last resolved to. A failed or empty answer from AWS leaves it as it was.
	// +optional
	Resolved *ResolvedClass `json:"resolved,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ResolvedClass is what a class's selectors stand for. Lists are sorted, and nothing in it
// changes unless a launch would, so that two of them compare by value.
type ResolvedClass struct {
	// +optional
	AMIs []AMI `json:"amis,omitempty"`
	// +optional
	Subnets []Subnet `json:"subnets,omitempty"`
	// +optional
	SecurityGroupIDs []string `json:"securityGroupIDs,omitempty"`
	// +optional
	InstanceProfile string `json:"instanceProfile,omitempty"`
}

// AMI is an image and the instance types that it serves.
type AMI struct {
	ID string `json:"id"`
	// +optional
	Name string `json:"name,omitempty"`
	// The alias that pins this image, such as al2023@v20261101, where there is one.
	// +optional
	Release string `json:"release,omitempty"`
	// The minor version of its kubelet, such as 1.37, where it is known.
	// +optional
	KubeletVersion string `json:"kubeletVersion,omitempty"`
}

// Subnet is a selected subnet.
type Subnet struct {
	ID     string `json:"id"`
	Zone   string `json:"zone"`
	ZoneID string `json:"zoneID"`
}

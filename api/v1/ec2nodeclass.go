package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// EC2NodeClass declares how instances are launched: image, network, disks and identity.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=tnc,categories=tenon
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Nodes",type=integer,JSONPath=`.status.nodes`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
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
type EC2NodeClassSpec struct {
	// Tags of instances, their volumes and their network interfaces.
	// +optional
	Tags map[string]string `json:"tags,omitempty"`
}

// EC2NodeClassList is a list of EC2NodeClass objects.
// +kubebuilder:object:root=true
type EC2NodeClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []EC2NodeClass `json:"items"`
}

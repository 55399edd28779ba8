package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodePoolRevision is an immutable snapshot of a pool's template and its class, with every selector resolved.
// The controller writes it.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=trev,categories=tenon
// +kubebuilder:printcolumn:name="Pool",type=string,JSONPath=`.spec.nodePool`
// +kubebuilder:printcolumn:name="Number",type=integer,JSONPath=`.spec.number`
// +kubebuilder:printcolumn:name="Class",type=string,JSONPath=`.spec.template.spec.nodeClassRef.name`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodePoolRevision struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a revision cannot be changed; edit its pool or class"
	Spec NodePoolRevisionSpec `json:"spec"`
}

// NodePoolRevisionSpec is all that a launch needs besides its claim.
type NodePoolRevisionSpec struct {
	// The pool's name.
	NodePool string `json:"nodePool"`
	// Counts the pool's revisions, from 1.
	Number int64 `json:"number"`
	// The pool's template.
	Template NodeTemplate `json:"template"`
	// The class's spec, as declared.
	Class EC2NodeClassSpec `json:"class"`
	// What the class resolved to.
	Resolved ResolvedClass `json:"resolved"`
}

// NodePoolRevisionList is a list of NodePoolRevision objects.
// +kubebuilder:object:root=true
type NodePoolRevisionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NodePoolRevision `json:"items"`
}

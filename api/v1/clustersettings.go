package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClusterSettingsName is the name of the one ClusterSettings.
const ClusterSettingsName = "default"

// ClusterSettings holds the settings that apply to all pools. It is optional, and its name must be default.
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=clustersettings,singular=clustersettings,scope=Cluster,shortName=tcs,categories=tenon
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'default'",message="there is one ClusterSettings; name it default"
type ClusterSettings struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec ClusterSettingsSpec `json:"spec,omitzero"`
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status ClusterSettingsStatus `json:"status,omitzero"`
}

// ClusterSettingsSpec is what a user declares for the whole cluster.
type ClusterSettingsSpec struct {
	// Caps the total capacity of all pools' nodes, by resource name, such as cpu, memory, nodes or nvidia.com/gpu.
	// +kubebuilder:validation:MaxProperties=50
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k != 'cpu' && k.matches('(?i)^[^/]*(cpu|core)[^/]*$'))",messageExpression="'no node has a resource named %s; did you mean cpu?'.format([self.filter(k, k != 'cpu' && k.matches('(?i)^[^/]*(cpu|core)[^/]*$'))[0]])",reason=FieldValueForbidden
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k != 'memory' && k.matches('(?i)^[^/]*(mem|ram)[^/]*$'))",messageExpression="'no node has a resource named %s; did you mean memory?'.format([self.filter(k, k != 'memory' && k.matches('(?i)^[^/]*(mem|ram)[^/]*$'))[0]])",reason=FieldValueForbidden
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k != 'nodes' && k.matches('(?i)^(count/)?[^/]*(node|instance)[^/]*$'))",messageExpression="'no node has a resource named %s; did you mean nodes?'.format([self.filter(k, k != 'nodes' && k.matches('(?i)^(count/)?[^/]*(node|instance)[^/]*$'))[0]])",reason=FieldValueForbidden
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k != 'nvidia.com/gpu' && k.matches('(?i)^([^/]*gpu[^/]*|[^/]*nvidia[^/]*/gpus?)$'))",messageExpression="'no node has a resource named %s; did you mean nvidia.com/gpu?'.format([self.filter(k, k != 'nvidia.com/gpu' && k.matches('(?i)^([^/]*gpu[^/]*|[^/]*nvidia[^/]*/gpus?)$'))[0]])",reason=FieldValueForbidden
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, !k.matches('^(pods|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]+/.+)$|(?i)cpu|core|mem|ram|node|instance|gpu'))",messageExpression="'no node has a resource named %s; use cpu, memory, nodes, pods, ephemeral-storage, hugepages-2Mi, or a name with its domain, such as aws.amazon.com/neuron'.format([self.filter(k, !k.matches('^(pods|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]+/.+)$|(?i)cpu|core|mem|ram|node|instance|gpu'))[0]])",reason=FieldValueForbidden
	// +optional
	Limits corev1.ResourceList `json:"limits,omitempty"`
	// Limits on voluntary disruption across all pools.
	// +optional
	Disruption ClusterDisruption `json:"disruption,omitzero"`
	// Where spot warnings and other notices from EC2 arrive.
	// +optional
	Interruption *Interruption `json:"interruption,omitempty"`

	AWSSettings `json:",inline"`
}

// ClusterSettingsStatus is what the controller observes of the settings.
type ClusterSettingsStatus struct {
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ClusterSettingsList is a list of ClusterSettings objects.
// +kubebuilder:object:root=true
type ClusterSettingsList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterSettings `json:"items"`
}

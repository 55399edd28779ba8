// Package v1 holds the kinds of the Crossplane provider's API, compute.m.tenon.sh/v1.
//
// +kubebuilder:object:generate=true
// +groupName=compute.m.tenon.sh
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API's group and its config kinds. The managed resources use the kind names of tenon.sh/v1.
const (
	Group = "compute.m.tenon.sh"

	KindProviderConfig        = "ProviderConfig"
	KindClusterProviderConfig = "ClusterProviderConfig"
	KindProviderConfigUsage   = "ProviderConfigUsage"
)

// GroupVersion returns compute.m.tenon.sh/v1.
func GroupVersion() schema.GroupVersion { return schema.GroupVersion{Group: Group, Version: "v1"} }

// AddToScheme registers the six kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion(),
		&NodePool{}, &NodePoolList{},
		&EC2NodeClass{}, &EC2NodeClassList{},
		&ClusterSettings{}, &ClusterSettingsList{},
		&ProviderConfig{}, &ProviderConfigList{},
		&ClusterProviderConfig{}, &ClusterProviderConfigList{},
		&ProviderConfigUsage{}, &ProviderConfigUsageList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion())
	return nil
}

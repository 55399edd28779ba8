// Package v1 holds the kinds of the tenon.sh/v1 API, with their defaults and validation. Start with
// nodepool.go and ec2nodeclass.go.
//
// The CRDs are generated from these types, and the Terraform and Crossplane schemas and the reference
// pages from the CRDs. So a field's comment is what users read. Run `make generate-all` after any edit.
//
// A validation rule that an earlier release lacked is marked reason=FieldValueForbidden. It is
// ratcheted: a stored object may break it for as long as the field is unchanged.
//
// +kubebuilder:object:generate=true
// +groupName=tenon.sh
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API's group, version and kinds.
const (
	Group      = "tenon.sh"
	Version    = "v1"
	APIVersion = Group + "/" + Version

	KindNodePool         = "NodePool"
	KindEC2NodeClass     = "EC2NodeClass"
	KindClusterSettings  = "ClusterSettings"
	KindNodePoolRevision = "NodePoolRevision"
	KindNodeClaim        = "NodeClaim"
)

// GroupVersion returns tenon.sh/v1.
func GroupVersion() schema.GroupVersion {
	return schema.GroupVersion{Group: Group, Version: Version}
}

// AddToScheme registers the five kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion(),
		&NodePool{}, &NodePoolList{},
		&EC2NodeClass{}, &EC2NodeClassList{},
		&ClusterSettings{}, &ClusterSettingsList{},
		&NodePoolRevision{}, &NodePoolRevisionList{},
		&NodeClaim{}, &NodeClaimList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion())
	return nil
}

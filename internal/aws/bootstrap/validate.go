package bootstrap

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// eksCertificateSize is about the length of an EKS cluster's certificate authority in base64.
const eksCertificateSize = 1500

// Check reports what would keep a class's user data from being written, without knowing its cluster or pools.
func Check(class *v1.EC2NodeClassSpec) error {
	_, err := Render(For(&v1.NodePoolRevisionSpec{
		Class:    *class,
		Resolved: v1.ResolvedClass{Cluster: v1.ClusterAccess{CertificateAuthority: strings.Repeat("A", eksCertificateSize)}},
	}))
	return err
}

var alphanumericName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)

// validate refuses what the family cannot express. Kubelet flags have no quoting, so whatever
// goes into them is checked here even where the API has checked it before.
func (n Node) validate() error {
	for _, key := range slices.Sorted(maps.Keys(n.Labels)) {
		if !isValidLabel(key, n.Labels[key]) {
			return fmt.Errorf("spec.template.metadata.labels: %q is not a valid label; correct its key or value", key)
		}
	}
	for _, t := range n.Taints {
		if !isValidLabel(t.Key, t.Value) || !alphanumericName.MatchString(string(t.Effect)) {
			return fmt.Errorf("spec.template.spec.taints: %q is not a valid taint; correct its key, value or effect", t.Key)
		}
	}
	for _, gate := range slices.Sorted(maps.Keys(n.Kubelet.FeatureGates)) {
		if !alphanumericName.MatchString(gate) {
			return fmt.Errorf("spec.kubelet.featureGates: %q is not the name of a feature gate; use letters and digits", gate)
		}
	}
	switch {
	case n.Family == v1.FamilyBottlerocket && len(n.Kubelet.FeatureGates) > 0:
		return errors.New("spec.kubelet.featureGates: Bottlerocket has no setting for feature gates; remove them, or use AL2023")
	case n.Family.Windows() && n.RAID0:
		return errors.New("spec.instanceStorePolicy: Windows images cannot keep pods' storage on local disks; remove it")
	}
	return nil
}

func isValidLabel(key, value string) bool {
	return len(validation.IsQualifiedName(key)) == 0 && len(validation.IsValidLabelValue(value)) == 0
}

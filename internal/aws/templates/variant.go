package templates

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// Variant is one way to launch from a revision.
type Variant struct {
	Type *catalog.InstanceType
	// These five are the offering's. All but the first may be empty.
	CapacityType    string
	ReservationID   string
	ReservationKind catalog.ReservationKind
	Tenancy         string
	Partition       string
	// EFA asks for every EFA interface that the type has.
	EFA bool
}

// templateParams is what a template takes from a variant. Variants with equal params share a template. Its JSON is
// hashed into the template's name, so renaming a field renames every template.
type templateParams struct {
	MaxPods         int64
	KubeReserved    corev1.ResourceList     `json:",omitempty"`
	Disks           []v1.BlockDeviceMapping `json:",omitempty"`
	ReservationID   string                  `json:",omitempty"`
	ReservationKind catalog.ReservationKind `json:",omitempty"`
	Dedicated       bool                    `json:",omitempty"`
	Partition       int32                   `json:",omitempty"`
	EFAInterfaces   int64                   `json:",omitempty"`
	// Burstable is set only under a base template, whose credit setting fits no other type.
	Burstable bool `json:",omitempty"`
}

// encryptedByDefault keeps a class that only sets a size from losing the encryption that default volumes have.
// EC2 documents that a volume from a snapshot takes no such value.
func encryptedByDefault(disks []v1.BlockDeviceMapping) []v1.BlockDeviceMapping {
	disks = slices.Clone(disks)
	for i := range disks {
		if volume := &disks[i].EBS; volume.Encrypted == nil && volume.SnapshotID == "" {
			volume.Encrypted = new(true)
		}
	}
	return disks
}

func paramsOf(rev *v1.NodePoolRevisionSpec, v Variant) templateParams {
	shape := v.Type.Shape
	family := rev.Class.Family()
	image := catalog.ImageFor(rev.Resolved.AMIs, v.Type.Labels)
	if image == nil {
		image = &v1.AMI{}
	}
	p := templateParams{
		Disks:     encryptedByDefault(catalog.Disks(rev, image)),
		Dedicated: v.Tenancy == v1.TenancyDedicated,
		Burstable: shape.Burstable && rev.Resolved.LaunchTemplate != nil,
	}
	if family != v1.FamilyCustom {
		p.MaxPods = catalog.MaxPods(shape, rev)
	}
	// On AL2 the kubelet's flag replaces all of the image's kube-reserved amounts, not just those that it names. The
	// amounts of Windows images are unpublished. So both are given the full list.
	overridesAL2 := family == v1.FamilyAL2 && rev.Class.Kubelet != nil && len(rev.Class.Kubelet.KubeReserved) > 0
	if family.Windows() || overridesAL2 {
		p.KubeReserved = catalog.KubeReserved(shape, rev)
	}
	if v.CapacityType == v1.CapacityReserved {
		p.ReservationID, p.ReservationKind = v.ReservationID, v.ReservationKind
	}
	if partition, err := strconv.ParseInt(v.Partition, 10, 32); err == nil {
		p.Partition = int32(partition)
	}
	if v.EFA && len(rev.Class.NetworkInterfaces) == 0 {
		p.EFAInterfaces = shape.EFAInterfaces
	}
	return p
}

// name returns the template's name. It need not hash the revision's content, because a revision's name is never reused
// for other content.
func (p templateParams) name(id aws.Identity, revision string) string {
	// Plain fields and quantities always encode.
	encoded, _ := json.Marshal(p)
	digest := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%s\n%s", id.Endpoint, id.UID, revision, encoded))
	return fmt.Sprintf("tenon/%.100s/%x", revision, digest[:10])
}

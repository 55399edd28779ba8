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

// profile is what a template takes from a variant. Variants with equal profiles share a template.
type profile struct {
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

func profileOf(rev *v1.NodePoolRevisionSpec, v Variant) profile {
	shape, family := v.Type.Shape, rev.Class.Family()
	image := catalog.ImageFor(rev.Resolved.AMIs, v.Type.Labels)
	if image == nil {
		image = &v1.AMI{}
	}
	p := profile{
		Disks:     encryptedByDefault(catalog.Disks(rev, image)),
		Dedicated: v.Tenancy == v1.TenancyDedicated,
		Burstable: shape.Burstable && rev.Resolved.LaunchTemplate != nil,
	}
	if family != v1.FamilyCustom {
		p.MaxPods = catalog.MaxPods(shape, rev)
	}
	// A flag replaces all of the image's reservations and not just those it names, and Windows's own are unpublished.
	if k := rev.Class.Kubelet; family.Windows() || family == v1.FamilyAL2 && k != nil && len(k.KubeReserved) > 0 {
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

// name relies on a revision's name never being reused for other content.
func (p profile) name(id aws.Identity, revision string) string {
	// Plain fields and quantities always encode.
	encoded, _ := json.Marshal(p)
	digest := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%s\n%s", id.Endpoint, id.UID, revision, encoded))
	return fmt.Sprintf("tenon/%.100s/%x", revision, digest[:10])
}

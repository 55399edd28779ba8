package catalog

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

const (
	mib = 1 << 20
	gib = 1 << 30
	// defaultVolumeGiB is the size of the volume for pods on EKS-optimized Linux images.
	defaultVolumeGiB = 20
	// bottlerocketRootGiB holds only the operating system, since pods' storage is on a second volume.
	bottlerocketRootGiB = 4
	// windowsRootGiB is larger than on Linux, as Windows and its container images are.
	windowsRootGiB = 50
)

// DefaultDisks returns the volumes of a class that declares none, directly or in its launch
// template. The one that holds pods' storage is last. The Custom family keeps its image's own.
func DefaultDisks(family v1.AMIFamily) []v1.BlockDeviceMapping {
	disk := func(device string, sizeGiB int64) v1.BlockDeviceMapping {
		return v1.BlockDeviceMapping{DeviceName: device, EBS: v1.BlockDevice{
			VolumeSize: resource.NewQuantity(sizeGiB*gib, resource.BinarySI),
			VolumeType: "gp3",
			Encrypted:  new(true),
		}}
	}
	switch {
	case family == v1.FamilyCustom:
		return nil
	case family == v1.FamilyBottlerocket:
		return []v1.BlockDeviceMapping{disk("/dev/xvda", bottlerocketRootGiB), disk("/dev/xvdb", defaultVolumeGiB)}
	case family.Windows():
		return []v1.BlockDeviceMapping{disk("/dev/sda1", windowsRootGiB)}
	}
	return []v1.BlockDeviceMapping{disk("/dev/xvda", defaultVolumeGiB)}
}

// Disks returns the volumes that a class adds to those of its launch template, if it has one.
// Default volumes grow to hold an image that was built on a larger one.
func Disks(rev *v1.NodePoolRevisionSpec, image *v1.AMI) []v1.BlockDeviceMapping {
	base := rev.Resolved.LaunchTemplate
	baseHasVolumes := base != nil && len(base.VolumeGiB) > 0
	if len(rev.Class.BlockDeviceMappings) > 0 || baseHasVolumes {
		return rev.Class.BlockDeviceMappings
	}
	disks := DefaultDisks(rev.Class.Family())
	if len(disks) > 0 {
		root := &disks[0]
		root.DeviceName = cmp.Or(image.RootDeviceName, root.DeviceName)
		root.EBS.VolumeSize = resource.NewQuantity(max(root.EBS.SizeGiB(), image.RootVolumeGiB)*gib, resource.BinarySI)
	}
	return disks
}

// podStorageBytes returns the size of the device that holds pods' ephemeral storage.
func podStorageBytes(shape *Shape, rev *v1.NodePoolRevisionSpec, image *v1.AMI) int64 {
	family := rev.Class.Family()
	if rev.Class.InstanceStorePolicy == v1.InstanceStoreRAID0 && shape.InstanceStoreNVMe && !family.Windows() {
		return shape.InstanceStoreGB * 1e9
	}
	device := cmp.Or(image.RootDeviceName, "/dev/xvda")
	sizeGiB := cmp.Or(image.RootVolumeGiB, defaultVolumeGiB)
	if family == v1.FamilyBottlerocket {
		device = "/dev/xvdb"
		sizeGiB = defaultVolumeGiB
	} else if family.Windows() {
		device = cmp.Or(image.RootDeviceName, "/dev/sda1")
	}
	disks := Disks(rev, image)
	for _, disk := range disks {
		if disk.RootVolume {
			device = disk.DeviceName
		}
	}
	if base := rev.Resolved.LaunchTemplate; base != nil {
		sizeGiB = cmp.Or(base.VolumeGiB[device], sizeGiB)
	}
	for _, disk := range disks {
		if disk.DeviceName == device {
			sizeGiB = cmp.Or(disk.EBS.SizeGiB(), sizeGiB)
		}
	}
	return sizeGiB * gib
}

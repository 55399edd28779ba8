package catalog

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Types returns every instance type that the revision's class can launch, in the market's
// order. It does not apply the pool's requirements. Settings and observed may be nil.
func Types(m *Market, rev *v1.NodePoolRevisionSpec, settings *v1.ClusterSettingsSpec, observed Observed) []*InstanceType {
	overlays := newOverlays(settings, rev)
	templates := newOfferingTemplates(m.Region, rev)
	corrections := observed.correctionsFor(m, rev)

	var types []*InstanceType
	for i := range m.Shapes {
		shape := &m.Shapes[i]
		labels := labelsOf(shape, rev.Class.Family())
		image := ImageFor(rev.Resolved.AMIs, labels)
		if image == nil || !runsOn(image, rev.Class.Family(), shape) || !supportsClass(shape, rev) {
			continue
		}
		t := &InstanceType{
			Shape:          shape,
			Labels:         labels,
			ImageID:        image.ID,
			KubeletVersion: image.KubeletVersion,
			Offerings:      templates.offerings(m, shape),
		}
		t.Capacity, t.Allocatable = estimateResources(shape, rev, image)
		corrections.apply(t)
		if len(t.Offerings) == 0 || t.Allocatable.Cpu().Sign() <= 0 || t.Allocatable.Memory().Sign() <= 0 {
			continue
		}
		overlays.apply(t)
		discountReserved(t.Offerings)
		types = append(types, t)
	}
	return types
}

// ImageFor returns the image that serves an instance type, given its well-known labels, or nil.
func ImageFor(images []v1.AMI, labels map[string]string) *v1.AMI {
	variant := v1.VariantStandard
	switch {
	case labels[v1.LabelInstanceGPUManufacturer] == "nvidia":
		variant = v1.VariantNVIDIA
	case labels[v1.LabelInstanceAcceleratorManufacturer] == "aws":
		variant = v1.VariantNeuron
	}
	for i := range images {
		if images[i].Architecture == labels[corev1.LabelArchStable] && images[i].Variant == variant {
			return &images[i]
		}
	}
	return nil
}

// supportsClass reports whether EC2 would launch the shape with the class's options, and pods get addresses on it.
func supportsClass(shape *Shape, rev *v1.NodePoolRevisionSpec) bool {
	class, group := &rev.Class, rev.Resolved.PlacementGroup
	ipv6 := IPv6(rev.Resolved.Cluster)
	needsNitro := ipv6 || class.ConnectionTracking != nil || ptr.Deref(class.IPPrefixCount, 0) > 0
	switch {
	case class.Family().Windows() && shape.Arch != "amd64":
		return false
	case ipv6 && !shape.IPv6:
		return false
	case needsNitro && !shape.nitro():
		return false
	case group != nil && !slices.Contains(shape.PlacementStrategies, group.Strategy):
		return false
	}
	return supportsInterfaces(shape, class.NetworkInterfaces) && podInterfaces(shape, rev) > 0
}

func supportsInterfaces(shape *Shape, interfaces []v1.NetworkInterface) bool {
	for _, n := range interfaces {
		if int64(n.NetworkCardIndex) >= max(shape.NetworkCards, 1) || int64(n.DeviceIndex) >= shape.Interfaces {
			return false
		}
	}
	return efaInterfaces(shape, interfaces) <= shape.EFAInterfaces
}

// IPv6 reports whether a cluster gives its pods IPv6 addresses.
func IPv6(cluster v1.ClusterAccess) bool {
	services, err := netip.ParsePrefix(cluster.ServiceCIDR)
	return err == nil && services.Addr().Is6()
}

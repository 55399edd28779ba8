package requirement

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Canonical returns the well-known key that an alias stands for, and any other key unchanged.
func Canonical(key string) string {
	switch key {
	case "beta.kubernetes.io/arch":
		return corev1.LabelArchStable
	case "beta.kubernetes.io/os":
		return corev1.LabelOSStable
	case corev1.LabelInstanceType:
		return corev1.LabelInstanceTypeStable
	case corev1.LabelFailureDomainBetaZone, "topology.ebs.csi.aws.com/zone":
		return corev1.LabelTopologyZone
	case corev1.LabelFailureDomainBetaRegion:
		return corev1.LabelTopologyRegion
	}
	return key
}

// WellKnown reports whether the label's value follows from the instance, and not from the pool.
func WellKnown(key string) bool {
	return OfType(key) || OfOffering(key)
}

// OfType reports whether the label's value follows from the instance type and its image.
func OfType(key string) bool {
	key = Canonical(key)
	switch key {
	case corev1.LabelArchStable, corev1.LabelOSStable, corev1.LabelInstanceTypeStable, corev1.LabelWindowsBuild:
		return true
	}
	return strings.HasPrefix(key, "karpenter.k8s.aws/instance-") && key != v1.LabelTenancy
}

// OfOffering reports whether the label's value follows from where and how the instance is bought.
func OfOffering(key string) bool {
	switch Canonical(key) {
	case corev1.LabelTopologyZone, corev1.LabelTopologyRegion, v1.LabelZoneID, v1.LabelCapacityType, v1.LabelTenancy,
		v1.LabelReservationID, v1.LabelReservationType, v1.LabelReservationInterruptible,
		v1.LabelPlacementGroupID, v1.LabelPlacementGroupPartition:
		return true
	}
	return false
}

package kubelet

import "k8s.io/apimachinery/pkg/util/version"

// gate holds the minor versions in which a feature gate was introduced, became enabled
// by default, and was locked to enabled. Zero means that this has not happened yet.
type gate struct {
	name               string
	known, on, locksOn uint
}

func (g gate) enabled(minor uint, overrides map[string]bool) bool {
	if minor < g.known {
		return false
	}
	locked := g.locksOn != 0 && minor >= g.locksOn
	if value, set := overrides[g.name]; set && !locked {
		return value
	}
	return g.on != 0 && minor >= g.on
}

// declaredFeatures returns the sorted status.declaredFeatures of a kubelet such as 1.37.
func declaredFeatures(kubeletVersion string, overrides map[string]bool) []string {
	parsed, err := version.ParseMajorMinor(kubeletVersion)
	if err != nil || !(gate{"NodeDeclaredFeatures", 35, 36, 37}).enabled(parsed.Minor(), overrides) {
		return nil
	}
	var features []string
	// Each feature bears its gate's name. The container runtime is taken to support them all.
	for _, g := range []gate{
		{"DRANodeAllocatableResources", 36, 0, 0},
		{"DRAOptionalNodeOperations", 37, 0, 0},
		{"ExtendWebSocketsToKubelet", 36, 36, 0},
		{"InPlacePodLevelResourcesVerticalScaling", 35, 36, 0},
		{"InPlacePodVerticalScalingInitContainers", 36, 36, 37},
		{"InPlacePodVerticalScalingMemoryBackedVolumes", 37, 0, 0},
		{"RestartAllContainersOnContainerExits", 35, 36, 0},
		{"UserNamespacesHostNetworkSupport", 35, 0, 0},
		{"VolumeBindMountOptions", 37, 0, 0},
	} {
		if g.enabled(parsed.Minor(), overrides) {
			features = append(features, g.name)
		}
	}
	return features
}

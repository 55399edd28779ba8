package kubelet

import "k8s.io/apimachinery/pkg/util/version"

// featureGate holds the minor versions in which a feature gate was introduced, became enabled
// by default, and was locked to enabled. Zero means that this has not happened yet.
type featureGate struct {
	name                                  string
	introduced, defaultSince, lockedSince uint
}

func (g featureGate) enabled(minor uint, overrides map[string]bool) bool {
	if minor < g.introduced {
		return false
	}
	locked := g.lockedSince != 0 && minor >= g.lockedSince
	if value, set := overrides[g.name]; set && !locked {
		return value
	}
	return g.defaultSince != 0 && minor >= g.defaultSince
}

// declaredFeatures returns the sorted status.declaredFeatures of a kubelet such as 1.37.
func declaredFeatures(kubeletVersion string, overrides map[string]bool) []string {
	parsed, err := version.ParseMajorMinor(kubeletVersion)
	if err != nil || !(featureGate{"NodeDeclaredFeatures", 35, 36, 37}).enabled(parsed.Minor(), overrides) {
		return nil
	}
	var features []string
	// Each feature bears its gate's name. The container runtime is taken to support them all.
	for _, g := range []featureGate{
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

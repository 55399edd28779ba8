package scheduler

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/component-helpers/nodedeclaredfeatures"
	"k8s.io/component-helpers/nodedeclaredfeatures/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// featuresNeeded returns the declared features without which kube-scheduler keeps a pod off a node.
func (s *Scheduler) featuresNeeded(pod *corev1.Pod) []string {
	framework := nodedeclaredfeatures.DefaultFramework
	set, err := framework.InferForPodScheduling(&types.PodInfo{Spec: &pod.Spec, Status: &pod.Status}, s.version)
	if err != nil || set.IsEmpty() { // It fails only without a version.
		return nil
	}
	names, _ := framework.Unmap(set) // The set is the framework's own.
	return names
}

// controlPlaneVersion stands in the first version that has declared features for one that is not known.
func controlPlaneVersion(text string) *version.Version {
	if v, err := version.ParseGeneric(text); err == nil {
		return v
	}
	return version.MajorMinor(1, 35)
}

// predictFeatures returns what a kubelet of the version will declare under the class. Support by the
// container runtime cannot be known, so features that need it count only where the class declares them.
func predictFeatures(class *v1.EC2NodeClassSpec, kubeletVersion string) []string {
	kubelet, err := version.ParseGeneric(kubeletVersion)
	if err != nil {
		return class.DeclaredFeatures
	}
	on := kubelet.AtLeast(version.MajorMinor(1, 36))
	gates := types.FeatureGateMap{"NodeDeclaredFeatures": on, "RestartAllContainersOnContainerExits": on}
	if class.Kubelet != nil && kubelet.AtLeast(version.MajorMinor(1, 35)) {
		maps.Copy(gates, class.Kubelet.FeatureGates)
	}
	if !gates["NodeDeclaredFeatures"] {
		return class.DeclaredFeatures
	}
	found := nodedeclaredfeatures.DefaultFramework.DiscoverNodeFeatures(&types.NodeConfiguration{FeatureGates: gates, Version: kubelet})
	return slices.Concat(found, class.DeclaredFeatures)
}

// features returns what nodes of an image declare: as real ones did, or else as predicted.
func (t *template) features(imageID, kubeletVersion string) []string {
	if seen, ok := t.Declared[imageID]; ok {
		return seen
	}
	return predictFeatures(&t.Revision.Spec.Class, kubeletVersion)
}

func (t *template) machinesDeclaring(feature string) bitset {
	type image struct{ id, kubelet string }
	known := map[image]bool{}
	return t.every.filter(func(i int) bool {
		key := image{t.machines[i].ImageID, t.machines[i].KubeletVersion}
		declares, ok := known[key]
		if !ok {
			declares = slices.Contains(t.features(key.id, key.kubelet), feature)
			known[key] = declares
		}
		return declares
	})
}

// declares reports whether an existing host declares the feature, or will once it has joined.
func (h *host) declares(feature string) bool {
	if node := h.node.Node; node != nil {
		return slices.Contains(node.Status.DeclaredFeatures, feature)
	}
	claim := h.node.Claim
	if h.pool == nil {
		return false
	}
	i := slices.IndexFunc(h.pool.templates, func(t *template) bool { return t.Revision.Name == claim.Spec.Revision })
	if i < 0 {
		return false
	}
	t, names := h.pool.templates[i], claim.Spec.InstanceTypes
	if instance := claim.Status.Instance; instance != nil {
		names = []string{instance.Type}
	}
	for _, it := range t.Types {
		if slices.Contains(names, it.Shape.Name) && !slices.Contains(t.features(it.ImageID, it.KubeletVersion), feature) {
			return false
		}
	}
	return true
}

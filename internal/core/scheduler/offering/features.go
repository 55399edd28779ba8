package offering

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/component-helpers/nodedeclaredfeatures"
	featuretypes "k8s.io/component-helpers/nodedeclaredfeatures/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// Declaring returns the types whose nodes would declare the feature.
func (t *Target) Declaring(feature string) TypeSet {
	type image struct{ id, kubeletVersion string }
	known := map[image]bool{}
	return t.All().Filter(func(i int) bool {
		it := t.Template.Types[i].Catalog
		key := image{it.ImageID, it.KubeletVersion}
		declares, ok := known[key]
		if !ok {
			declares = t.Template.Declares(it, feature)
			known[key] = declares
		}
		return declares
	})
}

// Declares reports whether a new node of the type would declare the feature. Real nodes of the same image are believed over a prediction.
func (t *Template) Declares(it *catalog.InstanceType, feature string) bool {
	features, seen := t.Pool.Launch[t.Rank].DeclaredFeatures[it.ImageID]
	if !seen {
		features = predictFeatures(&t.Revision.Spec.Class, it.KubeletVersion)
	}
	return slices.Contains(features, feature)
}

// predictFeatures returns what a kubelet of the version will declare under the class. Support by the
// container runtime cannot be known, so features that need it count only where the class declares them.
func predictFeatures(class *v1.EC2NodeClassSpec, kubeletVersion string) []string {
	kubelet, err := version.ParseGeneric(kubeletVersion)
	if err != nil {
		return class.DeclaredFeatures
	}
	// The gates can be set from 1.35, and are on by default from 1.36.
	on := kubelet.AtLeast(version.MajorMinor(1, 36))
	gates := featuretypes.FeatureGateMap{"NodeDeclaredFeatures": on, "RestartAllContainersOnContainerExits": on}
	if class.Kubelet != nil && kubelet.AtLeast(version.MajorMinor(1, 35)) {
		maps.Copy(gates, class.Kubelet.FeatureGates)
	}
	if !gates["NodeDeclaredFeatures"] {
		return class.DeclaredFeatures
	}
	found := nodedeclaredfeatures.DefaultFramework.DiscoverNodeFeatures(&featuretypes.NodeConfiguration{FeatureGates: gates, Version: kubelet})
	return slices.Concat(found, class.DeclaredFeatures)
}

package v1

import (
	"embed"
	"fmt"
)

//go:embed crds/*.yaml
var crds embed.FS

// Kinds returns the API's kinds, first the three that users write.
func Kinds() []string {
	return []string{KindNodePool, KindEC2NodeClass, KindClusterSettings, KindNodePoolRevision, KindNodeClaim}
}

// Plural returns the resource name of one of Kinds, such as nodepools, or "" for any other.
func Plural(kind string) string {
	return map[string]string{
		KindNodePool:         "nodepools",
		KindEC2NodeClass:     "ec2nodeclasses",
		KindClusterSettings:  "clustersettings",
		KindNodePoolRevision: "nodepoolrevisions",
		KindNodeClaim:        "nodeclaims",
	}[kind]
}

// CRD returns the CustomResourceDefinition of one of Kinds, as YAML.
func CRD(kind string) ([]byte, error) {
	manifest, err := crds.ReadFile("crds/" + Group + "_" + Plural(kind) + ".yaml")
	if err != nil {
		return nil, fmt.Errorf("%s has no kind %q", APIVersion, kind)
	}
	return manifest, nil
}

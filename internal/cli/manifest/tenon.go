package manifest

import (
	"slices"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest/karpenter"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// isTenonDeclaration takes in near misses of the group, so that a misspelt one is an error and not an unrelated kind.
func isTenonDeclaration(d *source.Document) bool {
	if d.Group == v1.Group {
		return d.Kind != v1.KindNodeClaim && d.Kind != v1.KindNodePoolRevision
	}
	resemblesGroup := func() bool {
		return d.Group == "" || strings.HasPrefix(d.Group, "tenon") || source.Closest(d.Group, []string{v1.Group, karpenter.Group, karpenter.AWSGroup}) != ""
	}
	return slices.Contains(schema.DeclaredKinds(), d.Kind) && !karpenter.Converts(d) && resemblesGroup()
}

func (f *Files) readTenon(d *source.Document) {
	if d.GroupVersion() != v1.GroupVersion() {
		meant := v1.APIVersion
		if group := source.Closest(d.Group, []string{karpenter.Group, karpenter.AWSGroup}); group != "" {
			meant = group + "/" + d.Version
		}
		f.Findings.Errorf(d, source.Path("apiVersion"), "unknown; did you mean %s?", meant)
		return
	}
	read, ok := map[string]func(*source.Document) (source.Value, source.Findings){
		v1.KindNodePool:        source.ValueOf[source.Manifest[v1.NodePoolSpec]],
		v1.KindEC2NodeClass:    source.ValueOf[source.Manifest[v1.EC2NodeClassSpec]],
		v1.KindClusterSettings: source.ValueOf[source.Manifest[v1.ClusterSettingsSpec]],
	}[d.Kind]
	if !ok {
		f.Findings.Errorf(d, source.Path("kind"), "unknown; use one of %s", strings.Join(schema.DeclaredKinds(), ", "))
		return
	}
	value, findings := read(d)
	f.Findings = append(f.Findings, findings...)
	for _, path := range value.Unquoted {
		f.Findings.Warnf(d, path, "read as text; put it in quotes, or the API server will not take it so")
	}
	f.Declarations = append(f.Declarations, source.Declare(d.Kind, d, value))
}

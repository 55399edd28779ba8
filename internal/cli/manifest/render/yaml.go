// Package render writes declarations as Tenon's YAML, as Crossplane resources or as Terraform.
// YAML, Crossplane and HCL are its entry points. Each also returns notes on what its format drops.
package render

import (
	"bytes"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

// YAML returns the declarations as tenon.sh objects.
func YAML(declarations []*source.Declaration) ([]byte, source.Findings, error) {
	return documents(declarations, (*source.Declaration).Object)
}

// Crossplane returns the declarations as managed resources, which use the default ClusterProviderConfig.
func Crossplane(declarations []*source.Declaration) ([]byte, source.Findings, error) {
	return documents(declarations, func(d *source.Declaration) map[string]any {
		object := d.Object()
		parameters := runtime.DeepCopyJSON(d.Spec)
		if class := classOf(d, declarations); class != nil {
			unstructured.RemoveNestedField(parameters, "template", "spec", "nodeClassRef")
			parameters["nodeClassRef"] = map[string]any{"name": class.Name}
		}
		object["apiVersion"] = manifest.ManagedAPIVersion
		object["spec"] = map[string]any{"forProvider": parameters}
		return object
	})
}

func documents(declarations []*source.Declaration, object func(*source.Declaration) map[string]any) ([]byte, source.Findings, error) {
	var all [][]byte
	for _, d := range ordered(declarations) {
		encoded, err := yaml.Marshal(object(d))
		if err != nil {
			return nil, nil, fmt.Errorf("write %s %s: %w", d.Kind, d.Name, err)
		}
		all = append(all, encoded)
	}
	return bytes.Join(all, []byte("---\n")), nil, nil
}

// ordered puts what is referred to before what refers to it.
func ordered(declarations []*source.Declaration) []*source.Declaration {
	kinds := []string{v1.KindClusterSettings, v1.KindEC2NodeClass, v1.KindNodePool}
	return slices.SortedStableFunc(slices.Values(declarations), func(a, b *source.Declaration) int {
		return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind)
	})
}

// classOf returns a pool's class if it is among the declarations, or nil.
func classOf(pool *source.Declaration, declarations []*source.Declaration) *source.Declaration {
	name := pool.ClassName()
	for _, d := range declarations {
		if d.Kind == v1.KindEC2NodeClass && d.Name == name {
			return d
		}
	}
	return nil
}

package terraform

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// StartsRollout reports whether the edit may send nodes through waves and gates, or retries a failed rollout.
func (e Edit) StartsRollout() bool {
	before, after := DecodeSpec(e.Kind, e.Before, nil), DecodeSpec(e.Kind, e.After, nil)
	for _, input := range rolloutInputs(e.Kind) {
		at := e.Kind.ParsePath("spec." + input)
		isUnknown := slices.ContainsFunc(after.Unknown, func(u schema.Path) bool { return u.Contains(at) || at.Contains(u) })
		f, steps := e.Kind.Spec, stepsBelowSpec(at)
		for _, step := range steps {
			f = f.Field(step)
		}
		was, _, _ := unstructured.NestedFieldNoCopy(before.Spec(), steps...)
		is, _, _ := unstructured.NestedFieldNoCopy(after.Spec(), steps...)
		if isUnknown || !f.Equivalent(was, is) {
			return true
		}
	}
	return false
}

func rolloutInputs(kind *schema.Kind) []string {
	switch kind.Name {
	case v1.KindClusterSettings:
		return []string{"cluster", "networking"}
	case v1.KindNodePool:
		return []string{
			"template.metadata.labels", "template.spec.nodeClassRef", "template.spec.requirements", "template.spec.startupTaints", "template.spec.taints",
			"rollout.ignore", "rollout.restartAt", "rollout.retryToken",
		}
	}
	var inputs []string
	for _, f := range kind.Spec.Fields {
		if f.Name != "tags" {
			inputs = append(inputs, f.Name)
		}
	}
	return inputs
}

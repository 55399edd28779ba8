package schema

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"
)

// Problem is a reason why the API server would refuse an object.
type Problem struct {
	Path    Path
	Message string
	// Ratcheted is true of a rule that an earlier release lacked, which the CRD marks with the reason
	// FieldValueForbidden. A stored object may break it for as long as the field stays unchanged.
	Ratcheted bool
}

func (p Problem) Error() string { return p.Path.String() + ": " + p.Message }

// Validate returns what the API server would object to if the object were created, sorted by
// path. Values that are not yet known are left out of the object and named in unknown; what may
// depend on them is not reported.
func (k *Kind) Validate(ctx context.Context, object map[string]any, unknown ...Path) []Problem {
	return k.ValidateUpdate(ctx, object, nil, unknown...)
}

// ValidateUpdate is Validate for an object that replaces a stored one, which may be nil. Like the API server,
// it lets an unchanged field break a CEL rule.
func (k *Kind) ValidateUpdate(ctx context.Context, object, stored map[string]any, unknown ...Path) []Problem {
	object = k.Default(object)
	delete(object, "status")

	problems := append(unknownFields(k.Root, nil, object), nameProblems(object)...)
	problems = append(problems, k.explainAll(validation.ValidateCustomResource(nil, object, k.openAPI))...)
	problems = append(problems, k.explainAll(listtype.ValidateListSetsAndMaps(nil, k.structural, object))...)
	// An unknown value is left out, which can fail a check of that value or of the object that holds it.
	problems = slices.DeleteFunc(problems, func(p Problem) bool {
		return slices.ContainsFunc(unknown, func(u Path) bool { return u.Contains(p.Path) || slices.Equal(u.parent(), p.Path) })
	})
	slices.SortStableFunc(problems, byPath)
	// A value of the wrong type fails several checks, of which the first says enough.
	problems = slices.CompactFunc(problems, func(a, b Problem) bool { return slices.Equal(a.Path, b.Path) })

	problems = append(problems, k.celProblems(ctx, object, stored, problems, unknown)...)
	slices.SortStableFunc(problems, byPath)
	return problems
}

func byPath(a, b Problem) int { return strings.Compare(a.Path.String(), b.Path.String()) }

// celProblems evaluates the CEL rules. The API server skips them all once a value is malformed;
// here only those above such a value are skipped, so that one run reports as much as it can.
func (k *Kind) celProblems(ctx context.Context, object, stored map[string]any, malformed []Problem, unknown []Path) []Problem {
	var options []cel.Option
	if stored != nil {
		options = append(options, cel.WithRatcheting(common.NewCorrelatedObject(object, k.Default(stored), &model.Structural{Structural: k.structural})))
	}
	errs, _ := k.rules().Validate(ctx, nil, k.structural, object, nil, celconfig.RuntimeCELCostBudget, options...)
	var problems []Problem
	for _, err := range errs {
		path := k.ParsePath(err.Field)
		if len(path) == 0 { // Rules at the root are about the name.
			path = namePath()
		}
		ratcheted := err.Type == field.ErrorTypeForbidden
		// A rule that reports at one field may read that field's siblings, so an unknown sibling could still
		// satisfy it. Ratcheted rules read no siblings.
		dependsOnUnknown := !ratcheted && slices.ContainsFunc(unknown, path.parent().Contains)
		readsMalformed := slices.ContainsFunc(malformed, func(m Problem) bool { return path.Contains(m.Path) })
		if !dependsOnUnknown && !readsMalformed {
			problems = append(problems, Problem{Path: path, Message: err.Detail, Ratcheted: ratcheted})
		}
	}
	return problems
}

func (k *Kind) explainAll(errs field.ErrorList) []Problem {
	var problems []Problem
	for _, err := range errs {
		// Without a path, an error only sums up others, as for a failed allOf or anyOf.
		if path, ancestry := k.locate(err.Field); len(path) > 0 {
			problems = append(problems, Problem{Path: path, Message: explain(err, ancestry)})
		}
	}
	return problems
}

func namePath() Path { return Path{}.Field("metadata").Field("name") }

func nameProblems(object map[string]any) []Problem {
	name, _, _ := unstructured.NestedString(object, "metadata", "name")
	switch {
	case name == "":
		return []Problem{{Path: namePath(), Message: "a name is required"}}
	case len(apivalidation.NameIsDNSSubdomain(name, false)) > 0:
		return []Problem{{Path: namePath(), Message: "use lower-case letters, digits, '-' and '.', and begin and end with a letter or digit"}}
	}
	return nil
}

func unknownFields(f *Field, path Path, value any) []Problem {
	var problems []Problem
	switch value := value.(type) {
	case []any:
		if f.Type != List {
			return nil
		}
		for i, item := range value {
			problems = append(problems, unknownFields(f.Element, path.Index(i), item)...)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			switch child := f.Field(name); {
			case f.Type == Map:
				problems = append(problems, unknownFields(f.Element, path.Key(name), value[name])...)
			case child != nil:
				problems = append(problems, unknownFields(child, path.Field(name), value[name])...)
			case len(f.Fields) > 0: // The object's own metadata has no schema.
				problems = append(problems, Problem{Path: path.Field(name), Message: explainUnknown(f, name)})
			}
		}
	}
	return problems
}

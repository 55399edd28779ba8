// Package lint finds the mistakes in a declaration that the API server accepts and only the controller would
// notice, such as a schedule that no date matches. It needs no cluster. Start with Declaration.
package lint

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/bootstrap"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// Result is what linting found.
type Result struct {
	// Object is the pool, class or settings, with defaults. It is nil if it could not be decoded.
	Object runtime.Object
	// Problems make the declaration unusable. Warnings are about what is valid but probably a mistake.
	Problems, Warnings []schema.Problem
}

// Declaration lints an object that has passed kind.Validate.
func Declaration(kind *schema.Kind, object map[string]any) Result {
	typed := map[string]runtime.Object{
		v1.KindNodePool: &v1.NodePool{}, v1.KindEC2NodeClass: &v1.EC2NodeClass{}, v1.KindClusterSettings: &v1.ClusterSettings{},
	}[kind.Name]
	if err := kind.Decode(object, typed); err != nil {
		return Result{Problems: []schema.Problem{problemFromText(kind, err.Error())}}
	}
	result := Result{Object: typed}
	var errs field.ErrorList
	var warnings []string
	switch o := typed.(type) {
	case *v1.NodePool:
		errs = disruption.Validate(&o.Spec)
		warnings = disruption.Warnings(&o.Spec)
	case *v1.ClusterSettings:
		errs = disruption.ValidateSettings(&o.Spec)
		warnings = disruption.SettingsWarnings(&o.Spec)
	case *v1.EC2NodeClass:
		if err := bootstrap.Check(&o.Spec); err != nil {
			result.Problems = append(result.Problems, problemFromText(kind, err.Error()))
		}
	}
	for _, err := range errs {
		result.Problems = append(result.Problems, schema.Problem{Path: kind.ParsePath(err.Field), Message: err.Detail})
	}
	for _, warning := range warnings {
		result.Warnings = append(result.Warnings, problemFromText(kind, warning))
	}
	return result
}

// problemFromText parses "spec.some.field: message". Text with no such path is a problem of the whole spec.
func problemFromText(kind *schema.Kind, text string) schema.Problem {
	if path, message, ok := strings.Cut(text, ": "); ok && strings.HasPrefix(path, "spec.") && !strings.Contains(path, " ") {
		return schema.Problem{Path: kind.ParsePath(path), Message: message}
	}
	return schema.Problem{Path: kind.ParsePath("spec"), Message: text}
}

// Package lint finds, with no cluster, what the controller would object to in a declaration that the API server accepts.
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

// Result is what a review found.
type Result struct {
	// Object is the pool, class or settings, with defaults. It is nil if it could not be decoded.
	Object runtime.Object
	// Warnings are about what is valid and unlikely to be meant.
	Problems, Warnings []schema.Problem
}

// Declaration reviews an object that has passed kind.Validate.
func Declaration(kind *schema.Kind, object map[string]any) Result {
	typed := map[string]runtime.Object{
		v1.KindNodePool: &v1.NodePool{}, v1.KindEC2NodeClass: &v1.EC2NodeClass{}, v1.KindClusterSettings: &v1.ClusterSettings{},
	}[kind.Name]
	if err := kind.Decode(object, typed); err != nil {
		return Result{Problems: []schema.Problem{located(kind, err.Error())}}
	}
	r := Result{Object: typed}
	var errs field.ErrorList
	var doubts []string
	switch o := typed.(type) {
	case *v1.NodePool:
		errs, doubts = disruption.Validate(&o.Spec), disruption.Warnings(&o.Spec)
	case *v1.ClusterSettings:
		errs, doubts = disruption.ValidateSettings(&o.Spec), disruption.SettingsWarnings(&o.Spec)
	case *v1.EC2NodeClass:
		if err := bootstrap.Check(&o.Spec); err != nil {
			r.Problems = append(r.Problems, located(kind, err.Error()))
		}
	}
	for _, err := range errs {
		r.Problems = append(r.Problems, schema.Problem{Path: kind.ParsePath(err.Field), Message: err.Detail})
	}
	for _, doubt := range doubts {
		r.Warnings = append(r.Warnings, located(kind, doubt))
	}
	return r
}

// located makes a problem of a message that may begin with a field's path.
func located(kind *schema.Kind, text string) schema.Problem {
	if path, message, ok := strings.Cut(text, ": "); ok && strings.HasPrefix(path, "spec.") && !strings.Contains(path, " ") {
		return schema.Problem{Path: kind.ParsePath(path), Message: message}
	}
	return schema.Problem{Path: kind.ParsePath("spec"), Message: text}
}

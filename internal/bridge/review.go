package bridge

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/disruption"
	"github.com/tenon-sh/tenon/internal/schema"
)

// Review checks an object with no cluster: first as the API server would, then for what only the
// controller would notice, such as a schedule that no date matches. Warnings are about what is
// valid and unlikely to be meant. Unknown values are as for schema.Kind.Validate.
func Review(ctx context.Context, kind *schema.Kind, object map[string]any, unknown ...schema.Path) (problems, warnings []schema.Problem) {
	if problems = kind.Validate(ctx, object, unknown...); len(problems) > 0 || len(unknown) > 0 {
		return problems, nil
	}
	var (
		errs     field.ErrorList
		doubts   []string
		pool     v1.NodePool
		settings v1.ClusterSettings
		err      error
	)
	switch kind.Name {
	case v1.KindNodePool:
		err = kind.Decode(object, &pool)
		errs, doubts = disruption.Validate(&pool.Spec), disruption.Warnings(&pool.Spec)
	case v1.KindClusterSettings:
		err = kind.Decode(object, &settings)
		errs, doubts = disruption.ValidateSettings(&settings.Spec), disruption.SettingsWarnings(&settings.Spec)
	case v1.KindEC2NodeClass:
		err = kind.Decode(object, &v1.EC2NodeClass{})
	}
	if err != nil {
		return []schema.Problem{{Path: kind.ParsePath("spec"), Message: err.Error()}}, nil
	}
	for _, err := range errs {
		problems = append(problems, schema.Problem{Path: kind.ParsePath(err.Field), Message: err.Detail})
	}
	for _, doubt := range doubts {
		path, message, _ := strings.Cut(doubt, ": ")
		warnings = append(warnings, schema.Problem{Path: kind.ParsePath(path), Message: message})
	}
	return problems, warnings
}

package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/tenon-sh/tenon/internal/frontend/lint"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// Review checks an object with no cluster: first as the API server would, then for what only the
// controller would notice, such as a schedule that no date matches. Warnings are about what is
// valid and unlikely to be meant. Unknown values are as for schema.Kind.Validate.
func Review(ctx context.Context, kind *schema.Kind, object map[string]any, unknown ...schema.Path) (problems, warnings []schema.Problem) {
	problems = kind.Validate(ctx, object, unknown...)
	if len(unknown) > 0 || slices.ContainsFunc(problems, func(p schema.Problem) bool { return !p.Ratcheted }) {
		return problems, nil
	}
	result := lint.Declaration(kind, object)
	return append(problems, result.Problems...), result.Warnings
}

// Ratcheted returns the ratcheted rules that the declaration would break if it replaced the stored
// spec, which is nil for a new object.
func (d Declaration) Ratcheted(ctx context.Context, stored map[string]any) []schema.Problem {
	var before map[string]any
	if stored != nil {
		before = d.Kind.Object(d.Name, stored)
	}
	problems := d.Kind.ValidateUpdate(ctx, d.Kind.Object(d.Name, d.over(stored)), before)
	return slices.DeleteFunc(problems, func(p schema.Problem) bool { return !p.Ratcheted })
}

// over returns the spec that replaces a stored one. A field that means the same stays as it is written
// there, since the API server would take "10" in place of 10 for an edit, and apply ratcheted rules to it.
func (d Declaration) over(stored map[string]any) map[string]any {
	spec := d.object().Spec()
	for _, f := range d.Kind.Spec.Fields {
		declared, before := spec[f.Name], stored[f.Name]
		if declared != nil && before != nil && f.Equivalent(declared, before) {
			spec[f.Name] = before
		}
	}
	return spec
}

// refusal returns the problems of a write over the stored spec as one error, or nil.
func (d Declaration) refusal(ctx context.Context, stored map[string]any) error {
	problems, _ := Review(ctx, d.Kind, d.object().Object)
	problems = slices.DeleteFunc(problems, func(p schema.Problem) bool { return p.Ratcheted })
	var errs []error
	for _, problem := range append(problems, d.Ratcheted(ctx, stored)...) {
		errs = append(errs, problem)
	}
	return errors.Join(errs...)
}

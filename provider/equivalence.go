package provider

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

func equivalent(f *schema.Field, a, b tftypes.Value) bool {
	return a.IsFullyKnown() && b.IsFullyKnown() && f.Equivalent(decode(f, a), decode(f, b))
}

// refreshValue returns the live value, but keeps the prior spelling wherever the two mean the same, so that
// Terraform shows no diff there.
func refreshValue(f *schema.Field, prior, live tftypes.Value) tftypes.Value {
	if equivalent(f, prior, live) {
		return prior
	}
	return mergeParts(f, prior, live, refreshValue)
}

// planValue does the same for a configured value. Terraform lets a prior value stand in for a configured one
// only if neither is null.
func planValue(f *schema.Field, prior, configured tftypes.Value) tftypes.Value {
	if !prior.IsNull() && !configured.IsNull() && equivalent(f, prior, configured) {
		return prior
	}
	return mergeParts(f, prior, configured, planValue)
}

// mergeParts returns next with merge applied to each of its attributes, or to each of its objects if it is a list.
func mergeParts(f *schema.Field, prior, next tftypes.Value, merge func(f *schema.Field, prior, next tftypes.Value) tftypes.Value) tftypes.Value {
	switch {
	case prior.IsNull() || next.IsNull() || !next.IsKnown():
		return next
	case f.Type == schema.Object:
		old, merged := attributesOf(prior), attributesOf(next)
		for _, child := range f.Fields {
			merged[child.SnakeName] = merge(child, old[child.SnakeName], merged[child.SnakeName])
		}
		return merged.value(next.Type())
	case f.Type == schema.List && f.Element.Type == schema.Object:
		old, merged := as[[]tftypes.Value](prior), slices.Clone(as[[]tftypes.Value](next))
		for i := range min(len(old), len(merged)) {
			merged[i] = mergeParts(f.Element, old[i], merged[i], merge)
		}
		return tftypes.NewValue(next.Type(), merged)
	}
	return next
}

package provider

import (
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// attributes holds one Terraform object's attributes, by name. The schemas are derived at run time, so there
// are no model structs to decode into. The getters return the zero value for null and for unknown.
type attributes map[string]tftypes.Value

func attributesOf(object tftypes.Value) attributes {
	return maps.Clone(as[map[string]tftypes.Value](object))
}

// as unwraps a value whose type the schema guarantees.
func as[T any](value tftypes.Value) T {
	var unwrapped T
	if value.IsKnown() && !value.IsNull() {
		_ = value.As(&unwrapped)
	}
	return unwrapped
}

func (a attributes) string(name string) string { return as[string](a[name]) }
func (a attributes) bool(name string) bool     { return as[bool](a[name]) }

func (a attributes) duration(name string, fallback time.Duration) time.Duration {
	return v1.Duration(a.string(name)).Or(fallback)
}

func (a attributes) strings(name string) []string {
	var texts []string
	for _, item := range as[[]tftypes.Value](a[name]) {
		texts = append(texts, as[string](item))
	}
	return texts
}

func (a attributes) stringMap(name string) map[string]string {
	texts := map[string]string{}
	for key, value := range attributesOf(a[name]) {
		texts[key] = as[string](value)
	}
	return texts
}

func (a attributes) objects(name string) []attributes {
	var objects []attributes
	for _, item := range as[[]tftypes.Value](a[name]) {
		objects = append(objects, attributesOf(item))
	}
	return objects
}

// untyped returns the attributes as package terraform takes them.
func (a attributes) untyped() map[string]any {
	values := map[string]any{}
	for name, value := range a {
		values[name] = untyped(value)
	}
	return values
}

func (a attributes) setString(name, text string) { a[name] = tftypes.NewValue(tftypes.String, text) }

func (a attributes) setUnknown(name string) {
	a[name] = tftypes.NewValue(a[name].Type(), tftypes.UnknownValue)
}

func (a attributes) value(objectType tftypes.Type) tftypes.Value {
	return tftypes.NewValue(objectType, map[string]tftypes.Value(maps.Clone(a)))
}

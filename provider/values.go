package provider

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// decoder turns Terraform's values into JSON values, and notes where it leaves out unknown ones.
type decoder struct {
	unknown []schema.Path
}

// decode returns the JSON value of a known value.
func decode(f *schema.Field, value tftypes.Value) any {
	return new(decoder).decode(f, nil, value)
}

// decode returns nil for null and for unknown. Attributes that are not fields of f are skipped.
func (d *decoder) decode(f *schema.Field, at schema.Path, value tftypes.Value) any {
	if !decodable(f, value) {
		d.unknown = append(d.unknown, at)
		return nil
	}
	if value.IsNull() {
		return nil
	}
	switch f.Type {
	case schema.Object:
		object := map[string]any{}
		children := attributesOf(value)
		for _, child := range f.Fields {
			setUnlessNil(object, child.Name, d.decode(child, at.Field(child.Name), children[child.SnakeName]))
		}
		return object
	case schema.Map:
		entries := map[string]any{}
		for key, entry := range attributesOf(value) {
			setUnlessNil(entries, key, d.decode(f.Element, at.Key(key), entry))
		}
		return entries
	case schema.List:
		items := []any{}
		for i, item := range as[[]tftypes.Value](value) {
			items = append(items, d.decode(f.Element, at.Index(i), item))
		}
		return items
	}
	return decodeScalar(f.Type, value)
}

// decodable is false for an unknown value. It is also false for a list with an unknown item, since leaving
// that out would shift the indexes of the rest.
func decodable(f *schema.Field, value tftypes.Value) bool {
	hasUnknownItem := f.Type == schema.List &&
		slices.ContainsFunc(as[[]tftypes.Value](value), func(item tftypes.Value) bool { return !item.IsKnown() })
	return value.IsKnown() && !hasUnknownItem
}

func setUnlessNil(entries map[string]any, key string, value any) {
	if value != nil {
		entries[key] = value
	}
}

func decodeScalar(t schema.Type, value tftypes.Value) any {
	switch t {
	case schema.Boolean:
		return as[bool](value)
	case schema.Integer:
		n, _ := new(as[big.Float](value)).Int64()
		return n
	case schema.Number:
		n, _ := new(as[big.Float](value)).Float64()
		return n
	case schema.IntOrString:
		if n, err := strconv.ParseInt(as[string](value), 10, 32); err == nil {
			return n
		}
	}
	return as[string](value)
}

// encode is the reverse of decode. It leaves out fields that mean the same as none, such as the
// defaults that the API server has filled in.
func encode(f *schema.Field, t tftypes.Type, value any) tftypes.Value {
	if value == nil {
		return tftypes.NewValue(t, nil)
	}
	entries, _ := value.(map[string]any)
	switch t := t.(type) {
	case tftypes.Object:
		children := attributes{}
		for _, child := range f.Fields {
			childValue := entries[child.Name]
			if !child.Required && child.Equivalent(childValue, nil) {
				childValue = nil
			}
			children[child.SnakeName] = encode(child, t.AttributeTypes[child.SnakeName], childValue)
		}
		return children.value(t)
	case tftypes.Map:
		encoded := attributes{}
		for key, entry := range entries {
			encoded[key] = encode(f.Element, t.ElementType, entry)
		}
		return encoded.value(t)
	case tftypes.List:
		items, _ := value.([]any)
		encoded := make([]tftypes.Value, len(items))
		for i, item := range items {
			encoded[i] = encode(f.Element, t.ElementType, item)
		}
		return tftypes.NewValue(t, encoded)
	}
	if t.Is(tftypes.String) {
		value = fmt.Sprint(value)
	}
	return tftypes.NewValue(t, value)
}

// attributePath returns the attribute at a path that starts at an object's root.
func attributePath(at schema.Path) path.Path {
	result := path.Empty()
	for _, step := range at[1:] { // Both metadata's name and the spec's fields are at the top.
		switch step.From {
		case schema.List:
			result = result.AtListIndex(step.Index)
		case schema.Map:
			result = result.AtMapKey(step.Name)
		default:
			result = result.AtName(schema.SnakeCase(step.Name))
		}
	}
	return result
}

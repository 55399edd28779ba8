package provider

import (
	"encoding/json"
	"math/big"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tenon-sh/tenon/internal/frontend/schema"
	"github.com/tenon-sh/tenon/internal/frontend/terraform"
)

// numberPrecision is that of Terraform's numbers, in bits.
const numberPrecision = 512

// untyped returns a value as package terraform takes it.
func untyped(value tftypes.Value) any {
	switch {
	case !value.IsKnown():
		return terraform.Unknown{}
	case value.IsNull():
		return nil
	}
	switch t := value.Type().(type) {
	case tftypes.Object, tftypes.Map:
		return attributesOf(value).untyped()
	case tftypes.List, tftypes.Set, tftypes.Tuple:
		items := []any{}
		for _, item := range as[[]tftypes.Value](value) {
			items = append(items, untyped(item))
		}
		return items
	default:
		if t.Is(tftypes.Number) {
			return json.Number(new(as[big.Float](value)).Text('f', -1))
		}
		if t.Is(tftypes.Bool) {
			return as[bool](value)
		}
	}
	return as[string](value)
}

// typed is the reverse of untyped. Where t is dynamic, the result has the type that a literal in HCL would have.
func typed(value any, t tftypes.Type) tftypes.Value {
	switch value := value.(type) {
	case string:
		return tftypes.NewValue(tftypes.String, value)
	case bool:
		return tftypes.NewValue(tftypes.Bool, value)
	case json.Number:
		number, _, _ := big.ParseFloat(value.String(), 10, numberPrecision, big.ToNearestEven) // A json.Number is well-formed.
		return tftypes.NewValue(tftypes.Number, number)
	case map[string]any:
		return typedEntries(value, t)
	case []any:
		return typedItems(value, t)
	}
	return tftypes.NewValue(t, nil)
}

func typedEntries(entries map[string]any, t tftypes.Type) tftypes.Value {
	values := attributes{}
	if declared, ok := t.(tftypes.Map); ok {
		for key, entry := range entries {
			values[key] = typed(entry, declared.ElementType)
		}
		return values.value(t)
	}
	object := tftypes.Object{AttributeTypes: map[string]tftypes.Type{}}
	for key, entry := range entries {
		values[key] = typed(entry, tftypes.DynamicPseudoType)
		object.AttributeTypes[key] = values[key].Type()
	}
	return values.value(object)
}

func typedItems(items []any, t tftypes.Type) tftypes.Value {
	values := make([]tftypes.Value, len(items))
	if declared, ok := t.(tftypes.List); ok {
		for i, item := range items {
			values[i] = typed(item, declared.ElementType)
		}
		return tftypes.NewValue(t, values)
	}
	tuple := tftypes.Tuple{ElementTypes: make([]tftypes.Type, len(items))}
	for i, item := range items {
		values[i] = typed(item, tftypes.DynamicPseudoType)
		tuple.ElementTypes[i] = values[i].Type()
	}
	return tftypes.NewValue(tuple, values)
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

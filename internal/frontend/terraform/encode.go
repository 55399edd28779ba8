package terraform

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// Encode is the reverse of Decode. It leaves out fields that mean the same as none, such as the defaults that
// the API server has filled in.
func Encode(f *schema.Field, value any) any {
	if value == nil {
		return nil
	}
	entries, _ := value.(map[string]any)
	switch f.Type {
	case schema.Object:
		encoded := map[string]any{}
		for _, child := range f.Fields {
			childValue := entries[child.Name]
			meansUnset := !child.Required && child.Equivalent(childValue, nil)
			if childValue != nil && !meansUnset {
				encoded[child.SnakeName] = Encode(child, childValue)
			}
		}
		return encoded
	case schema.Map:
		encoded := map[string]any{}
		for key, entry := range entries {
			encoded[key] = Encode(f.Element, entry)
		}
		return encoded
	case schema.List:
		items, _ := value.([]any)
		encoded := make([]any, len(items))
		for i, item := range items {
			encoded[i] = Encode(f.Element, item)
		}
		return encoded
	case schema.Boolean:
		return value
	case schema.Integer, schema.Number:
		return json.Number(fmt.Sprint(value))
	}
	return fmt.Sprint(value)
}

// Equivalent reports whether two Terraform values of the field are known, and mean the same.
func Equivalent(kind *schema.Kind, f *schema.Field, a, b any) bool {
	first, second := Decode(kind, f, nil, a), Decode(kind, f, nil, b)
	return len(first.Unknown)+len(second.Unknown) == 0 && f.Equivalent(first.Value, second.Value)
}

// Respell returns the live value, with the prior spelling wherever the two mean the same. A plan then shows
// only what really differs.
func Respell(kind *schema.Kind, f *schema.Field, prior, live any) any {
	if Equivalent(kind, f, prior, live) {
		return prior
	}
	priorEntries, _ := prior.(map[string]any)
	liveEntries, isObject := live.(map[string]any)
	priorItems, _ := prior.([]any)
	liveItems, isList := live.([]any)
	switch {
	case f.Type == schema.Object && isObject:
		merged := maps.Clone(liveEntries)
		for _, child := range f.Fields {
			if spelt, ok := priorEntries[child.SnakeName]; ok {
				merged[child.SnakeName] = Respell(kind, child, spelt, liveEntries[child.SnakeName])
			}
		}
		return merged
	case isList:
		merged := append([]any{}, liveItems...)
		for i := range min(len(priorItems), len(merged)) {
			merged[i] = Respell(kind, f.Element, priorItems[i], merged[i])
		}
		return merged
	}
	return live
}

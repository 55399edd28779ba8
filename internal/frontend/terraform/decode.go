// Package terraform translates between Tenon's objects and Terraform's way of writing them. The provider and
// `tenon plan` share it, so that both read a configuration alike.
//
// A Terraform value is nil, a string, a bool, a json.Number, an []any, a map[string]any or Unknown. Start with
// Decode, which turns one into a spec, and Encode, the reverse. change.go gathers the edits of a plan for the
// preview, and savedplan.go finds them in the JSON of a saved plan.
package terraform

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// Unknown stands for a value that is known only after the apply.
type Unknown struct{}

// DefaultTags is the attribute that holds the tags which a class takes from the provider.
const DefaultTags = "default_tags"

// Decoded is a Terraform value in the API's terms.
type Decoded struct {
	// Value is a JSON value, or nil for null.
	Value any
	// Unknown holds the paths of the values that are left out, because they are unknown or have a problem.
	Unknown []schema.Path
	// Problems are unknown keys, and values of the wrong type.
	Problems []schema.Problem
}

// Spec returns the value of an object.
func (d Decoded) Spec() map[string]any {
	spec, _ := d.Value.(map[string]any)
	return spec
}

// Decode converts the value of the field at a path, as Terraform converts a value to a declared type.
func Decode(kind *schema.Kind, f *schema.Field, at schema.Path, value any) Decoded {
	d := decoder{kind: kind}
	d.Value = d.decode(f, at, value, nil)
	return d.Decoded
}

// DecodeSpec converts a resource's attributes to its spec. Each unknown value is taken from the stored spec,
// which may be nil.
func DecodeSpec(kind *schema.Kind, attributes, stored map[string]any) Decoded {
	ofSpec := map[string]any{}
	for _, f := range kind.Spec.Fields {
		ofSpec[f.SnakeName] = attributes[f.SnakeName]
	}
	if defaults := attributes[DefaultTags]; defaults != nil {
		ofSpec["tags"] = mergeTags(defaults, attributes["tags"])
	}
	d := decoder{kind: kind}
	d.Value = d.decode(kind.Spec, schema.Path{}.Field("spec"), ofSpec, stored)
	return d.Decoded
}

func mergeTags(defaults, own any) any {
	merged, known := defaults.(map[string]any)
	if !known || own == (Unknown{}) {
		return Unknown{}
	}
	merged = maps.Clone(merged)
	ownTags, _ := own.(map[string]any)
	maps.Copy(merged, ownTags)
	return merged
}

type decoder struct {
	kind *schema.Kind
	Decoded
}

func (d *decoder) decode(f *schema.Field, at schema.Path, value, stored any) any {
	entries, isObject := value.(map[string]any)
	items, isList := value.([]any)
	switch {
	case value == nil:
		return nil
	case value == Unknown{}:
		d.Unknown = append(d.Unknown, at)
		return stored
	case f.Type == schema.Object && isObject:
		return d.decodeObject(f, at, entries, stored)
	case f.Type == schema.Map && isObject:
		return d.decodeMap(f, at, entries, stored)
	case f.Type == schema.List && isList:
		return d.decodeList(f, at, items, stored)
	}
	scalar, ok := decodeScalar(f.Type, value)
	if !ok {
		d.Problems = append(d.Problems, schema.Problem{Path: at, Message: "must be " + typeName(f.Type)})
		d.Unknown = append(d.Unknown, at)
	}
	return scalar
}

func (d *decoder) decodeObject(f *schema.Field, at schema.Path, entries map[string]any, stored any) map[string]any {
	storedEntries, _ := stored.(map[string]any)
	object := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		i := slices.IndexFunc(f.Fields, func(child *schema.Field) bool { return child.SnakeName == key })
		if i < 0 {
			d.refuseKey(f, at, key)
			continue
		}
		name := f.Fields[i].Name
		if value := d.decode(f.Fields[i], at.Field(name), entries[key], storedEntries[name]); value != nil {
			object[name] = value
		}
	}
	return object
}

func (d *decoder) decodeMap(f *schema.Field, at schema.Path, entries map[string]any, stored any) map[string]any {
	storedEntries, _ := stored.(map[string]any)
	decoded := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if value := d.decode(f.Element, at.Key(key), entries[key], storedEntries[key]); value != nil {
			decoded[key] = value
		}
	}
	return decoded
}

func (d *decoder) decodeList(f *schema.Field, at schema.Path, items []any, stored any) any {
	storedItems, _ := stored.([]any)
	decoded := make([]any, len(items))
	for i, item := range items {
		var storedItem any
		if i < len(storedItems) {
			storedItem = storedItems[i]
		}
		decoded[i] = d.decode(f.Element, at.Index(i), item, storedItem)
	}
	// Leaving one item out would shift the indexes of the rest.
	if slices.ContainsFunc(items, func(item any) bool { return item == Unknown{} }) {
		d.Unknown = append(d.Unknown, at)
		return stored
	}
	return decoded
}

// refuseKey reports a key that the object does not have.
func (d *decoder) refuseKey(object *schema.Field, at schema.Path, key string) {
	var hint string
	elsewhere := placesOf(d.kind.Spec, "", key)
	meant := object.Closest(key)
	switch {
	case meant != nil:
		hint = "did you mean " + meant.SnakeName + "?"
		// A required field would otherwise be reported a second time, as missing.
		d.Unknown = append(d.Unknown, at.Field(meant.Name))
	case len(elsewhere) > 0:
		hint = "did you mean " + strings.Join(elsewhere, " or ") + "?"
	case d.kind.Name == v1.KindNodePool && isClassAttribute(key):
		hint = "it belongs in the pool's " + ClassResource
	default:
		hint = "the keys here are " + strings.Join(object.SnakeKeys(), ", ")
	}
	d.Problems = append(d.Problems, schema.Problem{Path: at, Message: fmt.Sprintf("unknown key %q; %s", key, hint)})
}

func isClassAttribute(key string) bool {
	for name := range schema.JSONFields(reflect.TypeFor[v1.EC2NodeClassSpec]()) {
		if key == name || key == schema.SnakeCase(name) {
			return true
		}
	}
	return false
}

// placesOf returns the paths at which a field of that name lies below f, in either spelling.
func placesOf(f *schema.Field, prefix, key string) []string {
	var places []string
	for _, child := range f.Fields {
		if child.Name == key || child.SnakeName == key {
			places = append(places, prefix+child.SnakeName)
		}
		if child.Element != nil {
			places = append(places, placesOf(child.Element, prefix+child.SnakeName+"[].", key)...)
		} else {
			places = append(places, placesOf(child, prefix+child.SnakeName+".", key)...)
		}
	}
	return places
}

func decodeScalar(t schema.Type, value any) (any, bool) {
	switch t {
	case schema.Object, schema.Map, schema.List:
		return nil, false
	case schema.Boolean:
		if converted, ok := convertScalar(value, cty.Bool); ok {
			return converted.True(), true
		}
	case schema.Integer:
		if converted, ok := convertScalar(value, cty.Number); ok {
			if n, accuracy := converted.AsBigFloat().Int64(); accuracy == big.Exact {
				return n, true
			}
		}
	case schema.Number:
		if converted, ok := convertScalar(value, cty.Number); ok {
			n, _ := converted.AsBigFloat().Float64()
			return n, true
		}
	default:
		if converted, ok := convertScalar(value, cty.String); ok {
			return textOrCount(t, converted.AsString()), true
		}
	}
	return nil, false
}

// textOrCount returns a number for a count, since the API reads a string in such a field as a percentage.
func textOrCount(t schema.Type, text string) any {
	if n, err := strconv.ParseInt(text, 10, 32); err == nil && t == schema.IntOrString {
		return n
	}
	return text
}

// convertScalar converts with Terraform's own library, so that "3" is a number and 3 a string exactly where
// Terraform would take them as such.
func convertScalar(value any, to cty.Type) (cty.Value, bool) {
	var from cty.Value
	var err error
	switch value := value.(type) {
	case string:
		from = cty.StringVal(value)
	case bool:
		from = cty.BoolVal(value)
	case json.Number:
		from, err = cty.ParseNumberVal(value.String())
	default:
		return cty.NilVal, false
	}
	if err != nil {
		return cty.NilVal, false
	}
	converted, err := convert.Convert(from, to)
	return converted, err == nil
}

func typeName(t schema.Type) string {
	switch t {
	case schema.Object, schema.Map:
		return "an object, such as { key = value }"
	case schema.List:
		return "a list, such as [a, b]"
	case schema.Integer:
		return "a whole number"
	case schema.Number:
		return "a number"
	case schema.Boolean:
		return "true or false"
	}
	return "a string"
}

package schema

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Type is the kind of value that a field holds.
type Type int

// The types. A Duration is a string; a Quantity or an IntOrString is a string or an integer.
const (
	String Type = iota
	Duration
	Quantity
	IntOrString
	Integer
	Number
	Boolean
	Object
	List
	Map
)

// Field describes a field, or the elements of a list or map.
type Field struct {
	// Name is the JSON name, and SnakeName the same in Terraform's style. Elements have neither.
	Name, SnakeName string
	Description     string
	Type            Type
	// Required is false for a field with a default.
	Required bool
	Default  any
	Enum     []string
	// Sensitive values must not be shown or logged.
	Sensitive bool
	// Unordered is true of a list whose order has no meaning.
	Unordered bool
	// Fields are those of an Object, sorted by name.
	Fields []*Field
	// Element describes the elements of a List or Map.
	Element *Field

	// pointer is true where the Go type tells a zero value from an unset one.
	pointer bool
}

// Field returns the object's field with the given JSON name, or nil.
func (f *Field) Field(name string) *Field {
	if i := slices.IndexFunc(f.Fields, func(c *Field) bool { return c.Name == name }); i >= 0 {
		return f.Fields[i]
	}
	return nil
}

// SnakeKeys returns the names of the object's fields in Terraform's style.
func (f *Field) SnakeKeys() []string {
	keys := make([]string, len(f.Fields))
	for i, child := range f.Fields {
		keys[i] = child.SnakeName
	}
	return keys
}

// Walk calls visit for the field and for all that lie below it.
func (f *Field) Walk(visit func(*Field)) {
	visit(f)
	for _, child := range f.Fields {
		child.Walk(visit)
	}
	if f.Element != nil {
		f.Element.Walk(visit)
	}
}

// newField builds a Field from the schema and its Go type. Only the Go type tells durations, quantities and
// pointers apart.
func newField(name string, s *structural.Structural, goType reflect.Type) *Field {
	f := &Field{
		Name: name, SnakeName: SnakeCase(name),
		Description: strings.Join(strings.Fields(s.Description), " "),
		Default:     s.Default.Object,
		Sensitive:   name == "userData",
		pointer:     goType.Kind() == reflect.Pointer,
	}
	if f.pointer {
		goType = goType.Elem()
	}
	f.Type = typeOf(s, goType)
	checks := cmp.Or(s.ValueValidation, &structural.ValueValidation{})
	for _, value := range checks.Enum {
		if text, ok := value.Object.(string); ok {
			f.Enum = append(f.Enum, text)
		}
	}
	switch f.Type {
	case List:
		f.Element = newField("", s.Items, goType.Elem())
		declaredSet := s.XListType != nil && *s.XListType != "atomic"
		f.Unordered = declaredSet || isImplicitSet(name)
	case Map:
		f.Element = newField("", s.AdditionalProperties.Structural, goType.Elem())
	case Object:
		goFields := JSONFields(goType)
		for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
			property := s.Properties[name]
			child := newField(name, &property, goFields[name])
			child.Required = slices.Contains(checks.Required, name) && child.Default == nil
			f.Fields = append(f.Fields, child)
		}
	}
	return f
}

func typeOf(s *structural.Structural, goType reflect.Type) Type {
	switch goType {
	case reflect.TypeFor[resource.Quantity]():
		return Quantity
	case reflect.TypeFor[v1.Duration](), reflect.TypeFor[v1.DurationOrNever]():
		return Duration
	}
	switch {
	case s.XIntOrString:
		return IntOrString
	case s.AdditionalProperties != nil:
		return Map
	}
	return map[string]Type{"string": String, "integer": Integer, "number": Number, "boolean": Boolean, "object": Object, "array": List}[s.Type]
}

// isImplicitSet reports whether a list's order has no meaning although the CRD cannot say so, because its
// items have no key or may repeat.
func isImplicitSet(name string) bool {
	return strings.HasSuffix(name, "SelectorTerms") ||
		slices.Contains([]string{"requirements", "values", "budgets", "reasons", "windows", "freezes"}, name)
}

// JSONFields returns the types of a struct's fields by their JSON names, with those of embedded structs.
func JSONFields(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" && name != "-" {
			fields[name] = field.Type
		} else if field.Anonymous {
			for inner, innerType := range JSONFields(field.Type) {
				fields[inner] = cmp.Or(fields[inner], innerType)
			}
		}
	}
	return fields
}

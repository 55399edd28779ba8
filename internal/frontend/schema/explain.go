package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// explain rewrites an OpenAPI error for the user. The ancestry holds the fields from the root to the faulty
// one.
func explain(err *field.Error, ancestry []*Field) string {
	f := ancestry[len(ancestry)-1]
	_, detail, found := strings.Cut(err.Detail, " in body ")
	if !found {
		detail = err.Detail
	}
	switch {
	case err.Type == field.ErrorTypeRequired:
		return strings.TrimSpace("this field is required. " + f.Description)
	case err.Type == field.ErrorTypeDuplicate:
		return "this repeats an earlier item; remove one of them"
	case err.Type == field.ErrorTypeTypeInvalid:
		return "must be " + typeName(f.Type)
	case f.Sensitive:
		return detail
	case err.Type == field.ErrorTypeNotSupported:
		return fmt.Sprintf("%q is not one of %s", fmt.Sprint(err.BadValue), strings.Join(f.Enum, ", "))
	case strings.HasPrefix(detail, "should match "):
		return fmt.Sprintf("%q is not %s", fmt.Sprint(err.BadValue), describePattern(strings.TrimPrefix(detail, "should match "), ancestry))
	}
	return strings.Replace(detail, "should ", "must ", 1)
}

func typeName(t Type) string {
	return map[Type]string{
		String: "a string; put it in quotes", Duration: "a duration such as 90s or 1h30m", Quantity: `a whole number, or a string such as "0.5" or "4Gi"`,
		IntOrString: "a whole number or a string", Integer: "a whole number", Number: "a number", Boolean: "true or false",
		Object: "an object", List: "a list", Map: "a map",
	}[t]
}

// describePattern says what a pattern stands for.
func describePattern(pattern string, ancestry []*Field) string {
	const duration = "a duration; write whole hours, minutes and seconds, such as 90s, 1h30m or 720h"
	switch f := ancestry[len(ancestry)-1]; {
	case f.Type == Duration && strings.Contains(pattern, "Never"):
		return duration + ", or Never"
	case f.Type == Duration:
		return duration
	case f.Type == Quantity:
		return "a quantity; write it like 100, 500m or 64Gi"
	case strings.HasPrefix(pattern, `'^(([A-Za-z0-9][-A-Za-z0-9_.]*)?`):
		return "a label value; use letters, digits, '-', '_' and '.', and begin and end with a letter or digit"
	case strings.HasPrefix(pattern, `'^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.`):
		return "a label name; use a form such as team or example.com/team"
	}
	const maxReadablePattern = 40 // A longer regular expression explains less than the field's description.
	text := "valid here."
	if len(pattern) <= maxReadablePattern {
		text = "of the form " + pattern + "."
	}
	for _, f := range slices.Backward(ancestry) {
		if f.Description != "" {
			return text + " " + f.Description
		}
	}
	return text
}

func explainUnknown(object *Field, name string) string {
	if meant := object.Closest(name); meant != nil {
		return fmt.Sprintf("unknown field; did you mean %s?", meant.Name)
	}
	var names []string
	for _, f := range object.Fields {
		names = append(names, f.Name)
	}
	return "unknown field; the fields here are " + strings.Join(names, ", ")
}

// Closest returns the object's field that a misspelt name most likely stands for, or nil. Case and the
// separators between words do not count.
func (f *Field) Closest(misspelt string) *Field {
	letters := strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(misspelt))
	// Allow a typo for every three letters, and two at most, so that a short name is not matched to an unrelated one.
	fewest := min(2, len(letters)/3) + 1
	var closest *Field
	for _, child := range f.Fields {
		if typos := levenshtein.Distance(letters, strings.ToLower(child.Name), nil); typos < fewest {
			closest = child
			fewest = typos
		}
	}
	return closest
}

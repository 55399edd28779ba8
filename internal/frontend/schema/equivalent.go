package schema

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Equivalent reports whether two values of the field mean the same to the controller: 720h and
// 720h0m0s, 1000 and 1k, a set in any order, a default whether written or not, and empty and
// unset where nothing tells them apart. Nil stands for unset.
func (f *Field) Equivalent(a, b any) bool {
	return f.canonical(a) == f.canonical(b)
}

// canonical returns a text that is the same for equivalent values, and empty for one that means unset.
func (f *Field) canonical(value any) string {
	if value == nil {
		value = f.Default
	}
	var text string
	switch value := value.(type) {
	case nil:
		return ""
	case map[string]any:
		text = f.canonicalEntries(value)
	case []any:
		text = f.canonicalItems(value)
	default:
		text = f.canonicalScalar(value)
	}
	// For a pointer field, such as associatePublicIPAddress, false and unset are different settings.
	if text == "" && f.pointer {
		return "zero"
	}
	return text
}

func (f *Field) canonicalEntries(entries map[string]any) string {
	var text strings.Builder
	if f.Type == Map {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			fmt.Fprintf(&text, "%q(%s)", key, f.Element.canonical(entries[key]))
		}
	}
	for _, child := range f.Fields {
		if childText := child.canonical(entries[child.Name]); childText != "" {
			fmt.Fprintf(&text, "%s(%s)", child.Name, childText)
		}
	}
	return text.String()
}

func (f *Field) canonicalItems(items []any) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = "(" + f.Element.canonical(item) + ")"
	}
	if f.Unordered {
		slices.Sort(texts)
	}
	return strings.Join(texts, "")
}

func (f *Field) canonicalScalar(value any) string {
	text := fmt.Sprint(value)
	switch f.Type {
	case Duration:
		if d, err := time.ParseDuration(text); err == nil {
			return d.String()
		}
	case Quantity:
		if q, err := resource.ParseQuantity(text); err == nil {
			digits, exponent := q.AsCanonicalBytes(nil)
			return fmt.Sprintf("%se%d", digits, exponent)
		}
	case Integer, Number, Boolean:
		if text == "0" || text == "false" {
			return ""
		}
	}
	if text == "" {
		return ""
	}
	return strconv.Quote(text)
}

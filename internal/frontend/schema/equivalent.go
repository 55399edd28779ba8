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
	return f.meaning(a) == f.meaning(b)
}

// meaning returns a text that is the same for equivalent values, and empty for one that means unset.
func (f *Field) meaning(value any) string {
	if value == nil {
		value = f.Default
	}
	var text string
	switch value := value.(type) {
	case nil:
		return ""
	case map[string]any:
		text = f.entriesMeaning(value)
	case []any:
		text = f.itemsMeaning(value)
	default:
		text = f.scalarMeaning(value)
	}
	if text == "" && f.pointer {
		return "zero"
	}
	return text
}

func (f *Field) entriesMeaning(entries map[string]any) string {
	var text strings.Builder
	if f.Type == Map {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			fmt.Fprintf(&text, "%q(%s)", key, f.Element.meaning(entries[key]))
		}
	}
	for _, child := range f.Fields {
		if meaning := child.meaning(entries[child.Name]); meaning != "" {
			fmt.Fprintf(&text, "%s(%s)", child.Name, meaning)
		}
	}
	return text.String()
}

func (f *Field) itemsMeaning(items []any) string {
	meanings := make([]string, len(items))
	for i, item := range items {
		meanings[i] = "(" + f.Element.meaning(item) + ")"
	}
	if f.Unordered {
		slices.Sort(meanings)
	}
	return strings.Join(meanings, "")
}

func (f *Field) scalarMeaning(value any) string {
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

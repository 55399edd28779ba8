package source

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// Closest returns the name that a misspelt one most likely stands for, or "".
func Closest(misspelt string, names []string) string {
	fold := strings.NewReplacer("_", "", "-", "")
	plain := func(s string) string { return fold.Replace(strings.ToLower(s)) }
	// Two edits cover a swap of letters, and a long name may have one more for every six.
	limit := 2 + len(misspelt)/6
	best, least := "", limit+1
	for _, name := range slices.Sorted(slices.Values(names)) {
		if len(misspelt) > 2*len(name) {
			continue
		}
		if distance := levenshtein.Distance(plain(misspelt), plain(name), nil); distance < least {
			best, least = name, distance
		}
	}
	return best
}

// maxListedFields is about as many names as can be read in one message.
const maxListedFields = 12

func (w *walker) explainUnknown(t reflect.Type, path schema.Path, key string) string {
	names := slices.Sorted(maps.Keys(w.fieldsOf(t)))
	near := Closest(key, names)
	elsewhere := w.nearestPath(key, path)
	switch {
	case strings.Contains(key, "\u00a0"):
		return "unknown field; " + usePlainSpaces
	case w.document.Kind == v1.KindNodePool && near == "" && elsewhere == "" && w.fieldsOf(reflect.TypeFor[v1.EC2NodeClassSpec]())[key] != nil:
		return fmt.Sprintf("this field belongs in the pool's EC2NodeClass; move it there, as spec.%s", key)
	case near != "" && elsewhere != "":
		return fmt.Sprintf("unknown field; did you mean %s, or %s?", near, elsewhere)
	case near != "":
		return fmt.Sprintf("unknown field; did you mean %s?", near)
	case elsewhere != "":
		return fmt.Sprintf("this field does not belong here; did you mean %s?", elsewhere)
	case len(names) <= maxListedFields:
		return "unknown field; the fields here are " + strings.Join(names, ", ")
	}
	return "unknown field; remove it"
}

// nearestPath returns the path of the field of that name that lies nearest to where it was found, or "".
func (w *walker) nearestPath(key string, found schema.Path) string {
	// reach is how many levels up and down a field may be, such as from spec to spec.template.spec.
	const reach = 3
	steps := slices.DeleteFunc(slices.Clone(found), func(s schema.Step) bool { return s.From != schema.Object })
	best, least := "", reach+1
	// written is the path of t, depth its length, and shared the number of steps that it has in common with found.
	var search func(t reflect.Type, written string, depth, shared int)
	search = func(t reflect.Type, written string, depth, shared int) {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			if t.Kind() == reflect.Slice {
				written += "[]"
			}
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct || isScalarType(t) || depth-shared > reach {
			return
		}
		fields := w.fieldsOf(t)
		if distance := depth + len(steps) - 2*shared; fields[key] != nil && distance < least {
			best, least = strings.TrimPrefix(written+"."+key, "."), distance
		}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			next := shared
			if shared == depth && depth < len(steps) && steps[depth].Name == name {
				next++
			}
			if name != "status" && name != "managedFields" {
				search(fields[name], written+"."+name, depth+1, next)
			}
		}
	}
	search(w.shape, "", 0, 0)
	return best
}

package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Step leads from an Object to its field Name, from a Map to its key Name, or from a List to its Index.
type Step struct {
	From  Type
	Name  string
	Index int
}

// Path leads from the root of an object to a value.
type Path []Step

// Field returns the path to a field of the object at p.
func (p Path) Field(name string) Path { return append(slices.Clip(p), Step{From: Object, Name: name}) }

// Key returns the path to an entry of the map at p.
func (p Path) Key(key string) Path { return append(slices.Clip(p), Step{From: Map, Name: key}) }

// Index returns the path to an item of the list at p.
func (p Path) Index(i int) Path { return append(slices.Clip(p), Step{From: List, Index: i}) }

// String returns the path as in spec.template.spec.taints[0].key or spec.limits[cpu].
func (p Path) String() string {
	var text strings.Builder
	for _, step := range p {
		switch step.From {
		case List:
			fmt.Fprintf(&text, "[%d]", step.Index)
		case Map:
			text.WriteString("[" + step.Name + "]")
		default:
			text.WriteString("." + step.Name)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

func (p Path) parent() Path { return p[:max(len(p)-1, 0)] }

// Contains reports whether other is p or lies below it.
func (p Path) Contains(other Path) bool {
	return len(p) <= len(other) && slices.Equal(p, other[:len(p)])
}

// ParsePath reads a path such as spec.disruption.budgets[0].
func (k *Kind) ParsePath(text string) Path {
	path, _ := k.locate(text)
	return path
}

// locate parses a path as the API server's validators print it, and returns the fields along it.
// The schema guides it, because the keys of maps are printed unescaped.
func (k *Kind) locate(text string) (Path, []*Field) {
	var path Path
	ancestry := []*Field{k.Root}
	if text == "<nil>" {
		text = ""
	}
	f := k.Root
	for text != "" {
		var token string
		switch f.Type {
		case List:
			token, text, _ = strings.Cut(strings.TrimPrefix(text, "["), "]")
			i, _ := strconv.Atoi(token)
			path = path.Index(i)
			f = f.Element
		case Map:
			token, text = cutKey(text, f.Element)
			path = path.Key(token)
			f = f.Element
		default:
			token, text = cutName(text)
			path = path.Field(token)
			f = cmp.Or(f.Field(token), &Field{Type: Object}) // The fields of metadata have no schema.
		}
		ancestry = append(ancestry, f)
	}
	return path, ancestry
}

func cutName(text string) (name, rest string) {
	text = strings.TrimPrefix(text, ".")
	if end := strings.IndexAny(text, ".["); end > 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

func cutKey(text string, element *Field) (key, rest string) {
	switch {
	case strings.HasPrefix(text, "["):
		key, rest, _ = strings.Cut(text[1:], "]")
		return key, rest
	case element.Fields == nil && element.Element == nil:
		return strings.TrimPrefix(text, "."), ""
	}
	return cutName(text)
}

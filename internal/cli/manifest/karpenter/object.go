package karpenter

import "strings"

// object is a JSON object, addressed by dotted paths. Conversion works on JSON
// rather than on Go types so that placeholders and quantities stay as written.
type object map[string]any

// parent returns the object that holds the path's last field, and that field's name.
func (o object) parent(path string, create bool) (object, string) {
	first, rest, nested := strings.Cut(path, ".")
	if !nested {
		return o, first
	}
	child, ok := o[first].(map[string]any)
	if !ok && create {
		child = map[string]any{}
		o[first] = child
	}
	return object(child).parent(rest, create)
}

func (o object) get(path string) any {
	parent, name := o.parent(path, false)
	return parent[name]
}

func (o object) has(path string) bool { return o.get(path) != nil }

func (o object) text(path string) string {
	text, _ := o.get(path).(string)
	return text
}

func (o object) child(path string) object {
	child, _ := o.get(path).(map[string]any)
	return child
}

// items returns the objects in a list.
func (o object) items(path string) []object {
	list, _ := o.get(path).([]any)
	items := make([]object, len(list))
	for i, item := range list {
		items[i], _ = item.(map[string]any)
	}
	return items
}

// set does nothing with a nil value.
func (o object) set(path string, value any) {
	if value != nil {
		parent, name := o.parent(path, true)
		parent[name] = value
	}
}

func (o object) setDefault(path string, value any) {
	if !o.has(path) {
		o.set(path, value)
	}
}

func (o object) add(path string, item map[string]any) {
	list, _ := o.get(path).([]any)
	o.set(path, append(list, item))
}

// take removes a value and returns it.
func (o object) take(path string) any {
	parent, name := o.parent(path, false)
	value := parent[name]
	delete(parent, name)
	return value
}

package source

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v4"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// Value is an object as JSON: maps, slices, strings, booleans and int64s.
type Value struct {
	JSON map[string]any
	// Placeholders are the paths of values such as ${NAME}, which are kept as text whatever belongs there.
	Placeholders []schema.Path
	// Unquoted are the paths of the first numbers and booleans that were read as the text that belongs there.
	Unquoted []schema.Path
}

// ValueOf reads the object as a value of the Go type T would be written. What does not fit T is reported and left out.
func ValueOf[T any](d *Document) (Value, Findings) { return d.value(reflect.TypeFor[T]()) }

func (d *Document) value(shape reflect.Type) (Value, Findings) {
	w := &walker{document: d, shape: shape, fields: map[reflect.Type]map[string]reflect.Type{}}
	if countValues(d.root) > maxObjectValues {
		w.reject(d.root, nil, "it has more than %d values, which is more than Kubernetes stores of one object", maxObjectValues)
	} else {
		w.out.JSON, _ = w.read(d.root, shape, nil).(map[string]any)
	}
	if w.out.JSON == nil {
		w.out.JSON = map[string]any{}
	}
	w.out.JSON["apiVersion"], w.out.JSON["kind"] = d.ToAPIVersionAndKind()
	return w.out, w.findings
}

// Decode reads the object into a struct, such as a *corev1.Pod.
func (d *Document) Decode(into any) Findings {
	value, findings := d.value(reflect.TypeOf(into).Elem())
	if len(findings) > 0 {
		return findings
	}
	encoded, err := json.Marshal(value.JSON)
	if err == nil {
		err = json.Unmarshal(encoded, into)
	}
	if err == nil {
		return nil
	}
	for _, path := range value.Placeholders {
		findings.Errorf(d, path, "%s", SubstituteFirst)
	}
	if len(findings) == 0 {
		findings.Errorf(d, nil, "%v", err)
	}
	return findings
}

// SubstituteFirst is what to say of a placeholder whose value is needed.
const SubstituteFirst = "the value of this placeholder is needed; substitute it first, as with envsubst or sed"

// walker reads nodes by the Go types that they stand for.
type walker struct {
	document *Document
	shape    reflect.Type
	fields   map[reflect.Type]map[string]reflect.Type
	out      Value
	findings Findings
}

// reject reports a value, and returns the nil that stands for it.
func (w *walker) reject(n *yaml.Node, path schema.Path, format string, args ...any) any {
	switch {
	case len(w.findings) < maxReports:
		w.findings = append(w.findings, w.document.reportAt(Error, n.Line, path, fmt.Sprintf(format, args...)))
	case !w.gaveUp():
		w.findings = append(w.findings, w.document.reportAt(Error, n.Line, nil, moreErrors))
	}
	return nil
}

func (w *walker) gaveUp() bool { return len(w.findings) > maxReports }

func (w *walker) noteUnquoted(path schema.Path) {
	if len(w.out.Unquoted) < maxReports && !w.document.converts {
		w.out.Unquoted = append(w.out.Unquoted, path)
	}
}

// read returns nil for a null, and for what it has reported.
func (w *walker) read(n *yaml.Node, t reflect.Type, path schema.Path) any {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case isNull(n), t == reflect.TypeFor[Ignored]():
		return nil
	case n.Kind == yaml.MappingNode && len(n.Content) > 0 && resolve(n.Content[0]).Kind == yaml.MappingNode:
		// YAML reads {{ .Values.x }} as a mapping whose key is a mapping.
		return w.reject(n, path, "%s", renderFirst)
	case isScalarType(t):
		return w.scalar(n, t, path)
	case w.isReferenceToTags(n, path):
		w.out.Placeholders = append(w.out.Placeholders, path)
		return n.Value
	case n.Kind == yaml.ScalarNode && len(w.document.ExpressionsIn(n.Value)) > 0:
		return w.reject(n, path, "Terraform computes all of this, and only a single value can be left open; %s", FromState)
	case t.Kind() == reflect.Slice && n.Kind == yaml.SequenceNode:
		return w.list(n, t.Elem(), path)
	case t.Kind() == reflect.Slice:
		return w.reject(n, path, "a list belongs here, with each item after a dash; found %s", describe(n))
	case n.Kind != yaml.MappingNode:
		return w.reject(n, path, "keys and values belong here, as in `key: value`; found %s", describe(n))
	}
	return w.mapping(n, t, path)
}

// isReferenceToTags is true of a value such as tags = var.tags in a class. No conversion looks inside those, so they can be left open.
func (w *walker) isReferenceToTags(n *yaml.Node, path schema.Path) bool {
	isTags := w.document.Kind == v1.KindEC2NodeClass && len(path) > 0 && path[len(path)-1].Name == "tags"
	return isTags && slices.ContainsFunc(w.document.Expressions, func(e Expression) bool { return e.IsReference && e.Placeholder == n.Value })
}

// Ignored stands in a shape for a part that is allowed and not read.
type Ignored struct{}

func (w *walker) list(n *yaml.Node, element reflect.Type, path schema.Path) []any {
	items := make([]any, len(n.Content))
	for i, item := range n.Content {
		item = resolve(item)
		if isNull(item) {
			w.reject(item, path.Index(i), "this item is empty; give it a value or remove its dash")
		}
		items[i] = w.read(item, element, path.Index(i))
	}
	return items
}

func (w *walker) mapping(n *yaml.Node, t reflect.Type, path schema.Path) map[string]any {
	object := map[string]any{}
	lines := map[string]int{}
	for _, e := range entries(n) {
		key := e.key.Value
		at := path.Key(key)
		var member reflect.Type
		if t.Kind() == reflect.Map {
			member = t.Elem()
		} else {
			at = path.Field(key)
			member = w.fieldsOf(t)[key]
		}
		switch first, repeated := lines[key]; {
		case w.gaveUp():
			return object
		case e.key.Kind != yaml.ScalarNode:
			w.reject(e.key, path, "a key must be text; found %s", describe(e.key))
		case repeated:
			w.reject(e.key, at, "it is given twice, first on line %d; keep one", first)
		case member == nil && !inStatus(path):
			w.reject(e.key, at, "%s", w.explainUnknown(t, path, key))
		case member != nil && key != "managedFields":
			if value := w.read(e.value, member, at); value != nil {
				object[key] = value
			} else if t.Kind() == reflect.Map && member.Kind() == reflect.String && isNull(e.value) {
				// A label or tag with nothing after its colon is meant to exist.
				object[key] = ""
				w.noteUnquoted(at)
			}
		}
		lines[key] = e.key.Line
	}
	return object
}

// inStatus reports whether a path is in what a cluster writes, where a newer one may have more fields.
func inStatus(path schema.Path) bool { return len(path) > 0 && path[0].Name == "status" }

// fieldsOf is schema.JSONFields, worked out once for each type.
func (w *walker) fieldsOf(t reflect.Type) map[string]reflect.Type {
	if w.fields[t] == nil {
		w.fields[t] = schema.JSONFields(t)
	}
	return w.fields[t]
}

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "keys and values"
	}
	// The text is not quoted, because misplaced user data may hold secrets.
	return "a single value"
}

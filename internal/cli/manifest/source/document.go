package source

import (
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// Document is one object in a file. Its Kind is empty if it is no Kubernetes object, as a chart's values are not.
type Document struct {
	k8sschema.GroupVersionKind
	Namespace, Name string
	File            string

	root *yaml.Node
}

// Annotation returns one of the object's annotations, or "".
func (d *Document) Annotation(key string) string {
	return scalar(d.root, "metadata", "annotations", key)
}

// Place returns the file and line at which the object starts.
func (d *Document) Place() string { return fmt.Sprintf("%s:%d", d.File, d.root.Line) }

// Report returns a finding at the line of a path, or of as much of it as the object has.
func (d *Document) Report(severity Severity, path schema.Path, format string, args ...any) Finding {
	n, line := d.root, d.root.Line
	for _, step := range path {
		if step.From == schema.List && n.Kind == yaml.SequenceNode && step.Index < len(n.Content) {
			n, line = resolve(n.Content[step.Index]), n.Content[step.Index].Line
		} else if e := lookup(n, step.Name); step.From != schema.List && e.key != nil {
			n, line = e.value, e.key.Line
		} else {
			break
		}
	}
	return d.reportAt(severity, line, path, fmt.Sprintf(format, args...))
}

func (d *Document) reportAt(severity Severity, line int, path schema.Path, message string) Finding {
	object := strings.Trim(d.Kind+"/"+d.Name, "/")
	return Finding{Severity: severity, File: d.File, Line: line, Object: object, Path: path.String(), Message: message}
}

// splitter finds the objects of one file.
type splitter struct {
	file      string
	named     bool
	documents []*Document
	findings  Findings
}

func split(f file, roots []*yaml.Node) ([]*Document, Findings) {
	s := &splitter{file: f.name, named: f.named}
	for _, root := range roots {
		s.add(resolve(root), "", "")
	}
	return s.documents, s.findings
}

func (s *splitter) fail(line int, message string) {
	if len(s.findings) == maxReports {
		message = moreErrors
	}
	if len(s.findings) <= maxReports {
		s.findings = append(s.findings, Finding{Severity: Error, File: s.file, Line: line, Message: message})
	}
}

// add takes an object or a list of them. The items of a typed list take their version and kind from it.
func (s *splitter) add(n *yaml.Node, apiVersion, kind string) {
	emptyCollection := n.Kind != yaml.ScalarNode && len(n.Content) == 0
	if isNull(n) || emptyCollection {
		return
	}
	apiVersion = cmp.Or(scalar(n, "apiVersion"), apiVersion)
	kind = cmp.Or(scalar(n, "kind"), kind)
	repeated := repeatedTypeKey(n)
	items := lookup(n, "items")
	switch {
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			s.add(resolve(item), apiVersion, kind)
		}
	case repeated != nil:
		s.fail(repeated.Line, repeated.Value+" is given twice; put a line of --- between objects")
	case strings.HasSuffix(kind, "List") && items.key != nil:
		s.add(items.value, apiVersion, strings.TrimSuffix(kind, "List"))
	case apiVersion != "" && kind != "":
		s.documents = append(s.documents, &Document{
			GroupVersionKind: k8sschema.FromAPIVersionAndKind(apiVersion, kind),
			Namespace:        scalar(n, "metadata", "namespace"), Name: scalar(n, "metadata", "name"), File: s.file, root: n,
		})
	case s.named || lookup(n, "metadata").key != nil || lookup(n, "spec").key != nil:
		s.fail(n.Line, "this is not a Kubernetes object: it needs both apiVersion and kind, spelt so")
	default:
		s.documents = append(s.documents, &Document{File: s.file, root: n})
	}
}

// repeatedTypeKey returns a second kind, apiVersion or items key, or nil.
// It shows two objects that have run together, of which the first may be one to skip.
func repeatedTypeKey(n *yaml.Node) *yaml.Node {
	seen := map[string]bool{}
	for e := range pairs(n) {
		key := e.key.Value
		if key != "kind" && key != "apiVersion" && key != "items" {
			continue
		}
		if seen[key] {
			return e.key
		}
		seen[key] = true
	}
	return nil
}

package source

import (
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source/terraform"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// Document is one object in a file. Its Kind is empty if it is no Kubernetes object, as a chart's values are not.
type Document struct {
	k8sschema.GroupVersionKind
	Namespace, Name string
	File            string
	// Expressions are the values in it that Terraform computes. Each stands in it as a placeholder.
	Expressions []Expression
	// Release is the same for the layers of one Helm release's values, of which later ones win.
	Release string

	root *yaml.Node
	// holder is the object in the file that this one stands inside, or nil.
	holder *yaml.Node
	// converts is true where Terraform turns a string into the number or boolean that belongs there, and the reverse.
	converts bool
}

// Annotation returns one of the object's annotations, or "".
func (d *Document) Annotation(key string) string {
	return scalar(d.root, "metadata", "annotations", key)
}

// IsStored reports whether the object comes from a cluster.
func (d *Document) IsStored() bool { return scalar(d.root, "metadata", "uid") != "" }

// IsBeingDeleted reports whether the object only waits for its finalizers.
func (d *Document) IsBeingDeleted() bool {
	return scalar(d.root, "metadata", "deletionTimestamp") != ""
}

// IsManagedField reports whether the object's managed fields list a field of that name, at any depth.
func (d *Document) IsManagedField(name string) bool {
	managed := child(d.root, "metadata", "managedFields")
	return managed != nil && anyScalar(managed, func(text string) bool { return text == "f:"+name })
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

// Leaf is a single value in a document.
type Leaf struct {
	// Key is its path as `helm --set` spells it, such as controller.env[0].name.
	Key, Value string
	Path       schema.Path
}

// Leaves returns the single values below a path of fields, but for nulls. It is for documents of which only a few values matter.
func (d *Document) Leaves(fields ...string) []Leaf {
	var path schema.Path
	for _, field := range fields {
		path = path.Field(field)
	}
	return leaves(child(d.root, fields...), path)
}

func leaves(n *yaml.Node, path schema.Path) (found []Leaf) {
	switch {
	case isNull(n):
	case n.Kind == yaml.ScalarNode:
		return []Leaf{{Key: path.String(), Value: n.Value, Path: path}}
	case n.Kind == yaml.SequenceNode:
		for i, item := range items(n) {
			found = append(found, leaves(item, path.Index(i))...)
		}
	default:
		for _, e := range entries(n) {
			found = append(found, leaves(e.value, path.Field(e.key.Value))...)
		}
	}
	return found
}

// splitter finds the objects of one file.
type splitter struct {
	file     string
	named    bool
	converts bool
	usage    *usage

	documents []*Document
	findings  Findings
	kustomize kustomizations
	// relevant is true once it has reported a pool that cannot be read.
	relevant bool
}

// found grows with each object that is read or reported.
func (s *splitter) found() int { return len(s.documents) + len(s.findings) }

func (s *splitter) report(findings ...Finding) {
	for _, finding := range findings {
		s.relevant = true
		if len(s.findings) < maxReports {
			s.findings = append(s.findings, finding)
		}
	}
}

func (s *splitter) emit(n *yaml.Node, t k8sschema.GroupVersionKind) *Document {
	d := &Document{GroupVersionKind: t, File: s.file, root: n, converts: s.converts}
	if anyScalar(n, terraform.IsComputed) {
		d.root = d.withPlaceholders(n)
	}
	d.Namespace, d.Name = scalar(d.root, "metadata", "namespace"), scalar(d.root, "metadata", "name")
	s.documents = append(s.documents, d)
	return d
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
	list := lookup(n, "items")
	switch {
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			s.add(resolve(item), apiVersion, kind)
		}
	case repeated != nil:
		s.fail(repeated.Line, repeated.Value+" is given twice; put a line of --- between objects")
	case strings.HasSuffix(kind, "List") && list.key != nil:
		s.add(list.value, apiVersion, strings.TrimSuffix(kind, "List"))
	case apiVersion != "" && kind != "":
		s.addObject(n, k8sschema.FromAPIVersionAndKind(apiVersion, kind))
	case isKustomizationName(s.file):
		s.readKustomization(n)
		s.documents = append(s.documents, &Document{File: s.file, root: n})
	default:
		s.addOther(n)
	}
}

// addObject adds an object or, in its place, the pools that it holds.
func (s *splitter) addObject(n *yaml.Node, t k8sschema.GroupVersionKind) {
	before := s.found()
	if !isDeclared(t) {
		first := len(s.documents)
		s.unwrap(n)
		for _, d := range s.documents[first:] {
			d.holder = n
		}
	}
	// One of Kubernetes' own kinds may be a workload, whatever it holds.
	if builtIn := !strings.Contains(t.Group, "."); builtIn || s.found() == before {
		s.emit(n, t)
	}
}

// addOther takes YAML that is no object for Helm values, unless it looks like an object that lacks its type.
func (s *splitter) addOther(n *yaml.Node) {
	before := s.found()
	likeObject := lookup(n, "metadata").key != nil || lookup(n, "spec").key != nil
	if !likeObject {
		s.addValues(s.newRelease("", "", n.Line), n)
	}
	switch {
	case s.found() > before:
	case s.named || likeObject:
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

package source

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source/terraform"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// ownResource is a resource of Tenon's Terraform provider.
type ownResource struct {
	*terraform.Resource
	named bool
}

// readOwnResources reads them as the objects that they apply. It runs last, because in a folder that has
// pools in another form, they are most likely what those were converted to.
func (r *reader) readOwnResources() {
	hasOthers := slices.ContainsFunc(r.Documents, func(d *Document) bool { return isDeclared(d.GroupVersionKind) })
	kinds := schema.Cache{}
	for _, resource := range r.ownResources {
		finding := Finding{Severity: Warning, File: resource.File, Line: resource.Line, Object: resource.Address}
		switch {
		case r.options.TerraformPlans:
			finding.Message = "it is not read, because what Terraform would do depends on its state; " + showPlan
			if resource.named {
				finding.Severity = Error
			}
		case hasOthers && !resource.named:
			finding.Message = "it is not read, because there are pools or classes in another form too; to read it, name its file with -f"
		case resource.Problem != nil:
			finding.Severity, finding.File, finding.Line = Error, resource.Problem.File, resource.Problem.Line
			finding.Message = resource.Problem.Message + "; " + FromState
		default:
			r.readOwnResource(resource.Resource, kinds)
			continue
		}
		r.Findings = append(r.Findings, finding)
	}
}

func (r *reader) readOwnResource(resource *terraform.Resource, kinds schema.Cache) {
	kind, err := kinds.Load(map[string]string{
		terraform.TypeNodePool: v1.KindNodePool, terraform.TypeNodeClass: v1.KindEC2NodeClass, terraform.TypeClusterSettings: v1.KindClusterSettings,
	}[resource.Type])
	if err != nil {
		r.fail(resource.File, err)
		return
	}
	r.warnOfInstances(resource)
	for _, tree := range resource.Trees {
		s := &splitter{file: tree.File, converts: true}
		line := tree.Root.Line
		name := child(tree.Root, "name")
		if kind.Name == v1.KindClusterSettings || name == nil {
			name = textNode(v1.ClusterSettingsName, line)
		}
		metadata := &yaml.Node{Kind: yaml.MappingNode, Line: line}
		setEntry(metadata, "name", name)
		object := &yaml.Node{Kind: yaml.MappingNode, Line: line}
		setEntry(object, "metadata", metadata)
		setEntry(object, "spec", s.respell(specOf(tree.Root, kind.Spec, resource.Stored), kind.Spec))
		s.emit(object, v1.GroupVersion().WithKind(kind.Name))
		r.Documents = append(r.Documents, s.documents...)
		r.Findings = append(r.Findings, s.findings...)
	}
}

// specOf leaves out a resource's attributes that are no part of the spec, such as its name and timeouts.
// It keeps what looks like a misspelt one, so that it is reported, unless the provider has checked it already.
func specOf(attributes *yaml.Node, spec *schema.Field, checked bool) *yaml.Node {
	names := spec.SnakeKeys()
	kept := &yaml.Node{Kind: yaml.MappingNode, Line: attributes.Line}
	for e := range pairs(attributes) {
		misspelt := !checked && e.key.Value != "name" && Closest(e.key.Value, names) != ""
		if misspelt || slices.Contains(names, e.key.Value) {
			kept.Content = append(kept.Content, e.key, e.value)
		}
	}
	return kept
}

// respell returns a value with its attributes under the names of the API's fields.
func (s *splitter) respell(n *yaml.Node, f *schema.Field) *yaml.Node {
	respelt := &yaml.Node{Kind: n.Kind, Line: n.Line}
	switch {
	case f.Type == schema.List && n.Kind == yaml.SequenceNode:
		for _, item := range items(n) {
			respelt.Content = append(respelt.Content, s.respell(item, f.Element))
		}
	case f.Type == schema.Object && n.Kind == yaml.MappingNode:
		names := f.SnakeKeys()
		for e := range pairs(n) {
			at := slices.Index(names, e.key.Value)
			switch near := Closest(e.key.Value, names); {
			case isNull(e.value):
			case at >= 0:
				respelt.Content = append(respelt.Content, textNode(f.Fields[at].Name, e.key.Line), s.respell(e.value, f.Fields[at]))
			case near != "":
				s.fail(e.key.Line, fmt.Sprintf("%s: unknown attribute; did you mean %s?", e.key.Value, near))
			default:
				s.fail(e.key.Line, e.key.Value+": unknown attribute; remove it")
			}
		}
	default:
		return n
	}
	return respelt
}

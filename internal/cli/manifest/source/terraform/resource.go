package terraform

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"
	"go.yaml.in/yaml/v4"
)

// The types of resource that can hold a pool, a class or settings.
const (
	TypeKubectlManifest    = "kubectl_manifest"
	TypeKubernetesManifest = "kubernetes_manifest"
	TypeHelmRelease        = "helm_release"
	TypeNodePool           = "tenon_node_pool"
	TypeNodeClass          = "tenon_ec2_node_class"
	TypeClusterSettings    = "tenon_cluster_settings"
)

func isReadable(resourceType string) bool {
	return slices.Contains([]string{
		TypeKubectlManifest, TypeKubernetesManifest, TypeHelmRelease, TypeNodePool, TypeNodeClass, TypeClusterSettings,
	}, resourceType)
}

// Resource is what one resource block holds, in all its instances.
type Resource struct {
	Type, Address string
	File          string
	Line          int
	// Trees are its manifests, the arguments of one of Tenon's resources, or a release's values, of which later ones win.
	Trees []Tree
	// Releases has the layers of each instance of a release, with all else that may change its objects.
	Releases []Layers
	// Stored is true of a resource in a state, which also has the attributes that its provider computes.
	Stored bool
	// Chart is a release's chart, if that is known.
	Chart string
	// InstancesComputed is true if count or for_each is unknown. The resource is then read as one instance.
	InstancesComputed bool
	// Problem is set if Trees lacks something.
	Problem *Problem
	// Sources are the arguments, locals and files that it is made from, and Files the names of those files.
	Sources []Span
	Files   []string
	// ReadsFiles is true if it has a Problem and takes text from files. Folders are those of the files, where they are known.
	ReadsFiles bool
	Folders    []string
}

// Resources returns the resources in one of the module's files that are of the types above.
func (m *Module) Resources(file string) []*Resource {
	var resources []*Resource
	for _, block := range m.blocks {
		if block.TypeRange.Filename != file || block.Type != "resource" || len(block.Labels) != 2 || !isReadable(block.Labels[0]) {
			continue
		}
		r := &Resource{
			Type: block.Labels[0], Address: strings.Join(block.Labels, "."), File: file, Line: block.TypeRange.Start.Line,
			Sources: m.argumentsOf(block),
		}
		e := newEvaluator(m, r)
		for _, s := range e.instances(block.Body) {
			e.readInstance(block.Body, s)
		}
		if r.Problem != nil {
			r.Folders, r.ReadsFiles = m.foldersOf(block.Body)
		}
		resources = append(resources, r)
	}
	return resources
}

// maxInstances is far more pools than a cluster has.
const maxInstances = 1000

// instances returns the scope of each instance of a resource.
func (e *evaluator) instances(body *hclsyntax.Body) []scope {
	var scopes []scope
	if forEach := body.Attributes["for_each"]; forEach != nil {
		collection := e.value(term{expr: forEach.Expr})
		if !isIterable(collection) || collection.LengthInt() > maxInstances {
			e.resource.InstancesComputed = true
			return []scope{scope{}.with("each", cty.DynamicVal)}
		}
		for key, value := range collection.Elements() {
			scopes = append(scopes, scope{}.with("each", cty.ObjectVal(map[string]cty.Value{"key": key, "value": value})))
		}
		return scopes
	}
	count := 1
	if written := body.Attributes["count"]; written != nil {
		if gocty.FromCtyValue(e.value(term{expr: written.Expr}), &count) != nil || count > maxInstances {
			e.resource.InstancesComputed = true
			return []scope{scope{}.with("count", cty.DynamicVal)}
		}
	}
	for index := range count {
		scopes = append(scopes, scope{}.with("count", cty.ObjectVal(map[string]cty.Value{"index": cty.NumberIntVal(int64(index))})))
	}
	return scopes
}

func (e *evaluator) readInstance(body *hclsyntax.Body, s scope) {
	r := e.resource
	switch r.Type {
	case TypeKubectlManifest:
		if written := body.Attributes["yaml_body"]; written != nil {
			e.add(e.documents(term{written.Expr, s})...)
		}
	case TypeKubernetesManifest:
		if written := body.Attributes["manifest"]; written != nil {
			e.add(e.tree(term{written.Expr, s}))
		}
	case TypeHelmRelease:
		e.readRelease(body, s)
	default:
		e.add(e.arguments(body, s))
	}
}

// add keeps the trees of which something is known.
func (e *evaluator) add(trees ...Tree) {
	for _, t := range trees {
		if t.Root.Kind == yaml.ScalarNode && IsComputed(t.Root.Value) {
			e.fail(&Problem{t.File, t.Root.Line, "Terraform computes what it holds"})
		} else {
			e.resource.Trees = append(e.resource.Trees, t)
		}
	}
}

// arguments returns a block's arguments as one object, without those that tell Terraform how to treat any resource.
func (e *evaluator) arguments(body *hclsyntax.Body, s scope) Tree {
	file := e.resource.File
	object := &yaml.Node{Kind: yaml.MappingNode, Line: e.resource.Line}
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		if slices.Contains([]string{"count", "for_each", "depends_on", "provider", "lifecycle"}, name) {
			continue
		}
		written := body.Attributes[name]
		line := written.NameRange.Start.Line
		object.Content = append(object.Content, textNode(name, line), e.tree(term{written.Expr, s}).in(file, line))
	}
	return Tree{file, object}
}

// classNames returns the module's classes as its pools see them. Of each, only a literal name is known.
func (m *Module) classNames() cty.Value {
	classes := map[string]cty.Value{}
	for _, block := range m.blocks {
		if block.Type != "resource" || len(block.Labels) != 2 || block.Labels[0] != TypeNodeClass {
			continue
		}
		classes[block.Labels[1]] = cty.DynamicVal
		if written := block.Body.Attributes["name"]; written != nil {
			if name, _ := written.Expr.Value(nil); isText(name) {
				classes[block.Labels[1]] = cty.ObjectVal(map[string]cty.Value{"name": name})
			}
		}
	}
	return cty.ObjectVal(classes)
}

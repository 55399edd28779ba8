package terraform

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"go.yaml.in/yaml/v4"
)

// Layers are the values of one Helm release, of which later ones win.
type Layers []Tree

// setArguments each set single values of a release, by name.
var setArguments = []string{"set", "set_string", "set_list", "set_sensitive", "set_wo"}

// Unknown stands for values that are not in the files.
func Unknown(line int) *yaml.Node { return textNode(mark(""), line) }

func (e *evaluator) readRelease(body *hclsyntax.Body, s scope) {
	r := e.resource
	if chart := body.Attributes["chart"]; chart != nil {
		r.Chart, _ = asText(e.value(term{chart.Expr, s}))
	}
	before := len(r.Trees)
	if values := body.Attributes["values"]; values != nil {
		e.readValues(term{values.Expr, s})
	}
	layers := Layers(slices.Clone(r.Trees[before:]))
	for _, argument := range setArguments {
		list := e.listOf(argument, body, s)
		layers = append(layers, Tree{r.File, SetPaths(list)})
		// The values of the others are secrets or lists, and no setting of Karpenter's is either.
		if argument != "set" {
			continue
		}
		if list.Kind == yaml.ScalarNode && IsComputed(list.Value) {
			e.fail(&Problem{r.File, list.Line, "Terraform computes the values that it sets"})
		}
		e.add(Tree{r.File, SetValues(list)})
	}
	if program := e.listOf("postrender", body, s); len(program.Content) > 0 || IsComputed(program.Value) {
		layers = append(layers, Tree{r.File, Unknown(program.Line)})
	}
	if r.Problem != nil {
		layers = append(layers, Tree{r.Problem.File, Unknown(r.Problem.Line)})
	}
	r.Releases = append(r.Releases, layers)
}

// listOf returns what version 2 of the Helm provider takes as blocks, and version 3 as an argument.
// A dynamic block is an unknown item.
func (e *evaluator) listOf(name string, body *hclsyntax.Body, s scope) *yaml.Node {
	if written := body.Attributes[name]; written != nil {
		return e.tree(term{written.Expr, s}).in(e.resource.File, written.NameRange.Start.Line)
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, block := range body.Blocks {
		line := block.TypeRange.Start.Line
		switch {
		case block.Type == name:
			list.Line = line
			list.Content = append(list.Content, e.arguments(block.Body, s).Root)
		case block.Type == "dynamic" && slices.Equal(block.Labels, []string{name}):
			list.Line = line
			list.Content = append(list.Content, Unknown(line))
			if name == "set" {
				e.failAt(block.TypeRange, "Terraform computes the values that it sets")
			}
		}
	}
	return list
}

func (e *evaluator) readValues(values term) {
	values = e.follow(values, true)
	if list, ok := values.expr.(*hclsyntax.TupleConsExpr); ok {
		for _, item := range list.Exprs {
			e.add(e.documents(values.of(item))...)
		}
		return
	}
	list := e.value(values)
	if !isIterable(list) {
		e.failAt(values.expr.Range(), "Terraform computes its values")
		return
	}
	at := values.expr.Range()
	at.End = at.Start
	for _, item := range list.Elements() {
		e.add(e.documents(term{expr: &hclsyntax.LiteralValueExpr{Val: item, SrcRange: at}})...)
	}
}

// SetValues returns Helm values for a list of objects with a name and a value. Each name, dots and all, is one key.
func SetValues(list *yaml.Node) *yaml.Node {
	values := &yaml.Node{Kind: yaml.MappingNode, Line: list.Line}
	for _, item := range list.Content {
		if item.Kind != yaml.MappingNode {
			continue
		}
		fields := map[string]*yaml.Node{}
		for pair := range slices.Chunk(item.Content, 2) {
			fields[pair[0].Value] = pair[1]
		}
		if fields["name"] != nil && fields["value"] != nil {
			values.Content = append(values.Content, fields["name"], fields["value"])
		}
	}
	return values
}

// nameLevel matches one level of a name such as a\.b.c[0].d, and what ends it.
var nameLevel = regexp.MustCompile(`((?:\\.|[^.\[\\])*)(.?)`)

// SetPaths returns Helm values with an unknown value at each name of such a list. A name ends at its first index,
// so that setting a part of a list counts as setting all of it.
func SetPaths(list *yaml.Node) *yaml.Node {
	if IsComputed(list.Value) {
		return Unknown(list.Line)
	}
	values := &yaml.Node{Kind: yaml.MappingNode, Line: list.Line}
	for _, item := range list.Content {
		if item.Kind == yaml.AliasNode {
			item = item.Alias
		}
		name := Unknown(item.Line)
		for pair := range slices.Chunk(item.Content, 2) {
			if item.Kind == yaml.MappingNode && pair[0].Value == "name" && pair[1].Kind == yaml.ScalarNode {
				name = pair[1]
			}
		}
		values.Content = append(values.Content, SetPath(name).Content...)
	}
	return values
}

// SetPath is SetPaths for one name.
func SetPath(name *yaml.Node) *yaml.Node {
	values := &yaml.Node{Kind: yaml.MappingNode, Line: name.Line}
	last := values
	for _, level := range nameLevel.FindAllStringSubmatch(name.Value, maxDepth) {
		below := &yaml.Node{Kind: yaml.MappingNode, Line: name.Line}
		last.Content = []*yaml.Node{textNode(strings.ReplaceAll(level[1], `\`, ""), name.Line), below}
		last = below
		// What is computed may be any number of levels.
		if level[2] != "." || IsComputed(level[1]) {
			break
		}
	}
	*last = *Unknown(name.Line)
	return values
}

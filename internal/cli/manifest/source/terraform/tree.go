package terraform

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v4"
)

// Tree is a value as YAML. Its nodes have the lines of File.
type Tree struct {
	File string
	Root *yaml.Node
}

// in returns the root for use at a line of a file. A tree from another file takes that line.
func (t Tree) in(file string, line int) *yaml.Node {
	if t.File != file {
		MoveLines(t.Root, func(int) int { return line })
	}
	return t.Root
}

// MoveLines changes the line of each node at and below n.
func MoveLines(n *yaml.Node, to func(line int) int) {
	n.Line = to(n.Line)
	for _, child := range n.Content {
		MoveLines(child, to)
	}
}

// tree returns the value of a term. Objects and lists that are written out keep the line of each part.
func (e *evaluator) tree(written term) Tree {
	written = e.follow(written, false)
	if !e.enter(written) {
		return e.leaf(written)
	}
	defer e.leave()
	t := e.follow(written, true)
	file, line := t.expr.Range().Filename, t.expr.Range().Start.Line
	switch x := t.expr.(type) {
	case *hclsyntax.ObjectConsExpr:
		object := &yaml.Node{Kind: yaml.MappingNode, Line: line}
		for _, item := range x.Items {
			keyLine := item.KeyExpr.Range().Start.Line
			object.Content = append(object.Content, e.key(t.of(item.KeyExpr)), e.tree(t.of(item.ValueExpr)).in(file, keyLine))
		}
		return Tree{file, object}
	case *hclsyntax.TupleConsExpr:
		list := &yaml.Node{Kind: yaml.SequenceNode, Line: line}
		for _, item := range x.Exprs {
			list.Content = append(list.Content, e.tree(t.of(item)).in(file, item.Range().Start.Line))
		}
		return Tree{file, list}
	case *hclsyntax.FunctionCallExpr:
		if decodes := x.Name == "yamldecode" || x.Name == "jsondecode"; decodes && len(x.Args) == 1 {
			if trees := e.documents(t.of(x.Args[0])); len(trees) == 1 {
				return trees[0]
			}
		}
	}
	return e.leaf(written)
}

// leaf returns the value of a term with all of it on the term's first line.
func (e *evaluator) leaf(t term) Tree {
	at := t.expr.Range()
	value := e.value(t)
	if value.IsKnown() {
		return Tree{at.Filename, nodeOf(value, at.Start.Line)}
	}
	return Tree{at.Filename, textNode(e.text(t).content.String(), at.Start.Line)}
}

func (e *evaluator) key(t term) *yaml.Node {
	line := t.expr.Range().Start.Line
	if name, known := asText(e.value(t)); known {
		return textNode(name, line)
	}
	if wrapper, ok := t.expr.(*hclsyntax.ObjectConsKeyExpr); ok {
		t = t.of(wrapper.Wrapped)
	}
	return textNode(e.text(t).content.String(), line)
}

func textNode(text string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text, Line: line}
}

func isIterable(value cty.Value) bool {
	return value.IsKnown() && !value.IsNull() && value.CanIterateElements() && value.Length().IsKnown()
}

func nodeOf(value cty.Value, line int) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: line}
	switch {
	case !value.IsKnown():
		return textNode(mark(""), line)
	case value.IsNull():
		n.Tag, n.Value = "!!null", "null"
	case value.Type() == cty.String:
		return textNode(value.AsString(), line)
	case value.Type() == cty.Bool:
		n.Tag, n.Value = "!!bool", strconv.FormatBool(value.True())
	case value.Type() == cty.Number:
		number, _ := value.AsBigFloat().Float64() // An account ID, the longest number in a pool, is exact.
		n.Tag, n.Value = "!!float", strconv.FormatFloat(number, 'f', -1, 64)
		if number == math.Trunc(number) {
			n.Tag = "!!int"
		}
	case isMapping(value):
		n.Kind = yaml.MappingNode
		for key, member := range value.Elements() {
			n.Content = append(n.Content, nodeOf(key, line), nodeOf(member, line))
		}
	default:
		n.Kind = yaml.SequenceNode
		for _, item := range value.Elements() {
			n.Content = append(n.Content, nodeOf(item, line))
		}
	}
	return n
}

// documents returns the YAML documents in a term that evaluates to a string.
func (e *evaluator) documents(t term) []Tree {
	t = e.follow(t, true)
	if call, ok := t.expr.(*hclsyntax.FunctionCallExpr); ok {
		t = e.follow(e.contentsOf(t, call), true)
	}
	if call, ok := t.expr.(*hclsyntax.FunctionCallExpr); ok && len(call.Args) == 1 && slices.Contains([]string{"yamlencode", "jsonencode"}, call.Name) {
		return []Tree{e.tree(t.of(call.Args[0]))}
	}
	rendered := e.text(t)
	content := aloneOnLine.ReplaceAllString(rendered.content.String(), "${1}"+mark("")+"${2}")
	roots, problem := e.module.reader.ParseYAML([]byte(content))
	if problem != nil {
		if at := aloneOnLine.FindStringIndex(content); at != nil {
			problem = &Problem{Line: 1 + strings.Count(content[:at[0]], "\n"), Message: "Terraform computes this part of its YAML"}
		}
		e.fail(&Problem{rendered.file, rendered.lineOf(problem.Line), problem.Message})
	}
	var trees []Tree
	for _, root := range roots {
		MoveLines(root, rendered.lineOf)
		trees = append(trees, Tree{rendered.file, root})
	}
	return trees
}

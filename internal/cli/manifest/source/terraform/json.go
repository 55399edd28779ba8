package terraform

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
)

// parseJSON returns the blocks of a .tf.json file as if they were in the native syntax, whose expressions can be taken apart.
func (m *Module) parseJSON(name string, text []byte) ([]*hclsyntax.Block, *Problem) {
	// The YAML parser bounds the depth, which HCL's does not.
	if _, problem := m.reader.ParseYAML(text); problem != nil {
		problem.File = name
		return nil, problem
	}
	file, diags := hcljson.Parse(text, name)
	if diags.HasErrors() {
		return nil, syntaxProblem(name, diags)
	}
	typeAndName := []string{"type", "name"}
	content, _, diags := file.Body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "resource", LabelNames: typeAndName}, {Type: "data", LabelNames: typeAndName},
		{Type: "module", LabelNames: []string{"name"}}, {Type: "variable", LabelNames: []string{"name"}}, {Type: "locals"},
	}})
	var blocks []*hclsyntax.Block
	for _, block := range content.Blocks {
		attributes, more := block.Body.JustAttributes()
		diags = slices.Concat(diags, more)
		body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
		for key, attribute := range attributes {
			body.Attributes[key] = &hclsyntax.Attribute{Name: key, Expr: native(attribute.Expr), NameRange: attribute.NameRange}
		}
		blocks = append(blocks, &hclsyntax.Block{Type: block.Type, Labels: block.Labels, Body: body, TypeRange: block.DefRange})
	}
	if diags.HasErrors() {
		return nil, syntaxProblem(name, diags)
	}
	return blocks, nil
}

func native(expr hcl.Expression) hclsyntax.Expression {
	at := expr.Range()
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: at}
		for _, pair := range pairs {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: native(pair.Key), ValueExpr: native(pair.Value)})
		}
		return object
	}
	if items, diags := hcl.ExprList(expr); !diags.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: at}
		for _, item := range items {
			tuple.Exprs = append(tuple.Exprs, native(item))
		}
		return tuple
	}
	// Without a context, a string is returned as it is written, and nothing can fail.
	value, _ := expr.Value(nil)
	if isText(value) {
		if template, problem := parseTemplate(at.Filename, []byte(value.AsString()), at.Start); problem == nil {
			return &hclsyntax.ParenthesesExpr{Expression: template, SrcRange: at}
		}
	}
	return &hclsyntax.LiteralValueExpr{Val: value, SrcRange: at}
}

package terraform

import (
	"maps"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
)

// evaluator works out the expressions of one resource, and records what they are made from.
type evaluator struct {
	module    *Module
	resource  *Resource
	functions map[string]function.Function
	// locals holds the values so far. One that is being worked out is unknown, which ends a cycle.
	locals map[string]cty.Value
	depth  int
	// cyclic ends all work, since each level of a cycle could double it.
	cyclic bool
}

func newEvaluator(m *Module, r *Resource) *evaluator {
	e := &evaluator{module: m, resource: r, locals: map[string]cty.Value{}}
	e.functions = e.newFunctions()
	return e
}

// scope holds the names that an expression sees besides the module's.
type scope struct {
	// values are each, count, and the variables of a template's loops.
	values map[string]cty.Value
	// arguments are those of templatefile, kept as they are written so that a reference among them stays one.
	arguments map[string]term
	// inTemplateFile is true where the module's names cannot be seen.
	inTemplateFile bool
}

func (s scope) with(name string, value cty.Value) scope {
	values := map[string]cty.Value{}
	maps.Copy(values, s.values)
	values[name] = value
	s.values = values
	return s
}

// term is an expression with its scope.
type term struct {
	expr  hclsyntax.Expression
	scope scope
}

// of returns the term of a part of the expression.
func (t term) of(part hclsyntax.Expression) term { return term{part, t.scope} }

// fail records the first reason why the resource cannot be read.
func (e *evaluator) fail(problem *Problem) {
	if e.resource.Problem == nil {
		e.resource.Problem = problem
	}
}

func (e *evaluator) failAt(at hcl.Range, message string) {
	e.fail(&Problem{at.Filename, at.Start.Line, message})
}

// enter reports whether there is room for one more level of recursion. If so, the caller must leave it.
func (e *evaluator) enter(t term) bool {
	if e.depth >= maxDepth {
		e.failAt(t.expr.Range(), "this refers to itself")
		e.cyclic = true
	}
	if e.cyclic {
		return false
	}
	e.depth++
	return true
}

func (e *evaluator) leave() { e.depth-- }

// value returns what the term evaluates to. It is unknown wherever that takes more than the module's files.
// Variables are unknown too, since their defaults need not be what is applied.
func (e *evaluator) value(t term) cty.Value {
	if !e.enter(t) {
		return cty.DynamicVal
	}
	defer e.leave()
	variables := map[string]cty.Value{}
	locals := map[string]cty.Value{}
	for _, traversal := range t.expr.Variables() {
		root := traversal.RootName()
		variables[root] = e.variable(root, t.scope)
		if name, ok := localName(traversal, t.scope); ok {
			locals[name] = e.local(name)
		}
	}
	if len(locals) > 0 {
		variables["local"] = cty.ObjectVal(locals)
	}
	// A call of a function that is missing here must be unknown, and not an error that try() would catch.
	_ = hclsyntax.VisitAll(t.expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
			if _, known := e.functions[call.Name]; !known {
				e.functions[call.Name] = unknownFunction()
			}
		}
		return nil
	})
	value, diags := t.expr.Value(&hcl.EvalContext{Variables: variables, Functions: e.functions})
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

func (e *evaluator) variable(root string, s scope) cty.Value {
	if value, ok := s.values[root]; ok {
		return value
	}
	if argument, ok := s.arguments[root]; ok {
		return e.value(argument)
	}
	switch {
	case s.inTemplateFile:
	case root == "path":
		return cty.ObjectVal(map[string]cty.Value{"module": cty.StringVal("."), "root": cty.StringVal("."), "cwd": cty.UnknownVal(cty.String)})
	case root == TypeNodeClass:
		return e.module.classNames()
	}
	return cty.DynamicVal
}

func localName(traversal hcl.Traversal, s scope) (string, bool) {
	if traversal.RootName() != "local" || len(traversal) < 2 || s.inTemplateFile {
		return "", false
	}
	step, ok := traversal[1].(hcl.TraverseAttr)
	return step.Name, ok
}

func (e *evaluator) local(name string) cty.Value {
	if value, ok := e.locals[name]; ok {
		return value
	}
	e.locals[name] = cty.DynamicVal
	if expr := e.module.locals[name]; expr != nil {
		e.resource.Sources = append(e.resource.Sources, e.module.span(expr.Range()))
		e.locals[name] = e.value(term{expr: expr})
	}
	return e.locals[name]
}

// follow returns the term at which a value is written, past parentheses, arguments, decided conditions and,
// if throughLocals is set, locals.
func (e *evaluator) follow(t term, throughLocals bool) term {
	for range maxDepth {
		next, ok := e.step(t, throughLocals)
		if !ok {
			break
		}
		t = next
	}
	return t
}

func (e *evaluator) step(t term, throughLocals bool) (term, bool) {
	switch x := t.expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return t.of(x.Expression), true
	case *hclsyntax.TemplateWrapExpr:
		return t.of(x.Wrapped), true
	case *hclsyntax.ConditionalExpr:
		condition, err := convert.Convert(e.value(t.of(x.Condition)), cty.Bool)
		if err != nil || !condition.IsKnown() || condition.IsNull() {
			return t, false
		}
		if condition.True() {
			return t.of(x.TrueResult), true
		}
		return t.of(x.FalseResult), true
	case *hclsyntax.ScopeTraversalExpr:
		_, shadowed := t.scope.values[x.Traversal.RootName()]
		if argument, ok := t.scope.arguments[x.Traversal.RootName()]; ok && len(x.Traversal) == 1 && !shadowed {
			return argument, true
		}
		if name, ok := localName(x.Traversal, t.scope); ok && throughLocals && len(x.Traversal) == 2 && e.module.locals[name] != nil {
			e.local(name)
			return term{expr: e.module.locals[name]}, true
		}
	}
	return t, false
}

// markOf returns the mark for a term whose value is unknown.
func markOf(t term) string {
	x, ok := t.expr.(*hclsyntax.ScopeTraversalExpr)
	if !ok || t.scope.inTemplateFile {
		return mark("")
	}
	// These mean nothing outside their resource or loop.
	if _, scoped := t.scope.values[x.Traversal.RootName()]; scoped {
		return mark("")
	}
	return mark(string(hclwrite.TokensForTraversal(x.Traversal).Bytes()))
}

func isText(value cty.Value) bool {
	return value.IsKnown() && !value.IsNull() && value.Type() == cty.String
}

// asText converts a number or boolean too, as a template does.
func asText(value cty.Value) (string, bool) {
	value, err := convert.Convert(value, cty.String)
	if err != nil || !isText(value) {
		return "", false
	}
	return value.AsString(), true
}

// readFile returns the name and text of the file at a path that the configuration gives.
func (e *evaluator) readFile(path string) (name string, text []byte, err error) {
	name = filepath.Clean(path)
	if !filepath.IsAbs(name) {
		name = filepath.Join(e.module.folder, name)
	}
	text, err = e.module.reader.ReadText(name)
	if err == nil {
		e.module.texts[name] = text
		e.resource.Files = append(e.resource.Files, name)
		e.resource.Sources = append(e.resource.Sources, Span{File: name, Line: 1, Text: string(text)})
	}
	return name, text, err
}

package terraform

import (
	"bytes"
	"errors"
	"io/fs"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// text is a rendered string that knows where each of its lines was written.
type text struct {
	file    string
	content strings.Builder
	// lines holds the line in the file for each line of the content.
	lines []int
	// begun is true once the last line has more than white space.
	begun bool
}

// write adds a piece that starts on a line of the file. If advance is false, all of it stands on that line.
func (t *text) write(piece string, line int, advance bool) {
	for part := range strings.Lines(piece) {
		if !t.begun {
			t.lines[len(t.lines)-1] = line
			t.begun = strings.TrimSpace(part) != ""
		}
		t.content.WriteString(part)
		if !strings.HasSuffix(part, "\n") {
			continue
		}
		if advance {
			line++
		}
		t.lines = append(t.lines, line)
		t.begun = false
	}
}

// lineOf returns the line in the file of a line of the content.
func (t *text) lineOf(line int) int { return t.lines[min(max(line, 1), len(t.lines))-1] }

// text renders a term that evaluates to a string.
func (e *evaluator) text(t term) *text {
	t = e.follow(t, false)
	if call, ok := t.expr.(*hclsyntax.FunctionCallExpr); ok {
		t = e.contentsOf(t, call)
	}
	out := &text{file: t.expr.Range().Filename, lines: []int{t.expr.Range().Start.Line}}
	e.render(out, t)
	return out
}

// contentsOf returns the contents of the file that a call of file or templatefile names, and any other call as it is.
func (e *evaluator) contentsOf(t term, call *hclsyntax.FunctionCallExpr) term {
	isFile := call.Name == "file" && len(call.Args) == 1
	isTemplate := call.Name == "templatefile" && len(call.Args) == 2
	if !isFile && !isTemplate {
		return t
	}
	path, known := asText(e.value(t.of(call.Args[0])))
	if !known {
		return t
	}
	read := e.readPlain
	inner := scope{inTemplateFile: true}
	if isTemplate {
		read = e.readTemplate
		inner = e.templateScope(t.of(call.Args[1]))
	}
	contents, problem := read(path)
	switch {
	case problem == nil:
		return term{contents, inner}
	case problem.File == "":
		e.failAt(call.Range(), problem.Message)
	default:
		e.fail(problem)
	}
	return t
}

func (e *evaluator) templateScope(arguments term) scope {
	s := scope{inTemplateFile: true, arguments: map[string]term{}}
	arguments = e.follow(arguments, true)
	object, ok := arguments.expr.(*hclsyntax.ObjectConsExpr)
	if !ok {
		if value := e.value(arguments); isMapping(value) {
			s.values = value.AsValueMap()
		}
		return s
	}
	for _, item := range object.Items {
		if name, known := asText(e.value(arguments.of(item.KeyExpr))); known {
			s.arguments[name] = arguments.of(item.ValueExpr)
		}
	}
	return s
}

func unreadable(name string, err error) *Problem {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return &Problem{Message: name + " cannot be read: " + err.Error()}
}

func (e *evaluator) readPlain(path string) (hclsyntax.Expression, *Problem) {
	name, contents, err := e.readFile(path)
	if err != nil {
		return nil, unreadable(name, err)
	}
	end := hcl.Pos{Line: 1 + bytes.Count(contents, []byte("\n")), Byte: len(contents)}
	return &hclsyntax.LiteralValueExpr{Val: cty.StringVal(string(contents)), SrcRange: hcl.Range{Filename: name, Start: hcl.InitialPos, End: end}}, nil
}

func (e *evaluator) readTemplate(path string) (hclsyntax.Expression, *Problem) {
	name, contents, err := e.readFile(path)
	if err != nil {
		return nil, unreadable(name, err)
	}
	return parseTemplate(name, contents, hcl.InitialPos)
}

func parseTemplate(name string, contents []byte, start hcl.Pos) (hclsyntax.Expression, *Problem) {
	tokens, _ := hclsyntax.LexTemplate(contents, name, start) // The parser reports the same faults.
	if problem := checkDepth(tokens); problem != nil {
		return nil, problem
	}
	template, diags := hclsyntax.ParseTemplate(contents, name, start)
	if diags.HasErrors() {
		return nil, syntaxProblem(name, diags)
	}
	return template, nil
}

// render writes a template, or one of its parts.
func (e *evaluator) render(out *text, t term) {
	if !e.enter(t) {
		return
	}
	defer e.leave()
	line := t.expr.Range().Start.Line
	inJSON := isJSON(out.file) && IsFile(out.file)
	if inJSON {
		// A string in JSON stands on one line.
		line = out.lines[0]
	}
	t = e.follow(t, false)
	if t.expr.Range().Filename != out.file {
		out.write(e.text(t).content.String(), line, false)
		return
	}
	switch x := t.expr.(type) {
	case *hclsyntax.TemplateExpr:
		for _, part := range x.Parts {
			e.render(out, t.of(part))
		}
		return
	case *hclsyntax.TemplateJoinExpr:
		if e.renderLoop(out, t.of(x.Tuple)) {
			return
		}
	case *hclsyntax.LiteralValueExpr:
		if spansLines := x.SrcRange.End.Line > x.SrcRange.Start.Line; spansLines && !inJSON {
			out.write(x.Val.AsString(), e.firstLine(x), true)
			return
		}
	}
	rendered, known := asText(e.value(t))
	if !known {
		rendered = markOf(t)
		if e.isDirective(t.expr) {
			e.failAt(t.expr.Range(), "Terraform computes what this %{ } directive gives")
		}
	}
	out.write(rendered, line, false)
}

// firstLine allows for a ~} before the text, which strips the line break that follows it.
func (e *evaluator) firstLine(x *hclsyntax.LiteralValueExpr) int {
	at := x.SrcRange
	source := e.module.texts[at.Filename]
	before := bytes.TrimRight(source[:min(at.Start.Byte, len(source))], " \t")
	if stripped := at.End.Line-at.Start.Line > strings.Count(x.Val.AsString(), "\n"); stripped && bytes.HasSuffix(before, []byte("~}")) {
		return at.Start.Line + 1
	}
	return at.Start.Line
}

func (e *evaluator) isDirective(expr hclsyntax.Expression) bool {
	return strings.HasPrefix(e.module.span(expr.Range()).Text, "%{")
}

// renderLoop writes a %{ for } directive, unless its collection is unknown.
func (e *evaluator) renderLoop(out *text, t term) bool {
	loop, ok := t.expr.(*hclsyntax.ForExpr)
	if !ok {
		return false
	}
	collection := e.value(t.of(loop.CollExpr))
	if !isIterable(collection) {
		return false
	}
	for key, value := range collection.Elements() {
		e.render(out, term{loop.ValExpr, t.scope.with(loop.KeyVar, key).with(loop.ValVar, value)})
	}
	return true
}

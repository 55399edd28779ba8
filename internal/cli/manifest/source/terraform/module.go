// Package terraform finds the manifests and Helm values in a Terraform configuration, without running Terraform.
// It evaluates what follows from the files alone, and marks each other value as computed.
//
// Start at Module, whose Resources are YAML trees with the lines of the user's files.
package terraform

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"go.yaml.in/yaml/v4"
)

// Reader reads and parses files within the caller's limits.
type Reader interface {
	// ReadText returns the text of a file that a configuration names.
	ReadText(path string) ([]byte, error)
	// ParseYAML returns the root of each document. The Problem's File is left empty.
	ParseYAML(text []byte) ([]*yaml.Node, *Problem)
}

// Problem says why something could not be read.
type Problem struct {
	File    string
	Line    int
	Message string
}

// Span is a part of a file.
type Span struct {
	File string
	Line int
	Text string
}

// Module is the configuration in one folder.
type Module struct {
	folder string
	reader Reader
	texts  map[string][]byte
	// locals holds nil for a name that is defined twice, as an override file does.
	locals map[string]hclsyntax.Expression
	blocks []*hclsyntax.Block
}

// NewModule returns a module without files. Paths in its configuration are taken from the folder.
func NewModule(folder string, reader Reader) *Module {
	return &Module{folder: folder, reader: reader, texts: map[string][]byte{}, locals: map[string]hclsyntax.Expression{}}
}

// IsFile reports whether Terraform or OpenTofu would load a file of that name.
func IsFile(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	return strings.HasSuffix(name, ".tf") || strings.HasSuffix(name, ".tofu")
}

func isJSON(name string) bool { return strings.HasSuffix(name, ".json") }

// Add parses one of the module's files.
func (m *Module) Add(name string, text []byte) *Problem {
	parse := parseNative
	if isJSON(name) {
		parse = m.parseJSON
	}
	blocks, problem := parse(name, text)
	if problem != nil {
		return problem
	}
	m.texts[name] = text
	m.blocks = append(m.blocks, blocks...)
	for _, block := range blocks {
		if block.Type != "locals" {
			continue
		}
		for local, attribute := range block.Body.Attributes {
			if _, repeated := m.locals[local]; repeated {
				m.locals[local] = nil
			} else {
				m.locals[local] = attribute.Expr
			}
		}
	}
	return nil
}

func parseNative(name string, text []byte) ([]*hclsyntax.Block, *Problem) {
	tokens, _ := hclsyntax.LexConfig(text, name, hcl.InitialPos) // The parser reports the same faults.
	if problem := checkDepth(tokens); problem != nil {
		return nil, problem
	}
	file, diags := hclsyntax.ParseConfig(text, name, hcl.InitialPos)
	if diags.HasErrors() {
		return nil, syntaxProblem(name, diags)
	}
	return file.Body.(*hclsyntax.Body).Blocks, nil
}

// syntaxProblem leaves out the diagnostic's detail, which may quote the file.
func syntaxProblem(name string, diags hcl.Diagnostics) *Problem {
	problem := &Problem{File: name, Message: "not valid Terraform: " + strings.ToLower(diags[0].Summary) + "; `terraform validate` says more"}
	if at := diags[0].Subject; at != nil {
		problem.Line = at.Start.Line
	}
	return problem
}

// maxDepth bounds the recursion of the parser, and of one local through others.
const maxDepth = 200

func checkDepth(tokens hclsyntax.Tokens) *Problem {
	depth := 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(0, depth-1)
		}
		if depth > maxDepth {
			return &Problem{token.Range.Filename, token.Range.Start.Line, "brackets are nested more deeply than any configuration needs"}
		}
	}
	return nil
}

func (m *Module) span(r hcl.Range) Span {
	return Span{File: r.Filename, Line: r.Start.Line, Text: string(r.SliceBytes(m.texts[r.Filename]))}
}

// Arguments returns the text of each argument and nested block in a file, but for those that only describe a variable.
func (m *Module) Arguments(file string) []Span {
	var spans []Span
	for _, block := range m.blocks {
		if block.TypeRange.Filename == file {
			spans = append(spans, m.argumentsOf(block)...)
		}
	}
	return spans
}

func (m *Module) argumentsOf(block *hclsyntax.Block) []Span {
	var spans []Span
	for _, name := range slices.Sorted(maps.Keys(block.Body.Attributes)) {
		if block.Type != "variable" || name == "default" {
			spans = append(spans, m.span(block.Body.Attributes[name].Expr.Range()))
		}
	}
	for _, nested := range block.Body.Blocks {
		spans = append(spans, m.argumentsOf(nested)...)
	}
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Compare(a.Line, b.Line) })
	return spans
}

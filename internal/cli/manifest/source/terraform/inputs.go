package terraform

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// This file finds the places through which a pool may pass without being read.

// Input is an argument of a call of another module.
type Input struct {
	Span
	Name string
	// Module is the call's name and source.
	Module string
}

// Inputs returns the arguments of the module calls in a file.
func (m *Module) Inputs(file string) []Input {
	var inputs []Input
	for _, block := range m.blocks {
		source := block.Body.Attributes["source"]
		if block.TypeRange.Filename != file || block.Type != "module" || source == nil {
			continue
		}
		module := strings.Join(block.Labels, " ") + " " + m.span(source.Expr.Range()).Text
		for _, name := range slices.Sorted(maps.Keys(block.Body.Attributes)) {
			inputs = append(inputs, Input{m.span(block.Body.Attributes[name].Expr.Range()), name, module})
		}
	}
	return inputs
}

// Commands returns the arguments of the provisioners in a file.
func (m *Module) Commands(file string) []Span {
	var spans []Span
	for _, block := range m.blocks {
		for _, nested := range block.Body.Blocks {
			if block.TypeRange.Filename == file && nested.Type == "provisioner" {
				spans = append(spans, m.argumentsOf(nested)...)
			}
		}
	}
	return spans
}

// pathSearch collects the paths that a resource reads, also through locals and data sources.
type pathSearch struct {
	*evaluator
	seen  map[hclsyntax.Node]bool
	paths []string
}

// foldersOf returns the folders below which a resource reads files, as far as they are known, and whether it reads any.
func (m *Module) foldersOf(body *hclsyntax.Body) (folders []string, readsFiles bool) {
	search := &pathSearch{evaluator: newEvaluator(m, &Resource{}), seen: map[hclsyntax.Node]bool{}}
	search.visit(body)
	for _, path := range search.paths {
		switch known, _, _ := strings.Cut(path, markStart); {
		case known == "":
		case filepath.IsAbs(known):
			folders = append(folders, filepath.Dir(known))
		default:
			folders = append(folders, filepath.Join(m.folder, filepath.Dir(known)))
		}
	}
	return folders, len(search.paths) > 0
}

func (p *pathSearch) visit(root hclsyntax.Node) {
	if p.seen[root] {
		return
	}
	p.seen[root] = true
	_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
		switch x := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			if x.Name == "fileset" && len(x.Args) == 2 {
				p.paths = append(p.paths, p.pathOf(x.Args[0])+"/"+p.pathOf(x.Args[1]))
			} else if (x.Name == "file" || x.Name == "templatefile") && len(x.Args) > 0 {
				p.paths = append(p.paths, p.pathOf(x.Args[0]))
			}
		case *hclsyntax.ScopeTraversalExpr:
			p.visitReferenced(x.Traversal)
		}
		return nil
	})
}

func (p *pathSearch) pathOf(expr hclsyntax.Expression) string {
	return p.text(term{expr: expr}).content.String()
}

func (p *pathSearch) visitReferenced(traversal hcl.Traversal) {
	if name, ok := localName(traversal, scope{}); ok && p.module.locals[name] != nil {
		p.visit(p.module.locals[name])
	}
	if traversal.RootName() != "data" || len(traversal) < 3 {
		return
	}
	kind, _ := traversal[1].(hcl.TraverseAttr)
	name, _ := traversal[2].(hcl.TraverseAttr)
	for _, block := range p.module.blocks {
		if block.Type != "data" || !slices.Equal(block.Labels, []string{kind.Name, name.Name}) {
			continue
		}
		p.visit(block.Body)
		// These are the arguments of kubectl_path_documents, kubectl_filename_list and local_file.
		for _, argument := range []string{"pattern", "filename"} {
			if written := block.Body.Attributes[argument]; written != nil {
				p.paths = append(p.paths, p.pathOf(written.Expr))
			}
		}
	}
}

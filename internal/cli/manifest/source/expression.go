package source

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source/terraform"
)

// Expression is a value in a Terraform configuration that only Terraform can work out.
type Expression struct {
	// Placeholder stands for it in the document's text, as ${var.name} does.
	Placeholder string
	// IsReference is true if the placeholder is also the expression, and means the same anywhere in its module.
	IsReference bool

	line int
}

// FromState is the way out wherever Terraform computes a value.
const FromState = "run `terraform show -json` and pipe it to this command with `-f -`, or use " + fromCluster

// withPlaceholders returns a copy of a tree in which what Terraform computes is a placeholder, and records each.
func (d *Document) withPlaceholders(n *yaml.Node) *yaml.Node {
	original := resolve(n)
	copied := *original
	line := 0
	var value strings.Builder
	for text := range strings.Lines(original.Value) {
		line++
		value.WriteString(terraform.ReplaceComputed(text, func(reference string) string {
			e := Expression{Placeholder: "${" + cmp.Or(reference, "expression") + "}", IsReference: reference != "", line: lineInScalar(original, line)}
			d.Expressions = append(d.Expressions, e)
			return e.Placeholder
		}))
	}
	copied.Value = value.String()
	copied.Content = make([]*yaml.Node, len(original.Content))
	for i, member := range original.Content {
		copied.Content[i] = d.withPlaceholders(member)
	}
	return &copied
}

// ExpressionsIn returns those of the document's expressions that stand in a text.
func (d *Document) ExpressionsIn(text string) []Expression {
	return slices.DeleteFunc(slices.Clone(d.Expressions), func(e Expression) bool { return !strings.Contains(text, e.Placeholder) })
}

// ReportExpressions returns an error for each expression, or only a warning for a reference if those can be kept.
func (d *Document) ReportExpressions(keepReferences bool) Findings {
	var findings Findings
	for _, e := range d.Expressions[:min(len(d.Expressions), maxReports)] {
		severity, message := Error, "Terraform computes this value; "
		switch {
		case e.IsReference && keepReferences:
			severity, message = Warning, "Terraform computes "+e.Placeholder+", so it is not checked; for its value, "
		case e.IsReference:
			message = "Terraform computes " + e.Placeholder + ", which only `tenon convert --to hcl` can keep; for its value, "
		}
		findings = append(findings, d.reportAt(severity, e.line, nil, message+FromState))
	}
	return findings
}

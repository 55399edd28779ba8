package render

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// shortLine is the longest list or object that is written on one line.
const shortLine = 60

// expression is HCL that is written as it is.
type expression string

// HCL returns the declarations as formatted Terraform resources, in which pools refer to their classes.
// Each of those in existing gets an import block.
func HCL(declarations, existing []*source.Declaration) ([]byte, source.Findings, error) {
	declarations = ordered(declarations)
	labels := resourceLabels(declarations)
	kinds := schema.Cache{}
	var blocks []string
	var notes source.Findings
	for _, d := range declarations {
		kind, err := kinds.Load(d.Kind)
		if err != nil {
			return nil, nil, err
		}
		if len(d.Labels)+len(d.Annotations) > 0 {
			notes.Notef(d, source.Path("metadata"),
				"dropped the object's own labels and annotations, which Terraform's resources do not set; those of its nodes are kept")
		}
		w := writer{references: d.References()}
		var head []string
		if d.Kind != v1.KindClusterSettings {
			head = append(head, "name = "+w.text(d.Name)+"\n")
		}
		spec := runtime.DeepCopyJSON(d.Spec)
		if class := classOf(d, declarations); class != nil {
			address := resourceType(class.Kind) + "." + labels[class]
			head[0] += "node_class_revision = " + address + ".revision\n"
			// classOf found a name at this path.
			spec["template"].(map[string]any)["spec"].(map[string]any)["nodeClassRef"] = map[string]any{"name": expression(address + ".name")}
		}
		body := strings.Join(append(head, paragraphs(w.attributes(kind.Spec, spec))...), "\n")
		blocks = append(blocks, fmt.Sprintf("resource %q %q {\n%s}\n", resourceType(d.Kind), labels[d], body))
		if slices.Contains(existing, d) {
			blocks = append(blocks, fmt.Sprintf("import {\nto = %s.%s\nid = %s\n}\n", resourceType(d.Kind), labels[d], w.text(d.Name)))
		}
	}
	return hclwrite.Format([]byte(strings.Join(blocks, "\n"))), notes, nil
}

// resourceType returns the Terraform resource of a kind, such as tenon_ec2_node_class.
func resourceType(kind string) string { return "tenon_" + schema.SnakeCase(kind) }

var notInLabels = regexp.MustCompile(`[^a-zA-Z0-9]+`)

// resourceLabels gives each declaration an identifier that no other of its kind has.
func resourceLabels(declarations []*source.Declaration) map[*source.Declaration]string {
	labels := map[*source.Declaration]string{}
	taken := map[string]bool{}
	for _, d := range declarations {
		base := strings.ToLower(strings.Trim(notInLabels.ReplaceAllString(d.Name, "_"), "_"))
		if !hclsyntax.ValidIdentifier(base) {
			base = "_" + base
		}
		label := base
		for n := 2; taken[d.Kind+"."+label]; n++ {
			label = fmt.Sprint(base, "_", n)
		}
		labels[d] = label
		taken[d.Kind+"."+label] = true
	}
	return labels
}

// paragraphs sets attributes of several lines apart from the others, which come first.
func paragraphs(attributes []string) []string {
	all := []string{""}
	for _, attribute := range attributes {
		if strings.Contains(attribute, "\n") {
			all = append(all, attribute+"\n")
		} else {
			all[0] += attribute + "\n"
		}
	}
	return slices.DeleteFunc(all, func(paragraph string) bool { return paragraph == "" })
}

// writer writes the values of one declaration.
type writer struct {
	// references are the placeholders that were references in the Terraform that it was read from, and become such again.
	references []string
}

// attributes returns the entries of an object or map. The schema tells field names, which change case, from users' keys.
func (w writer) attributes(f *schema.Field, object map[string]any) []string {
	var written []string
	for _, key := range slices.Sorted(maps.Keys(object)) {
		name := key
		member := f.Element
		if f.Type == schema.Object {
			member = f.Field(key)
			name = member.SnakeName
		} else if !hclsyntax.ValidIdentifier(key) || slices.Contains([]string{"for", "null", "true", "false"}, key) {
			name = w.template(key)
		}
		written = append(written, name+" = "+w.value(member, object[key], f.Type == schema.Object))
	}
	return written
}

// value writes a value. A heredoc must end its line, which only a field's value may be relied on to do.
func (w writer) value(f *schema.Field, v any, mayUseHeredoc bool) string {
	switch v := v.(type) {
	case map[string]any:
		return enclose("{", w.attributes(f, v), "}", "", " ")
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = w.value(f.Element, item, false)
		}
		return enclose("[", items, "]", ",", "")
	case string:
		if mayUseHeredoc && suitsHeredoc(v) {
			return "<<EOT\n" + w.escape(v, strings.NewReplacer("${", "$${", "%{", "%%{").Replace) + "EOT"
		}
		return w.text(v)
	}
	return fmt.Sprint(v)
}

// text writes a string, or the reference that is all of it.
func (w writer) text(text string) string {
	if slices.Contains(w.references, text) {
		return text[len("${") : len(text)-len("}")]
	}
	return w.template(text)
}

func (w writer) template(text string) string {
	return `"` + w.escape(text, func(literal string) string {
		written := quoted(literal)
		return written[1 : len(written)-1]
	}) + `"`
}

// escape applies a function to the text around references.
func (w writer) escape(text string, literal func(string) string) string {
	for _, reference := range w.references {
		if before, after, found := strings.Cut(text, reference); found {
			// A dollar sign would turn the reference that follows it into text.
			trimmed := strings.TrimRight(before, "$")
			if trimmed != before {
				reference = `${"` + before[len(trimmed):] + `"}` + reference
			}
			return w.escape(trimmed, literal) + reference + w.escape(after, literal)
		}
	}
	return literal(text)
}

func enclose(open string, items []string, end, lineEnd, padding string) string {
	line := strings.Join(items, ", ")
	switch {
	case len(items) == 0:
		return open + end
	case len(line) <= shortLine && !strings.Contains(line, "\n"):
		return open + padding + line + padding + end
	}
	return open + "\n" + strings.Join(items, lineEnd+"\n") + lineEnd + "\n" + end
}

// suitsHeredoc reports whether text has several lines and would come back from a heredoc byte for byte.
func suitsHeredoc(text string) bool {
	return strings.HasSuffix(text, "\n") && !strings.Contains(text, "EOT") && !strings.Contains(text, "$${") && !strings.Contains(text, "%%{") &&
		!strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' })
}

// quoted escapes placeholders too. A $ or % before another is written as a
// code, because HCL reads a run of them before a brace differently from how it was escaped.
func quoted(text string) string {
	written := string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes())
	return doubledMarks.ReplaceAllStringFunc(written, func(run string) string {
		return strings.Repeat(fmt.Sprintf(`\u%04x`, run[0]), len(run)-2) + "{"
	})
}

var doubledMarks = regexp.MustCompile(`\${3,}\{|%{3,}\{`)

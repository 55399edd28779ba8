package source

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// This file tells that something holds a pool even where it cannot be read, so that no pool is passed over in silence.

const declaredKinds = `NodePool|EC2NodeClass|NodeClass|Provisioner|AWSNodeTemplate|NodeOverlay|CapacityBuffer|ClusterSettings`

var (
	declaredKind = regexp.MustCompile(`^(` + declaredKinds + `)$`)
	// kindInText matches a kind in YAML, JSON, HCL and most programming languages.
	kindInText = regexp.MustCompile(`\b[kK]ind\\?["']?\s*[:=]\s*\\?["']?(` + declaredKinds + `)\b`)
	// groupInText tells these kinds from their namesakes in other APIs.
	groupInText    = regexp.MustCompile(`(?i)karpenter|tenon\.sh|nodeClassRef`)
	ownGroupInText = regexp.MustCompile(`tenon\.sh/v1`)
	commentLine    = regexp.MustCompile(`^\s*(#|//)`)
)

// poolFields are fields that only pools and classes have, as charts and modules spell them.
const poolFields = `node_?class_?ref|(ami|subnet|security_?group)_?selector_?terms|consolidation_?policy|ttl_?seconds_?after_?empty`

var (
	poolFieldKey    = regexp.MustCompile(`(?i)(^|\.)(` + poolFields + `)($|[.\[])`)
	poolFieldInText = regexp.MustCompile(`(?i)\b(` + poolFields + `)["']?\s*[:=]`)
)

// mention is a place that holds a pool, a class or settings.
type mention struct {
	line int
	// what is such as "a NodePool".
	what string
	// own is true for Tenon's objects, and whole is false where only some fields of a pool were seen.
	own, whole bool
}

const poolSettings = "settings of a pool or class"

func withArticle(kind string) string {
	if strings.IndexAny(kind, "AEIO") == 0 {
		return "an " + kind
	}
	return "a " + kind
}

// objectInText finds an object in text of any language, which starts on the given line.
func objectInText(text string, line int) *mention {
	// A reference to an object has neither.
	hasBody := strings.Contains(text, "spec") || strings.Contains(text, "metadata")
	if !hasBody || !strings.Contains(text, "ind") || !kindInText.MatchString(text) || !groupInText.MatchString(text) {
		return nil
	}
	offset, match := firstOutsideComments(text, kindInText)
	if match == nil {
		return nil
	}
	return &mention{line: line + offset, what: withArticle(match[1]), own: ownGroupInText.MatchString(text), whole: true}
}

// mentionInText is objectInText that also finds the fields from which a chart or module makes an object.
func mentionInText(text string, line int) *mention {
	if m := objectInText(text, line); m != nil {
		return m
	}
	// Matching without regard to case is slow, and most text has none of these.
	lower := strings.ToLower(text)
	if !slices.ContainsFunc([]string{"class", "selector", "consolidation", "ttl"}, func(word string) bool { return strings.Contains(lower, word) }) {
		return nil
	}
	if offset, match := firstOutsideComments(text, poolFieldInText); match != nil {
		return &mention{line: line + offset, what: poolSettings}
	}
	return nil
}

var poolsAssigned = regexp.MustCompile(`(?i)\b` + poolsName + `\s*=\s*[{\[]\s*($|[^\s}\]])`)

// poolsInInputs finds a list of Karpenter's pools among the inputs of a module.
func poolsInInputs(text string) *mention {
	if offset, match := firstOutsideComments(text, poolsAssigned); match != nil && groupInText.MatchString(text) {
		return &mention{line: 1 + offset, what: poolSettings}
	}
	return nil
}

func firstOutsideComments(text string, pattern *regexp.Regexp) (offset int, match []string) {
	for line := range strings.Lines(text) {
		if match = pattern.FindStringSubmatch(line); match != nil && !commentLine.MatchString(line) {
			return offset, match
		}
		offset++
	}
	return 0, nil
}

func typeOf(n *yaml.Node) k8sschema.GroupVersionKind {
	return k8sschema.FromAPIVersionAndKind(scalar(n, "apiVersion"), scalar(n, "kind"))
}

func isOwnGroup(group string) bool {
	return group == v1.Group || strings.HasSuffix(group, "."+v1.Group)
}

// isDeclared reports whether objects of the type become a pool, a class or settings, or are refused as such.
func isDeclared(t k8sschema.GroupVersionKind) bool {
	switch t.Group {
	case v1.Group, "karpenter.sh", "karpenter.k8s.aws":
		// Any kind but those that controllers make counts, so that a misspelt one is reported.
		return !slices.Contains([]string{v1.KindNodeClaim, v1.KindNodePoolRevision, "Machine"}, t.Kind)
	}
	if !declaredKind.MatchString(t.Kind) {
		return false
	}
	return isOwnGroup(t.Group) || Closest(t.Group, []string{v1.Group, "karpenter.sh", "karpenter.k8s.aws", "eks.amazonaws.com", "autoscaling.x-k8s.io"}) != ""
}

// isDeclaration tells such an object from a reference to one, which has no spec.
func isDeclaration(n *yaml.Node) bool {
	return n != nil && n.Kind == yaml.MappingNode && lookup(n, "spec").key != nil && isDeclared(typeOf(n))
}

// objectInTree finds an object at any depth, also inside text.
func objectInTree(n *yaml.Node) *mention {
	switch n = resolve(n); {
	case n == nil:
	case isDeclaration(n):
		t := typeOf(n)
		return &mention{line: n.Line, what: withArticle(t.Kind), own: isOwnGroup(t.Group), whole: true}
	case n.Kind == yaml.ScalarNode:
		m := objectInText(n.Value, 1)
		if m != nil {
			m.line = lineInScalar(n, m.line)
		}
		return m
	default:
		for _, child := range n.Content {
			if m := objectInTree(child); m != nil {
				return m
			}
		}
	}
	return nil
}

// lineInScalar returns the line in the file of a line of a scalar's text.
func lineInScalar(n *yaml.Node, line int) int {
	if n.Style&yaml.LiteralStyle != 0 {
		return n.Line + line
	}
	return n.Line
}

// severity is that of an object that cannot be read. Whoever keeps Tenon's own objects in such a place
// applies them by other means, so a folder that holds them can still be checked.
func (m *mention) severity(named bool) Severity {
	if m.own && !named {
		return Warning
	}
	return Error
}

// unread says what a file holds, why that is not read, and what to do.
func (m *mention) unread(severity Severity, file, why string) Finding {
	return Finding{Severity: severity, File: file, Line: m.line, Message: "this holds " + m.what + " that cannot be read: " + why}
}

// fromCluster is the way out that works for any tool.
const fromCluster = "`tenon convert --from-cluster`"

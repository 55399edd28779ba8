package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// betweenJSONObjects matches where one JSON object ends a line and the next begins one, as jq and kubectl print them.
var betweenJSONObjects = regexp.MustCompile(`(\}\s*\n)(\{\s*")`)

// parseYAML returns the root of each document in a text. JSON is read as the YAML that it is.
func parseYAML(text []byte, u *usage) ([]*yaml.Node, error) {
	// YAML wants a marker between documents. It goes on the object's own line, so that line numbers hold.
	text = betweenJSONObjects.ReplaceAll(text, []byte("${1}--- ${2}"))
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	checker := sizeChecker{sizes: map[*yaml.Node]treeSize{}, usage: u}
	var roots []*yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if fault, ok := errors.AsType[*yaml.LoadError](err); ok {
			return nil, syntaxError(fault, text)
		}
		if err != nil {
			return nil, err
		}
		for _, root := range document.Content {
			if _, err := checker.measure(root, 1); err != nil {
				return nil, err
			}
			roots = append(roots, root)
		}
	}
}

const (
	renderFirst    = "this looks like a Helm template, so render it first with `helm template`"
	notYAML        = "it is inside a script or other text; pass the YAML that is made from that, or use " + fromCluster
	usePlainSpaces = "replace the no-break spaces, which text copied from a web page has, with plain ones"
)

// syntaxError returns the parser's complaint with its line and, if the cause is a common one, the way out.
func syntaxError(fault *yaml.LoadError, text []byte) error {
	line := fault.Mark.Line
	if fault.Stage == yaml.ReaderStage {
		// The parser checks characters ahead of counting lines, so only the offset is right.
		line = 1 + bytes.Count(text[:min(fault.Mark.Index, len(text))], []byte("\n"))
	}
	// The parser often notices a fault on the line after it.
	var near string
	number := 0
	for content := range bytes.Lines(text) {
		number++
		if number == line-1 || number == line {
			near += "\n" + string(content)
		}
	}
	if advice := templateAdvice(text); advice != "" {
		return &lineError{line, advice}
	}
	message := "not valid YAML or JSON: " + fault.Message
	if advice := syntaxAdvice(fault, near); advice != "" {
		message += "; " + advice
	} else if !startsLikeYAML.Match(text) && mentionInText(string(text), 1) != nil {
		message += "; it holds a pool or class, but " + notYAML
	}
	return &lineError{line, message}
}

var (
	terraformDirective = regexp.MustCompile(`(?m)^[ \t]*%\{~?\s*(if|for)\s`)
	helmAction         = regexp.MustCompile(`(?m)^[ \t]*\{\{-?\s*(if|range|with|include|define|template|toYaml|/\*|\$)`)
	jinjaStatement     = regexp.MustCompile(`(?m)^[ \t]*\{%[-+]?\s*(if|for|set)\s`)
	startsLikeYAML     = regexp.MustCompile(`\A(\s*(#[^!].*|#|---)\n)*\s*([{\[-]|[\w"']+:)`)
)

// templateAdvice names the language of a template. The parser's complaint about one would only mislead.
func templateAdvice(text []byte) string {
	switch {
	case terraformDirective.Match(text):
		return "this is a Terraform template, with %{ } directives; pass the .tf file that renders it, or " + FromState
	case helmAction.Match(text):
		return renderFirst
	case jinjaStatement.Match(text):
		return "this is a Jinja template; render it first, or use " + fromCluster
	}
	return ""
}

var tabIndent = regexp.MustCompile(`\n *\t`)

func syntaxAdvice(fault *yaml.LoadError, near string) string {
	switch {
	case fault.Stage == yaml.ReaderStage:
		return "remove any control character, and save the file as UTF-8"
	case strings.Contains(fault.Message, "Unicode character escape"):
		return `write the character itself in place of a pair such as \ud83d\ude00, as 'jq .' does`
	case strings.Contains(fault.Message, "<document start>"):
		return "put a line of --- between objects, or join JSON values into one array with 'jq -s flatten'"
	case fault.Stage == yaml.ScannerStage && tabIndent.MatchString(near):
		return "indent with spaces, not tabs"
	case strings.Contains(near, "\n```"):
		return "remove the Markdown fence"
	case strings.Contains(near, "\u00a0"):
		return usePlainSpaces
	case strings.Contains(near, "{{"):
		return renderFirst
	case strings.Contains(near, "%{"):
		return "this looks like a Terraform template; pass the .tf file that renders it, or " + FromState
	case strings.Contains(near, "${"):
		return "put quotes around a ${PLACEHOLDER} that is inside [ ] or { }"
	}
	return ""
}

// sizeChecker refuses trees that are too deep, or that their aliases would blow up. It visits each node once.
type sizeChecker struct {
	// sizes holds the anchored nodes that have been measured.
	sizes map[*yaml.Node]treeSize
	usage *usage
}

type treeSize struct{ values, depth int }

// bytesPerValue makes long text count as many values, since each alias of it is written out in full.
const bytesPerValue = 64

func (c *sizeChecker) measure(n *yaml.Node, depth int) (treeSize, error) {
	total := treeSize{values: 1 + len(n.Value)/bytesPerValue, depth: 1}
	if n.Kind == yaml.AliasNode {
		var measured bool
		total, measured = c.sizes[n.Alias]
		if !measured {
			return total, &lineError{n.Line, fmt.Sprintf("the alias *%s is inside its own anchor", n.Value)}
		}
		c.usage.aliased += total.values
		if c.usage.aliased > maxAliased {
			return total, &limitError{fmt.Sprintf("by line %d, aliases add more than %d values to the input; use fewer of them", n.Line, maxAliased)}
		}
	}
	if depth+total.depth-1 > maxDepth {
		return total, &lineError{n.Line, fmt.Sprintf("values are nested more than %d deep, which no manifest needs", maxDepth)}
	}
	for _, child := range n.Content {
		size, err := c.measure(child, depth+1)
		if err != nil {
			return total, err
		}
		total = treeSize{total.values + size.values, max(total.depth, size.depth+1)}
	}
	if n.Anchor != "" {
		c.sizes[n] = total
	}
	return total, nil
}

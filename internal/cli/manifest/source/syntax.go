package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseTrees returns the root of each document in a text.
func parseTrees(text []byte, u *usage) ([]*yaml.Node, error) {
	parse := parseYAML
	// What looks like JSON and is not may still be YAML, as with a comment or a trailing comma.
	isJSON, jsonErr := checkJSON(text)
	if isJSON {
		parse = parseJSON
	}
	roots, err := parse(text)
	if err != nil {
		return nil, cmp.Or(jsonErr, err)
	}
	m := meter{sizes: map[*yaml.Node]extent{}, usage: u}
	for _, root := range roots {
		if _, err := m.measure(root, 1); err != nil {
			return nil, err
		}
	}
	return roots, nil
}

func parseYAML(text []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, explainSyntax(err, text)
		}
		roots = append(roots, document.Content...)
	}
}

var syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

// explainSyntax adds the likely cause. The parser's line is where it noticed, which may be just before the fault.
func explainSyntax(err error, text []byte) error {
	match := syntaxError.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	line, _ := strconv.Atoi(match[1])
	message := "not valid YAML or JSON: " + match[2]
	number := 0
	for content := range strings.Lines(string(text)) {
		if number++; number < line-1 || number > line+2 {
			continue
		}
		switch indent := content[:len(content)-len(strings.TrimLeft(content, " \t"))]; {
		case strings.Contains(indent, "\t"):
			return &lineError{number, message + "; indent with spaces, not tabs"}
		case strings.HasPrefix(content, "```"):
			return &lineError{number, message + "; remove the Markdown fence"}
		case strings.Contains(content, ":\u00a0"):
			return &lineError{number, message + "; replace the no-break space after the colon with a plain one"}
		case strings.Contains(content, "{{"):
			return &lineError{number, message + "; " + renderFirst}
		case strings.Contains(content, "${"):
			return &lineError{number, message + "; put quotes around a ${PLACEHOLDER} that is inside [ ] or { }"}
		}
	}
	return &lineError{line, message}
}

const renderFirst = "this looks like a Helm template, so render it first with `helm template`"

// meter refuses trees that are too deep, or that their aliases would blow up. It visits each node once.
type meter struct {
	// sizes holds the anchored nodes that have been measured.
	sizes map[*yaml.Node]extent
	usage *usage
}

type extent struct{ values, depth int }

// bytesPerValue makes long text count as many values.
const bytesPerValue = 64

func (m *meter) measure(n *yaml.Node, depth int) (extent, error) {
	total := extent{values: 1 + len(n.Value)/bytesPerValue, depth: 1}
	if n.Kind == yaml.AliasNode {
		var done bool
		if total, done = m.sizes[n.Alias]; !done {
			return total, &lineError{n.Line, fmt.Sprintf("the alias *%s is inside its own anchor", n.Value)}
		}
		if m.usage.aliased += total.values; m.usage.aliased > maxAliased {
			return total, &limitError{fmt.Sprintf("by line %d, aliases add more than %d values to the input; use fewer of them", n.Line, maxAliased)}
		}
	}
	if depth+total.depth-1 > maxDepth {
		return total, &lineError{n.Line, fmt.Sprintf("values are nested more than %d deep, which no manifest needs", maxDepth)}
	}
	for _, child := range n.Content {
		size, err := m.measure(child, depth+1)
		if err != nil {
			return total, err
		}
		total = extent{total.values + size.values, max(total.depth, size.depth+1)}
	}
	if n.Anchor != "" {
		m.sizes[n] = total
	}
	return total, nil
}

package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// jsonStart tells JSON from YAML's flow style, whose keys seldom have quotes.
var jsonStart = regexp.MustCompile(`^[\s[]*\{\s*"`)

// checkJSON reports whether the text is one or more JSON objects or arrays. If it was meant as
// JSON and is not, fault says where it breaks.
func checkJSON(text []byte) (valid bool, fault error) {
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		rest := bytes.TrimLeft(text[decoder.InputOffset():], " \t\n")
		switch {
		case len(rest) == 0:
			return decoder.InputOffset() > 0, nil
		case rest[0] != '{' && rest[0] != '[':
			return false, nil
		case decoder.Decode(new(json.RawMessage)) != nil:
			return false, jsonFault(text, rest)
		}
	}
}

// jsonFault locates the error in the first value of rest, which is the end of text. A decoder's own offsets skip what lies between values.
func jsonFault(text, rest []byte) error {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(rest, new(json.RawMessage)))
	if !ok || !jsonStart.Match(rest) {
		return nil
	}
	before := text[:len(text)-len(rest)+int(syntax.Offset)-1]
	return &lineError{1 + bytes.Count(before, []byte("\n")), "not valid JSON: " + syntax.Error()}
}

// parseJSON reads one JSON value after another into YAML's nodes. The YAML parser
// would refuse such a stream, as jq writes it, and escaped surrogate pairs.
func parseJSON(text []byte) ([]*yaml.Node, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	open := []*yaml.Node{{}}
	for line, counted := 1, int64(0); len(open) <= 2*maxDepth; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && len(open) == 1 {
			return open[0].Content, nil
		} else if err != nil {
			return nil, err
		}
		line, counted = line+bytes.Count(text[counted:decoder.InputOffset()], []byte("\n")), decoder.InputOffset()
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		n, parent := jsonNode(token), open[len(open)-1]
		n.Line, parent.Content = line, append(parent.Content, n)
		if n.Kind != yaml.ScalarNode {
			open = append(open, n)
		}
	}
	// What has been read is enough for the meter to refuse.
	return open[0].Content, nil
}

func jsonNode(token json.Token) *yaml.Node {
	switch token := token.(type) {
	case json.Delim:
		if token == '{' {
			return &yaml.Node{Kind: yaml.MappingNode}
		}
		return &yaml.Node{Kind: yaml.SequenceNode}
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: token}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}
}

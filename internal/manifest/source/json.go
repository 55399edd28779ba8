package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// isJSON reports whether the text is one or more JSON objects or arrays.
func isJSON(text []byte) bool {
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		rest := bytes.TrimLeft(text[decoder.InputOffset():], " \t\n")
		if len(rest) == 0 {
			return decoder.InputOffset() > 0
		}
		if (rest[0] != '{' && rest[0] != '[') || decoder.Decode(new(json.RawMessage)) != nil {
			return false
		}
	}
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

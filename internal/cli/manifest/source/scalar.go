package source

import (
	"encoding/json"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

var (
	// placeholder matches ${NAME}, and what examples write for their reader to replace: <<NAME>>, <NAME> and <your-name>.
	placeholder = regexp.MustCompile(`\$\{[A-Za-z_][^{}\n]*\}|<<[\w-]+>>|<[A-Z][A-Z0-9_-]+>|<[a-z]+([_-][a-z]+)+>`)
	// Parsing a quantity takes time that grows with its exponent.
	hugeExponent = regexp.MustCompile(`[eE][+-]?[0-9]{3}`)
)

// maxQuantityLength is far more than a real quantity needs. Parsing slows down with the number of digits.
const maxQuantityLength = 64

// HasPlaceholder reports whether text holds a placeholder such as ${NAME}.
func HasPlaceholder(text string) bool { return placeholder.MatchString(text) }

func isScalarType(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Map:
		return false
	case reflect.Slice:
		return t.Elem().Kind() == reflect.Uint8
	case reflect.Struct:
		return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
	}
	return true
}

func (w *walker) scalar(n *yaml.Node, t reflect.Type, path schema.Path) any {
	if n.Kind != yaml.ScalarNode {
		return w.reject(n, path, "a single value belongs here; found %s", describe(n))
	}
	if HasPlaceholder(n.Value) {
		w.out.Placeholders = append(w.out.Placeholders, path)
		return n.Value
	}
	if w.document.converts {
		n = converted(n)
	}
	switch t.Kind() {
	case reflect.String, reflect.Slice:
		// The text is taken as written, so that 1.30 and 012345 keep their zeros.
		if tag := n.ShortTag(); tag == "!!int" || tag == "!!float" || tag == "!!bool" {
			w.noteUnquoted(path)
		}
		return n.Value
	case reflect.Bool:
		var value bool
		// Decoding takes yes, no, on and off as well, as kubectl does.
		if n.Style != 0 || n.Decode(&value) != nil {
			return w.reject(n, path, "true or false belongs here, without quotes")
		}
		return value
	case reflect.Struct:
		return w.unmarshaler(n, t, path)
	}
	value, ok := wholeNumber(n)
	if !ok {
		return w.reject(n, path, "a whole number belongs here, without quotes")
	}
	if reflect.Zero(t).CanInt() && t.OverflowInt(value) {
		return w.reject(n, path, "the number is too large")
	}
	return value
}

// converted returns text that spells a whole number or a boolean as one.
func converted(n *yaml.Node) *yaml.Node {
	if number, err := strconv.ParseInt(n.Value, 10, 64); err == nil && strconv.FormatInt(number, 10) == n.Value {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!int", Value: n.Value, Line: n.Line}
	}
	if n.Value == "true" || n.Value == "false" {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: n.Value, Line: n.Line}
	}
	return n
}

func wholeNumber(n *yaml.Node) (int64, bool) {
	var value float64
	isNumber := n.ShortTag() == "!!int" || n.ShortTag() == "!!float"
	if !isNumber || n.Decode(&value) != nil {
		return 0, false
	}
	// A float64 holds every whole number up to this.
	const exact = 1 << 53
	return int64(value), value == math.Trunc(value) && math.Abs(value) <= exact
}

// unmarshaler reads a type with a JSON form of its own: a quantity, a time, or a count or percentage.
func (w *walker) unmarshaler(n *yaml.Node, t reflect.Type, path schema.Path) any {
	var value any = n.Value
	if number, ok := wholeNumber(n); ok {
		value = number
	} else if n.ShortTag() == "!!float" {
		w.noteUnquoted(path)
	}
	isQuantity := t == reflect.TypeFor[resource.Quantity]()
	slowToParse := isQuantity && (len(n.Value) > maxQuantityLength || hugeExponent.MatchString(n.Value))
	encoded, err := json.Marshal(value)
	if err == nil && !slowToParse && json.Unmarshal(encoded, reflect.New(t).Interface()) == nil {
		return value
	}
	if isQuantity {
		return w.reject(n, path, "%.40q is not a quantity; write one such as 2, 500m, 64Gi or 100G", n.Value)
	}
	return w.reject(n, path, "%.40q is not a valid %s", n.Value, strings.ToLower(t.Name()))
}

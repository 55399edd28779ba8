package source

import (
	"bytes"
	"fmt"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// lineError is a fault in a file's text.
type lineError struct {
	line    int
	message string
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.message) }

// ToUTF8 decodes a file as its byte-order mark says, or as UTF-8 if it has none.
// It drops every mark, because joining files leaves some in the middle.
func ToUTF8(data []byte) ([]byte, error) {
	dropMarks := runes.Remove(runes.Predicate(func(r rune) bool { return r == '\ufeff' }))
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator, dropMarks), data)
	if err != nil {
		return nil, &lineError{1 + bytes.Count(text, []byte("\n")), "this line is not UTF-8 text; save the file as UTF-8"}
	}
	return text, nil
}

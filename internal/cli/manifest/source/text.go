package source

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// lineError is a fault in a file's text.
type lineError struct {
	line    int
	message string
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.message) }

// ToUTF8 returns a file's text as UTF-8, with plain line ends and no byte-order marks.
func ToUTF8(data []byte) ([]byte, error) {
	// Without a mark, UTF-16 shows in the zero half of the first ASCII character.
	fallback := transform.Transformer(transform.Nop)
	switch {
	case len(data) >= 2 && data[0] != 0 && data[1] == 0:
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case len(data) >= 2 && data[0] == 0 && data[1] != 0:
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	// The decoder for a UTF-8 mark would replace bad bytes instead of failing.
	text, _, err := transform.Bytes(unicode.BOMOverride(fallback), bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return nil, errors.New("it is neither UTF-8 nor UTF-16; save it as UTF-8")
	}
	// A mark inside the text comes from joining files, and Ctrl-Z at its end from DOS's copy.
	for _, swap := range [][2]string{{"\r\r\n", "\n"}, {"\r\n", "\n"}, {"\r", "\n"}, {"\n\ufeff", "\n"}} {
		if bytes.Contains(text, []byte(swap[0])) { // ReplaceAll copies the text even if it replaces nothing.
			text = bytes.ReplaceAll(text, []byte(swap[0]), []byte(swap[1]))
		}
	}
	text = bytes.TrimSuffix(text, []byte("\x1a"))
	line := 0
	for content := range bytes.Lines(text) {
		if line++; !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
			return nil, &lineError{line, "this line is not UTF-8 text; save the file as UTF-8"}
		}
		if bytes.HasPrefix(bytes.TrimLeft(content, " "), []byte("\u00a0")) {
			return nil, &lineError{line, "this line is indented with no-break spaces, as text copied from a web page is; use plain spaces"}
		}
	}
	return text, nil
}

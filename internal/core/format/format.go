// Package format formats counts and long texts for messages.
package format

import (
	"fmt"
	"strings"
	"unicode"
)

// Count writes a number with its noun, which must take a plain "s": "1 node", "2 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Truncate cuts a text to at most limit bytes of valid UTF-8, and marks the cut with three dots.
func Truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

// List joins up to limit names with commas, and counts the rest: "a, b and 3 more".
func List(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

// OneLine replaces line breaks, tabs and other control characters with spaces, so that text from elsewhere
// cannot break a table or steer a terminal.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

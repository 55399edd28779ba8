// Package format formats counts and long texts for messages.
package format

import (
	"fmt"
	"strings"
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

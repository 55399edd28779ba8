package terraform

import (
	"encoding/hex"
	"regexp"
	"strings"
)

// A value that only Terraform can work out stands in a tree as a mark. A mark is made of characters that mean nothing
// in YAML, so the text around it parses as it will with the value, and it cannot be taken for the user's own ${NAME}.
const (
	markStart = "\ue000"
	markEnd   = "\ue001"
)

var (
	marks = regexp.MustCompile(markStart + `[0-9a-f]*` + markEnd)
	// aloneOnLine matches a mark that may stand for any amount of YAML, and not only for a value.
	aloneOnLine = regexp.MustCompile(`(?m)^([ \t]*)` + marks.String() + `([ \t\r]*)$`)
)

// mark returns the mark of a reference such as var.name, or, for "", of any other expression.
func mark(reference string) string {
	return markStart + hex.EncodeToString([]byte(reference)) + markEnd
}

// IsComputed reports whether a part of the text is one that only Terraform can work out.
func IsComputed(text string) bool {
	return strings.Contains(text, markStart) && marks.MatchString(text)
}

// ReplaceComputed replaces each such part. The function is given its reference, such as var.name, or "" if it is not one.
func ReplaceComputed(text string, replace func(reference string) string) string {
	return marks.ReplaceAllStringFunc(text, func(m string) string {
		reference, _ := hex.DecodeString(m[len(markStart) : len(m)-len(markEnd)]) // What does not decode is no reference.
		return replace(string(reference))
	})
}

// Package source is the one reader of users' files. It takes them as people keep
// them, and remembers the line of every value so that errors can point at it.
//
// Start at Read, which turns files into Documents, and ValueOf, which reads a Document by a Go type.
// An object that stands inside Terraform, another object or Helm values is a Document like any other.
package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// Severity says what a finding means for the result.
type Severity string

// The severities.
const (
	// Error means that there is no result.
	Error Severity = "error"
	// Warning means that the result may not be what its author wants.
	Warning Severity = "warning"
	// Note reports what a conversion changed or dropped.
	Note Severity = "note"
)

// Finding is something to tell the author of a file.
type Finding struct {
	Severity Severity `json:"severity"`
	File     string   `json:"file"`
	Line     int      `json:"line,omitempty"`
	// Object is such as NodePool/default.
	Object  string `json:"object,omitempty"`
	Path    string `json:"path,omitempty"`
	Message string `json:"message"`
}

// String has the form that editors and CI logs turn into links.
func (f Finding) String() string {
	parts := []string{place(f.File, f.Line), string(f.Severity), f.Object, f.Path, f.Message}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}

func place(file string, line int) string {
	if line > 0 {
		return fmt.Sprintf("%s:%d", file, line)
	}
	return file
}

// Findings is what a command has to say of its files.
type Findings []Finding

// Subject is what a finding can be about: a Document or a Declaration.
type Subject interface {
	Report(severity Severity, path schema.Path, format string, args ...any) Finding
}

// Errorf adds an error about a path of the subject.
func (fs *Findings) Errorf(s Subject, path schema.Path, format string, args ...any) {
	*fs = append(*fs, s.Report(Error, path, format, args...))
}

// Warnf adds a warning about a path of the subject.
func (fs *Findings) Warnf(s Subject, path schema.Path, format string, args ...any) {
	*fs = append(*fs, s.Report(Warning, path, format, args...))
}

// Notef adds a note about a path of the subject.
func (fs *Findings) Notef(s Subject, path schema.Path, format string, args ...any) {
	*fs = append(*fs, s.Report(Note, path, format, args...))
}

// Count returns how many have the severity.
func (fs Findings) Count(severity Severity) int {
	n := 0
	for _, f := range fs {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// Sorted returns them by file and line, without repeats.
func (fs Findings) Sorted() Findings {
	return slices.Compact(slices.SortedFunc(slices.Values(fs), func(a, b Finding) int {
		if order := cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)); order != 0 {
			return order
		}
		return cmp.Compare(a.String(), b.String())
	}))
}

// Err returns the errors, one a line, or nil.
func (fs Findings) Err() error {
	var errs []error
	for _, f := range fs {
		if f.Severity == Error {
			errs = append(errs, errors.New(f.String()))
		}
	}
	return errors.Join(errs...)
}

package awssim

import (
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// apiError is an error as AWS reports it.
type apiError struct {
	status        int
	code, message string
}

func fail(code, format string, args ...any) *apiError {
	return &apiError{status: http.StatusBadRequest, code: code, message: fmt.Sprintf(format, args...)}
}

func (e *apiError) withStatus(status int) *apiError {
	e.status = status
	return e
}

// params is a query-protocol request as a tree: A.1.B=x is the value x at the
// path A, 1, B. Its methods treat a nil tree as empty.
type params struct {
	value  string
	fields map[string]*params
}

func parseParams(form url.Values) *params {
	root := &params{}
	for key, values := range form {
		p := root
		for name := range strings.SplitSeq(key, ".") {
			if p.fields == nil {
				p.fields = map[string]*params{}
			}
			if p.fields[name] == nil {
				p.fields[name] = &params{}
			}
			p = p.fields[name]
		}
		p.value = values[0]
	}
	return root
}

func (p *params) at(path ...string) *params {
	for _, name := range path {
		if p == nil {
			return nil
		}
		p = p.fields[name]
	}
	return p
}

func (p *params) str(path ...string) string {
	p = p.at(path...)
	if p == nil {
		return ""
	}
	return p.value
}

func (p *params) has(path ...string) bool { return p.at(path...) != nil }

func (p *params) flag(path ...string) bool { return p.str(path...) == "true" }

func (p *params) num(path ...string) int {
	n, _ := strconv.Atoi(p.str(path...))
	return n
}

func (p *params) floatOr(name string, fallback float64) float64 {
	if f, err := strconv.ParseFloat(p.str(name), 64); err == nil {
		return f
	}
	return fallback
}

// list returns the children that are numbered from 1.
func (p *params) list(path ...string) []*params {
	var items []*params
	parent := p.at(path...)
	for n := 1; parent.has(strconv.Itoa(n)); n++ {
		items = append(items, parent.at(strconv.Itoa(n)))
	}
	return items
}

func (p *params) strs(path ...string) []string {
	return each(p.list(path...), func(item *params) string { return item.value })
}

// tags reads a list of Key and Value.
func (p *params) tags(path ...string) map[string]string {
	tags := map[string]string{}
	for _, t := range p.list(path...) {
		tags[t.str("Key")] = t.str("Value")
	}
	return tags
}

// tagsFor reads the tags that a request's TagSpecification gives to one type of resource.
func (p *params) tagsFor(resourceType string) map[string]string {
	tags := map[string]string{}
	for _, spec := range p.list("TagSpecification") {
		if spec.str("ResourceType") == resourceType {
			maps.Copy(tags, spec.tags("Tag"))
		}
	}
	return tags
}

// markup is well-formed XML.
type markup string

// el is an XML element. Its name is short because replies nest it deeply.
func el(name string, children ...markup) markup {
	size := 2*len(name) + len("<></>")
	for _, child := range children {
		size += len(child)
	}
	var b strings.Builder
	b.Grow(size)
	b.WriteString("<" + name + ">")
	for _, child := range children {
		b.WriteString(string(child))
	}
	b.WriteString("</" + name + ">")
	return markup(b.String())
}

// text is an element that holds a string, or nothing if the string is empty.
func text(name, value string) markup {
	if value == "" {
		return ""
	}
	return el(name, escape(value))
}

func escape(s string) markup {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(s))
	return markup(b.String())
}

func scalar[T int | int64 | float64 | bool](name string, value T) markup {
	return el(name, markup(fmt.Sprint(value)))
}

func timestamp(name string, t time.Time) markup {
	return text(name, t.UTC().Format("2006-01-02T15:04:05.000Z"))
}

func join(parts ...markup) markup {
	return markup(strings.Join(each(parts, func(m markup) string { return string(m) }), ""))
}

func when(condition bool, m markup) markup {
	if !condition {
		return ""
	}
	return m
}

// set is a list in EC2's form.
func set[T any](name string, items []T, render func(T) markup) markup {
	return el(name, each(items, func(item T) markup { return el("item", render(item)) })...)
}

func tagSet(tags map[string]string) markup {
	return set("tagSet", sortedKeys(tags), func(key string) markup {
		return text("key", key) + el("value", escape(tags[key]))
	})
}

func each[T, U any](items []T, convert func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

func sortedValues[T any](m map[string]T) []T {
	return each(sortedKeys(m), func(key string) T { return m[key] })
}

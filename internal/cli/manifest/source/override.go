package source

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source/terraform"
)

// This file keeps a pool in Helm values from being read where another layer of the release's values may change it.

// checkLayers takes back the pools that were read since the document at first, if the layers meet in one.
func (s *splitter) checkLayers(first int, layers terraform.Layers) {
	if !slices.ContainsFunc(s.documents[first:], isDeclaredDocument) {
		return
	}
	for i, upper := range layers {
		for _, lower := range layers[:i] {
			if isNull(resolve(lower.Root)) || isNull(resolve(upper.Root)) {
				continue
			}
			m, by := overridden(lower.Root, upper.Root)
			if m == nil {
				continue
			}
			holder, other := lower, upper
			if !contains(upper.Root, by) {
				holder, other = upper, lower
			}
			s.report(m.unread(m.severity(s.named), holder.File, fmt.Sprintf("the release may change it at %s; %s", place(other.File, by.Line), renderChart)))
			s.documents = append(s.documents[:first], slices.DeleteFunc(s.documents[first:], isDeclaredDocument)...)
			return
		}
	}
}

func isDeclaredDocument(d *Document) bool { return isDeclared(d.GroupVersionKind) }

func contains(tree, n *yaml.Node) bool {
	tree = resolve(tree)
	return tree == n || slices.ContainsFunc(tree.Content, func(member *yaml.Node) bool { return contains(member, n) })
}

// overridden returns a pool in one of two layers that the other may change, and the value that does so.
// Helm merges maps key by key, and any other value replaces the one below it.
func overridden(lower, upper *yaml.Node) (pool *mention, by *yaml.Node) {
	lower, upper = resolve(lower), resolve(upper)
	unknown := terraform.IsComputed(lower.Value)
	switch merges := upper.Kind == yaml.MappingNode && (lower.Kind == yaml.MappingNode || unknown); {
	case !merges, isObject(lower) && len(upper.Content) > 0:
		if pool = objectInTree(lower); pool != nil || !merges {
			return pool, upper
		}
		return objectInTree(upper), lower
	case isObject(upper) && (unknown || len(lower.Content) > 0):
		return objectInTree(upper), lower
	}
	below := entries(lower)
	if unknown {
		below = []entry{{lower, lower}}
	}
	for _, over := range entries(upper) {
		for _, under := range below {
			if over.key.Value != under.key.Value && !terraform.IsComputed(over.key.Value) && !terraform.IsComputed(under.key.Value) {
				continue
			}
			if pool, by = overridden(under.value, over.value); pool != nil {
				return pool, by
			}
		}
	}
	return nil, nil
}

func isObject(n *yaml.Node) bool { return scalar(n, "apiVersion") != "" && scalar(n, "kind") != "" }

// poolsInName matches the name of a value below a chart's pools, such as nodePools.web.limits.cpu.
var poolsInName = regexp.MustCompile(`(?i)(?:^|\.)` + poolsName + `(\[\d+\]\.|\.)(?P<field>.+)`)

// poolFieldInName tells Karpenter's pools from those of a database, whose limits are below resources.
var poolFieldInName = regexp.MustCompile(`(?i)^([^.]+\.)?(spec\.)?(limits|weight|requirements|disruption|ami_?family|capacity_?type|instance_?(type|famil|categor))`)

// warnOfPoolValues covers values that may make a pool, where nothing else about the release has been said.
func (s *splitter) warnOfPoolValues(r release, values *yaml.Node) {
	if countValues(values) > maxObjectValues {
		return
	}
	for _, l := range leaves(values, nil) {
		match := poolsInName.FindStringSubmatch(l.Key)
		ofPools := match != nil && (poolFieldInName.MatchString(match[poolsInName.SubexpIndex("field")]) || groupInText.MatchString(r.name+r.chart+l.Key+l.Value))
		if ofPools || (kindInName.MatchString(l.Key) && declaredKind.MatchString(l.Value)) {
			m := &mention{line: cmp.Or(lookup(values, l.Path[0].Name).key, values).Line, what: poolSettings}
			s.report(m.unread(Warning, s.file, fromValues))
			return
		}
	}
}

// kindInName matches the name that sets the kind of an object in a list.
var kindInName = regexp.MustCompile(`^\W*\w+\[\d+\]\.kind\W*$`)

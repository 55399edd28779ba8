package source

import (
	"iter"
	"slices"

	"go.yaml.in/yaml/v4"
)

type entry struct{ key, value *yaml.Node }

// resolve follows aliases.
func resolve(n *yaml.Node) *yaml.Node {
	for n != nil && n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool {
	return n == nil || (n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null")
}

// pairs yields a mapping's entries as they are written.
func pairs(mapping *yaml.Node) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		if mapping == nil || mapping.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(mapping.Content, 2) {
			if !yield(entry{resolve(pair[0]), resolve(pair[1])}) {
				return
			}
		}
	}
}

// merged returns the mappings that a << entry names, or false for any other entry.
func (e entry) merged() ([]*yaml.Node, bool) {
	switch {
	case e.key.Value != "<<" || e.key.ShortTag() != "!!merge":
		return nil, false
	case e.value.Kind == yaml.MappingNode:
		return []*yaml.Node{e.value}, true
	}
	return e.value.Content, e.value.Kind == yaml.SequenceNode
}

// entries returns a mapping's own entries, repeats included, and then those that << merges into it.
func entries(mapping *yaml.Node) []entry {
	var all []entry
	var bases []*yaml.Node
	for e := range pairs(mapping) {
		if merged, ok := e.merged(); ok {
			bases = append(bases, merged...)
		} else {
			all = append(all, e)
		}
	}
	if len(bases) == 0 {
		return all
	}
	taken := map[string]bool{}
	for _, e := range all {
		taken[e.key.Value] = true
	}
	for _, base := range bases {
		for _, e := range entries(resolve(base)) {
			if !taken[e.key.Value] {
				taken[e.key.Value] = true
				all = append(all, e)
			}
		}
	}
	return all
}

// lookup returns the first of the entries with the key, or one with nil parts. It copies nothing,
// since it also meets mappings that are too large to be objects.
func lookup(mapping *yaml.Node, key string) entry {
	var inherited entry
	for e := range pairs(mapping) {
		bases, isMerge := e.merged()
		if !isMerge && e.key.Value == key {
			return e
		}
		for _, base := range bases {
			if inherited.key == nil {
				inherited = lookup(resolve(base), key)
			}
		}
	}
	return inherited
}

// countValues returns how many values there are at and below a node, with its aliases written out.
func countValues(n *yaml.Node) int {
	count := 1
	for _, child := range resolve(n).Content {
		count += countValues(child)
	}
	return count
}

// child returns the node under a path of keys, or nil.
func child(n *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		n = lookup(n, key).value
	}
	return n
}

// scalar returns the text under a path of keys, or "".
func scalar(n *yaml.Node, keys ...string) string {
	n = child(n, keys...)
	if isNull(n) || n.Kind != yaml.ScalarNode {
		return ""
	}
	return n.Value
}

// items returns a list's items, and none for any other node.
func items(list *yaml.Node) []*yaml.Node {
	if list == nil || list.Kind != yaml.SequenceNode {
		return nil
	}
	resolved := make([]*yaml.Node, len(list.Content))
	for i, item := range list.Content {
		resolved[i] = resolve(item)
	}
	return resolved
}

// anyScalar reports whether a key or value at or below n matches.
func anyScalar(n *yaml.Node, matches func(string) bool) bool {
	n = resolve(n)
	if n.Kind == yaml.ScalarNode {
		return matches(n.Value)
	}
	return slices.ContainsFunc(n.Content, func(member *yaml.Node) bool { return anyScalar(member, matches) })
}

func textNode(text string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Line: line}
}

func setEntry(mapping *yaml.Node, key string, value *yaml.Node) {
	mapping.Content = append(mapping.Content, textNode(key, value.Line), value)
}

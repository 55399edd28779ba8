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

// scalar returns the text under a path of keys, or "".
func scalar(n *yaml.Node, keys ...string) string {
	for _, key := range keys {
		n = lookup(n, key).value
	}
	if isNull(n) || n.Kind != yaml.ScalarNode {
		return ""
	}
	return n.Value
}

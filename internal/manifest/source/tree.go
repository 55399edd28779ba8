package source

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

type entry struct{ key, value *yaml.Node }

func resolve(n *yaml.Node) *yaml.Node {
	for n != nil && n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool {
	return n == nil || (n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null")
}

// entries returns a mapping's own entries, repeats included, and then those that << merges into it.
func entries(mapping *yaml.Node) []entry {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	var all []entry
	var merged []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := resolve(pair[0]), resolve(pair[1])
		switch {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.MappingNode:
			merged = append(merged, value)
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		default:
			all = append(all, entry{key, value})
		}
	}
	if len(merged) == 0 {
		return all
	}
	taken := map[string]bool{}
	for _, e := range all {
		taken[e.key.Value] = true
	}
	for _, base := range merged {
		for _, e := range entries(resolve(base)) {
			if !taken[e.key.Value] {
				taken[e.key.Value], all = true, append(all, e)
			}
		}
	}
	return all
}

// lookup returns the entry with the key, or one with nil parts.
func lookup(mapping *yaml.Node, key string) entry {
	for _, e := range entries(mapping) {
		if e.key.Value == key {
			return e
		}
	}
	return entry{}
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

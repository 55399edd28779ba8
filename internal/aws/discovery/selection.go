package discovery

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/tenon-sh/tenon/internal/core/resolve"
)

// selection is one list of selector terms, each as the filters that find what it selects.
type selection[T any] struct {
	field, noun string
	// reason is the reason of the Problem that is returned when a term matches nothing.
	reason string
	terms  [][]ec2types.Filter
	find   func(term int) ([]T, error)
	id     func(T) string
	// previous holds the IDs that were selected last time.
	previous []string
	// optional is true if the class works with nothing selected.
	optional bool
}

// selectAll returns what any term selects, sorted by ID.
func (s selection[T]) selectAll(r *resolution) ([]T, error) {
	found := map[string]T{}
	firstEmpty := ""
	for i, term := range s.terms {
		if len(term) == 0 {
			// EC2 would answer with everything in the region.
			return nil, resolve.Problemf(resolve.ReasonInvalid, "%s[%d] is empty; give it an id or tags", s.field, i)
		}
		items, err := s.find(i)
		if err != nil {
			return nil, fmt.Errorf("%s[%d]: %w", s.field, i, err)
		}
		if len(items) == 0 {
			note := fmt.Sprintf("%s[%d] (%s) matches no %s in %s", s.field, i, formatFilters(term), s.noun, r.clients.Region)
			r.warnings = append(r.warnings, note)
			if firstEmpty == "" {
				firstEmpty = note
			}
		}
		for _, item := range items {
			found[s.id(item)] = item
		}
	}
	// Dropping a resource would replace the nodes that use it. A term that suddenly matches nothing is more likely a
	// lost tag or a bad reply, so the resource is dropped only once someone edits the class.
	lost := r.unchanged && slices.ContainsFunc(s.previous, func(id string) bool { _, ok := found[id]; return !ok })
	noneFound := len(found) == 0 && !s.optional
	unusable := lost || noneFound
	if firstEmpty != "" && unusable {
		return nil, resolve.Problemf(s.reason, "%s; correct the term, or tag a %s to match it", firstEmpty, s.noun)
	}
	if noneFound {
		return nil, resolve.Problemf(resolve.ReasonInvalid, "%s is empty; add a term", s.field)
	}
	var items []T
	for _, id := range slices.Sorted(maps.Keys(found)) {
		items = append(items, found[id])
	}
	return items, nil
}

func formatFilters(filters []ec2types.Filter) string {
	pairs := make([]string, len(filters))
	for i, f := range filters {
		pairs[i] = *f.Name + "=" + f.Values[0]
	}
	return strings.Join(pairs, ", ")
}

// toFilters returns one filter for each tag and for each field that has a value. Wildcards in values stay wildcards.
func toFilters(tags, fields map[string]string) []ec2types.Filter {
	var list []ec2types.Filter
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if fields[name] != "" {
			list = append(list, ec2types.Filter{Name: &name, Values: []string{fields[name]}})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, ec2types.Filter{Name: new("tag:" + key), Values: []string{tags[key]}})
	}
	return list
}

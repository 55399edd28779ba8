package discovery

import (
	"fmt"
	"maps"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/tenon-sh/tenon/internal/core/resolve"
)

// selection is one list of selector terms, each as the filters that find what it selects.
type selection[T any] struct {
	field, noun string
	// reason is that of the problem when an answer is too empty to act on.
	reason   string
	terms    [][]ec2types.Filter
	find     func(term int) ([]T, error)
	id       func(T) string
	previous []string
	optional bool
}

// run returns what any term selects, sorted by ID.
func (s selection[T]) run(l *lookup) ([]T, error) {
	found, firstEmpty := map[string]T{}, ""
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
			note := fmt.Sprintf("%s[%d] (%s) matches no %s in %s", s.field, i, describe(term), s.noun, l.clients.Region)
			l.warnings = append(l.warnings, note)
			if firstEmpty == "" {
				firstEmpty = note
			}
		}
		for _, item := range items {
			found[s.id(item)] = item
		}
	}
	// An empty answer must not replace nodes, so something lost to one takes a person's edit to let go.
	lost := l.unchanged && slices.ContainsFunc(s.previous, func(id string) bool { _, ok := found[id]; return !ok })
	if firstEmpty != "" && (lost || len(found) == 0 && !s.optional) {
		return nil, resolve.Problemf(s.reason, "%s; correct the term, or tag a %s to match it", firstEmpty, s.noun)
	}
	if len(found) == 0 && !s.optional {
		return nil, resolve.Problemf(resolve.ReasonInvalid, "%s is empty; add a term", s.field)
	}
	var items []T
	for _, id := range slices.Sorted(maps.Keys(found)) {
		items = append(items, found[id])
	}
	return items, nil
}

func describe(term []ec2types.Filter) string {
	text := ""
	for i, f := range term {
		if i > 0 {
			text += ", "
		}
		text += *f.Name + "=" + f.Values[0]
	}
	return text
}

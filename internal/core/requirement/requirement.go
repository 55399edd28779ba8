// Package requirement matches node labels against the requirements of pools and pods.
// Start with Set. keys.go says which labels follow from the instance type or the offering.
package requirement

import (
	"slices"
	"strconv"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Set is a list of requirements that must all hold. The zero value allows everything.
type Set []v1.Requirement

// New returns the set of the requirements, with aliases replaced by the keys they stand for.
func New(reqs ...v1.Requirement) Set {
	set := slices.Clone(reqs)
	for i := range set {
		set[i].Key = Canonical(set[i].Key)
	}
	return set
}

// ForTemplate returns what a pool demands of its nodes: its requirements, and those of its
// labels that are well known and so narrow the choice of instance.
func ForTemplate(t *v1.NodeTemplate) Set {
	set := New(t.Spec.Requirements...)
	declared := len(set)
	for key, value := range t.Metadata.Labels {
		if WellKnown(key) {
			set = append(set, v1.Requirement{Key: Canonical(key), Operator: v1.OpIn, Values: []string{string(value)}})
		}
	}
	slices.SortFunc(set[declared:], func(a, b v1.Requirement) int { return strings.Compare(a.Key, b.Key) })
	return set
}

// Matches reports whether a node with exactly these labels meets every requirement.
func (s Set) Matches(labels map[string]string) bool {
	_, failed := s.Failing(labels)
	return !failed
}

// Failing returns the first requirement that the labels do not meet.
func (s Set) Failing(labels map[string]string) (v1.Requirement, bool) {
	for _, r := range s {
		value, present := labels[r.Key]
		if !Satisfies(r, value, present) {
			return r, true
		}
	}
	return v1.Requirement{}, false
}

// Allows reports whether the label may have the value. A key that the set does not name may have any.
func (s Set) Allows(key, value string) bool {
	key = Canonical(key)
	for _, r := range s {
		if r.Key == key && !Satisfies(r, value, true) {
			return false
		}
	}
	return true
}

// Filter returns the requirements whose key passes keep.
func (s Set) Filter(keep func(key string) bool) Set {
	var kept Set
	for _, r := range s {
		if keep(r.Key) {
			kept = append(kept, r)
		}
	}
	return kept
}

// Pick returns a value of the label that meets every requirement on it, or false if none does. It is the first value
// of an In requirement that does, or else the smallest whole number.
func (s Set) Pick(key string) (string, bool) {
	var lowest, excluded int64
	for _, r := range s {
		if r.Key != key {
			continue
		}
		switch r.Operator {
		case v1.OpIn:
			i := slices.IndexFunc(r.Values, func(v string) bool { return s.Allows(key, v) })
			if i < 0 {
				return "", false
			}
			return r.Values[i], true
		case v1.OpGt, v1.OpGte:
			n, _ := numericBound(r)
			lowest = max(lowest, n)
		case v1.OpNotIn:
			excluded += int64(len(r.Values))
		}
	}
	// Each NotIn value rules out one number at most, and Gt rules out lowest itself.
	for step := range excluded + 2 {
		if value := strconv.FormatInt(lowest+step, 10); s.Allows(key, value) {
			return value, true
		}
	}
	return "", false
}

// Satisfies reports whether a label's value, or its absence, meets the requirement.
func Satisfies(r v1.Requirement, value string, present bool) bool {
	switch r.Operator {
	case v1.OpIn:
		return present && slices.Contains(r.Values, value)
	case v1.OpNotIn:
		listed := present && slices.Contains(r.Values, value)
		return !listed
	case v1.OpExists:
		return present
	case v1.OpDoesNotExist:
		return !present
	}
	limit, ok := numericBound(r)
	if !ok || !present {
		return false
	}
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return false
	}
	switch r.Operator {
	case v1.OpGt:
		return n > limit
	case v1.OpGte:
		return n >= limit
	case v1.OpLt:
		return n < limit
	case v1.OpLte:
		return n <= limit
	}
	return false
}

// numericBound returns the number that a Gt, Gte, Lt or Lte requirement compares with.
func numericBound(r v1.Requirement) (int64, bool) {
	if len(r.Values) != 1 {
		return 0, false
	}
	n, err := strconv.ParseInt(r.Values[0], 10, 64)
	return n, err == nil
}

// Describe writes a requirement for people, cutting a long list of values short.
func Describe(r v1.Requirement) string {
	const shown = 5
	text := r.Key + " " + string(r.Operator)
	switch {
	case len(r.Values) == 0:
		return text
	case len(r.Values) > shown:
		return text + " [" + strings.Join(r.Values[:shown], ", ") + " and " + strconv.Itoa(len(r.Values)-shown) + " more]"
	}
	return text + " [" + strings.Join(r.Values, ", ") + "]"
}

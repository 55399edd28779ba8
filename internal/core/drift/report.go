package drift

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/format"
)

// Report lists differences, those with the most disruptive action first.
type Report []v1.Difference

func severity(action v1.DriftAction) int {
	return slices.Index([]v1.DriftAction{v1.DriftNone, v1.DriftInPlace, v1.DriftInPlaceGated, v1.DriftReplace}, action)
}

func (r Report) sorted() Report {
	slices.SortStableFunc(r, func(a, b v1.Difference) int { return severity(b.Action) - severity(a.Action) })
	return r
}

// Action returns what it takes to remove all the differences.
func (r Report) Action() v1.DriftAction {
	if len(r) == 0 {
		return v1.DriftNone
	}
	return r[0].Action
}

// NeedsWave reports whether a rollout must release the node before the differences can go.
func (r Report) NeedsWave() bool {
	return severity(r.Action()) >= severity(v1.DriftInPlaceGated)
}

// AtLeast returns the differences whose action is this one, or more disruptive.
func (r Report) AtLeast(action v1.DriftAction) Report {
	end := 0
	for end < len(r) && severity(r[end].Action) >= severity(action) {
		end++
	}
	return r[:end:end]
}

// String names the first few differences.
func (r Report) String() string {
	const shown = 3
	var parts []string
	for _, d := range r[:min(len(r), shown)] {
		parts = append(parts, d.String())
	}
	if len(r) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(r)-shown))
	}
	return strings.Join(parts, "; ")
}

// fieldOf returns the field that a difference lies in: kubelet for kubelet.maxPods.
func fieldOf(d v1.Difference) v1.DriftField {
	if i := strings.IndexAny(d.Field, ".["); i >= 0 {
		return v1.DriftField(d.Field[:i])
	}
	return v1.DriftField(d.Field)
}

// Without returns a copy that has no differences in the fields.
func (r Report) Without(fields []v1.DriftField) Report { return slices.Clone(r).without(fields) }

func (r Report) without(ignore []v1.DriftField) Report {
	return slices.DeleteFunc(r, func(d v1.Difference) bool { return slices.Contains(ignore, fieldOf(d)) })
}

// maxValueLength keeps a claim's status small whatever the declaration holds.
const maxValueLength = 120

func difference(field, from, to string, action v1.DriftAction) v1.Difference {
	return v1.Difference{Field: field, Old: format.Truncate(from, maxValueLength), New: format.Truncate(to, maxValueLength), Action: action}
}

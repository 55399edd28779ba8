// Package sliceutil has what decisions need of slices, and the standard library lacks.
package sliceutil

import "slices"

// Filter returns the items that keep accepts, or nil if there are none. Unlike slices.DeleteFunc it uses a new
// array, so the old one is unchanged and can be freed.
func Filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return slices.Clip(kept)
}

// FalseFirst compares two booleans for sorting.
func FalseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

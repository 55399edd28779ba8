// Package timeutil compares and rounds times.
package timeutil

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Earlier returns the earlier of two times. The zero time means never.
func Earlier(a, b time.Time) time.Time {
	bIsEarlier := !b.IsZero() && b.Before(a)
	if a.IsZero() || bIsEarlier {
		return b
	}
	return a
}

// APITime truncates a time to the second, as the API server does, so that a status compares equal once it has been read
// back.
func APITime(t time.Time) *metav1.Time { return &metav1.Time{Time: t.Truncate(time.Second)} }

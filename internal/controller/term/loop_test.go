package term

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestEachGoesOnAfterAPanic(t *testing.T) {
	var done atomic.Int32
	err := Each([]int{1, 0, 2}, func(n int) error {
		done.Add(int32(2 / n))
		return nil
	})
	assert.ErrorContains(t, err, "divide by zero")
	assert.EqualValues(t, 3, done.Load())
}

func TestGapsStretchWithTheCluster(t *testing.T) {
	for name, tc := range map[string]struct {
		gap  time.Duration
		size int
		want time.Duration
	}{
		"a small cluster":          {50 * time.Millisecond, 10, 50 * time.Millisecond},
		"ten times as large":       {50 * time.Millisecond, 10_000, 500 * time.Millisecond},
		"never beyond the longest": {time.Second, 150_000, longestGap},
		"never shorter":            {time.Minute, 150_000, time.Minute},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, tc.want, stretch(tc.gap, tc.size)) })
	}
}

package term

import (
	"sync/atomic"
	"testing"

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

package loop

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestParallelDoGoesOnAfterAPanic(t *testing.T) {
	var done atomic.Int32
	err := ParallelDo([]int{1, 0, 2}, func(n int) error {
		done.Add(int32(2 / n))
		return nil
	})
	assert.ErrorContains(t, err, "divide by zero")
	assert.EqualValues(t, 3, done.Load())
}

func TestHungTasksHoldUpNoOtherAndAreNotStartedTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		background := NewBackground(func() {})
		release := make(chan struct{})
		var tasks []Task
		hung := sets.New[string]()
		for i := range 3 * maxWorkers {
			key := string(rune('A' + i))
			hung.Insert(key)
			tasks = append(tasks, Task{Keys: []string{key}, Run: func() error {
				<-release
				return nil
			}})
		}
		failure := errors.New("failed")
		background.Go(append(tasks, Task{Keys: []string{"last"}, Run: func() error { return failure }})...)
		background.Go(Task{Keys: []string{"new", "A"}, Run: func() error { panic("started beside a task with its key") }})
		time.Sleep(time.Second)

		assert.Equal(t, hung, background.Busy())
		ended, err := background.TakeResults()
		assert.Equal(t, 1, ended)
		assert.ErrorIs(t, err, failure)

		close(release)
		synctest.Wait()
		assert.Empty(t, background.Busy())
		ended, err = background.TakeResults()
		assert.Equal(t, len(hung), ended)
		assert.NoError(t, err)
	})
}

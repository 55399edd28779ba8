package loop

import (
	"context"
	"errors"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Task is work that goes on after the pass that starts it.
type Task struct {
	// Keys name what the task works on. No two running tasks share one.
	Keys []string
	Run  func() error
}

// Background runs calls to other servers beside a loop's passes, so that a slow one holds up nothing else.
// Add it to the manager, which then waits for its tasks when it stops.
type Background struct {
	onDone func()

	mu sync.Mutex
	// done is signalled when a task ends.
	done *sync.Cond
	busy sets.Set[string]
	// results has the error, or nil, of each task that has ended.
	results []error
}

// NewBackground returns a Background that calls onDone whenever a task has ended.
func NewBackground(onDone func()) *Background {
	b := &Background{onDone: onDone, busy: sets.New[string]()}
	b.done = sync.NewCond(&b.mu)
	return b
}

// Go starts the tasks in order, and leaves out any that shares a key with a running one. No task waits for another.
func (b *Background) Go(tasks ...Task) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var accepted []Task
	for _, task := range tasks {
		if !b.busy.HasAny(task.Keys...) {
			b.busy.Insert(task.Keys...)
			accepted = append(accepted, task)
		}
	}
	if len(accepted) > 0 {
		// run keeps the errors for TakeResults.
		go func() { _ = parallelDo(len(accepted), accepted, b.run) }()
	}
}

func (b *Background) run(task Task) error {
	err := recoverPanic(task.Run)
	b.mu.Lock()
	b.busy.Delete(task.Keys...)
	b.results = append(b.results, err)
	b.done.Broadcast()
	b.mu.Unlock()
	b.onDone()
	return err
}

// Busy returns the keys of the running tasks.
func (b *Background) Busy() sets.Set[string] {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.busy)
}

// TakeResults returns how many tasks have ended since it was last called, and their errors for a pass to report as its own.
func (b *Background) TakeResults() (ended int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	results := b.results
	b.results = nil
	return len(results), errors.Join(results...)
}

// Start returns once ctx has ended and no task is running.
func (b *Background) Start(ctx context.Context) error {
	<-ctx.Done()
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.busy) > 0 {
		b.done.Wait()
	}
	return nil
}

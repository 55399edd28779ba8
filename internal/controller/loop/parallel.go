package loop

import (
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"
)

const (
	// maxWorkers is how many objects one pass writes at a time. It keeps a large plan from flooding the API server.
	maxWorkers = 16
	// workerDelay is how long a worker runs before another is added. It is well below one round
	// trip to a server, so only items that wait for nothing are done one after another.
	workerDelay = 100 * time.Microsecond
)

// ParallelDo calls do for all items and joins the errors. One failure stops no other. It takes
// the items in order, and works on several at a time once they turn out to be slow.
func ParallelDo[T any](items []T, do func(T) error) error {
	return parallelDo(maxWorkers, items, do)
}

func parallelDo[T any](workers int, items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var taken atomic.Int64
	var work func(worker int)
	work = func(worker int) {
		if worker < min(workers, len(items)) {
			stopOrWait := startAfter(workerDelay, func() { work(worker + 1) })
			defer stopOrWait()
		}
		for {
			i := int(taken.Add(1)) - 1
			if i >= len(items) {
				return
			}
			errs[i] = recoverPanic(func() error { return do(items[i]) })
		}
	}
	work(1)
	return errors.Join(errs...)
}

// startAfter runs do in a goroutine after the delay. The function that it returns
// calls that off, or waits for do if it has started.
func startAfter(delay time.Duration, do func()) (stopOrWait func()) {
	done := make(chan struct{})
	timer := time.AfterFunc(delay, func() {
		defer close(done)
		do()
	})
	return func() {
		if !timer.Stop() {
			<-done
		}
	}
}

// recoverPanic is for goroutines that a pass starts, whose panics controller-runtime cannot recover.
// One cluster's odd object would otherwise take down a process that serves many.
func recoverPanic(do func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return do()
}

package nodepool

import (
	"context"
	"sync"
)

// jobs runs calls to other servers beside the passes, so that a slow one holds up no pool.
type jobs struct {
	mu      sync.Mutex
	idle    *sync.Cond
	running map[string]bool
}

func newJobs() *jobs {
	j := &jobs{running: map[string]bool{}}
	j.idle = sync.NewCond(&j.mu)
	return j
}

// start runs job, unless one with the same name is still running.
func (j *jobs) start(name string, job func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.running[name] {
		return
	}
	j.running[name] = true
	go func() {
		job()
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.running, name)
		j.idle.Broadcast()
	}()
}

func (j *jobs) busy() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.running) > 0
}

// Start makes the manager wait for the jobs when the term ends.
func (j *jobs) Start(ctx context.Context) error {
	<-ctx.Done()
	j.mu.Lock()
	defer j.mu.Unlock()
	for len(j.running) > 0 {
		j.idle.Wait()
	}
	return nil
}

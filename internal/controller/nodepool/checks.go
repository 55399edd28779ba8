package nodepool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/kube/probe"
)

// checkKey ties a reading to one attempt at a rollout and to the spec that defined the check.
type checkKey struct {
	pool, check         string
	generation, started int64
}

func keyOf(pool *v1.NodePool, check string) checkKey {
	return checkKey{pool.Name, check, pool.Generation, pool.Status.Rollout.StartedAt.Unix()}
}

// checks reads the pools' Prometheus queries and HTTP checks. Losing its readings only delays a wave.
type checks struct {
	tasks  *loop.Background
	caller *probe.Caller
	clock  clock.PassiveClock

	mu       sync.Mutex
	readings map[checkKey]rollout.Reading
}

// of returns the latest readings of the pool's checks, by name.
func (c *checks) of(pool *v1.NodePool) map[string]rollout.Reading {
	if !rollout.ReadsChecks(pool) {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	readings := map[string]rollout.Reading{}
	for _, check := range pool.Spec.Rollout.Gates.Checks {
		if reading, ok := c.readings[keyOf(pool, check.Name)]; ok {
			readings[check.Name] = reading
		}
	}
	return readings
}

// start begins the readings that are due, and returns when the next one is.
func (c *checks) start(ctx context.Context, pool *v1.NodePool) (requeueAfter time.Duration) {
	if !rollout.ReadsChecks(pool) {
		return 0
	}
	readings, now, bake := c.of(pool), c.clock.Now(), pool.Status.Rollout.BakeStartedAt
	for _, check := range pool.Spec.Rollout.Gates.Checks {
		if left := readings[check.Name].DueIn(check, bake, now); left > 0 {
			requeueAfter = loop.MinRequeue(requeueAfter, left)
			continue
		}
		key := keyOf(pool, check.Name)
		c.tasks.Go(loop.Task{Keys: []string{fmt.Sprint("check", key)}, Run: func() error {
			c.record(key, now, c.caller.Check(ctx, check))
			return nil
		}})
	}
	return requeueAfter
}

func (c *checks) record(key checkKey, at time.Time, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readings[key] = c.readings[key].Next(at, err, errors.As(err, new(*probe.Failure)))
}

// forgetAllBut forgets the readings that none of the pools can use.
func (c *checks) forgetAllBut(pools []*v1.NodePool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.readings, func(key checkKey, _ rollout.Reading) bool {
		return !slices.ContainsFunc(pools, func(pool *v1.NodePool) bool { return rollout.ReadsChecks(pool) && keyOf(pool, key.check) == key })
	})
}

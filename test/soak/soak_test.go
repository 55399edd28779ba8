// Package soak_test runs the three hosts, as programs, through churn, edits and faults, while an
// observer checks every write.
package soak_test

import (
	"context"
	"errors"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
	"github.com/tenon-sh/tenon/test/soak/observer"
)

var (
	seed   = flag.Uint64("seed", 1, "decides the edits, the churn and the faults, though not how they interleave")
	faults = flag.Int("faults", 40, "how many faults to inject at least; every kind is injected whatever this says")
)

// surplusLife is how long an instance may run without a claim while faults go on.
const surplusLife = 5 * time.Minute

func TestMain(m *testing.M) { os.Exit(harness.Shared(harness.Options{}).Run(m)) }

// step is a fault or an edit. It returns once it is over, and reports whether it had any effect.
type step func(ctx context.Context, random *rand.Rand) bool

// tally counts the steps that had an effect, by name.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name] += n
}

func (t *tally) read() (counts map[string]int, total int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, n := range t.counts {
		total += n
	}
	return maps.Clone(t.counts), total
}

// lane takes its steps one after the other, in a new order each round. Lanes run side by side.
type lane struct {
	steps map[string]step
	// pause is the mean time between steps.
	pause time.Duration
	tally *tally
}

func (l lane) run(ctx context.Context, w *world, random *rand.Rand) {
	names := slices.Sorted(maps.Keys(l.steps))
	for _, name := range names {
		l.tally.add(name, 0)
	}
	for {
		random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		for _, name := range names {
			if !last(ctx, between(random, 0, 2*l.pause)) {
				return
			}
			w.journal.Println("begin", name)
			if l.steps[name](ctx, random) {
				l.tally.add(name, 1)
			}
		}
	}
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)+1))
}

// last lets a fault go on for a while, and reports whether the run goes on.
func last(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// within reports whether a condition comes to hold in time.
func within(ctx context.Context, d time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(d); !holds(); {
		if time.Now().After(deadline) || !last(ctx, 50*time.Millisecond) {
			return false
		}
	}
	return true
}

func TestSoak(t *testing.T) {
	t.Parallel()
	w := newWorld(t, usualRules(), surplusLife)
	hosts := startHosts(w, harness.Build(t, "./cmd/tenon", "race", "-race"))
	w.waitSettled()
	require.True(t, w.sicken(t.Context(), rand.New(rand.NewPCG(*seed, 0))))

	var injected, edits tally
	lanes := []lane{
		{hosts.faults(), 5 * time.Second, &injected},
		{w.callFaults(), 100 * time.Millisecond, &injected},
		{w.accountFaults(), time.Second, &injected},
		{hosts.clusterFaults(), time.Second, &injected},
		{w.churn(), 3 * time.Second, &edits},
		{w.edits(), 15 * time.Second, &edits},
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for i, l := range lanes {
		running.Go(func() { l.run(ctx, w, rand.New(rand.NewPCG(*seed, uint64(i)))) })
	}
	started := time.Now()
	for done := false; !done && last(ctx, time.Second); {
		counts, total := injected.read()
		done = total >= *faults && !slices.Contains(slices.Collect(maps.Values(counts)), 0) || len(w.observer.Violations()) > 0 || t.Failed()
	}
	stop()
	running.Wait()
	stopped := time.Now()
	require.Empty(t, w.observer.Violations())

	w.calmDown()
	w.waitSettled()
	rested := time.Now()
	w.failAnImage()
	counts, total := injected.read()
	changes, _ := edits.read()
	t.Logf("%d faults in %s, and at rest %s later\nfaults: %v\nedits: %v\ninstances launched: %d\nconfirmed: %v",
		total, stopped.Sub(started).Round(time.Second), rested.Sub(stopped).Round(time.Second), counts, changes, w.AWS.Launched(), w.observer.Confirmed())
	assert.Empty(t, w.observer.Violations())
	hosts.assertSound()
}

// failAnImage sees a bad image through to its rollback. In a short run, the next edit may overtake each one before its verdict.
func (w *world) failAnImage() {
	w.T.Helper()
	before := w.observer.Confirmed()[observer.BadImageFailed]
	w.Update(w.class, func() { w.journal.Println("image", w.UseNewImage(w.class, awssim.ImageFault{CrashesPods: true})) })
	w.Until("the bad image to fail", func() bool { return w.observer.Confirmed()[observer.BadImageFailed] > before })
	w.waitSettled()
}

// waitSettled fails only once nothing has come closer to rest for a whole timeout.
func (w *world) waitSettled() {
	w.T.Helper()
	for least := -1; least != 0; {
		w.Eventually("the cluster to come to rest", func() error {
			open := w.observer.Unsettled()
			if least < 0 || len(open) < least {
				least = len(open)
				return nil
			}
			return errors.New(strings.Join(open, "\n"))
		})
	}
	w.journal.Println("at rest")
}

package backoff

import (
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

const (
	// failureLife is how long a failure is remembered.
	failureLife = time.Hour
	// keptFailures is how many are remembered for each pool.
	keptFailures = 20
	// sameFailure is the span within which failures count as one, as those of one launch do.
	sameFailure = 2 * time.Second
	firstPause  = 5 * time.Second
	lastPause   = 3 * time.Minute
)

// Failure is a claim that did not become a node.
type Failure struct {
	Revision string
	// ImageID and the instance Family are empty if nothing was launched.
	ImageID, Family string
	Claim           string
	// Reason is one of the claim's condition reasons, such as v1.ReasonLaunchFailed.
	Reason  string
	Message string
	At      time.Time
}

// Failures holds each pool's recent failed starts. A shortage of capacity is not one.
type Failures struct {
	clock   clock.PassiveClock
	changed func()

	mu    sync.Mutex
	pools map[string]*poolFailures
}

type poolFailures struct {
	recent []Failure
	// streaks counts, by revision, the failures since a node last started.
	streaks map[string]int
}

// NewFailures returns an empty record that calls changed after each change.
func NewFailures(c clock.PassiveClock, changed func()) *Failures {
	return &Failures{clock: c, changed: changed, pools: map[string]*poolFailures{}}
}

// Add records a failure that happened just now.
func (f *Failures) Add(pool string, failure Failure) {
	defer f.changed()
	f.mu.Lock()
	defer f.mu.Unlock()
	p := f.live(pool)
	if p == nil {
		p = &poolFailures{streaks: map[string]int{}}
		f.pools[pool] = p
	}
	failure.At = f.clock.Now()
	if last, ok := p.last(failure.Revision); !ok || p.streaks[failure.Revision] == 0 || failure.At.Sub(last.At) > sameFailure {
		p.streaks[failure.Revision]++
	}
	p.recent = append(p.recent[max(0, len(p.recent)-keptFailures+1):], failure)
}

// Succeeded records that a node of the revision has started, which ends its back-off.
func (f *Failures) Succeeded(pool, revision string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if p := f.live(pool); p != nil {
		delete(p.streaks, revision)
	}
}

// Of returns the pool's recent failures, oldest first.
func (f *Failures) Of(pool string) []Failure {
	f.mu.Lock()
	defer f.mu.Unlock()
	if p := f.live(pool); p != nil {
		return slices.Clone(p.recent)
	}
	return nil
}

// Failing returns the revision's last failure, if no node of it has started since,
// and the time until which it should not be launched. The pause doubles with each failure.
func (f *Failures) Failing(pool, revision string) (last Failure, until time.Time, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	p := f.live(pool)
	if p == nil || p.streaks[revision] == 0 {
		return Failure{}, time.Time{}, false
	}
	last, ok = p.last(revision)
	return last, last.At.Add(min(firstPause<<min(p.streaks[revision]-1, 16), lastPause)), ok
}

// live returns the pool's record, unless all of it has expired.
func (f *Failures) live(pool string) *poolFailures {
	p := f.pools[pool]
	if p != nil && f.clock.Since(p.recent[len(p.recent)-1].At) > failureLife {
		delete(f.pools, pool)
		return nil
	}
	return p
}

func (p *poolFailures) last(revision string) (Failure, bool) {
	for _, failure := range slices.Backward(p.recent) {
		if failure.Revision == revision {
			return failure, true
		}
	}
	return Failure{}, false
}

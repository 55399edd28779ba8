package backoff

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/util/flowcontrol"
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
	// maxPools is far more pools than a cluster has. The cache demands a size.
	maxPools = 10_000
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
	pools *cache.LRUExpireCache
}

type poolFailures struct {
	recent []Failure
	// delays is keyed by revision.
	delays *flowcontrol.Backoff
}

// NewFailures returns an empty record that calls changed after each change.
func NewFailures(c clock.PassiveClock, changed func()) *Failures {
	return &Failures{clock: c, changed: changed, pools: cache.NewLRUExpireCacheWithClock(maxPools, c)}
}

// Add records a failure that happened just now.
func (f *Failures) Add(pool string, failure Failure) {
	defer f.changed()
	f.mu.Lock()
	defer f.mu.Unlock()
	p := f.live(pool)
	failure.At = f.clock.Now()
	last, ok := p.last(failure.Revision)
	if !ok || p.delays.Get(failure.Revision) == 0 || failure.At.Sub(last.At) > sameFailure {
		p.delays.Next(failure.Revision, failure.At)
	}
	p.recent = append(p.recent[max(0, len(p.recent)-keptFailures+1):], failure)
	f.pools.Add(pool, p, failureLife)
}

// Succeeded records that a node of the revision has started, which ends its back-off.
func (f *Failures) Succeeded(pool, revision string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.live(pool).delays.Reset(revision)
}

// Of returns the pool's recent failures, oldest first.
func (f *Failures) Of(pool string) []Failure {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.live(pool).recent)
}

// Failing returns the revision's last failure, if no node of it has started since,
// and the time until which it should not be launched. The pause doubles with each failure.
func (f *Failures) Failing(pool, revision string) (last Failure, until time.Time, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	p := f.live(pool)
	if p.delays.Get(revision) == 0 {
		return Failure{}, time.Time{}, false
	}
	last, ok = p.last(revision)
	return last, last.At.Add(p.delays.Get(revision)), ok
}

// live returns the pool's record, or an empty one if the pool has not failed lately.
func (f *Failures) live(pool string) *poolFailures {
	if p, ok := f.pools.Get(pool); ok {
		return p.(*poolFailures)
	}
	delays := flowcontrol.NewBackOff(firstPause, lastPause)
	// A node can take longer to fail than the longest delay, so time alone must not reset it.
	delays.HasExpiredFunc = func(_, _ time.Time, _ time.Duration) bool { return false }
	return &poolFailures{delays: delays}
}

func (p *poolFailures) last(revision string) (Failure, bool) {
	for _, failure := range slices.Backward(p.recent) {
		if failure.Revision == revision {
			return failure, true
		}
	}
	return Failure{}, false
}

package backoff

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/clock"
)

const (
	// failureTTL is how long after its last failure a pool's record is kept. It is well above the usual startupTimeout, so
	// that one failure is still known at the next.
	failureTTL = time.Hour
	// maxFailuresPerPool bounds the memory for a pool that keeps failing.
	maxFailuresPerPool = 20
	// sameLaunchWindow is the span within which failures raise the delay only once, because all the claims of one launch
	// fail together.
	sameLaunchWindow = 2 * time.Second
	// initialDelay is short, so that a passing fault costs little. The delay doubles with each failure.
	initialDelay = 5 * time.Second
	// maxDelay is the longest that a repaired revision waits for its next launch.
	maxDelay = 3 * time.Minute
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

// Failures holds each pool's recent claims that did not become nodes, and backs off their revisions. A shortage of
// capacity belongs in Shortages instead.
type Failures struct {
	clock    clock.PassiveClock
	onChange func()

	mu sync.Mutex
	// pools holds a *poolFailures by pool name.
	pools *cache.LRUExpireCache
}

type poolFailures struct {
	recent []Failure
	// delays is keyed by revision.
	delays *flowcontrol.Backoff
}

// NewFailures returns an empty record that calls onChange after each failure.
func NewFailures(c clock.PassiveClock, onChange func()) *Failures {
	return &Failures{clock: c, onChange: onChange, pools: cache.NewLRUExpireCacheWithClock(maxPools, c)}
}

// Add records a failure that happened just now.
func (f *Failures) Add(pool string, failure Failure) {
	defer f.onChange()
	f.mu.Lock()
	defer f.mu.Unlock()
	p := f.recordOf(pool)
	failure.At = f.clock.Now()
	last, ok := p.last(failure.Revision)
	alreadyCounted := ok && p.delays.Get(failure.Revision) > 0 && failure.At.Sub(last.At) <= sameLaunchWindow
	if !alreadyCounted {
		p.delays.Next(failure.Revision, failure.At)
	}
	p.recent = append(p.recent[max(0, len(p.recent)-maxFailuresPerPool+1):], failure)
	f.pools.Add(pool, p, failureTTL)
}

// Succeeded records that a node of the revision has started, which ends its back-off.
func (f *Failures) Succeeded(pool, revision string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.recordOf(pool).delays.Reset(revision)
}

// Of returns the pool's recent failures, oldest first.
func (f *Failures) Of(pool string) []Failure {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.recordOf(pool).recent)
}

// Failing returns the revision's last failure, if no node of it has started since,
// and the time until which it should not be launched. The delay doubles with each failure.
func (f *Failures) Failing(pool, revision string) (last Failure, until time.Time, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	p := f.recordOf(pool)
	if p.delays.Get(revision) == 0 {
		return Failure{}, time.Time{}, false
	}
	last, ok = p.last(revision)
	return last, last.At.Add(p.delays.Get(revision)), ok
}

// Pause is a time in which a revision is not launched, because its last launch has failed.
type Pause struct {
	Pool     string    `json:"pool"`
	Revision string    `json:"revision"`
	Reason   string    `json:"reason"`
	Message  string    `json:"message"`
	Until    time.Time `json:"until"`
}

// Pauses returns those that are in force, by pool and revision.
func (f *Failures) Pauses() []Pause {
	var pauses []Pause
	for _, key := range f.pools.Keys() {
		pool := key.(string)
		revisions := sets.New[string]()
		for _, failure := range f.Of(pool) {
			revisions.Insert(failure.Revision)
		}
		for revision := range revisions {
			if last, until, failing := f.Failing(pool, revision); failing && f.clock.Now().Before(until) {
				pauses = append(pauses, Pause{Pool: pool, Revision: revision, Reason: last.Reason, Message: last.Message, Until: until.UTC()})
			}
		}
	}
	slices.SortFunc(pauses, func(a, b Pause) int { return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Revision, b.Revision)) })
	return pauses
}

// recordOf returns the pool's record, or an empty one if the pool has not failed lately.
func (f *Failures) recordOf(pool string) *poolFailures {
	if p, ok := f.pools.Get(pool); ok {
		return p.(*poolFailures)
	}
	delays := flowcontrol.NewBackOff(initialDelay, maxDelay)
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

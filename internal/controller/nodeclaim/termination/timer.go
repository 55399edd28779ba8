package termination

import (
	"sync"
	"time"

	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// requeueTimer collects the times that a pass waits for, so that the loop runs again at the earliest, even if
// nothing changes in the cluster. It never blocks, and is safe for concurrent use.
type requeueTimer struct {
	// now is when the pass began.
	now time.Time

	mu       sync.Mutex
	earliest time.Time
}

// requeueAt asks for a pass at that time. It ignores one that has come, and so the zero time.
func (t *requeueTimer) requeueAt(at time.Time) {
	if at.After(t.now) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.earliest = timeutil.Earlier(t.earliest, at)
	}
}

func (t *requeueTimer) requeueAfter(d time.Duration) { t.requeueAt(t.now.Add(d)) }

// dueOrRequeue reports whether the time has come. If not, it asks for a pass at that time.
func (t *requeueTimer) dueOrRequeue(at time.Time) bool {
	t.requeueAt(at)
	return !at.After(t.now)
}

// remaining returns the wait from the end of this pass to the next. It is 0 only if no pass was asked for.
func (t *requeueTimer) remaining(end time.Time) time.Duration {
	if t.earliest.IsZero() {
		return 0
	}
	return max(t.earliest.Sub(end), time.Millisecond)
}

package provision

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-sh/tenon/internal/cluster"
)

// A lone pod waits only briefly for company. The more pods have come, the longer
// the quiet that ends their burst, so that a burst is packed as a whole.
const (
	shortestQuiet = 150 * time.Millisecond
	quietPerPod   = 100 * time.Millisecond
	longestQuiet  = time.Second
	longestWindow = 10 * time.Second
)

// window gathers pods that turn unschedulable close together into one plan.
type window struct {
	// seen holds the pending pods, and whether each was unschedulable.
	seen           map[types.UID]bool
	opened, latest time.Time
	arrivals       int
}

// wait takes note of the pending pods, and returns how much longer to wait for more, or 0.
func (w *window) wait(pending []*cluster.Pod, now time.Time) time.Duration {
	seen := make(map[types.UID]bool, len(pending))
	created := false
	for _, pod := range pending {
		was, known := w.seen[pod.UID]
		seen[pod.UID], created = pod.Unschedulable(), created || !known
		if seen[pod.UID] && !was {
			if w.arrivals == 0 {
				w.opened = now
			}
			w.arrivals, w.latest = w.arrivals+1, now
		}
	}
	w.seen = seen
	if w.arrivals == 0 {
		return 0
	}
	// A pod that kube-scheduler has yet to try opens no window, but shows that the burst goes on.
	if created {
		w.latest = now
	}
	quiet := min(shortestQuiet+time.Duration(w.arrivals-1)*quietPerPod, longestQuiet)
	if left := min(w.latest.Add(quiet).Sub(now), w.opened.Add(longestWindow).Sub(now)); left > 0 {
		return left
	}
	w.arrivals = 0
	return 0
}

package provisioning

import (
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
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
	// seen holds the pending pods of the last look.
	seen           []*cluster.Pod
	opened, latest time.Time
	arrivals       int
}

// wait takes note of the pending pods. It reports whether some have arrived
// since the last plan and, if so, how much longer to wait for more.
func (w *window) wait(pending []*cluster.Pod, now time.Time) (left time.Duration, arrived bool) {
	created, turned := changes(w.seen, pending)
	w.seen = pending
	if created > 0 && cluster.Backlogged(pending, now) {
		turned = max(turned, created)
	}
	if turned > 0 && w.arrivals == 0 {
		w.opened = now
	}
	if w.arrivals += turned; w.arrivals == 0 {
		return 0, false
	}
	// Without a backlog, a pod that kube-scheduler has yet to try opens no window, but shows that the burst goes on.
	if created+turned > 0 {
		w.latest = now
	}
	quiet := min(shortestQuiet+time.Duration(w.arrivals-1)*quietPerPod, longestQuiet)
	if left = min(w.latest.Add(quiet).Sub(now), w.opened.Add(longestWindow).Sub(now)); left > 0 {
		return left, true
	}
	w.arrivals = 0
	return 0, true
}

// changes counts the pods that are new, and those that have turned unschedulable. Both lists are sorted by key.
func changes(before, after []*cluster.Pod) (created, turned int) {
	for _, pod := range after {
		for len(before) > 0 && before[0] != pod && before[0].Key() < pod.Key() {
			before = before[1:]
		}
		switch {
		case len(before) > 0 && before[0] == pod:
			before = before[1:]
			continue
		case len(before) == 0 || before[0].UID != pod.UID:
			created++
		case before[0].Unschedulable():
			continue
		}
		if pod.Unschedulable() {
			turned++
		}
	}
	return created, turned
}

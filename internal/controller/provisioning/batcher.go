package provisioning

import (
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// A batch ends once no pod has arrived for a quiet period. That grows with the batch, so that a lone pod is
// served quickly and a burst is packed as a whole.
const (
	// minQuiet is long enough for a second replica of a workload to follow the first.
	minQuiet    = 150 * time.Millisecond
	quietPerPod = 100 * time.Millisecond
	// maxQuiet bounds what the last pod of a burst waits.
	maxQuiet = time.Second
	// maxBatchDuration gets nodes to a stream of pods that never pauses.
	maxBatchDuration = 10 * time.Second
)

// batcher gathers pods that turn unschedulable close together into one plan.
type batcher struct {
	lastPending            []*cluster.Pod
	startedAt, lastArrival time.Time
	// size is how many pods the open batch has, or 0.
	size int
}

// observe takes note of the pending pods. It reports whether some have arrived
// since the last plan and, if so, how much longer to wait for more.
func (b *batcher) observe(pending []*cluster.Pod, now time.Time) (left time.Duration, arrived bool) {
	created, arrivals := countChanges(b.lastPending, pending)
	b.lastPending = pending
	// When kube-scheduler is far behind, pods are planned for before it has tried them.
	if created > 0 && cluster.Backlogged(pending, now) {
		arrivals = max(arrivals, created)
	}
	if b.size == 0 {
		b.startedAt = now
	}
	b.size += arrivals
	if b.size == 0 {
		return 0, false
	}
	// A pod that kube-scheduler has yet to try starts no batch, but shows that the burst goes on.
	if created+arrivals > 0 {
		b.lastArrival = now
	}
	quiet := min(minQuiet+time.Duration(b.size-1)*quietPerPod, maxQuiet)
	left = min(b.lastArrival.Add(quiet).Sub(now), b.startedAt.Add(maxBatchDuration).Sub(now))
	if left > 0 {
		return left, true
	}
	b.size = 0
	return 0, true
}

// countChanges counts the pods that are new, and those that have turned unschedulable. Both lists are sorted by key.
func countChanges(before, after []*cluster.Pod) (created, unschedulable int) {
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
			unschedulable++
		}
	}
	return created, unschedulable
}

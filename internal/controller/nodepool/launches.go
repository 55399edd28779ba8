package nodepool

import (
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// launches checks the new nodes of one snapshot against their plans.
type launches struct {
	*launchcheck.Checker
	snapshot *cluster.Snapshot
	// barred takes a whole plan, and is worked out only if some pool may have such a pod.
	barred func() map[string]scheduler.Pending
}

func newLaunches(s *cluster.Snapshot, now time.Time) launches {
	return launches{launchcheck.NewChecker(s, now), s, sync.OnceValue(func() map[string]scheduler.Pending { return scheduler.BlockedByLaunches(s, now) })}
}

// problem reports a pod that has no node because the pool's nodes have not taken such pods.
func (l launches) problem(pool *v1.NodePool) *problem {
	if failing := l.failedStarts(pool); failing != nil {
		return failing
	}
	if !slices.ContainsFunc(pool.Status.LaunchRevisions, pool.Status.Launches.Bars) {
		return nil
	}
	barred, found := l.barred()[pool.Name]
	if !found {
		return nil
	}
	return &problem{reason: v1.ReasonLaunchesWasted, message: fmt.Sprintf("Pod %s gets no node: %s", barred.Pod.Key(), barred.Reason)}
}

// failedStarts reports a pod that waits because the nodes for it never started. That holds during a later try too.
func (l launches) failedStarts(pool *v1.NodePool) *problem {
	for i := range pool.Status.Launches.Wasted {
		w := &pool.Status.Launches.Wasted[i]
		if !w.FailedToStart || !w.Repeated() {
			continue
		}
		pod := l.snapshot.WaitingPod(w)
		if pod == nil {
			continue
		}
		next := fmt.Sprintf("gets another node at %s, or after `tenon rollout retry %s`", w.NextTryAt.UTC().Format(time.RFC3339), pool.Name)
		if w.TryingAgain {
			next = "is getting another try"
		}
		return &problem{reason: v1.ReasonLaunchesFailing, message: fmt.Sprintf("Launches keep failing: %s. Pod %s %s", w.Message, pod.Key(), next)}
	}
	return nil
}

// announceWaste tells the pool of each launch that has just been counted as wasted.
func (r *Reconciler) announceWaste(before, after *v1.NodePool) {
	for _, w := range after.Status.Launches.Wasted {
		if slices.ContainsFunc(before.Status.Launches.Wasted, func(old v1.WastedLaunch) bool { return old.Claim == w.Claim && old.PodShape == w.PodShape }) {
			continue
		}
		note := fmt.Sprintf("A launch for pod %s was wasted: %s", w.Pod, w.Message)
		r.log.Info(note, "nodepool", after.Name)
		r.Events.Eventf(after, nil, corev1.EventTypeWarning, "LaunchWasted", "Provision", "%s", note)
	}
}

// taintWarnings tells of taints that nodes come up with. Room that is kept ahead of demand is of no use to most pods then, although none waits yet.
func taintWarnings(status *v1.LaunchStatus) []string {
	var warnings []string
	for _, d := range status.Differences {
		for _, taint := range d.Taints {
			text := fmt.Sprintf("nodes come up with the taint %s, which spec.template.spec.taints does not declare", taint.ToString())
			if d.Confirmed && !slices.Contains(warnings, text) {
				warnings = append(warnings, text)
			}
		}
	}
	return warnings
}

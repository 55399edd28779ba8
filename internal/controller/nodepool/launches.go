package nodepool

import (
	"fmt"
	"slices"
	"sync"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// launchReview checks the new nodes of one snapshot against their plans.
type launchReview struct {
	checker  *launchcheck.Checker
	snapshot *cluster.Snapshot
	// blockedPods returns, by pool, a pod that wasted launches keep from a node. It takes a whole plan, so it is worked out on demand.
	blockedPods func() map[string]scheduler.Pending
}

func newLaunchReview(s *cluster.Snapshot, now time.Time) launchReview {
	blockedPods := sync.OnceValue(func() map[string]scheduler.Pending { return scheduler.BlockedByLaunches(s, now) })
	return launchReview{checker: launchcheck.NewChecker(s, now), snapshot: s, blockedPods: blockedPods}
}

// wastedLaunches reports a pod that gets no node because the pool's new nodes have not taken such pods.
func (l launchReview) wastedLaunches(pool *v1.NodePool) *problem {
	if !slices.ContainsFunc(pool.Status.LaunchRevisions, pool.Status.Launches.Bars) {
		return nil
	}
	blocked, found := l.blockedPods()[pool.Name]
	if !found {
		return nil
	}
	return &problem{reason: v1.ReasonLaunchesWasted, message: fmt.Sprintf("Pod %s gets no node: %s", blocked.Pod.Key(), blocked.Reason)}
}

// failedStarts reports a pod that waits because the nodes for it never started. That holds during a later try too.
func (l launchReview) failedStarts(pool *v1.NodePool) *problem {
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

// taintWarnings tells of undeclared taints that nodes come up with. No pod may be waiting yet, but the pool's spare capacity is of no use to most.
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

// launchProblem reports launches that keep failing. One failure may be bad luck.
func (r *Reconciler) launchProblem(pool *v1.NodePool, nodes []*cluster.Node, now time.Time) *problem {
	if len(pool.Status.LaunchRevisions) == 0 {
		return nil
	}
	last, _, failing := r.State.Failures.Failing(pool.Name, pool.Status.LaunchRevisions[0])
	trying := slices.ContainsFunc(nodes, func(n *cluster.Node) bool { return !n.Initialized() })
	repeated := slices.ContainsFunc(r.State.Failures.Of(pool.Name), func(f backoff.Failure) bool {
		return f.Revision == last.Revision && last.At.Sub(f.At) > sameAttemptWindow
	})
	forgotten := !trying && now.Sub(last.At) > failureMemory
	if !failing || !repeated || forgotten {
		return nil
	}
	return &problem{reason: v1.ReasonLaunchesFailing, message: fmt.Sprintf("Launches keep failing (%s): %s", last.Reason, last.Message)}
}

package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	defaultFailureThreshold = 3
	defaultCheckInterval    = 30 * time.Second
)

// verdict is what the gates say. With neither a failure nor a doubt, they pass.
type verdict struct {
	failure *v1.RolloutFailure
	// inconclusive holds the rollout without failing it.
	inconclusive string
	// controls are pods to try on a node of the stable revision. broken are those to put back should the rollout fail.
	controls, takeBacks []v1.FailedMove
	// jobControlSince is since when Jobs have awaited a run on a node of the stable revision, or zero.
	jobControlSince time.Time
}

// mergeVerdicts returns the first failure and the first doubt of several gates.
func mergeVerdicts(verdicts ...verdict) verdict {
	var all verdict
	for _, v := range verdicts {
		all.failure, all.inconclusive = cmp.Or(all.failure, v.failure), cmp.Or(all.inconclusive, v.inconclusive)
		all.controls, all.takeBacks = append(all.controls, v.controls...), append(all.takeBacks, v.takeBacks...)
		all.jobControlSince = timeutil.Later(all.jobControlSince, v.jobControlSince)
	}
	return all
}

func failedVerdict(reason, format string, args ...any) verdict {
	return verdict{failure: &v1.RolloutFailure{Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

func (r *rollout) evaluateGates() verdict {
	s := r.status
	if !r.gated() || (s.Wave > 0 && s.BakedWaves == s.Wave && int(s.Wave) >= len(s.Waves)) {
		return verdict{}
	}
	if failure := r.sharedFailure(); failure != nil {
		return verdict{failure: failure}
	}
	return mergeVerdicts(r.launchGate(), r.healthGates(), r.checkGate(), verdict{inconclusive: r.whyImageFailedElsewhere()})
}

// launchesLikeTarget reports whether the revision launches what the target does.
func (r *rollout) launchesLikeTarget(name string) bool {
	revision := r.Snapshot.Revisions[name]
	return name == r.target.Name || revision != nil && len(r.replacingChanges(revision, r.target)) == 0
}

// failuresSinceLastStart returns the failures of some revisions that no node of theirs has started after.
func (r *rollout) failuresSinceLastStart(of func(revision string) bool) []backoff.Failure {
	if len(r.Failures) == 0 {
		return nil
	}
	var since time.Time
	for _, n := range r.nodes {
		if n.Initialized() && of(n.Claim.Spec.Revision) {
			since = timeutil.Later(since, n.InitializedAt())
		}
	}
	return slices.DeleteFunc(slices.Clone(r.Failures), func(f backoff.Failure) bool {
		return f.Reason == v1.ReasonNoCapacity || f.At.Before(since) || !of(f.Revision)
	})
}

// launchGate blames the target for launches that EC2 refuses, or that die at once, only if they keep doing so.
func (r *rollout) launchGate() verdict {
	failures := slices.DeleteFunc(r.failuresSinceLastStart(func(name string) bool { return name == r.target.Name }), func(f backoff.Failure) bool {
		return f.At.Before(r.status.StartedAt.Time) || timedOut(f)
	})
	if len(failures) == 0 || len(slices.CompactFunc(slices.Clone(failures), sameLaunch)) < repeatedFailures {
		return verdict{}
	}
	return failedVerdict(v1.FailureNodesDidNotJoin, "%d launches in a row failed: %s", len(failures), failures[len(failures)-1].Message)
}

func sameLaunch(a, b backoff.Failure) bool { return a.At.Sub(b.At).Abs() < 2*time.Second }

func timedOut(f backoff.Failure) bool {
	return f.Reason == v1.ReasonRegistrationTimedOut || f.Reason == v1.ReasonInitializationTimedOut
}

// Reading is the latest result of a check.
type Reading struct {
	At time.Time
	// Unreadable means that the check gave no answer either way.
	Unreadable bool
	// Failures counts the readings in a row that failed. An unreadable one leaves it as it was.
	Failures int
	// Message says what was wrong.
	Message string
}

// DueIn returns how long it is until the check must be read again. A reading from before the bake is due at once.
func (r Reading) DueIn(check v1.Check, bakeStartedAt *metav1.Time, now time.Time) time.Duration {
	if bakeStartedAt != nil && r.At.Before(bakeStartedAt.Time) {
		return 0
	}
	return r.At.Add(max(check.Interval.Or(defaultCheckInterval), time.Second)).Sub(now)
}

// Next returns the reading that follows. An error that is not the check's failing makes it unreadable.
func (r Reading) Next(at time.Time, err error, failing bool) Reading {
	switch {
	case err == nil:
		return Reading{At: at}
	case failing:
		return Reading{At: at, Message: err.Error(), Failures: r.Failures + 1}
	}
	return Reading{At: at, Message: err.Error(), Failures: r.Failures, Unreadable: true}
}

// ReadsChecks reports whether the pool's rollout depends on its checks at present.
func ReadsChecks(pool *v1.NodePool) bool {
	s := &pool.Status.Rollout
	return s.StartedAt != nil && s.Failure == nil && s.Phase != v1.PhaseUntried && pool.Spec.Rollout.Strategy != v1.StrategyImmediate
}

// checkGate lets a check that fails before any new node is up hold the rollout, not fail it.
func (r *rollout) checkGate() verdict {
	var doubt string
	for _, check := range r.spec.Gates.Checks {
		reading, read := r.Readings[check.Name]
		switch threshold := cmp.Or(int(check.FailureThreshold), defaultFailureThreshold); {
		case !read:
			doubt = cmp.Or(doubt, fmt.Sprintf("check %q has not been read yet", check.Name))
		case reading.Unreadable:
			doubt = cmp.Or(doubt, fmt.Sprintf("check %q cannot be read: %s", check.Name, reading.Message))
		case reading.Failures >= threshold && r.status.Wave > 0 && slices.ContainsFunc(r.newNodes, (*cluster.Node).Initialized):
			return failedVerdict(v1.FailureCheckFailed, "check %q failed %s in a row: %s", check.Name, format.Count(reading.Failures, "time"), reading.Message)
		case reading.Failures > 0:
			doubt = cmp.Or(doubt, fmt.Sprintf("check %q fails: %s", check.Name, reading.Message))
		}
	}
	return verdict{inconclusive: doubt}
}

// whyReadingsStale keeps a wave from passing on readings that were taken before its pods landed.
func (r *rollout) whyReadingsStale() string {
	for _, check := range r.spec.Gates.Checks {
		if r.Readings[check.Name].At.Before(r.status.BakeStartedAt.Time) {
			return fmt.Sprintf("check %q has not been read since the bake began", check.Name)
		}
	}
	return ""
}

package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/format"
)

const (
	// defaultFailureThreshold is how many readings in a row must fail, so that one blip rolls nothing back.
	defaultFailureThreshold = 3
	// defaultCheckInterval gives ten readings in a default bake.
	defaultCheckInterval = 30 * time.Second
)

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

// Next returns the reading that follows r. An error counts as a failure if failing is true, and otherwise makes the check unreadable.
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

// checkGate judges the user's checks. One that fails before any new node is up cannot be the change's fault, so it only holds the rollout.
func (r *rollout) checkGate() verdict {
	newNodeIsUp := r.status.Wave > 0 && slices.ContainsFunc(r.newNodes, (*cluster.Node).Initialized)
	var inconclusive string
	for _, check := range r.spec.Gates.Checks {
		reading, read := r.readings[check.Name]
		threshold := cmp.Or(int(check.FailureThreshold), defaultFailureThreshold)
		switch {
		case !read:
			inconclusive = cmp.Or(inconclusive, fmt.Sprintf("check %q has not been read yet", check.Name))
		case reading.Unreadable:
			inconclusive = cmp.Or(inconclusive, fmt.Sprintf("check %q cannot be read: %s", check.Name, reading.Message))
		case reading.Failures >= threshold && newNodeIsUp:
			return failedVerdict(v1.FailureCheckFailed, "check %q failed %s in a row: %s", check.Name, format.Count(reading.Failures, "time"), reading.Message)
		case reading.Failures > 0:
			inconclusive = cmp.Or(inconclusive, fmt.Sprintf("check %q fails: %s", check.Name, reading.Message))
		}
	}
	return verdict{inconclusive: inconclusive}
}

// whyReadingsStale keeps a wave from passing on readings that were taken before its bake began.
func (r *rollout) whyReadingsStale() string {
	for _, check := range r.spec.Gates.Checks {
		if r.readings[check.Name].At.Before(r.status.BakeStartedAt.Time) {
			return fmt.Sprintf("check %q has not been read since the bake began", check.Name)
		}
	}
	return ""
}

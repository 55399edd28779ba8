package disruption

import (
	"slices"
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

const (
	// futileAttemptsAllowed is how often consolidation may launch nodes without a saving before it backs off.
	// One such attempt can be bad luck in where kube-scheduler put the pods.
	futileAttemptsAllowed = 3
	// launchBackOff is the first wait. It doubles with each further attempt, up to 32 hours.
	launchBackOff       = time.Hour
	maxBackOffDoublings = 5
	// priceEpsilon is more than the rounding error between two sums of the same prices in a different order.
	priceEpsilon = 1e-6
)

// LaunchAttempts counts how often consolidation has led to a launch without making the fleet cheaper. kube-scheduler
// may give the room to other pods than planned, and so bring back the very state that led to the plan.
type LaunchAttempts struct {
	// LowestPrice is the least that the fleet has cost at the start of an attempt, and LatestPrice what it cost at the last.
	LowestPrice float64 `json:"lowest"`
	LatestPrice float64 `json:"latest"`
	// Futile counts the attempts, since the one at LowestPrice, that started no cheaper than the one before.
	Futile int       `json:"inVain,omitempty"`
	LastAt time.Time `json:"last"`
}

func (l LaunchAttempts) isNewLow(price float64) bool { return price < l.LowestPrice-priceEpsilon }

// withAttempt adds an attempt that starts with the fleet at this price. Actions that start together are one attempt.
func (l LaunchAttempts) withAttempt(price float64, now time.Time) LaunchAttempts {
	now = now.UTC().Truncate(time.Second)
	switch {
	case l.LastAt.IsZero() || l.isNewLow(price):
		return LaunchAttempts{LowestPrice: price, LatestPrice: price, LastAt: now}
	case l.LastAt.Equal(now):
		return l
	case price >= l.LatestPrice-priceEpsilon:
		l.Futile++
	}
	l.LatestPrice = price
	l.LastAt = now
	return l
}

// blocker returns a blocker while the next attempt has to wait.
func (l LaunchAttempts) blocker(now time.Time) *Blocker {
	if l.Futile < futileAttemptsAllowed {
		return nil
	}
	retryAt := l.LastAt.Add(launchBackOff << min(l.Futile-futileAttemptsAllowed, maxBackOffDoublings))
	if !now.Before(retryAt) {
		return nil
	}
	return blockerf(BlockedByMoves, "such moves have left the fleet no cheaper %d times, so it waits for demand to change, or", l.Futile).until(retryAt)
}

// resetLaunchAttemptsIfStale forgets the attempts once one has made the fleet cheaper, or something else changes the fleet.
func (a *arbiter) resetLaunchAttemptsIfStale(attempts *LaunchAttempts) {
	if attempts.LastAt.IsZero() {
		return
	}
	leavesForOtherReason := func(n *cluster.Node) bool {
		return n.Departure() != nil && !isConsolidation(n.Departure().Reason)
	}
	paidOff := a.clusterBudgets.leaving == 0 && attempts.isNewLow(a.priceAfterDepartures())
	if paidOff || slices.ContainsFunc(a.snapshot.Nodes, leavesForOtherReason) {
		*attempts = LaunchAttempts{}
	}
}

// priceAfterDepartures returns what the fleet will cost if the departures that are under way go as planned.
func (a *arbiter) priceAfterDepartures() (price float64) {
	for _, n := range a.snapshot.Nodes {
		if n.Claim != nil && !n.Leaving() {
			price += a.planner().Price(n)
		}
	}
	return price
}

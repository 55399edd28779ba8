package disruption

import (
	"slices"
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

const (
	// freeTries is how often consolidation may launch nodes in vain before the next try has to wait.
	freeTries = 3
	// firstRetryDelay is that wait. It doubles with each further try, at most retryDoublings times.
	firstRetryDelay = time.Hour
	retryDoublings  = 5
	// priceRounding is more than sums of the same prices differ by when their order does.
	priceRounding = 1e-6
)

// Tries counts how often consolidation has launched nodes without making the fleet cheaper. kube-scheduler
// may give a replacement to other pods than planned, and so bring back the very state that led to the plan.
type Tries struct {
	// Lowest is the least that the fleet has cost at the start of a try, and Latest what it cost at the last.
	Lowest float64 `json:"lowest"`
	Latest float64 `json:"latest"`
	// InVain counts the tries since the lowest that started no cheaper than the one before.
	InVain int       `json:"inVain,omitempty"`
	Last   time.Time `json:"last"`
}

func (t Tries) beatenBy(price float64) bool { return price < t.Lowest-priceRounding }

// after returns the tries once another has started at the price. Actions that start together are one try.
func (t Tries) after(price float64, now time.Time) Tries {
	now = now.UTC().Truncate(time.Second)
	switch {
	case t.Last.IsZero() || t.beatenBy(price):
		return Tries{Lowest: price, Latest: price, Last: now}
	case t.Last.Equal(now):
		return t
	case price >= t.Latest-priceRounding:
		t.InVain++
	}
	t.Latest = price
	t.Last = now
	return t
}

// hold returns a hold while the next try has to wait.
func (t Tries) hold(now time.Time) *Blocker {
	if t.InVain < freeTries {
		return nil
	}
	retry := t.Last.Add(firstRetryDelay << min(t.InVain-freeTries, retryDoublings))
	if !now.Before(retry) {
		return nil
	}
	return holdf(HeldByMoves, "new nodes have left the fleet no cheaper %d times, so it waits for demand to change, or", t.InVain).until(retry)
}

// recallTries forgets the tries once one has paid, or something else changes the fleet.
func (a *arbiter) recallTries() {
	t := &a.Ledger.ChurnGuard.Tries
	if t.Last.IsZero() {
		return
	}
	leavesForOtherCause := func(n *cluster.Node) bool {
		return n.Claim != nil && n.Claim.Status.Departure != nil && !consolidates(n.Claim.Status.Departure.Reason)
	}
	if slices.ContainsFunc(a.snapshot.Nodes, leavesForOtherCause) || a.cluster.leaving == 0 && t.beatenBy(a.stayingPrice()) {
		*t = Tries{}
	}
}

// stayingPrice returns what the fleet will cost if the departures that are under way go as planned.
func (a *arbiter) stayingPrice() (price float64) {
	for _, n := range a.snapshot.Nodes {
		if n.Claim != nil && !n.Leaving() {
			price += a.planner().Price(n)
		}
	}
	return price
}

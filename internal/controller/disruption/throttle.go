package disruption

import (
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// A search for savings is followed by a rest of so many times its length, up to resyncInterval, so that searching
// takes a small share of a core. The rest is shorter after a find, since one saving often makes room for the next.
const (
	restAfterFinding = 4
	restAfterNothing = 25
)

// searchThrottle spaces the searches for savings, whose cost grows faster than the fleet.
// Other reasons to remove a node are judged in every pass.
type searchThrottle struct {
	verdicts    map[string]disruption.Verdict
	foundSaving bool
	nextSearch  time.Time
}

// cachedVerdicts returns the verdicts that a decision may use in place of a search, or nil. A decision that will
// be acted on always searches while there are savings, or other reasons would take their share of the budget.
func (t *searchThrottle) cachedVerdicts(now time.Time, acting bool) map[string]disruption.Verdict {
	mayActOnSaving := acting && t.foundSaving
	if mayActOnSaving || !now.Before(t.nextSearch) {
		return nil
	}
	return t.verdicts
}

// recordSearch takes note of a search that has just ended.
func (t *searchThrottle) recordSearch(verdicts map[string]disruption.Verdict, took time.Duration, now time.Time) {
	t.verdicts = verdicts
	t.foundSaving = false
	rest := restAfterNothing * took
	for _, v := range verdicts {
		chosen := v.Starts() || v.Queued()
		if chosen && v.Reason == v1.ReasonUnderutilized {
			t.foundSaving = true
			rest = restAfterFinding * took
		}
	}
	t.nextSearch = now.Add(min(rest, resyncInterval))
}

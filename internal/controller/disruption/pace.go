package disruption

import (
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// A search for savings is followed by a rest of so many times its length, up to the heartbeat.
const (
	restAfterFinding = 4
	restAfterNothing = 25
)

// searchPace spaces the searches for savings, whose cost grows faster than the fleet.
// Other reasons to remove a node are judged in every pass.
type searchPace struct {
	verdicts map[string]disruption.Verdict
	found    bool
	next     time.Time
}

// standIn returns the verdicts that spare a decision its search, or nil. A decision that will
// be acted on is not spared while there are savings to be had, or they would lose their turn at the budget.
func (p *searchPace) standIn(now time.Time, acting bool) map[string]disruption.Verdict {
	if !now.Before(p.next) || acting && p.found {
		return nil
	}
	return p.verdicts
}

// searched takes note of a decision that made a search, and ended now.
func (p *searchPace) searched(verdicts map[string]disruption.Verdict, took time.Duration, now time.Time) {
	p.verdicts, p.found = verdicts, false
	for _, v := range verdicts {
		p.found = p.found || v.Reason == v1.ReasonUnderutilized && (v.Starts() || v.Queued())
	}
	rest := restAfterNothing * took
	if p.found {
		rest = restAfterFinding * took
	}
	p.next = now.Add(min(rest, heartbeat))
}

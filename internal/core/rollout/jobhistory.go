package rollout

import (
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/health"
)

const (
	// brokenRuns is how many failures in a row tell a Job that has stopped working from one that fails now and then.
	brokenRuns = 3
	// relapsedRuns is how many it takes to blame new nodes on which the Job has run well. It is more than one Job has pods by default.
	relapsedRuns = 8
)

// jobHistory is how the pods of one kind of Job have ended. Each such pod is a run.
type jobHistory struct {
	onNew, onOld health.Rate
	// presumedHealthy is true if the Job is taken to work elsewhere while no run there is on record.
	presumedHealthy bool
	// bracketed counts the runs on new nodes that lie between two successes elsewhere, so that no outage of the Job's own explains them.
	bracketed health.Rate
	// unbracketed counts the runs on new nodes since the last run elsewhere.
	unbracketed health.Rate
	// failsElsewhere is true if the last run elsewhere failed.
	failsElsewhere bool
	// suspectSince is since when one success elsewhere would be enough to fail the rollout, or zero.
	suspectSince time.Time
	lastFailure  cluster.FinishedPod
	streak       failureStreak
}

// failureStreak is a Job's latest failures in a row on new nodes.
type failureStreak struct {
	failures int
	// brokenAt is when failures reached brokenRuns.
	brokenAt time.Time
	// succeededElsewhere and failedElsewhere say how the runs on other nodes have ended meanwhile.
	succeededElsewhere, failedElsewhere bool
	// confirmed is true if the failures have gone on after a success elsewhere, which the end of an outage would not explain.
	confirmed bool
}

func (s failureStreak) afterFailure(at time.Time) failureStreak {
	s.failures++
	if s.failures == brokenRuns {
		s.brokenAt = at
	}
	s.confirmed = s.succeededElsewhere
	return s
}

func (s failureStreak) blamesNewNodes() bool {
	return s.confirmed && !s.failedElsewhere && s.failures >= relapsedRuns
}

func (s failureStreak) needsControl() bool {
	return s.failures >= brokenRuns && !s.succeededElsewhere && !s.failedElsewhere
}

func rateOf(p cluster.FinishedPod) health.Rate {
	if p.Outcome == cluster.Failed {
		return health.Rate{Failed: 1, Of: 1}
	}
	return health.Rate{Of: 1}
}

// countOnNew adds a run on a new node. Runs must come in the order in which they ended.
func (h *jobHistory) countOnNew(p cluster.FinishedPod) {
	if p.Outcome == cluster.Failed {
		if h.onNew.Of > 0 && h.onNew.Failed == 0 {
			// The Job has succeeded on new nodes, so its runs elsewhere before this first failure show nothing.
			h.onOld = health.Rate{}
		}
		h.lastFailure = p
		h.streak = h.streak.afterFailure(p.At)
	} else {
		h.streak = failureStreak{}
	}
	h.onNew = h.onNew.Plus(rateOf(p))
	h.unbracketed = h.unbracketed.Plus(rateOf(p))
	if !h.failsSignificantly(h.bracketed.Plus(h.unbracketed)) {
		h.suspectSince = time.Time{}
	} else if h.suspectSince.IsZero() {
		h.suspectSince = p.At
	}
}

// countElsewhere adds a run on any other node.
func (h *jobHistory) countElsewhere(p cluster.FinishedPod) {
	failed := p.Outcome == cluster.Failed
	if !failed && !h.failsElsewhere {
		h.bracketed = h.bracketed.Plus(h.unbracketed)
	}
	if h.streak.failures > 0 {
		h.streak.succeededElsewhere = h.streak.succeededElsewhere || !failed
		h.streak.failedElsewhere = h.streak.failedElsewhere || failed
	}
	h.onOld = h.onOld.Plus(rateOf(p))
	h.unbracketed = health.Rate{}
	h.suspectSince = time.Time{}
	h.failsElsewhere = failed
}

// failsSignificantly reports whether these runs on new nodes have failed more often than luck explains.
func (h *jobHistory) failsSignificantly(onNew health.Rate) bool {
	onOld := h.onOld
	if onOld.Of == 0 && h.presumedHealthy {
		onOld = health.Rate{Of: 1}
	}
	neverSucceeded := h.onNew.Failed == h.onNew.Of
	failsAlways := neverSucceeded && onNew.FailsAlways(onOld)
	return failsAlways || onNew.FarExceeds(onOld)
}

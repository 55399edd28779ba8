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

// jobHistory is how the pods of one kind of Job have ended.
type jobHistory struct {
	onNew, onOld health.Rate
	// presumedHealthy is true if a Job with no run elsewhere on record is worth a control.
	presumedHealthy bool
	// bracketed counts the runs on new nodes that lie between two successes elsewhere, so that no outage of the Job's own explains them.
	// unwitnessed counts those since the last run elsewhere.
	bracketed, unbracketed health.Rate
	// failsElsewhere is true if the last run elsewhere failed.
	failsElsewhere bool
	// suspectSince is when the unwitnessed runs became enough to fail the rollout, had they a witness. It is zero if they are not.
	suspectSince time.Time
	lastFailure  cluster.FinishedPod
	streak       failureStreak
}

// failureStreak is the latest failures in a row on new nodes.
type failureStreak struct {
	failures int
	// brokenAt is when they came to brokenRuns.
	brokenAt time.Time
	// succeededElsewhere and failedElsewhere say how the runs on other nodes have ended meanwhile.
	succeededElsewhere, failedElsewhere bool
	// confirmed is true if they have gone on after such a success, which the end of an outage would not explain.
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
func (r *jobHistory) countOnNew(p cluster.FinishedPod) {
	if p.Outcome != cluster.Failed {
		r.streak = failureStreak{}
	} else {
		if r.onNew.Of > 0 && r.onNew.Failed == 0 {
			// It has run well on new nodes, so what it did on others before it began to fail shows nothing.
			r.onOld = health.Rate{}
		}
		r.lastFailure = p
		r.streak = r.streak.afterFailure(p.At)
	}
	r.onNew = r.onNew.Plus(rateOf(p))
	r.unbracketed = r.unbracketed.Plus(rateOf(p))
	if !r.failsSignificantly(r.bracketed.Plus(r.unbracketed)) {
		r.suspectSince = time.Time{}
	} else if r.suspectSince.IsZero() {
		r.suspectSince = p.At
	}
}

// countElsewhere adds a run on any other node.
func (r *jobHistory) countElsewhere(p cluster.FinishedPod) {
	failed := p.Outcome == cluster.Failed
	if !failed && !r.failsElsewhere {
		r.bracketed = r.bracketed.Plus(r.unbracketed)
	}
	if r.streak.failures > 0 {
		r.streak.succeededElsewhere = r.streak.succeededElsewhere || !failed
		r.streak.failedElsewhere = r.streak.failedElsewhere || failed
	}
	r.onOld = r.onOld.Plus(rateOf(p))
	r.unbracketed = health.Rate{}
	r.suspectSince = time.Time{}
	r.failsElsewhere = failed
}

// failsSignificantly reports whether so many failures on new nodes are more than luck explains.
func (r *jobHistory) failsSignificantly(onNew health.Rate) bool {
	neverWell := r.onNew.Failed == r.onNew.Of
	onOld := r.onOld
	if onOld.Of == 0 && r.presumedHealthy {
		onOld = health.Rate{Of: 1}
	}
	return neverWell && onNew.FailsAlways(onOld) || onNew.FarExceeds(onOld)
}

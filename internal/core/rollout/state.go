package rollout

import (
	"cmp"
	"fmt"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/format"
)

// action is one transition of a rollout. After each, next is asked again.
type action int

const (
	// wait ends the step, and leaves the rollout in a phase.
	wait action = iota
	// begin records that there is a change to roll out.
	begin
	// startWave releases the nodes of the next wave.
	startWave
	// refill gives the places of blocked nodes to others, and adds the canaries that are missing.
	refill
	// startBake starts the time for which the wave must stay healthy.
	startBake
	// passWave counts the wave as baked.
	passWave
	// adopt makes the target the stable revision although blocked nodes are left, so that a later
	// failure does not take the whole pool back to the revision before it.
	adopt
	// finish makes the target the stable revision, and clears the progress.
	finish
	// fail records the failure that the gates have found.
	fail
)

// facts is all that next depends on. A string that gives a reason is empty if there is none.
type facts struct {
	now                  time.Time
	pool, target, stable string
	progress             *v1.RolloutProgress
	spec                 *v1.Rollout

	// needed is true if there is anything to replace, or a target that only launches can prove.
	needed bool
	gated  bool
	// untried is true if the pool has no node to try the target on.
	untried bool
	// superseded is true if the pool has or had a stable revision that is not the target.
	superseded bool
	// oldNodes counts the nodes that need a wave, and rejectedNodes those of an earlier revision that are being replaced.
	oldNodes, rejectedNodes int
	verdict                 verdict

	// startAt is when the first wave stops waiting for further edits.
	startAt time.Time
	// paused and approval say what a person has to do, and waitsFor what else the next wave waits for.
	paused, approval, waitsFor string
	// promoted is true if a person has let the rollout go on past pauseAfterWave, and skipBake if one has ended this bake.
	promoted, skipBake bool

	// refilled is true once this step has filled the wave, and replaced once the wave has replaced all the nodes that it can.
	refilled, replaced bool
	waveProgress       string
	// waitsForSchedule is true if only the user's own rules, such as a window, keep the wave's nodes.
	waitsForSchedule bool
	// podsNotReady says why the bake cannot start, and missingEvidence why it cannot pass.
	podsNotReady, missingEvidence string
	bakeEnd                       time.Time

	// The rest is set only after a failure. noRollback says why the pool cannot return, and remedy what the user can do.
	noRollback, remedy string
	nodesToRollBack    int
}

// decision is what a rollout does next. The fields after action are set only if that is wait.
type decision struct {
	action  action
	phase   v1.RolloutPhase
	message string
	// until is when time alone ends the wait, or zero.
	until time.Time
	// stuck is true if nothing that the user has asked for explains the wait.
	stuck bool
}

func waitIn(phase v1.RolloutPhase, format string, args ...any) decision {
	return decision{phase: phase, message: fmt.Sprintf(format, args...)}
}

func (d decision) endingAt(t time.Time) decision {
	d.until = t
	return d
}

func (d decision) stuckIf(stuck bool) decision {
	d.stuck = stuck
	return d
}

// next is the only place that decides a rollout's phase. docs/rollouts.md has the diagram.
func next(f facts) decision {
	p := f.progress
	switch {
	case p.Failure != nil:
		return afterFailure(f)
	case p.Wave == 0 && !f.needed:
		return whenNothingDrifted(f)
	case p.StartedAt == nil:
		return decision{action: begin}
	case f.verdict.failure != nil:
		return decision{action: fail}
	case f.untried:
		return waitIn(v1.PhaseUntried, "The pool has no nodes to keep; its next launches will be the gated wave")
	case p.Wave == 0:
		return beforeFirstWave(f)
	case p.BakedWaves < p.Wave:
		return unlessPaused(f, withinWave(f))
	}
	return betweenWaves(f)
}

func whenNothingDrifted(f facts) decision {
	switch {
	case f.progress.StartedAt != nil || f.superseded:
		return decision{action: finish}
	case f.rejectedNodes > 0:
		return waitIn(v1.PhaseRollingBack, "Replacing %s of an earlier revision", format.Count(f.rejectedNodes, "node")).stuckIf(!f.waitsForSchedule)
	}
	return waitIn(v1.PhaseComplete, "")
}

func beforeFirstWave(f facts) decision {
	switch {
	case f.oldNodes == 0:
		// Launches have brought about the first wave, and there is nothing to hold back.
		return decision{action: startWave}
	case f.now.Before(f.startAt):
		return waitIn(v1.PhasePending, "Wave 1 waits for further edits until %s", formatTime(f.startAt)).endingAt(f.startAt)
	case f.approval != "":
		return waitIn(v1.PhaseAwaitingApproval, "%s; run `tenon rollout promote %s`, or set spec.rollout.approvedRevision to %s", f.approval, f.pool, f.target)
	}
	return startWaveOrWait(f, v1.PhasePending)
}

// startWaveOrWait starts the next wave if nothing holds it, and otherwise waits in the given phase.
func startWaveOrWait(f facts, phase v1.RolloutPhase) decision {
	wave := f.progress.Wave + 1
	switch {
	case f.paused != "":
		return waitIn(v1.PhasePaused, "%s", f.paused)
	case f.verdict.inconclusive != "":
		return waitIn(phase, "Wave %d waits: %s", wave, f.verdict.inconclusive).stuckIf(true)
	case f.waitsFor != "":
		return waitIn(phase, "Wave %d waits for %s", wave, f.waitsFor)
	}
	return decision{action: startWave}
}

func withinWave(f facts) decision {
	p := f.progress
	inconclusive := f.verdict.inconclusive
	wave := fmt.Sprintf("Wave %d of %d", p.Wave, len(p.Waves))
	switch {
	case !f.refilled && inconclusive == "":
		// While the gates are inconclusive, no further node is released.
		return decision{action: refill}
	case !f.replaced:
		return waitIn(v1.PhaseProgressing, "%s", joinClauses(f.waveProgress, inconclusive)).stuckIf(!f.waitsForSchedule || inconclusive != "")
	case !f.gated:
		return decision{action: passWave}
	case p.BakeStartedAt == nil && f.podsNotReady != "":
		return waitIn(v1.PhaseProgressing, "%s waits to bake: %s", wave, joinClauses(f.podsNotReady, inconclusive)).stuckIf(true)
	case p.BakeStartedAt == nil:
		return decision{action: startBake}
	case f.now.Before(f.bakeEnd) && !f.skipBake:
		return waitIn(v1.PhaseBaking, "%s", joinClauses(wave+" bakes until "+formatTime(f.bakeEnd), inconclusive)).endingAt(f.bakeEnd)
	case inconclusive != "" || f.missingEvidence != "":
		return waitIn(v1.PhaseBaking, "%s is held: %s", wave, cmp.Or(inconclusive, f.missingEvidence)).stuckIf(true)
	}
	return decision{action: passWave}
}

func betweenWaves(f facts) decision {
	p := f.progress
	last := int(p.Wave) >= len(p.Waves)
	switch {
	case f.oldNodes == 0:
		return decision{action: finish}
	case last && !f.refilled:
		return decision{action: adopt}
	case last:
		return unlessPaused(f, waitIn(v1.PhaseProgressing, "%s", f.waveProgress).stuckIf(!f.waitsForSchedule))
	case p.Wave == f.spec.PauseAfterWave && !f.promoted:
		return waitIn(v1.PhaseAwaitingApproval, "Wave %d of %d has baked; run `tenon rollout promote %s`, or set spec.rollout.promotedRevision to %s",
			p.Wave, len(p.Waves), f.pool, f.target)
	}
	return startWaveOrWait(f, v1.PhaseBaking)
}

func afterFailure(f facts) decision {
	switch {
	case f.noRollback != "":
		return waitIn(v1.PhaseFailed, "Paused, because %s. %s", f.noRollback, f.remedy)
	case f.nodesToRollBack > 0:
		return waitIn(v1.PhaseRollingBack, "Returning %s to revision %s. %s", format.Count(f.nodesToRollBack, "node"), f.stable, f.remedy)
	}
	return waitIn(v1.PhaseRolledBack, "Rolled back to revision %s. %s", f.stable, f.remedy)
}

// unlessPaused reports a pause in place of any other wait. Actions still happen, so the wave that is under way still bakes.
func unlessPaused(f facts, d decision) decision {
	if d.action != wait || f.paused == "" {
		return d
	}
	return waitIn(v1.PhasePaused, "%s", f.paused).endingAt(d.until)
}

func joinClauses(text, more string) string {
	if more == "" {
		return text
	}
	return text + "; " + more
}

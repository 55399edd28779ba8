package rollout

import (
	"cmp"
	"fmt"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/format"
)

// action is a turn that a rollout takes. After each, next is asked again.
type action int

const (
	// rest ends the step in a phase.
	rest action = iota
	// begin notes that there is a change to roll out.
	begin
	// startWave releases the nodes of the next wave.
	startWave
	// refill gives the places of blocked nodes to others, and adds the canaries that are missing.
	refill
	startBake
	// passWave counts the wave as baked.
	passWave
	// adopt makes the target the stable revision while blocked nodes are left, so that a later failure does not take the whole pool back past it.
	adopt
	finish
	fail
)

// facts is what the next turn of a rollout depends on. Each text is empty if what it describes is not so.
type facts struct {
	now          time.Time
	pool, target string
	stable       string
	progress     *v1.RolloutProgress
	spec         *v1.Rollout

	// needed is true if there is anything to replace, or a target that only launches can prove.
	needed, gated, untried bool
	// superseded is true if the pool has a stable revision, and it is not the target.
	superseded bool
	// old counts the nodes that need a wave, and rejected those of an earlier revision that are being replaced.
	old, rejected int
	verdict       verdict

	// startAt is when the first wave stops waiting for further edits.
	startAt time.Time
	// paused and approval say what a person has to do, and awaited what else the next wave waits for.
	paused, approval, awaited string
	// promoted is true if a person has let the rollout go on past pauseAfterWave, and skipBake if one has ended this bake.
	promoted, skipBake bool

	// refilled is true once this step has filled the wave, and replaced once the wave has done what it can.
	refilled, replaced bool
	// replacing describes the wave's progress. It is scheduled if only the user's own rules hold it up.
	replacing string
	scheduled bool
	// unlanded says which pods or nodes the bake waits for, and unproven why it cannot count.
	unlanded, unproven string
	bakeEnd            time.Time

	// These are of a rollout that has failed. returning counts the nodes that are yet to go back.
	noRollback, wayOut string
	returning          int
}

// step is what a rollout does next.
type step struct {
	do action
	// The rest goes with the action rest. until is when time alone ends it, or zero.
	phase   v1.RolloutPhase
	message string
	until   time.Time
	// stuck is true if nothing that the user has asked for explains the wait.
	stuck bool
}

func in(phase v1.RolloutPhase, format string, args ...any) step {
	return step{phase: phase, message: fmt.Sprintf(format, args...)}
}

func (s step) endingAt(t time.Time) step {
	s.until = t
	return s
}

func (s step) stuckIf(stuck bool) step {
	s.stuck = stuck
	return s
}

// next is the only place that decides a rollout's phase. docs/rollouts.md has the diagram.
func next(f facts) step {
	p := f.progress
	switch {
	case p.Failure != nil:
		return afterFailure(f)
	case p.Wave == 0 && !f.needed:
		return atRest(f)
	case p.StartedAt == nil:
		return step{do: begin}
	case f.verdict.failure != nil:
		return step{do: fail}
	case f.untried:
		return in(v1.PhaseUntried, "The pool has no nodes to keep; its next launches will be the gated wave")
	case p.Wave == 0:
		return beforeFirstWave(f)
	case p.BakedWaves < p.Wave:
		return unlessPaused(f, withinWave(f))
	}
	return betweenWaves(f)
}

func atRest(f facts) step {
	switch {
	case f.progress.StartedAt != nil || f.superseded:
		return step{do: finish}
	case f.rejected > 0:
		return in(v1.PhaseRollingBack, "Replacing %s of an earlier revision", format.Count(f.rejected, "node")).stuckIf(!f.scheduled)
	}
	return in(v1.PhaseComplete, "")
}

func beforeFirstWave(f facts) step {
	switch {
	case f.old == 0:
		// Launches have brought about the first wave, and there is nothing to hold back.
		return step{do: startWave}
	case f.now.Before(f.startAt):
		return in(v1.PhasePending, "Wave 1 waits for further edits until %s", clock(f.startAt)).endingAt(f.startAt)
	case f.approval != "":
		return in(v1.PhaseAwaitingApproval, "%s; run `tenon rollout promote %s`, or set spec.rollout.approvedRevision to %s", f.approval, f.pool, f.target)
	}
	return release(f, v1.PhasePending)
}

// release starts the next wave, or waits for it in the phase.
func release(f facts, phase v1.RolloutPhase) step {
	wave := f.progress.Wave + 1
	switch {
	case f.paused != "":
		return in(v1.PhasePaused, "%s", f.paused)
	case f.verdict.doubt != "":
		return in(phase, "Wave %d waits: %s", wave, f.verdict.doubt).stuckIf(true)
	case f.awaited != "":
		return in(phase, "Wave %d waits for %s", wave, f.awaited)
	}
	return step{do: startWave}
}

func withinWave(f facts) step {
	p, doubt := f.progress, f.verdict.doubt
	wave := fmt.Sprintf("Wave %d of %d", p.Wave, len(p.Waves))
	switch {
	case !f.refilled && doubt == "":
		// While the gates are in doubt, no further node is put at stake.
		return step{do: refill}
	case !f.replaced:
		return in(v1.PhaseProgressing, "%s", joined(f.replacing, doubt)).stuckIf(!f.scheduled || doubt != "")
	case !f.gated:
		return step{do: passWave}
	case p.BakeStartedAt == nil && f.unlanded != "":
		return in(v1.PhaseProgressing, "%s waits to bake: %s", wave, joined(f.unlanded, doubt)).stuckIf(true)
	case p.BakeStartedAt == nil:
		return step{do: startBake}
	case f.now.Before(f.bakeEnd) && !f.skipBake:
		return in(v1.PhaseBaking, "%s", joined(wave+" bakes until "+clock(f.bakeEnd), doubt)).endingAt(f.bakeEnd)
	case doubt != "" || f.unproven != "":
		return in(v1.PhaseBaking, "%s is held: %s", wave, cmp.Or(doubt, f.unproven)).stuckIf(true)
	}
	return step{do: passWave}
}

func betweenWaves(f facts) step {
	p := f.progress
	last := int(p.Wave) >= len(p.Waves)
	switch {
	case f.old == 0:
		return step{do: finish}
	case last && !f.refilled:
		return step{do: adopt}
	case last:
		return unlessPaused(f, in(v1.PhaseProgressing, "%s", f.replacing).stuckIf(!f.scheduled))
	case p.Wave == f.spec.PauseAfterWave && !f.promoted:
		return in(v1.PhaseAwaitingApproval, "Wave %d of %d has baked; run `tenon rollout promote %s`, or set spec.rollout.promotedRevision to %s",
			p.Wave, len(p.Waves), f.pool, f.target)
	}
	return release(f, v1.PhaseBaking)
}

func afterFailure(f facts) step {
	switch {
	case f.noRollback != "":
		return in(v1.PhaseFailed, "Paused, because %s. %s", f.noRollback, f.wayOut)
	case f.returning > 0:
		return in(v1.PhaseRollingBack, "Returning %s to revision %s. %s", format.Count(f.returning, "node"), f.stable, f.wayOut)
	}
	return in(v1.PhaseRolledBack, "Rolled back to revision %s. %s", f.stable, f.wayOut)
}

// unlessPaused names a pause in place of any other wait. The wave that is under way still bakes.
func unlessPaused(f facts, s step) step {
	if s.do != rest || f.paused == "" {
		return s
	}
	return in(v1.PhasePaused, "%s", f.paused).endingAt(s.until)
}

func joined(text, more string) string {
	if more == "" {
		return text
	}
	return text + "; " + more
}

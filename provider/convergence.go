package provider

import (
	"errors"
	"fmt"

	"github.com/tenon-sh/tenon/internal/frontend/apply"
)

// convergence is the only attribute of a pool that reflects its nodes. It lets a plan show that an apply has
// work to do although the configuration has not changed.
type convergence string

const (
	converged   convergence = "converged"
	progressing convergence = "progressing"
	stalled     convergence = "stalled"
	lacksNodes  convergence = "lacks_nodes"
	unattended  convergence = "unattended"
	deleting    convergence = "deleting"
)

const convergenceDescription = "Where the pool stands. `converged`: every node matches. `progressing`: a controller is working on it. " +
	"`stalled`: a person must act, as after a failed rollout. `deleting`: the pool is marked for deletion. " +
	"`lacks_nodes`: no controller leads, and fewer than `min_nodes` nodes are Ready. `unattended`: no controller leads, and a change is unfinished. " +
	"For the last three, the plan shows a change. For `stalled` it warns."

func goalOf(pool attributes) apply.Goal { return apply.Goal(pool.string("wait_for")) }

func convergenceOf(view apply.PoolView, goal apply.Goal) convergence {
	if goal == waitNone {
		goal = apply.GoalAuto
	}
	switch outcome := view.Readiness(goal).Outcome; {
	case view.Pool.DeletionTimestamp != nil:
		return deleting
	case !view.Leader.Held && view.LacksNodes():
		return lacksNodes
	case outcome == apply.Stalled:
		return stalled
	case !view.Leader.Held && outcome == apply.Working:
		return unattended
	case view.RolledOut():
		return converged
	}
	return progressing
}

// needsController reports whether running a controller would repair the pool.
func (c convergence) needsController() bool { return c == lacksNodes || c == unattended }

func explainWait(pool string, err error) string {
	if _, ok := errors.AsType[*apply.StalledError](err); ok {
		return sentence(err.Error()) + "\n\n" + stalledAdvice
	}
	return sentence(err.Error()) + fmt.Sprintf("\n\nThe change is recorded in the cluster. `tenon rollout status %s` shows where it stands.", pool)
}

const stalledAdvice = "An apply does not retry a failed rollout by itself. A new rollout.retry_token does."

func explainRollout(view apply.PoolView) string {
	progress := view.Progress()
	if !view.Pool.Judged(view.Class) {
		progress = "no controller has acted on the change yet"
	}
	return sentence(progress) + fmt.Sprintf("\n\n`tenon rollout status %s` follows it.", view.Pool.Name)
}

package rollout

import (
	"fmt"
	"maps"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// fail records the failure and drops the state of the current wave. The rollback itself follows from the failure being set.
func (r *rollout) fail(failure v1.RolloutFailure) {
	s := r.status
	failure.At = *r.stamp()
	s.Failure = &failure
	r.failedNow = true
	s.ReleasedNodes, s.SkippedNodes, s.Canaries, s.ClosedNodes = nil, nil, nil, nil
	s.Workloads, s.SickPods = nil, nil
	s.BakeStartedAt, s.OutageAt = nil, nil
	s.Inconclusive = false
	outcome := v1.OutcomeFailed
	if undoneByUser(&failure) {
		outcome = v1.OutcomeUndone
	}
	r.recordHistory(outcome, failure.Message)
	r.recordFailedImages()
	if r.whyNoRollback() == "" && r.changesLaunches() {
		r.addFailedMoves(r.verdict.takeBacks)
	}
	r.notify(v1.RolloutFailed, failure.Message)
}

// updateRejected maintains the list of nodes that are replaced at once, without a wave:
//   - The nodes of a failed rollout stay rejected after a newer change has come.
//   - A node of an unproven revision that a newer change has superseded is rejected if it is still starting, or pods fail on it.
//   - An idle replacement whose image has failed in another pool is rejected before a pod finds it.
func (r *rollout) updateRejected() {
	s := r.status
	imageFailed := r.whyImageFailedElsewhere() != ""
	// A node is unwanted if it is of neither a usable stable revision nor a target that is still in good standing.
	unwanted := func(name string) bool {
		unlikeStable := r.stable == nil || replacesBrokenStable(s) || r.stableDrift[name].NeedsWave()
		unlikeGoodTarget := s.Failure != nil || imageFailed || r.targetDrift[name].NeedsWave()
		return unlikeStable && unlikeGoodTarget
	}
	s.RejectedNodes = sliceutil.Filter(s.RejectedNodes, func(name string) bool { return r.byClaim[name] != nil && unwanted(name) })
	for _, n := range r.nodes {
		name := n.Claim.Name
		adopted := n.Claim.Annotations[v1.AnnotationAdopts] != ""
		if !unwanted(name) || n.Leaving() || adopted || r.launchedFromStable(n) || slices.Contains(s.RejectedNodes, name) {
			continue
		}
		idleReplacement := imageFailed && len(n.Claim.Spec.Replaces) > 0 && !hasMovablePods(n)
		superseded := r.declared != nil && r.needsReplacement(n) && n.Claim.Spec.Revision != r.target.Name
		switch {
		case idleReplacement, superseded && !n.Initialized(), superseded && !r.stableIsLost && r.breaksPods(n):
			s.RejectedNodes = append(s.RejectedNodes, name)
		}
	}
}

// launchedFromStable reports whether the node was launched from the stable revision during this rollout, as for a control.
func (r *rollout) launchedFromStable(n *cluster.Node) bool {
	return r.status.StartedAt != nil && n.Claim.Spec.Revision == r.status.StableRevision && r.launchedSinceStart(n)
}

// replacesBrokenStable reports whether the stable revision's broken nodes are rejected too, and replaced from the target.
func replacesBrokenStable(s *v1.RolloutStatus) bool { return s.StableBroken && s.Failure == nil }

// breaksPods reports whether pods crash on the node or have failed there, and none runs well.
func (r *rollout) breaksPods(n *cluster.Node) bool {
	if r.hasRunPods(n) {
		return false
	}
	for _, p := range n.Pods {
		state := r.timing.Pod(p.Pod, r.now)
		r.requeueAt(state.Due)
		if p.Movable() && state.Sick() {
			return true
		}
	}
	return slices.ContainsFunc(r.finishedOn(n), func(p cluster.FinishedPod) bool { return p.Outcome == cluster.Failed })
}

func isRollbackPhase(phase v1.RolloutPhase) bool {
	return phase == v1.PhaseRollingBack || phase == v1.PhaseRolledBack
}

// listNodesToRollBack lists the failed target's nodes as rejected, and as released those of any rollout that it superseded.
func (r *rollout) listNodesToRollBack(rollbackIsPossible bool) {
	s := r.status
	if !rollbackIsPossible {
		s.RejectedNodes, s.ReleasedNodes = nil, nil
		return
	}
	// Nodes are rejected only as the rollback begins. One that is launched from the target later serves a pod that nothing else can.
	beginning := r.failedNow || !isRollbackPhase(s.Phase)
	var rejected, released []*cluster.Node
	for _, n := range r.nodes {
		name := n.Claim.Name
		if !r.stableDrift[name].NeedsWave() {
			continue
		}
		matchesTarget := !r.targetDrift[name].NeedsWave()
		switch {
		case slices.Contains(s.RejectedNodes, name), beginning && matchesTarget:
			rejected = append(rejected, n)
		case !matchesTarget:
			released = append(released, n)
		}
	}
	s.RejectedNodes = claimNames(rejected)
	s.ReleasedNodes = claimNames(released)
}

func (r *rollout) whyNoRollback() string {
	byUser := undoneByUser(r.status.Failure)
	switch {
	case r.stableIsLost:
		return "the stable revision has been deleted"
	case r.stable == nil:
		return "the pool has no stable revision"
	case r.spec.OnFailure == v1.OnFailurePause && !byUser:
		return fmt.Sprintf("spec.rollout.onFailure is Pause (`tenon rollout undo %s` rolls back)", r.pool.Name)
	case r.status.StableUnusable != "":
		return fmt.Sprintf("the stable revision %s can no longer launch: %s", r.stable.Name, r.status.StableUnusable)
	case r.stable.Name == r.target.Name, !byUser && r.rollbackChangesNothing():
		return "the stable revision would launch the same nodes"
	}
	return ""
}

func (r *rollout) rollbackChangesNothing() bool {
	return len(r.replacingChanges(r.target, r.stable)) == 0 &&
		maps.Equal(r.target.Spec.Template.Metadata.Labels, r.stable.Spec.Template.Metadata.Labels)
}

func (r *rollout) remedy() string {
	if r.status.Failure.Reason == v1.FailureRejected {
		return "Change the declaration, or remove spec.rollout.rejectedRevision"
	}
	return fmt.Sprintf("Change the declaration, or run `tenon rollout retry %s`", r.pool.Name)
}

package rollout

import (
	"fmt"
	"maps"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/health"
)

func (r *rollout) fail(failure v1.RolloutFailure) {
	s := r.status
	failure.At = *r.stamp()
	s.Failure = &failure
	r.failedNow = true
	s.ReleasedNodes, s.SkippedNodes, s.Canaries, s.ClosedNodes, s.BakeStartedAt = nil, nil, nil, nil, nil
	s.Workloads, s.SickPods, s.Inconclusive, s.OutageAt = nil, nil, false, nil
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

// updateRejected keeps rejecting the nodes of a failed rollout after a newer change has come. Of the nodes of
// an unproven revision that a change has overtaken, it rejects those that are starting and those on which pods fail.
// It also rejects an idle replacement whose image has failed in another pool, before a pod finds it.
func (r *rollout) updateRejected() {
	s := r.status
	distrusted := r.whyImageFailedElsewhere() != ""
	unwanted := func(name string) bool {
		unlikeStable := r.stable == nil || replacesBrokenStable(s) || r.stableDrift[name].NeedsWave()
		return unlikeStable && (s.Failure != nil || distrusted || r.targetDrift[name].NeedsWave())
	}
	s.RejectedNodes = slices.DeleteFunc(s.RejectedNodes, func(name string) bool { return r.byClaim[name] == nil || !unwanted(name) })
	for _, n := range r.nodes {
		name := n.Claim.Name
		overtaken := r.Target != nil && r.targetDrift[name].Action() == v1.DriftReplace && unwanted(name) && n.Claim.Spec.Revision != r.target.Name
		spare := distrusted && unwanted(name) && len(n.Claim.Spec.Replaces) > 0 && !hasMovablePods(n)
		if !overtaken && !spare || r.launchedFromStable(n) || n.Leaving() || n.Claim.Annotations[v1.AnnotationAdopts] != "" || slices.Contains(s.RejectedNodes, name) {
			continue
		}
		if spare || !n.Initialized() || !r.stableIsLost && r.breaksPods(n) {
			s.RejectedNodes = append(s.RejectedNodes, name)
		}
	}
}

// launchedFromStable reports whether the rollout itself has had the node launched from the stable revision.
func (r *rollout) launchedFromStable(n *cluster.Node) bool {
	s := r.status
	return s.StartedAt != nil && n.Claim.Spec.Revision == s.StableRevision && !n.Created().Before(s.StartedAt.Time)
}

// replacesBrokenStable reports whether the stable revision's broken nodes are rejected too, and replaced from the target.
func replacesBrokenStable(s *v1.RolloutStatus) bool { return s.StableBroken && s.Failure == nil }

// breaksPods reports whether pods crash on the node or have failed there, and none runs well.
func (r *rollout) breaksPods(n *cluster.Node) bool {
	broken := func(p *cluster.Pod) bool {
		state := r.timing.Pod(p.Pod, r.Now)
		r.waitUntil(state.Due)
		return p.Movable() && (state.Crashes || state.State == health.Failed)
	}
	failedJob := func(p cluster.FinishedPod) bool { return p.Outcome == cluster.Failed }
	return !r.hasRunPods(n) && (slices.ContainsFunc(n.Pods, broken) || slices.ContainsFunc(r.finishedOn(n), failedJob))
}

// listNodesToRollBack brings the lists of nodes that are to go back up to date, and returns how many they hold.
func (r *rollout) listNodesToRollBack(possible bool) int {
	s := r.status
	if !possible {
		s.RejectedNodes, s.ReleasedNodes = nil, nil
		return 0
	}
	// Nodes are rejected once. One that is launched from the target later serves a pod that nothing else can.
	first := r.failedNow || s.Phase != v1.PhaseRollingBack && s.Phase != v1.PhaseRolledBack
	var rejected, released []*cluster.Node
	for _, n := range r.nodes {
		switch name := n.Claim.Name; {
		case !r.stableDrift[name].NeedsWave():
		case slices.Contains(s.RejectedNodes, name), first && !r.targetDrift[name].NeedsWave():
			rejected = append(rejected, n)
		case r.targetDrift[name].NeedsWave():
			released = append(released, n) // It is of a rollout that this one superseded.
		}
	}
	s.RejectedNodes, s.ReleasedNodes = claimNames(rejected), claimNames(released)
	return len(rejected) + len(released)
}

func (r *rollout) whyNoRollback() string {
	byHand := undoneByUser(r.status.Failure)
	switch {
	case r.stableIsLost:
		return "the stable revision has been deleted"
	case r.stable == nil:
		return "the pool has no stable revision"
	case r.spec.OnFailure == v1.OnFailurePause && !byHand:
		return fmt.Sprintf("spec.rollout.onFailure is Pause (`tenon rollout undo %s` rolls back)", r.Pool.Name)
	case r.status.StableUnusable != "":
		return fmt.Sprintf("the stable revision %s can no longer launch: %s", r.stable.Name, r.status.StableUnusable)
	case r.stable.Name == r.target.Name || !byHand && r.launchesAlike():
		return "the stable revision would launch the same nodes"
	}
	return ""
}

func (r *rollout) launchesAlike() bool {
	return len(drift.Between(&r.target.Spec, &r.stable.Spec, r.spec.Ignore).AtLeast(v1.DriftReplace)) == 0 &&
		maps.Equal(r.target.Spec.Template.Metadata.Labels, r.stable.Spec.Template.Metadata.Labels)
}

func (r *rollout) remedy() string {
	if r.status.Failure.Reason == v1.FailureRejected {
		return "Change the declaration, or remove spec.rollout.rejectedRevision"
	}
	return fmt.Sprintf("Change the declaration, or run `tenon rollout retry %s`", r.Pool.Name)
}

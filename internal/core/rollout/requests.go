package rollout

import (
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
)

// handleRequests acts on the commands and their declarative forms. A one-time request is used up
// even where it has nothing to act on, so that it cannot hit a later rollout.
func (r *rollout) handleRequests() {
	handled, annotations := &r.status.Handled, r.Pool.Annotations
	r.handleRestart()
	retry := consumeRequest(&handled.Retry, annotations[v1.AnnotationRolloutRetry])
	retry = consumeRequest(&handled.RetryToken, r.spec.RetryToken) || retry
	if retry {
		r.result.Status.Launches = launchcheck.Retry(r.result.Status.Launches, r.Now)
	}
	rejected := r.spec.RejectedRevision == r.target.Name
	switch failure := r.status.Failure; {
	case failure != nil && !rejected && (retry || failure.Reason == v1.FailureRejected):
		r.status.RolloutProgress = v1.RolloutProgress{Retried: true, Approved: r.status.Approved}
		r.forgetFailures()
	case r.sharedVerdictLifted():
		r.status.RolloutProgress = v1.RolloutProgress{Approved: r.status.Approved}
	case retry && r.whyImageFailedElsewhere() != "":
		r.status.RolloutProgress = v1.RolloutProgress{Retried: true, Approved: r.status.Approved || r.status.Wave > 0}
	case retry:
		r.forgetFailures()
	}
	if consumeRequest(&handled.Undo, annotations[v1.AnnotationRolloutUndo]) {
		r.undo(v1.FailureUndone, "Undone by tenon rollout undo")
	}
	if rejected {
		r.undo(v1.FailureRejected, "Undone by spec.rollout.rejectedRevision")
	}
	if consumeRequest(&handled.Promote, annotations[v1.AnnotationRolloutPromote]) {
		r.promote()
	}
}

// forgetFailures lets the target's images, and the moves that have failed in this pool, be tried again.
func (r *rollout) forgetFailures() {
	status := &r.result.Status
	status.FailedMoves = nil
	status.FailedImages = slices.DeleteFunc(status.FailedImages, func(f v1.FailedImage) bool {
		return slices.ContainsFunc(r.target.Spec.Resolved.AMIs, func(image v1.AMI) bool { return image.ID == f.ID })
	})
}

// CheckRetry says why a retry would have no effect in the pool, or returns nil.
func CheckRetry(s *v1.NodePoolStatus) error {
	// A rollout that is under way may be held by another pool's failure.
	if s.Rollout.StartedAt == nil && len(s.FailedMoves) == 0 && s.Launches.Empty() {
		return errors.New("no rollout, move or launch has failed, so there is nothing to retry")
	}
	return nil
}

func consumeRequest(handled *string, value string) bool {
	if value == "" || value == *handled {
		return false
	}
	*handled = value
	return true
}

func (r *rollout) handleRestart() {
	for _, at := range r.Pool.RestartTimes() {
		// Claims are stamped in whole seconds, so a replacement must be created in a later one.
		if !at.After(restartedAt(r.status)) || r.waitUntil(at.Add(time.Second)) {
			continue
		}
		r.status.Handled.Restart = &metav1.Time{Time: at}
		if slices.ContainsFunc(r.nodes, func(n *cluster.Node) bool { return !n.Created().After(at) }) {
			r.supersede("a restart")
		}
	}
}

func (r *rollout) promote() {
	s := r.status
	switch {
	case s.StartedAt == nil || s.Failure != nil:
	case s.Wave == 0:
		s.Approved = true
	case s.BakedWaves == s.Wave:
		s.Promoted = true
	default:
		r.skipBake = true
	}
}

// CheckUndo says why an undo would have no effect, or returns nil.
func CheckUndo(s *v1.RolloutStatus) error {
	switch {
	case s.Failure != nil && (s.Phase != v1.PhaseFailed || undoneByUser(s.Failure)):
		return errors.New("the rollout has already been taken back")
	case s.StartedAt == nil && s.PreviousRevision == "", s.StableRevision == "":
		return errors.New("the pool has no earlier revision to return to")
	case s.StartedAt != nil && s.StableRevision == s.TargetRevision:
		return errors.New("this rollout replaces nodes with others of the stable revision, so there is nothing to return to; pause it instead")
	}
	return nil
}

// undoneByUser reports whether a person has taken the rollout back.
func undoneByUser(failure *v1.RolloutFailure) bool {
	return failure != nil && (failure.Reason == v1.FailureUndone || failure.Reason == v1.FailureRejected)
}

func (r *rollout) undo(reason, message string) {
	s := r.status
	if CheckUndo(s) != nil && (s.Failure != nil || s.StableRevision == s.TargetRevision) {
		return
	}
	if s.Failure != nil {
		s.Failure.Reason, s.Failure.Message = reason, message+", after "+s.Failure.Message
		return
	}
	if s.StableRevision == s.TargetRevision && s.StartedAt == nil {
		previous := r.Snapshot.Revisions[s.PreviousRevision]
		if previous == nil {
			return
		}
		r.stable, s.StableRevision, s.PreviousRevision = previous, previous.Name, ""
	}
	if r.stable == nil {
		return
	}
	if s.StartedAt == nil {
		s.StartedAt, s.Change = r.stamp(), r.describeDeclaredChange()
	}
	r.fail(v1.RolloutFailure{Reason: reason, Message: message})
}

package rollout

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
)

// handleRequests acts on the `tenon rollout` commands and their declarative forms. A one-time request is used up
// even where it has nothing to act on, so that it cannot hit a later rollout.
func (r *rollout) handleRequests() {
	handled := &r.status.Handled
	annotations := r.pool.Annotations
	retryCommand := consumeRequest(&handled.Retry, annotations[v1.AnnotationRolloutRetry])
	retryToken := consumeRequest(&handled.RetryToken, r.spec.RetryToken)
	undo := consumeRequest(&handled.Undo, annotations[v1.AnnotationRolloutUndo])
	promote := consumeRequest(&handled.Promote, annotations[v1.AnnotationRolloutPromote])

	r.handleRestart()
	r.handleRetry(retryCommand || retryToken)
	if undo {
		r.undo(v1.FailureUndone, "Undone by tenon rollout undo")
	}
	if r.spec.RejectedRevision == r.target.Name {
		r.undo(v1.FailureRejected, "Undone by spec.rollout.rejectedRevision")
	}
	if promote {
		r.promote()
	}
}

// handleRetry starts a failed or held rollout again if the user has requested that, or if what stopped it has been withdrawn.
func (r *rollout) handleRetry(requested bool) {
	s := r.status
	if requested {
		r.poolStatus.Launches = launchcheck.Retry(r.poolStatus.Launches, r.now)
	}
	mayRetry := s.Failure != nil && r.spec.RejectedRevision != r.target.Name
	switch {
	case mayRetry && requested, mayRetry && s.Failure.Reason == v1.FailureRejected:
		s.RolloutProgress = v1.RolloutProgress{Retried: true, Approved: s.Approved}
		r.forgetFailures()
	case r.sharedVerdictLifted():
		s.RolloutProgress = v1.RolloutProgress{Approved: s.Approved}
	case requested && r.whyImageFailedElsewhere() != "":
		s.RolloutProgress = v1.RolloutProgress{Retried: true, Approved: s.Approved || s.Wave > 0}
	case requested:
		r.forgetFailures()
	}
}

// forgetFailures lets the target's images, and the moves that have failed in this pool, be tried again.
func (r *rollout) forgetFailures() {
	r.poolStatus.FailedMoves = nil
	for _, image := range r.target.Spec.Resolved.AMIs {
		r.unlistFailedImage(image)
	}
}

// CheckRetry says why a retry would have no effect in the pool, or returns nil.
func CheckRetry(s *v1.NodePoolStatus) error {
	// A rollout that is under way may be held by another pool's failure, and so may a new pool.
	ready := meta.FindStatusCondition(s.Conditions, v1.ConditionReady)
	if ready != nil && ready.Reason == v1.ReasonImageFailedElsewhere {
		return nil
	}
	if s.Rollout.StartedAt == nil && len(s.FailedMoves) == 0 && s.Launches.Empty() {
		return errors.New("no rollout, move or launch has failed, so there is nothing to retry")
	}
	return nil
}

// consumeRequest records the value as handled, and returns whether it is a new request.
func consumeRequest(handled *string, value string) bool {
	if value == "" || value == *handled {
		return false
	}
	*handled = value
	return true
}

func (r *rollout) handleRestart() {
	for _, at := range r.pool.RestartTimes() {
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
	if s.StartedAt == nil || s.Failure != nil {
		return
	}
	switch s.Wave {
	case 0:
		s.Approved = true
	case s.BakedWaves:
		s.Promoted = true
	default:
		r.skipBake = true
	}
}

// CheckUndo says why an undo would have no effect, or returns nil.
func CheckUndo(s *v1.RolloutStatus) error {
	switch {
	case s.Failure != nil && s.Phase != v1.PhaseFailed, undoneByUser(s.Failure):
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
	if failure == nil {
		return false
	}
	return failure.Reason == v1.FailureUndone || failure.Reason == v1.FailureRejected
}

// failedOwnGates reports whether the failure comes from the pool's own gates, and not from a person or another pool.
func failedOwnGates(failure *v1.RolloutFailure) bool {
	return failure != nil && failure.NodePool == "" && !undoneByUser(failure)
}

// undo fails the running rollout, or the last finished one, so that the pool rolls back.
func (r *rollout) undo(reason, message string) {
	s := r.status
	if s.Failure != nil {
		// A rollout that onFailure: Pause has stopped rolls back once the failure is the user's.
		if CheckUndo(s) == nil {
			s.Failure.Reason = reason
			s.Failure.Message = message + ", after " + s.Failure.Message
		}
		return
	}
	if s.StableRevision == s.TargetRevision {
		previous := r.snapshot.Revisions[s.PreviousRevision]
		if CheckUndo(s) != nil || previous == nil {
			return
		}
		r.setStable(previous)
		s.PreviousRevision = ""
	}
	if r.stable == nil {
		return
	}
	if s.StartedAt == nil {
		s.StartedAt = r.stamp()
		s.Change = r.describeDeclaredChange()
	}
	r.fail(v1.RolloutFailure{Reason: reason, Message: message})
}

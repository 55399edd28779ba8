package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cluster"
)

// takeRequests acts on the commands and their declarative forms. A one-time request is used up
// even where it has nothing to act on, so that it cannot hit a later rollout.
func (r *run) takeRequests() {
	handled, annotations := &r.status.Handled, r.Pool.Annotations
	r.takeRestart()
	retry := isNew(&handled.Retry, annotations[v1.AnnotationRolloutRetry])
	retry = isNew(&handled.RetryToken, r.spec.RetryToken) || retry
	rejected := r.spec.RejectedRevision == r.target.Name
	if failure := r.status.Failure; failure != nil && !rejected && (retry || failure.Reason == v1.FailureRejected) {
		r.status.RolloutProgress = v1.RolloutProgress{Retried: true, Approved: r.status.Approved}
	} else if r.sharedVerdictLifted() {
		r.status.RolloutProgress = v1.RolloutProgress{Approved: r.status.Approved}
	}
	if isNew(&handled.Undo, annotations[v1.AnnotationRolloutUndo]) {
		r.undo(v1.FailureUndone, "Undone by tenon rollout undo")
	}
	if rejected {
		r.undo(v1.FailureRejected, "Undone by spec.rollout.rejectedRevision")
	}
	if isNew(&handled.Promote, annotations[v1.AnnotationRolloutPromote]) {
		r.promote()
	}
}

func isNew(handled *string, value string) bool {
	if value == "" || value == *handled {
		return false
	}
	*handled = value
	return true
}

func (r *run) takeRestart() {
	for _, at := range r.Pool.RestartTimes() {
		// Claims are stamped in whole seconds, so a replacement must be created in a later one.
		if !at.After(restartedAt(r.status)) || r.before(at.Add(time.Second)) {
			continue
		}
		r.status.Handled.Restart = &metav1.Time{Time: at}
		if slices.ContainsFunc(r.nodes, func(n *cluster.Node) bool { return !n.Created().After(at) }) {
			r.supersede("a restart")
		}
	}
}

func (r *run) promote() {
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

// CanUndo reports whether the pool has a running rollout to take back, or an earlier revision to return to.
func CanUndo(status *v1.RolloutStatus) bool {
	if status.StartedAt != nil {
		return status.StableRevision != "" && !Undone(status.Failure)
	}
	return status.PreviousRevision != ""
}

// Undone reports whether a person has taken the rollout back.
func Undone(failure *v1.RolloutFailure) bool {
	return failure != nil && (failure.Reason == v1.FailureUndone || failure.Reason == v1.FailureRejected)
}

func (r *run) undo(reason, message string) {
	s := r.status
	if s.Failure != nil {
		// Only a rollout that onFailure has left standing has anything to take back.
		if s.Phase == v1.PhaseFailed && !Undone(s.Failure) {
			s.Failure.Reason, s.Failure.Message = reason, message+", after "+s.Failure.Message
		}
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
		s.StartedAt, s.Change = r.stamp(), r.declaredChange()
	}
	r.fail(v1.RolloutFailure{Reason: reason, Message: message})
}

package interruption

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/events"
	"github.com/tenon-sh/tenon/internal/aws/instances"
)

// outcome is what came of a notice.
type outcome string

const (
	acted     outcome = "acted"
	repeated  outcome = "repeated"
	foreign   outcome = "foreign"
	malformed outcome = "malformed"
	ignored   outcome = "ignored"
	// late is a notice whose time has long passed without EC2 acting on it.
	late outcome = "late"
	// unconfirmed is a notice that EC2's reads may yet catch up with. It stays on the queue.
	unconfirmed outcome = "unconfirmed"
)

// isDue reports whether what the notice announces should have happened by now.
func isDue(notice events.Notice, now time.Time) bool {
	timeHasCome := !notice.At.IsZero() && !now.Before(notice.At)
	return notice.Kind == events.InstanceEnding || timeHasCome
}

// respond returns the departure that a notice calls for, if any. A notice that is due would end
// the instance with no drain, so it counts only if EC2 agrees that the instance no longer runs.
func respond(notice events.Notice, settings *v1.Interruption, stillRuns bool, now time.Time) (*v1.Departure, outcome) {
	d := &v1.Departure{Reason: v1.ReasonInterrupted, Message: notice.Message}
	if !notice.At.IsZero() {
		d.Deadline = new(metav1.NewTime(notice.At))
	}
	due := isDue(notice, now)
	replaceOnRebalance := settings != nil && settings.ReplaceOnRebalance
	switch {
	case due && !stillRuns:
		return d, acted
	case due && now.Sub(notice.At) < instances.VisibilityLag:
		return nil, unconfirmed
	case due:
		return nil, late
	case notice.Kind == events.RebalanceAdvice && !replaceOnRebalance:
		return nil, ignored
	case notice.Kind == events.RebalanceAdvice, notice.Kind == events.ScheduledMaintenance:
		d.Phase = v1.PhaseReplacing
	}
	return d, acted
}

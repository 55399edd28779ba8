// Package interruption sends away the nodes that EC2 is about to take: those named
// on the cluster's SQS queue, and those in capacity reservations that end.
package interruption

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/events"
	"github.com/tenon-sh/tenon/internal/controller/nodeclaim/termination"
	"github.com/tenon-sh/tenon/internal/controller/term"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// retryPeriod is the rest after SQS has failed.
const retryPeriod = 5 * time.Second

type reader struct {
	*term.Term
	notices *prometheus.CounterVec

	// queue is the open queue, and name what the settings call it.
	queue   *events.Queue
	name    string
	retryAt time.Time
}

// Setup starts reading notices. A guest reads none, since it would take them from the resident host to come.
func Setup(mgr ctrl.Manager, t *term.Term) error {
	if t.Guest != nil {
		return nil
	}
	r := &reader{Term: t, notices: promauto.With(t.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "tenon_interruption_notices_total", Help: "Notices read from the interruption queue, by what came of them.",
	}, []string{"kind", "outcome"})}
	return errors.Join(
		t.Loop(mgr, "interruption", 0, r.pass),
		t.Loop(mgr, "reservations", time.Second, (&reservations{Term: t}).pass),
		t.Loop(mgr, "blocks", time.Second, blocks{t}.pass),
	)
}

func (r *reader) pass(ctx context.Context) (time.Duration, error) {
	settings := r.State.Settings()
	if settings.Spec.Interruption == nil {
		return 0, r.report(ctx, nil)
	}
	if rest := r.retryAt.Sub(r.Clock.Now()); rest > 0 && r.name == settings.Spec.Interruption.Queue {
		return rest, nil
	}
	// The last receive worked. Saying so comes first, or a failed write would wait out the next long poll.
	if r.queue != nil && r.name == settings.Spec.Interruption.Queue {
		if err := r.report(ctx, nil); apierrors.IsConflict(err) {
			return 0, err
		} else if err != nil {
			r.Log.Error(err, "Cannot record that the interruption queue is readable")
		}
	}
	messages, err := r.receive(ctx, settings.Spec.Interruption.Queue)
	if err != nil {
		r.queue, r.retryAt = nil, r.Clock.Now().Add(retryPeriod)
		return retryPeriod, r.report(ctx, err)
	}
	s := r.State.Snapshot()
	err = term.Each(messages, func(m events.Message) error {
		if done, err := r.handle(ctx, s, m.Body); err != nil || !done {
			return err
		}
		return r.queue.Delete(ctx, m)
	})
	return time.Millisecond, err
}

func (r *reader) receive(ctx context.Context, name string) (_ []events.Message, err error) {
	if r.queue == nil || r.name != name {
		r.name = name
		if r.queue, err = events.Open(ctx, r.AWS.SQS, name); err != nil {
			return nil, err
		}
	}
	return r.queue.Receive(ctx)
}

// report keeps the settings' condition in step with how reading the queue went.
func (r *reader) report(ctx context.Context, failure error) error {
	settings := r.State.Settings().DeepCopy()
	if settings.UID == "" || ctx.Err() != nil {
		return nil
	}
	condition := metav1.Condition{Type: v1.ConditionQueueReadable, Status: metav1.ConditionTrue, Reason: "Receiving"}
	switch {
	case errors.Is(failure, events.ErrNoQueue):
		condition.Status, condition.Reason = metav1.ConditionFalse, "QueueNotFound"
		condition.Message = fmt.Sprintf("spec.interruption.queue: SQS has no queue %q in %s; create it or correct the name", r.name, r.AWS.Region)
	case failure != nil:
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, "ReceiveFailed", "spec.interruption.queue: "+aws.Explain(failure)
	}
	return r.PatchStatus(ctx, settings, func() {
		if settings.Spec.Interruption == nil {
			meta.RemoveStatusCondition(&settings.Status.Conditions, condition.Type)
		} else if meta.SetStatusCondition(&settings.Status.Conditions, condition) && failure != nil {
			r.Log.Error(failure, "Cannot read the interruption queue", "queue", r.name)
		}
	}, client.MergeFromWithOptimisticLock{})
}

// handle acts on a message, and reports whether it can be deleted.
func (r *reader) handle(ctx context.Context, s *cluster.Snapshot, body string) (done bool, err error) {
	notices, err := events.Parse(body)
	if err != nil {
		r.Log.Info("Dropping a malformed message from the interruption queue", "error", err.Error())
		r.notices.WithLabelValues("Unknown", string(malformed)).Inc()
		return true, nil
	}
	done = true
	for _, notice := range notices {
		result, err := r.act(ctx, s, notice)
		if err != nil {
			return false, err
		}
		r.notices.WithLabelValues(string(notice.Kind), string(result)).Inc()
		done = done && result != unconfirmed
	}
	return done, nil
}

func (r *reader) act(ctx context.Context, s *cluster.Snapshot, notice events.Notice) (outcome, error) {
	claim := claimOf(s, notice.InstanceID)
	if claim == nil {
		return foreign, nil
	}
	if d := claim.Status.Departure; d != nil && d.Phase == v1.PhaseTerminating {
		return repeated, nil
	}
	now := r.Clock.Now()
	stillRuns := false
	if due(notice, now) {
		found, err := r.Instances.Get(ctx, notice.InstanceID)
		if err != nil {
			return "", err
		}
		instance, listed := found[notice.InstanceID]
		stillRuns = !listed || !instance.Down()
	}
	departure, result := respond(notice, s.Settings.Spec.Interruption, stillRuns, now)
	if departure == nil {
		if result == ignored {
			r.Events.Eventf(claim, nil, corev1.EventTypeNormal, string(notice.Kind), "Notice", "%s", notice.Message)
		}
		return result, nil
	}
	// Before the departure is recorded, or its replacement could be launched into the same shortage.
	if instance := claim.Status.Instance; notice.Kind != events.ScheduledMaintenance && notice.Kind != events.InstanceEnding {
		r.State.Shortages.Offering(instance.Type, instance.Zone, instance.CapacityType)
	}
	if changed, err := termination.Depart(ctx, r.Term, claim, *departure); err != nil || !changed {
		return repeated, err
	}
	return result, nil
}

func claimOf(s *cluster.Snapshot, instanceID string) *v1.NodeClaim {
	for _, n := range s.Nodes {
		if n.Claim != nil && n.Claim.Status.Instance != nil && n.Claim.Status.Instance.ID == instanceID {
			return n.Claim
		}
	}
	return nil
}

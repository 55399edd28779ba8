// Package interruption sends away the nodes that EC2 is about to take: those named
// on the cluster's SQS queue, and those in capacity reservations that end.
package interruption

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8sevents "k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/events"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

// retryPeriod is the rest after SQS has failed.
const retryPeriod = 5 * time.Second

// Instances reads the cluster's instances.
type Instances interface {
	Get(ctx context.Context, ids ...string) (map[string]instances.Instance, error)
}

// Market says what the region sells.
type Market interface {
	Get(ctx context.Context, reservationIDs ...string) (*catalog.Market, error)
}

// Reconciler starts the departures of the nodes that EC2 is about to take.
type Reconciler struct {
	Patcher   kube.Patcher
	State     *state.State
	Claims    *claims.Manager
	Events    k8sevents.EventRecorder
	Clock     clock.Clock
	Instances Instances
	Market    Market
	SQS       *sqs.Client
	Region    string

	reservationsReadAt time.Time
	notices            *prometheus.CounterVec

	// queue is the open queue, and name what the settings call it.
	queue   *events.Queue
	name    string
	retryAt time.Time
}

// SetupWithManager adds the loops "interruption", "reservations" and "capacity-blocks".
func (r *Reconciler) SetupWithManager(mgr loop.Manager, registry prometheus.Registerer) error {
	r.notices = promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "tenon_interruption_notices_total", Help: "Notices read from the interruption queue, by what came of them.",
	}, []string{"kind", "outcome"})
	return mgr.AddLoops(
		loop.Spec{Name: "interruption", Reconcile: r.pass},
		loop.Spec{Name: "reservations", Reconcile: r.followReservations, MinInterval: time.Second},
		loop.Spec{Name: "capacity-blocks", Reconcile: r.drainEndingBlocks, MinInterval: time.Second},
	)
}

func (r *Reconciler) pass(ctx context.Context) (time.Duration, error) {
	settings := r.State.Settings()
	if settings.Spec.Interruption == nil {
		return 0, r.report(ctx, nil)
	}
	if rest := r.retryAt.Sub(r.Clock.Now()); rest > 0 && r.name == settings.Spec.Interruption.Queue {
		return rest, loop.ErrSkipped
	}
	// The last receive worked. Saying so comes first, or a failed write would wait out the next long poll.
	if r.queue != nil && r.name == settings.Spec.Interruption.Queue {
		if err := r.report(ctx, nil); apierrors.IsConflict(err) {
			return 0, err
		} else if err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot record that the interruption queue is readable")
		}
	}
	messages, err := r.receive(ctx, settings.Spec.Interruption.Queue)
	if err != nil {
		r.queue, r.retryAt = nil, r.Clock.Now().Add(retryPeriod)
		return retryPeriod, errors.Join(fmt.Errorf("read the interruption queue %s: %w", r.name, err), r.report(ctx, err))
	}
	s := r.State.Snapshot()
	err = loop.ParallelDo(messages, func(m events.Message) error {
		if done, err := r.handle(ctx, s, m.Body); err != nil || !done {
			return err
		}
		return r.queue.Delete(ctx, m)
	})
	return time.Millisecond, err
}

func (r *Reconciler) receive(ctx context.Context, name string) (_ []events.Message, err error) {
	if r.queue == nil || r.name != name {
		r.name = name
		if r.queue, err = events.Open(ctx, r.SQS, name); err != nil {
			return nil, err
		}
	}
	return r.queue.Receive(ctx)
}

// report keeps the settings' condition in step with how reading the queue went.
func (r *Reconciler) report(ctx context.Context, failure error) error {
	settings := r.State.Settings().DeepCopy()
	if settings.UID == "" || ctx.Err() != nil {
		return nil
	}
	condition := metav1.Condition{Type: v1.ConditionQueueReadable, Status: metav1.ConditionTrue, Reason: "Receiving"}
	switch {
	case errors.Is(failure, events.ErrNoQueue):
		condition.Status, condition.Reason = metav1.ConditionFalse, "QueueNotFound"
		condition.Message = fmt.Sprintf("spec.interruption.queue: SQS has no queue %q in %s; create it or correct the name", r.name, r.Region)
	case failure != nil:
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, "ReceiveFailed", "spec.interruption.queue: "+aws.Explain(failure)
	}
	return r.Patcher.PatchStatus(ctx, settings, kube.FailOnConflict, func() {
		if settings.Spec.Interruption == nil {
			meta.RemoveStatusCondition(&settings.Status.Conditions, condition.Type)
		} else {
			meta.SetStatusCondition(&settings.Status.Conditions, condition)
		}
	})
}

// handle acts on a message, and reports whether it can be deleted.
func (r *Reconciler) handle(ctx context.Context, s *cluster.Snapshot, body string) (done bool, err error) {
	notices, err := events.Parse(body)
	if err != nil {
		logr.FromContextOrDiscard(ctx).Info("Dropping a malformed message from the interruption queue", "error", err.Error())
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

func (r *Reconciler) act(ctx context.Context, s *cluster.Snapshot, notice events.Notice) (outcome, error) {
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
	if changed, err := r.Claims.StartDeparture(ctx, claim, *departure); err != nil || !changed {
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

package interruption

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/events"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// pollQueue waits for one batch of messages and acts on it.
func (r *Reconciler) pollQueue(ctx context.Context) (requeueAfter time.Duration, _ error) {
	settings := r.State.Settings().Spec.Interruption
	if settings == nil {
		return 0, r.setQueueCondition(ctx, nil)
	}
	if r.queueName != settings.Queue {
		r.queueName = settings.Queue
		r.queue = nil
		r.retryAt = time.Time{}
	}
	if rest := r.retryAt.Sub(r.Clock.Now()); rest > 0 {
		return rest, loop.ErrSkipped
	}
	// The last receive worked. That is recorded before the next, or a failed write would wait out a long poll.
	if r.queue != nil {
		err := r.setQueueCondition(ctx, nil)
		if apierrors.IsConflict(err) {
			return 0, err
		}
		if err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot record that the interruption queue is readable")
		}
	}
	messages, err := r.receive(ctx)
	if err != nil {
		r.queue = nil
		r.retryAt = r.Clock.Now().Add(queueRetryInterval)
		return queueRetryInterval, errors.Join(fmt.Errorf("read the interruption queue %s: %w", r.queueName, err), r.setQueueCondition(ctx, err))
	}
	s := r.State.Snapshot()
	err = loop.ParallelDo(messages, func(m events.Message) error {
		if done, err := r.handleMessage(ctx, s, m.Body); err != nil || !done {
			return err
		}
		return r.queue.Delete(ctx, m)
	})
	// The next poll follows at once. 0 would wait for a change in the cluster.
	return time.Millisecond, err
}

func (r *Reconciler) receive(ctx context.Context) ([]events.Message, error) {
	if r.queue == nil {
		queue, err := events.Open(ctx, r.SQS, r.queueName)
		if err != nil {
			return nil, err
		}
		r.queue = queue
	}
	return r.queue.Receive(ctx)
}

// setQueueCondition keeps the settings' condition in step with how reading the queue went.
func (r *Reconciler) setQueueCondition(ctx context.Context, failure error) error {
	settings := r.State.Settings().DeepCopy()
	if settings.UID == "" || ctx.Err() != nil {
		return nil
	}
	condition := metav1.Condition{Type: v1.ConditionQueueReadable, Status: metav1.ConditionTrue, Reason: "Receiving"}
	switch {
	case errors.Is(failure, events.ErrNoQueue):
		condition.Status = metav1.ConditionFalse
		condition.Reason = "QueueNotFound"
		condition.Message = fmt.Sprintf("spec.interruption.queue: SQS has no queue %q in %s; create it or correct the name", r.queueName, r.Region)
	case failure != nil:
		condition.Status = metav1.ConditionFalse
		condition.Reason = "ReceiveFailed"
		condition.Message = "spec.interruption.queue: " + aws.Explain(failure)
	}
	return r.Patcher.PatchStatus(ctx, settings, kube.FailOnConflict, func() {
		if settings.Spec.Interruption == nil {
			meta.RemoveStatusCondition(&settings.Status.Conditions, condition.Type)
		} else {
			meta.SetStatusCondition(&settings.Status.Conditions, condition)
		}
	})
}

// handleMessage acts on a message, and reports whether it can be deleted.
func (r *Reconciler) handleMessage(ctx context.Context, s *cluster.Snapshot, body string) (done bool, err error) {
	notices, err := events.Parse(body)
	if err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Dropping a malformed message from the interruption queue")
		r.notices.WithLabelValues("Unknown", string(malformed)).Inc()
		return true, nil
	}
	done = true
	for _, notice := range notices {
		result, err := r.handleNotice(ctx, s, notice)
		if err != nil {
			return false, err
		}
		r.notices.WithLabelValues(string(notice.Kind), string(result)).Inc()
		done = done && result != unconfirmed
	}
	return done, nil
}

func (r *Reconciler) handleNotice(ctx context.Context, s *cluster.Snapshot, notice events.Notice) (outcome, error) {
	claim := claimOf(s, notice.InstanceID)
	if claim == nil {
		return foreign, nil
	}
	if d := claim.Status.Departure; d != nil && d.Phase == v1.PhaseTerminating {
		return repeated, nil
	}
	now := r.Clock.Now()
	stillRuns := false
	if isDue(notice, now) {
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
	// The shortage is noted first, or the replacement could be launched into it.
	showsShortage := notice.Kind != events.ScheduledMaintenance && notice.Kind != events.InstanceEnding
	if showsShortage {
		instance := claim.Status.Instance
		r.State.Shortages.AddOffering(instance.Type, instance.Zone, instance.CapacityType)
	}
	if changed, err := r.Claims.StartDeparture(ctx, claim, *departure); err != nil || !changed {
		return repeated, err
	}
	return result, nil
}

func claimOf(s *cluster.Snapshot, instanceID string) *v1.NodeClaim {
	for _, n := range s.Nodes {
		if claims.HasInstance(n) && n.Claim.Status.Instance.ID == instanceID {
			return n.Claim
		}
	}
	return nil
}

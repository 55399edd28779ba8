package launch

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// The reasons of a Launched condition that is Unknown.
const (
	// reasonRetrying: EC2 gave an error that usually passes.
	reasonRetrying = "Retrying"
	// reasonInDoubt: the answer to the claim's launch was lost, so it may have an instance.
	reasonInDoubt = "LaunchInDoubt"
	// reasonNoRoom: the pool has too many launches without an outcome.
	reasonNoRoom = "TooManyOpenLaunches"
)

const (
	// retryTimeout is how long a claim retries errors that usually pass. A new instance profile commonly takes up to a minute.
	retryTimeout = 3 * time.Minute
	// retryMemory is longer than any claim stays unlaunched, a launch in doubt included.
	retryMemory = time.Hour
)

// waitingReason returns why the claim's launch is held up, or "".
func waitingReason(claim *v1.NodeClaim) string {
	if heldUp := cluster.HeldUpLaunch(claim); heldUp != nil {
		return heldUp.Reason
	}
	return ""
}

// retryLater has the claims launched again after a back-off, or fails those that have retried for too long.
func (r *Reconciler) retryLater(ctx context.Context, claims []*v1.NodeClaim, why string) error {
	return loop.ParallelDo(claims, func(claim *v1.NodeClaim) error {
		now := r.Clock.Now()
		r.retries.Next(claim.Name, now)
		since, retried := r.retryingSince.Get(claim.Name)
		if !retried {
			r.retryingSince.Set(claim.Name, now, retryMemory)
		} else if now.Sub(since.(time.Time)) > retryTimeout {
			return r.Claims.FailStart(ctx, claim, v1.ConditionLaunched, v1.ReasonLaunchFailed, why)
		}
		return r.setWaiting(ctx, claim, reasonRetrying, why)
	})
}

// awaitRoom has the claims launched again after a back-off. They never fail for it, since nothing is wrong with their revision.
func (r *Reconciler) awaitRoom(ctx context.Context, claims []*v1.NodeClaim, full *ledgerFullError) error {
	for _, claim := range claims {
		r.retries.Next(claim.Name, r.Clock.Now())
	}
	return r.announceWaiting(ctx, claims, reasonNoRoom, full.Error())
}

// announceWaiting gives the reason, as a condition and as an event, to each claim that does not have it yet.
func (r *Reconciler) announceWaiting(ctx context.Context, claims []*v1.NodeClaim, reason, message string) error {
	return loop.ParallelDo(claims, func(claim *v1.NodeClaim) error {
		if waitingReason(claim) == reason {
			return nil
		}
		r.Events.Eventf(claim, nil, corev1.EventTypeWarning, reason, "Launch", "%s", message)
		return r.setWaiting(ctx, claim, reason, message)
	})
}

func (r *Reconciler) setWaiting(ctx context.Context, claim *v1.NodeClaim, reason, message string) error {
	return ignoreStale(r.Patcher.PatchStatus(ctx, claim, kube.FailOnConflict, func() {
		meta.SetStatusCondition(&claim.Status.Conditions, metav1.Condition{
			Type: v1.ConditionLaunched, Status: metav1.ConditionUnknown, Reason: reason, Message: message,
		})
	}))
}

// fail gives up on the claims.
func (r *Reconciler) fail(ctx context.Context, claims []*v1.NodeClaim, reason, why string) error {
	return loop.ParallelDo(claims, func(claim *v1.NodeClaim) error {
		return ignoreStale(r.Claims.FailStart(ctx, claim, v1.ConditionLaunched, reason, why))
	})
}

// ignoreStale drops the error of a claim that has changed meanwhile. Such a claim simply gets another
// try, whereas an error would keep its launch open.
func ignoreStale(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

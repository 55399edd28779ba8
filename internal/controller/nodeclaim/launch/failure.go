package launch

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/term"
)

// patience is how long a claim retries errors that usually pass. A new instance profile commonly takes up to a minute.
const patience = 3 * time.Minute

// postpone has the claims launched again after a pause, or fails those that have waited too long.
func (l *launcher) postpone(ctx context.Context, claims []*v1.NodeClaim, why string) error {
	return term.Each(claims, func(claim *v1.NodeClaim) error {
		if l.retries.extend(claim.Name) > patience {
			return l.FailStart(ctx, claim, v1.ConditionLaunched, v1.ReasonLaunchFailed, why)
		}
		return stale(l.PatchStatus(ctx, claim, func() {
			meta.SetStatusCondition(&claim.Status.Conditions, metav1.Condition{
				Type: v1.ConditionLaunched, Status: metav1.ConditionUnknown, Reason: "Retrying", Message: why,
			})
		}, client.MergeFromWithOptimisticLock{}))
	})
}

func (l *launcher) fail(ctx context.Context, claims []*v1.NodeClaim, reason, why string) error {
	return term.Each(claims, func(claim *v1.NodeClaim) error {
		return stale(l.FailStart(ctx, claim, v1.ConditionLaunched, reason, why))
	})
}

// stale drops the error of a claim that changed meanwhile. It is free again and
// gets another try, whereas an error would keep its launch in doubt.
func stale(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

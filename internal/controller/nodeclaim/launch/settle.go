package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/fleet"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

const (
	// replayPeriod is how long a launch in doubt is sent again. Each replay may be the one
	// that launches, so they have to end before an empty search can prove anything.
	replayPeriod = 5 * time.Minute
	// maxDoubt is the age at which a launch has no instances but those that a search by tag finds:
	// the last replay has ended, and EC2's reads have caught up with it.
	maxDoubt = replayPeriod + fleet.CallTimeout + instances.VisibilityLag
)

// attempt tells the first call of a launch from a replay, whose answer proves less.
type attempt int

const (
	firstCall attempt = iota
	replay
)

// settle sends a record's request and puts the outcome on its claims. It closes the record
// if that outcome is definite, and otherwise leaves it to be replayed.
func (r *Reconciler) settle(ctx context.Context, s *cluster.Snapshot, ledger *ledger, rec record, attempt attempt) error {
	definite, err := r.applyOutcome(ctx, s, rec, attempt)
	if definite && err == nil {
		return ledger.close(ctx, r.Client, rec.id())
	}
	r.replays.Next(rec.id(), r.Clock.Now())
	return err
}

func (r *Reconciler) applyOutcome(ctx context.Context, s *cluster.Snapshot, rec record, attempt attempt) (definite bool, err error) {
	result, sendErr := r.send(ctx, rec, attempt)
	var types []*catalog.InstanceType
	if rev := s.Revisions[rec.Revision]; rev != nil {
		types = r.State.Types(rev)
	}
	r.learnFromErrors(rec, types, result.Errors)

	var inUse instancesInUse
	if attempt == replay {
		// The call may have taken a minute, so the pass's snapshot is too old to say which instances are surplus.
		inUse = findInstancesInUse(r.State.Snapshot())
	}
	unfilled, err := r.bind(ctx, rec, types, result.Instances, inUse)
	if err != nil {
		return false, errors.Join(sendErr, err)
	}
	if sendErr != nil || !isDefinite(rec, result, attempt, r.Clock.Since(rec.OpenedAt.Time)) {
		return false, r.leaveInDoubt(ctx, rec, unfilled, sendErr)
	}
	switch verdict, cause := judge(result.Errors); verdict {
	case giveUp:
		return true, r.fail(ctx, unfilled, v1.ReasonLaunchFailed, cause.String())
	case tryLater:
		return true, r.retryLater(ctx, unfilled, cause.String())
	default:
		for _, claim := range unfilled {
			r.Events.Eventf(claim, nil, corev1.EventTypeWarning, v1.ReasonNoCapacity, "Launch", "%s; trying other offerings", cause)
		}
		return true, nil
	}
}

// leaveInDoubt tells the claims of a launch why they wait. sendErr is nil if EC2 has answered, but without saying what was launched.
func (r *Reconciler) leaveInDoubt(ctx context.Context, rec record, claims []*v1.NodeClaim, sendErr error) error {
	cause := "EC2 has not said what it launched"
	if sendErr != nil {
		cause = aws.Explain(sendErr)
		sendErr = fmt.Errorf("launch %s of revision %s is in doubt and will be replayed: %w", rec.id(), rec.Revision, sendErr)
	}
	message := fmt.Sprintf("Launch %s may have an instance for this claim, so no other is made before EC2 answers or %s: %s",
		rec.id(), rec.OpenedAt.Add(maxDoubt).UTC().Format(time.RFC3339), cause)
	return errors.Join(sendErr, r.announceWaiting(ctx, claims, reasonInDoubt, message))
}

// send returns all instances of the launch that are known, beside any error. A replay
// searches by tag as well: its reply need not repeat the first, and the token may have expired.
func (r *Reconciler) send(ctx context.Context, rec record, attempt attempt) (fleet.Result, error) {
	if attempt == firstCall {
		return r.Fleet.Launch(ctx, rec.Request)
	}
	tagged, searchErr := r.Instances.OfLaunch(ctx, rec.id())
	if r.Clock.Since(rec.OpenedAt.Time) > replayPeriod || len(tagged) >= int(rec.Request.Count) {
		return fleet.Result{Instances: tagged}, searchErr
	}
	// The search can fail throughout a zone's outage. A replay need not wait for it: its reply alone may settle the launch.
	result, err := r.Fleet.Launch(ctx, rec.Request)
	byID := map[string]instances.Instance{}
	for _, instance := range slices.Concat(result.Instances, tagged) {
		byID[instance.ID] = instance
	}
	// The older come first, so that any surplus is the newer.
	result.Instances = slices.SortedFunc(maps.Values(byID), olderFirst)
	return result, err
}

// olderFirst orders instances by launch time, taking those without one for the newest.
func olderFirst(a, b instances.Instance) int {
	if a.LaunchedAt.IsZero() != b.LaunchedAt.IsZero() {
		return b.LaunchedAt.Compare(a.LaunchedAt)
	}
	return cmp.Or(a.LaunchedAt.Compare(b.LaunchedAt), cmp.Compare(a.ID, b.ID))
}

// isDefinite reports whether the result accounts for every instance that the launch will ever have.
func isDefinite(rec record, result fleet.Result, attempt attempt, age time.Duration) bool {
	switch {
	case attempt == firstCall, len(result.Instances) >= int(rec.Request.Count):
		return true
	case !result.Refused && len(result.Errors) > 0:
		// EC2 has either repeated its first answer or run the request for the first time.
		return true
	}
	// A refused or empty replay says nothing of the first call. Only the search by tag does, once reads have caught up.
	return age > maxDoubt
}

// learnFromErrors keeps the next launch from running into the same errors.
func (r *Reconciler) learnFromErrors(rec record, types []*catalog.InstanceType, errs []fleet.Error) {
	recordShortages(r.State.Shortages, rec, types, errs)
	for _, e := range errs {
		r.metrics.errors.WithLabelValues(rec.pool(), e.Code).Inc()
		if e.Kind() == fleet.TemplateMissing {
			for _, option := range rec.Request.Matching(e.Option) {
				r.Templates.Forget(option.Template)
			}
		}
	}
}

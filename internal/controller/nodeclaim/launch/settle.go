package launch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/fleet"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/term"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// settle sends a record's request and puts the outcome on its claims. It reports
// whether that outcome is definite. fresh says that the request has never been sent.
func (l *launcher) settle(ctx context.Context, s *cluster.Snapshot, r record, fresh bool) (bool, error) {
	result, sendErr := l.send(ctx, r, fresh)
	var types []*catalog.InstanceType
	if rev := s.Revisions[r.Revision]; rev != nil {
		types = l.State.Types(rev)
	}
	l.learn(r, types, result.Errors)

	var used uses
	if !fresh {
		used = usesOf(s)
	}
	unfilled, err := l.bind(ctx, r, types, result.Instances, used)
	if err != nil {
		return false, errors.Join(sendErr, err)
	}
	if sendErr != nil {
		return false, fmt.Errorf("launch %s is in doubt and will be replayed: %w", r.id(), sendErr)
	}
	if !definite(r, result, fresh, l.Clock.Since(r.OpenedAt.Time)) {
		return false, nil
	}
	switch verdict, cause := judge(result.Errors); verdict {
	case giveUp:
		return true, l.fail(ctx, unfilled, v1.ReasonLaunchFailed, cause.String())
	case tryLater:
		return true, l.postpone(ctx, unfilled, cause.String())
	default:
		for _, claim := range unfilled {
			l.Events.Eventf(claim, nil, corev1.EventTypeWarning, v1.ReasonNoCapacity, "Launch", "%s; trying other offerings", cause)
		}
		return true, nil
	}
}

// send returns all instances of the launch that are known, beside any error. A replay
// searches by tag as well: its reply need not repeat the first, and the token may have expired.
func (l *launcher) send(ctx context.Context, r record, fresh bool) (fleet.Result, error) {
	if fresh {
		return fleet.Launch(ctx, l.AWS.EC2, r.Request)
	}
	tagged, err := l.Instances.OfLaunch(ctx, r.id())
	// The search can fail throughout a zone's outage. A replay need not wait for it: its reply alone may settle the launch.
	if l.Clock.Since(r.OpenedAt.Time) > replayPeriod || len(tagged) >= int(r.Request.Count) {
		return fleet.Result{Instances: tagged}, err
	}
	result, err := fleet.Launch(ctx, l.AWS.EC2, r.Request)
	byID := map[string]instances.Instance{}
	for _, instance := range slices.Concat(result.Instances, tagged) {
		byID[instance.ID] = instance
	}
	// The older come first, so that any surplus is the newer.
	result.Instances = slices.SortedFunc(maps.Values(byID), olderFirst)
	return result, err
}

func (l *launcher) learn(r record, types []*catalog.InstanceType, errs []fleet.Error) {
	backOff(l.State.Shortages, r, types, errs)
	for _, e := range errs {
		l.errors.WithLabelValues(r.Request.Tags[v1.TagNodePool], e.Code).Inc()
		if e.Kind() == fleet.TemplateMissing {
			for _, o := range r.Request.Matching(e.Option) {
				l.Templates.Forget(o.Template)
			}
		}
	}
}

// bind gives each instance to a member claim, terminates any that is left over, and returns the members still without one.
func (l *launcher) bind(ctx context.Context, r record, types []*catalog.InstanceType, launched []instances.Instance, used uses) ([]*v1.NodeClaim, error) {
	launched = slices.DeleteFunc(slices.Clone(launched), func(i instances.Instance) bool { return used.claimed.Has(i.ID) })
	var unbound []*v1.NodeClaim
	for _, name := range r.Claims {
		claim := &v1.NodeClaim{}
		switch err := l.Live.Get(ctx, client.ObjectKey{Name: name}, claim); {
		case apierrors.IsNotFound(err):
		case err != nil:
			return nil, fmt.Errorf("read claim %s: %w", name, err)
		case claim.Status.Instance == nil:
			unbound = append(unbound, claim)
		default:
			launched = slices.DeleteFunc(launched, func(i instances.Instance) bool { return i.ID == claim.Status.Instance.ID })
		}
	}
	pairs := min(len(unbound), len(launched))
	err := term.Each(unbound[:pairs], func(claim *v1.NodeClaim) error {
		return l.give(ctx, r, claim, launched[slices.Index(unbound, claim)], types)
	})
	if err != nil {
		return nil, err
	}
	return unbound[pairs:], term.Each(launched[pairs:], func(surplus instances.Instance) error {
		if surplus.Ended() || used.open.Has(surplus.ID) {
			return nil
		}
		logr.FromContextOrDiscard(ctx).Info("Terminating a surplus instance", "instance", surplus.ID, "launch", r.id())
		return l.Instances.Terminate(ctx, surplus.ID)
	})
}

// give records the instance on the claim, even a deleted one: that is how the instance gets terminated.
func (l *launcher) give(ctx context.Context, r record, claim *v1.NodeClaim, in instances.Instance, types []*catalog.InstanceType) error {
	if in.LaunchedAt.IsZero() {
		in.LaunchedAt = l.Clock.Now()
	}
	// What was asked for counts, even if one of the class's own reservations absorbed the instance.
	if r.Request.CapacityType == v1.CapacityOnDemand {
		in.CapacityType, in.ReservationID = v1.CapacityOnDemand, ""
	}
	instance := Describe(in, types, claim.Spec.Labels)
	summary := fmt.Sprintf("%s, %s %s in %s", in.ID, in.CapacityType, in.Type, in.Zone)
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		err := l.PatchStatus(ctx, claim, func() {
			claim.Status.Instance = instance
			l.SetCondition(&claim.Status.Conditions, v1.ConditionLaunched, true, v1.ConditionLaunched, summary)
		}, client.MergeFromWithOptimisticLock{})
		if !apierrors.IsConflict(err) {
			return err
		}
		var current v1.NodeClaim
		if err := l.Live.Get(ctx, client.ObjectKeyFromObject(claim), &current); err != nil {
			return err
		}
		if *claim = current; claim.Status.Instance != nil {
			return fmt.Errorf("claim %s was given an instance meanwhile", claim.Name)
		}
		return err
	})
	if err != nil {
		return err
	}
	l.subnets.Use(in.SubnetID, 1+len(claim.Spec.Pods))
	l.launched.WithLabelValues(claim.Spec.NodePool, in.CapacityType).Inc()
	l.Events.Eventf(claim, nil, corev1.EventTypeNormal, v1.ConditionLaunched, "Launch", "Launched %s", summary)
	logr.FromContextOrDiscard(ctx).Info("Launched", "claim", claim.Name, "instance", in.ID, "type", in.Type,
		"zone", in.Zone, "capacityType", in.CapacityType, "launch", r.id())
	return nil
}

package nodeclass

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-sh/tenon/internal/aws/profiles"
	"github.com/tenon-sh/tenon/internal/aws/templates"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

const (
	// sweepEvery catches what a crash or a lagging list left behind.
	sweepEvery = 15 * time.Minute
	sweepRetry = time.Minute
)

// sweepTemplates deletes the launch templates that nothing needs.
func (r *Reconciler) sweepTemplates(ctx context.Context) (time.Duration, error) {
	return sweepRetry, r.forTemplates.run(r.Clock.Now(), launchingRevisions(r.State.Snapshot()), func() error {
		// What is needed is read again after AWS has listed what exists, so that nothing made in between is lost.
		needed := sync.OnceValue(func() sets.Set[string] { return launchingRevisions(r.State.Snapshot()) })
		return r.Templates.Prune(ctx, func(o templates.Owner) bool { return needed().Has(o.Revision) })
	})
}

// sweepProfiles deletes the instance profiles that nothing needs.
func (r *Reconciler) sweepProfiles(ctx context.Context) (time.Duration, error) {
	inUse := r.managedProfiles(r.State.Snapshot())
	// A cluster that has no managed profile makes no call to IAM.
	if len(inUse) == 0 && len(r.forProfiles.needed) == 0 {
		return 0, nil
	}
	return sweepRetry, r.forProfiles.run(r.Clock.Now(), inUse, func() error { return r.pruneProfiles(ctx) })
}

func (r *Reconciler) pruneProfiles(ctx context.Context) error {
	needed := sync.OnceValue(func() sets.Set[string] { return r.managedProfiles(r.State.Snapshot()) })
	var readErr error
	attached := sync.OnceValue(func() (names sets.Set[string]) {
		names, readErr = attachedProfiles(ctx, r.Instances)
		return names
	})
	err := r.Profiles.Prune(ctx, func(_, name string) bool { return needed().Has(name) || attached().Has(name) || readErr != nil })
	return errors.Join(err, readErr)
}

// attachedProfiles returns the profiles that the cluster's instances run with. Such a profile must stay even
// after its class and revisions are lost, or the nodes would lose their credentials.
func attachedProfiles(ctx context.Context, service Instances) (sets.Set[string], error) {
	listed, err := service.List(ctx)
	names := sets.New[string]()
	for _, instance := range listed {
		if !instance.Ended() {
			names.Insert(instance.Profile)
		}
	}
	return names, err
}

// sweeper runs a sweep when something stops being needed, and otherwise rarely.
type sweeper struct {
	needed sets.Set[string]
	due    time.Time
}

func (s *sweeper) run(now time.Time, needed sets.Set[string], sweep func() error) error {
	released := !needed.IsSuperset(s.needed)
	s.needed = needed
	if !released && now.Before(s.due) {
		return loop.ErrSkipped
	}
	s.due = now.Add(sweepRetry)
	if err := sweep(); err != nil {
		return err
	}
	s.due = now.Add(sweepEvery)
	return nil
}

// launchingRevisions returns the revisions that a launch may use now. The templates of
// others, such as one that a rollback may return to, are made again when they are wanted.
func launchingRevisions(s *cluster.Snapshot) sets.Set[string] {
	names := sets.New[string]()
	for _, pool := range s.Pools {
		names.Insert(pool.Status.LaunchRevisions...)
	}
	for _, node := range s.Nodes {
		if node.Claim != nil && node.Claim.Status.Instance == nil {
			names.Insert(node.Claim.Spec.Revision)
		}
	}
	return names
}

// managedProfiles returns the profiles of every class and revision. A revision outlives the nodes that were launched from it.
func (r *Reconciler) managedProfiles(s *cluster.Snapshot) sets.Set[string] {
	names := sets.New[string]()
	for _, class := range s.Classes {
		if class.Spec.Role == "" {
			continue
		}
		names.Insert(profiles.Name(r.Identity, class.Name, class.Spec.Role))
		if class.Status.Resolved != nil {
			names.Insert(class.Status.Resolved.InstanceProfile)
		}
	}
	for _, rev := range s.Revisions {
		if rev.Spec.Class.Role != "" {
			names.Insert(rev.Spec.Resolved.InstanceProfile)
		}
	}
	return names
}

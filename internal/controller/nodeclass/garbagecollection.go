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
	// collectInterval catches what a crash or a lagging list left behind.
	collectInterval = 15 * time.Minute
	// collectRetry is long because leftovers cost nothing, and a denied call would only be denied again.
	collectRetry = time.Minute
)

// collectTemplates deletes the launch templates that nothing needs.
func (r *Reconciler) collectTemplates(ctx context.Context) (time.Duration, error) {
	return collectRetry, r.templateCollector.runIfDue(r.Clock.Now(), launchingRevisions(r.State.Snapshot()), func() error {
		// What is needed is read again after AWS has listed what exists, so that nothing made in between is lost.
		needed := sync.OnceValue(func() sets.Set[string] { return launchingRevisions(r.State.Snapshot()) })
		return r.Templates.Prune(ctx, func(o templates.Owner) bool { return needed().Has(o.Revision) })
	})
}

// collectProfiles deletes the instance profiles that nothing needs.
func (r *Reconciler) collectProfiles(ctx context.Context) (time.Duration, error) {
	inUse := r.managedProfiles(r.State.Snapshot())
	// A cluster that has no managed profile makes no call to IAM, once the last has been deleted.
	if len(inUse) == 0 && len(r.profileCollector.needed) == 0 && !r.profileCollector.unfinished {
		return 0, nil
	}
	return collectRetry, r.profileCollector.runIfDue(r.Clock.Now(), inUse, func() error { return r.pruneProfiles(ctx) })
}

func (r *Reconciler) pruneProfiles(ctx context.Context) error {
	needed := sync.OnceValue(func() sets.Set[string] { return r.managedProfiles(r.State.Snapshot()) })
	var readErr error
	attached := sync.OnceValue(func() (names sets.Set[string]) {
		names, readErr = attachedProfiles(ctx, r.Instances)
		return names
	})
	// The instances are listed only if some profile is not needed. If that fails, all are kept.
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

// garbageCollector decides when to delete one kind of AWS resource: when one stops being needed, and otherwise rarely.
type garbageCollector struct {
	needed sets.Set[string]
	due    time.Time
	// unfinished is true until a collection that has been started succeeds.
	unfinished bool
}

func (g *garbageCollector) runIfDue(now time.Time, needed sets.Set[string], collect func() error) error {
	released := !needed.IsSuperset(g.needed)
	g.needed = needed
	if !released && now.Before(g.due) {
		return loop.ErrSkipped
	}
	g.due = now.Add(collectRetry)
	g.unfinished = true
	if err := collect(); err != nil {
		return err
	}
	g.due = now.Add(collectInterval)
	g.unfinished = false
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

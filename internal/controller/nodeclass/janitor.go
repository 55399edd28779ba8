package nodeclass

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/aws/profiles"
	"github.com/tenon-sh/tenon/internal/aws/templates"
	"github.com/tenon-sh/tenon/internal/controller/term"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

const (
	// sweepEvery catches what a crash or a lagging list left behind.
	sweepEvery = 15 * time.Minute
	sweepRetry = time.Minute
)

// janitor deletes launch templates and instance profiles once nothing needs them.
type janitor struct {
	*term.Term
	profiles *profiles.Service

	forTemplates, forProfiles sweeper
}

func (j *janitor) pass(ctx context.Context) (time.Duration, error) {
	snapshot, now := j.State.Snapshot(), j.Clock.Now()
	// What is needed is read again after AWS has listed what exists, so that nothing made in between is lost.
	templatesErr := j.forTemplates.run(now, launchingRevisions(snapshot), func() error {
		needed := sync.OnceValue(func() sets.Set[string] { return launchingRevisions(j.State.Snapshot()) })
		return j.Templates.Prune(ctx, func(o templates.Owner) bool { return needed().Has(o.Revision) })
	})
	var profilesErr error
	// A cluster that has no managed profile is left alone by IAM.
	if inUse := j.managedProfiles(snapshot); len(inUse) > 0 || len(j.forProfiles.needed) > 0 {
		profilesErr = j.forProfiles.run(now, inUse, func() error { return j.pruneProfiles(ctx) })
	}
	return sweepRetry, errors.Join(templatesErr, profilesErr)
}

func (j *janitor) pruneProfiles(ctx context.Context) error {
	needed := sync.OnceValue(func() sets.Set[string] { return j.managedProfiles(j.State.Snapshot()) })
	var readErr error
	attached := sync.OnceValue(func() (names sets.Set[string]) {
		names, readErr = attachedProfiles(ctx, j.Instances)
		return names
	})
	err := j.profiles.Prune(ctx, func(_, name string) bool { return needed().Has(name) || attached().Has(name) || readErr != nil })
	return errors.Join(err, readErr)
}

// attachedProfiles returns the profiles that the cluster's instances run with. Such a profile must stay even
// after its class and revisions are lost, or the nodes would lose their credentials.
func attachedProfiles(ctx context.Context, service *instances.Service) (sets.Set[string], error) {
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
		return nil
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
func (j *janitor) managedProfiles(s *cluster.Snapshot) sets.Set[string] {
	names := sets.New[string]()
	for _, class := range s.Classes {
		if class.Spec.Role == "" {
			continue
		}
		names.Insert(profiles.Name(j.Identity, class.Name, class.Spec.Role))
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

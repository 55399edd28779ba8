package apply

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/rollout"
)

// shortestVerdict is how much of a bake an apply waits for if it cannot wait for all. It is the default bake time.
const shortestVerdict = 5 * time.Minute

// waitView is a PoolView with what else a wait for the pool depends on.
type waitView struct {
	PoolView
	// settings is empty, and target nil, where they do not exist.
	settings *v1.ClusterSettings
	target   *v1.NodePoolRevision
}

func (c *Cluster) viewWait(ctx context.Context, pool string) (waitView, error) {
	poolView, err := c.ViewPool(ctx, pool)
	if err != nil {
		return waitView{}, err
	}
	view := waitView{PoolView: poolView, settings: &v1.ClusterSettings{}}
	if err := c.getInto(ctx, v1.KindClusterSettings, v1.ClusterSettingsName, view.settings); ignoreNotFound(err) != nil {
		return waitView{}, err
	}
	view.target, err = c.revision(ctx, view.Pool.Status.Rollout.TargetRevision)
	return view, err
}

// revision returns nil if there is no such revision.
func (c *Cluster) revision(ctx context.Context, name string) (*v1.NodePoolRevision, error) {
	if name == "" {
		return nil, nil
	}
	revision := &v1.NodePoolRevision{}
	if err := c.getInto(ctx, v1.KindNodePoolRevision, name, revision); err != nil {
		return nil, ignoreNotFound(err)
	}
	return revision, nil
}

// Standing is where a pool stands before a write, so that what follows can be told from what was so already.
type Standing struct {
	Stalled bool
	// Failure is that of its rollout, or nil.
	Failure *v1.RolloutFailure
	// AwaitsVerdict is true if a first wave is under way that nothing of the user's holds.
	AwaitsVerdict bool
	// Images are those of its stable revision.
	Images []v1.AMI
}

// Standing reads where a pool stands.
func (c *Cluster) Standing(ctx context.Context, pool string) (Standing, error) {
	view, err := c.viewWait(ctx, pool)
	if err != nil {
		return Standing{}, err
	}
	status := &view.Pool.Status.Rollout
	outcome := view.readiness(GoalAuto, time.Now(), time.Time{}).Outcome
	standing := Standing{
		Stalled: outcome == Stalled, Failure: status.Failure,
		AwaitsVerdict: view.Leader.Resident && status.StartedAt != nil && outcome == Working,
	}
	stable, err := c.revision(ctx, status.StableRevision)
	if stable != nil {
		standing.Images = stable.Spec.Resolved.AMIs
	}
	return standing, err
}

// readiness is Readiness for a wait that ends at the deadline, which may be zero.
func (v waitView) readiness(goal Goal, now, deadline time.Time) Readiness {
	readiness := v.Readiness(goal)
	if readiness.Outcome == Stalled {
		return readiness
	}
	if v.targetLacksSettings() {
		return Readiness{Working, "the controller has not yet acted on the latest change of the settings"}
	}
	onlyRolloutIsLeft := readiness.Outcome == Working && v.Readiness(GoalReady).Outcome == Reached
	if goal == GoalAuto && onlyRolloutIsLeft && (v.isHeldByUser(now) || v.bakeOutlasts(now, deadline)) {
		readiness.Outcome = Held
	}
	return readiness
}

// targetLacksSettings makes up for the pool's status, which does not say which generation of the settings it reflects.
func (v waitView) targetLacksSettings() bool {
	if v.target == nil {
		return false
	}
	resolved, set := &v.target.Spec.Resolved, &v.settings.Spec
	access := resolved.Cluster
	access.Endpoint = cmp.Or(set.Cluster.Endpoint, access.Endpoint)
	access.CertificateAuthority = cmp.Or(set.Cluster.CertificateAuthority, access.CertificateAuthority)
	access.ServiceCIDR = cmp.Or(set.Cluster.ServiceCIDR, access.ServiceCIDR)
	return access != resolved.Cluster || !equality.Semantic.DeepEqual(resolved.Networking, set.Networking)
}

// isHeldByUser reports whether the rollout stands still because of the user's own rules, such as a window or a
// pause, or because of work or data that must not be lost. Those can last for days.
func (v waitView) isHeldByUser(now time.Time) bool {
	s := &v.Pool.Status.Rollout
	hasCanary := s.BakedWaves == 0 && len(s.Canaries) > 0
	if s.StartedAt == nil || hasCanary || s.BakeStartedAt != nil {
		return false
	}
	if disruption.Restriction(v.Pool, v.settings, v1.ReasonDrifted, now) != nil {
		return true
	}
	protections := []string{drain.DoNotDisrupt, drain.RunningJob, drain.NoController, drain.LocalVolume}
	return len(s.Blockers) > 0 && !slices.ContainsFunc(s.Blockers, func(b v1.RolloutBlocker) bool {
		return !disruption.IsConfiguredWait(b.Reason) && !slices.Contains(protections, b.Reason)
	})
}

// bakeOutlasts reports whether the wave has been healthy for a while, and a resident controller will bake it
// until after the deadline.
func (v waitView) bakeOutlasts(now, deadline time.Time) bool {
	s := &v.Pool.Status.Rollout
	if !v.Leader.Resident || deadline.IsZero() || s.BakeStartedAt == nil || s.WaveStartedAt == nil {
		return false
	}
	return now.Sub(s.BakeStartedAt.Time) >= shortestVerdict && rollout.BakeEnd(&v.Pool.Spec.Rollout, s).After(deadline)
}

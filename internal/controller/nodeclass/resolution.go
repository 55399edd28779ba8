package nodeclass

import (
	"context"
	"fmt"
	"maps"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/discovery"
)

const (
	// resolveInterval, added to the time for which the resolver caches AWS's answers, has a new image noticed within a minute.
	resolveInterval = 45 * time.Second
	// firstRetry is short because a pool's first node waits for its class. It doubles up to resolveInterval.
	firstRetry = time.Second
	// resolveTimeout frees a worker whose call to AWS hangs.
	resolveTimeout = 2 * time.Minute
	// profileInterval is longer because IAM's request limits are low and shared by all regions.
	profileInterval = 10 * time.Minute
)

// inputs are what a resolution depends on, besides AWS and the class's annotations.
type inputs struct {
	uid        types.UID
	generation int64
	networking v1.Networking
	cluster    v1.ClusterOverrides
}

// resolution is what AWS made of a class's selectors. Pools cause many reconciles, and keeping it spares them the calls.
type resolution struct {
	inputs inputs
	// annotations are compared too, so that a user can ask for a new resolution by editing any.
	annotations map[string]string

	resolved v1.ResolvedClass
	warnings []string
	prices   v1.PriceSources
	err      error

	due        time.Time
	backoff    wait.Backoff
	profileDue time.Time
}

// currentResolution returns a class's last resolution, or resolves it again if it was edited or is due.
func (r *Reconciler) currentResolution(ctx context.Context, class *v1.EC2NodeClass) (*resolution, error) {
	r.mu.Lock()
	last, known := r.resolutions[class.Name]
	if !known {
		// From here on, a change of the settings finds this class.
		last = &resolution{}
		r.resolutions[class.Name] = last
	}
	r.mu.Unlock()

	settings := &v1.ClusterSettings{}
	if err := r.Client.Get(ctx, types.NamespacedName{Name: v1.ClusterSettingsName}, settings); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the cluster's settings: %w", err)
	}
	next := &resolution{
		inputs:      inputs{class.UID, class.Generation, settings.Spec.Networking, settings.Spec.Cluster},
		annotations: maps.Clone(class.Annotations),
		backoff:     wait.Backoff{Duration: firstRetry, Factor: 2, Cap: resolveInterval, Steps: math.MaxInt},
	}
	now := r.Clock.Now()
	edited := next.inputs != last.inputs || !maps.Equal(next.annotations, last.annotations)
	if !edited && now.Before(last.due) {
		return last, nil
	}
	if !edited {
		next.profileDue = last.profileDue
		if last.err != nil {
			next.backoff = last.backoff
		}
	}

	next.err = r.resolve(ctx, next, class, &settings.Spec, edited || last.err != nil)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if next.err == nil {
		// Classes resolve at the same moments, so that they share the resolver's cached answers.
		next.due = now.Truncate(resolveInterval).Add(resolveInterval)
	} else {
		next.due = r.Clock.Now().Add(next.backoff.Step())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resolutions[class.Name] = next
	return next, nil
}

// resolve fills in a resolution, and makes sure that the class's instance profile exists. fresh bypasses the resolver's cache.
func (r *Reconciler) resolve(ctx context.Context, res *resolution, class *v1.EC2NodeClass, settings *v1.ClusterSettingsSpec, fresh bool) error {
	// The market goes on refreshing prices in the background, so its context must not have the timeout.
	market, err := r.Market.Get(ctx)
	if err != nil {
		return err
	}
	res.prices = market.Sources

	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	// If the state cannot tell, the image counts as stable, so that the class keeps it.
	isStable := func(imageID string) bool {
		return !r.State.WaitSynced(ctx) || r.State.Snapshot().IsStableImage(imageID)
	}
	if res.resolved, res.warnings, err = r.Resolver.Class(ctx, class, settings, discovery.Options{Fresh: fresh, IsStable: isStable}); err != nil {
		return err
	}
	if class.Spec.Role == "" || r.Clock.Now().Before(res.profileDue) {
		return nil
	}
	if err := r.Profiles.Ensure(ctx, class.Name, class.Spec.Role); err != nil {
		return err
	}
	res.profileDue = r.Clock.Now().Add(profileInterval)
	return nil
}

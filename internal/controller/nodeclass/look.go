package nodeclass

import (
	"context"
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/discovery"
)

const (
	// lookEvery, with the life of the resolver's answers, has a new image noticed within a minute.
	lookEvery   = 45 * time.Second
	firstRetry  = time.Second
	lookTimeout = 2 * time.Minute
	// profileEvery is longer because IAM's request limits are low and shared by all regions.
	profileEvery = 10 * time.Minute
)

// question is all that a look depends on besides AWS. A change in it prompts another at once.
type question struct {
	uid        types.UID
	generation int64
	networking v1.Networking
	cluster    v1.ClusterOverrides
}

// look is the outcome of one resolution of a class. Pools cause many reconciles, and this keeps them from calling AWS.
type look struct {
	question
	annotations map[string]string

	resolved v1.ResolvedClass
	warnings []string
	prices   v1.PriceSources
	err      error

	due        time.Time
	retry      time.Duration
	profileDue time.Time
}

// currentLook returns the last look at a class, or takes another if that is due.
func (r *Reconciler) currentLook(ctx context.Context, class *v1.EC2NodeClass) (*look, error) {
	r.mu.Lock()
	last, known := r.looks[class.Name]
	if !known {
		// From here on, a change of the settings finds this class.
		last = &look{}
		r.looks[class.Name] = last
	}
	r.mu.Unlock()

	settings := &v1.ClusterSettings{}
	if err := r.Client.Get(ctx, types.NamespacedName{Name: v1.ClusterSettingsName}, settings); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the cluster's settings: %w", err)
	}
	next := &look{
		question:    question{class.UID, class.Generation, settings.Spec.Networking, settings.Spec.Cluster},
		annotations: maps.Clone(class.Annotations),
	}
	now := r.Clock.Now()
	edited := next.question != last.question || !maps.Equal(next.annotations, last.annotations)
	if !edited && now.Before(last.due) {
		return last, nil
	}
	if !edited {
		next.profileDue, next.retry = last.profileDue, last.retry
	}

	next.err = r.take(ctx, next, class, &settings.Spec, edited || last.err != nil)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if next.err == nil {
		// Classes look at the same moments, so that they share answers.
		next.due, next.retry = now.Truncate(lookEvery).Add(lookEvery), 0
	} else {
		next.retry = min(max(2*next.retry, firstRetry), lookEvery)
		next.due = r.Clock.Now().Add(next.retry)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.looks[class.Name] = next
	return next, nil
}

func (r *Reconciler) take(ctx context.Context, l *look, class *v1.EC2NodeClass, settings *v1.ClusterSettingsSpec, fresh bool) error {
	// The market refreshes prices in the background, so it gets the term's context.
	market, err := r.Market.Get(ctx)
	if err != nil {
		return err
	}
	l.prices = market.Sources

	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	// Without an answer the class stays where it is.
	isStable := func(imageID string) bool {
		return !r.State.WaitSynced(ctx) || r.State.Snapshot().IsStableImage(imageID)
	}
	if l.resolved, l.warnings, err = r.Resolver.Class(ctx, class, settings, discovery.Options{Fresh: fresh, IsStable: isStable}); err != nil {
		return err
	}
	if class.Spec.Role == "" || r.Clock.Now().Before(l.profileDue) {
		return nil
	}
	if err := r.Profiles.Ensure(ctx, class.Name, class.Spec.Role); err != nil {
		return err
	}
	l.profileDue = r.Clock.Now().Add(profileEvery)
	return nil
}

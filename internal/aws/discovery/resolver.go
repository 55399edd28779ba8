// Package discovery asks AWS what the selectors of a class stand for. It only reads.
package discovery

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/profiles"
	"github.com/tenon-sh/tenon/internal/aws/templates"
	"github.com/tenon-sh/tenon/internal/core/resolve"
)

// profileCheckTimeout is short because a private cluster may have no route to IAM.
const profileCheckTimeout = 5 * time.Second

// Resolver resolves classes. Classes that ask AWS the same question at about the same time
// share the answer. It is safe for concurrent use.
type Resolver struct {
	clients  *aws.Clients
	identity aws.Identity
	clock    clock.PassiveClock
	answers  *cache.LRUExpireCache
	flights  singleflight.Group
}

// New returns a resolver that has made no call yet.
func New(clients *aws.Clients, identity aws.Identity, clk clock.PassiveClock) *Resolver {
	return &Resolver{clients: clients, identity: identity, clock: clk, answers: cache.NewLRUExpireCacheWithClock(maxAnswers, clk)}
}

// Options vary one resolution.
type Options struct {
	// KubernetesVersion, such as 1.38, is taken for the control plane's version.
	KubernetesVersion string
	// Fresh uses no remembered answer.
	Fresh bool
	// IsStable reports whether a pool's stable revision has the image. It is asked only about a deprecated one.
	IsStable func(imageID string) bool
}

// lookup is one resolution of one class.
type lookup struct {
	*Resolver
	now   time.Time
	fresh bool
	// spec has the gaps that its launch template fills already filled.
	spec     v1.EC2NodeClassSpec
	previous v1.ResolvedClass
	// unchanged means that previous was resolved from this same declaration.
	unchanged bool
	isStable  func(imageID string) bool
	warnings  []string
}

// Class returns what a class resolves to now, and warnings. A fault in the declaration is a *resolve.Problem.
// The class's status, where it has one, supplies the images to stay on when AWS offers none. Settings may be nil.
// The profile of a role is named but not created.
func (r *Resolver) Class(ctx context.Context, class *v1.EC2NodeClass, settings *v1.ClusterSettingsSpec, opts Options) (v1.ResolvedClass, []string, error) {
	l := &lookup{Resolver: r, now: r.clock.Now(), fresh: opts.Fresh, spec: class.Spec, unchanged: class.IsResolved(), isStable: opts.IsStable}
	if class.Status.Resolved != nil {
		l.previous = *class.Status.Resolved
	}
	resolved, err := l.resolve(ctx, class.Name, cmp.Or(settings, &v1.ClusterSettingsSpec{}), opts)
	if err != nil {
		return v1.ResolvedClass{}, nil, err
	}
	slices.Sort(l.warnings)
	return resolved, slices.Compact(l.warnings), nil
}

func (l *lookup) resolve(ctx context.Context, name string, settings *v1.ClusterSettingsSpec, opts Options) (out v1.ResolvedClass, err error) {
	out.Networking = settings.Networking
	var version string
	if out.Cluster, version, err = l.cluster(ctx, settings.Cluster); err != nil {
		return out, err
	}
	base := &templates.Base{}
	if l.spec.LaunchTemplate != nil {
		if base, err = l.base(ctx); err != nil {
			return out, err
		}
		out.LaunchTemplate = base.Summary()
	}
	var vpc string
	if out.Subnets, vpc, err = l.subnets(ctx); err != nil {
		return out, err
	}
	if out.SecurityGroupIDs, err = l.securityGroups(ctx, vpc); err != nil {
		return out, err
	}
	if out.AMIs, err = l.images(ctx, cmp.Or(opts.KubernetesVersion, version)); err != nil {
		return out, err
	}
	if out.CapacityReservations, err = l.reservations(ctx); err != nil {
		return out, err
	}
	if out.PlacementGroup, err = l.placementGroup(ctx); err != nil {
		return out, err
	}
	if out.InstanceProfile, err = l.instanceProfile(ctx, name); err != nil {
		return out, err
	}
	return out, base.Check(&l.spec, &out)
}

// base reads the class's launch template and fills the class's gaps from it.
func (l *lookup) base(ctx context.Context) (*templates.Base, error) {
	ref := *l.spec.LaunchTemplate
	base, err := ask(l, "template", ref, func() (*templates.Base, error) { return templates.ReadBase(ctx, l.clients.EC2, ref) })
	if err != nil {
		return nil, err
	}
	l.spec = base.Fill(l.spec)
	// Another version is another declaration.
	l.unchanged = l.unchanged && l.previous.LaunchTemplate != nil && l.previous.LaunchTemplate.Version == base.Summary().Version
	gap := func(what, field string) error {
		return resolve.Problemf(resolve.ReasonInvalid, "spec.launchTemplate has no %s; add one to it, or set spec.%s", what, field)
	}
	switch {
	case len(l.spec.AMISelectorTerms) == 0:
		return nil, gap("image", "amiSelectorTerms")
	case len(l.spec.SecurityGroupSelectorTerms) == 0:
		return nil, gap("security group", "securityGroupSelectorTerms")
	case l.spec.Role == "" && l.spec.InstanceProfile == "":
		return nil, gap("instance profile", "role")
	}
	return base, nil
}

func (l *lookup) instanceProfile(ctx context.Context, class string) (string, error) {
	if l.spec.Role != "" {
		return profiles.Name(l.identity, class, l.spec.Role), nil
	}
	name := l.spec.InstanceProfile
	if l.unchanged && !l.fresh {
		return name, nil
	}
	ctx, cancel := context.WithTimeout(ctx, profileCheckTimeout)
	defer cancel()
	// A user's own profile must work without any access to IAM, so only a definite answer counts.
	if problem, ok := errors.AsType[*resolve.Problem](profiles.New(l.clients, l.identity).Check(ctx, name)); ok {
		return "", problem
	}
	return name, nil
}

// Package discovery resolves the selectors of a class to subnets, security groups, images and capacity reservations.
// It only reads from AWS. Start with Resolver.Class.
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

// Resolver resolves classes. Classes that make the same call to AWS at about the same time share the result. It is
// safe for concurrent use.
type Resolver struct {
	clients  *aws.Clients
	identity aws.Identity
	clock    clock.PassiveClock
	cache    *cache.LRUExpireCache
	inFlight singleflight.Group
}

// New returns a resolver that has made no call yet.
func New(clients *aws.Clients, identity aws.Identity, clk clock.PassiveClock) *Resolver {
	return &Resolver{clients: clients, identity: identity, clock: clk, cache: cache.NewLRUExpireCacheWithClock(cacheSize, clk)}
}

// Options vary one resolution.
type Options struct {
	// KubernetesVersion, such as 1.38, is taken for the control plane's version.
	KubernetesVersion string
	// Fresh bypasses the cache.
	Fresh bool
	// IsStable reports whether a pool's stable revision has the image. It is asked only about a deprecated one.
	IsStable func(imageID string) bool
}

// resolution holds the state of one attempt to resolve one class.
type resolution struct {
	// resolver holds the cache that all resolutions share.
	resolver *Resolver
	clients  *aws.Clients
	identity aws.Identity
	now      time.Time
	fresh    bool
	// spec is the class's, with unset fields filled in from its launch template.
	spec v1.EC2NodeClassSpec
	// previous is the class's last resolution, or zero.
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
	res := &resolution{
		resolver: r, clients: r.clients, identity: r.identity, now: r.clock.Now(),
		fresh: opts.Fresh, spec: class.Spec, unchanged: class.IsResolved(), isStable: opts.IsStable,
	}
	if class.Status.Resolved != nil {
		res.previous = *class.Status.Resolved
	}
	resolved, err := res.resolve(ctx, class.Name, cmp.Or(settings, &v1.ClusterSettingsSpec{}), opts)
	if err != nil {
		return v1.ResolvedClass{}, nil, err
	}
	slices.Sort(res.warnings)
	return resolved, slices.Compact(res.warnings), nil
}

func (r *resolution) resolve(ctx context.Context, name string, settings *v1.ClusterSettingsSpec, opts Options) (out v1.ResolvedClass, err error) {
	out.Networking = settings.Networking
	var version string
	if out.Cluster, version, err = r.cluster(ctx, settings.Cluster); err != nil {
		return out, err
	}
	base := &templates.Base{}
	if r.spec.LaunchTemplate != nil {
		if base, err = r.applyLaunchTemplate(ctx); err != nil {
			return out, err
		}
		out.LaunchTemplate = base.Summary()
	}
	var vpc string
	if out.Subnets, vpc, err = r.subnets(ctx); err != nil {
		return out, err
	}
	if out.SecurityGroupIDs, err = r.securityGroups(ctx, vpc); err != nil {
		return out, err
	}
	if out.AMIs, err = r.images(ctx, cmp.Or(opts.KubernetesVersion, version)); err != nil {
		return out, err
	}
	if out.CapacityReservations, err = r.reservations(ctx); err != nil {
		return out, err
	}
	if out.PlacementGroup, err = r.placementGroup(ctx); err != nil {
		return out, err
	}
	if out.InstanceProfile, err = r.instanceProfile(ctx, name); err != nil {
		return out, err
	}
	return out, base.Check(&r.spec, &out)
}

// applyLaunchTemplate reads the class's launch template, and fills in from it the fields that the class leaves unset.
func (r *resolution) applyLaunchTemplate(ctx context.Context) (*templates.Base, error) {
	ref := *r.spec.LaunchTemplate
	base, err := cachedCall(r, "template", ref, func() (*templates.Base, error) { return templates.ReadBase(ctx, r.clients.EC2, ref) })
	if err != nil {
		return nil, err
	}
	r.spec = base.Fill(r.spec)
	// A new version of the template counts as a change of the class.
	r.unchanged = r.unchanged && r.previous.LaunchTemplate != nil && r.previous.LaunchTemplate.Version == base.Summary().Version
	missing := func(what, field string) error {
		return resolve.Problemf(resolve.ReasonInvalid, "spec.launchTemplate has no %s; add one to it, or set spec.%s", what, field)
	}
	switch {
	case len(r.spec.AMISelectorTerms) == 0:
		return nil, missing("image", "amiSelectorTerms")
	case len(r.spec.SecurityGroupSelectorTerms) == 0:
		return nil, missing("security group", "securityGroupSelectorTerms")
	case r.spec.Role == "" && r.spec.InstanceProfile == "":
		return nil, missing("instance profile", "role")
	}
	return base, nil
}

func (r *resolution) instanceProfile(ctx context.Context, class string) (string, error) {
	if r.spec.Role != "" {
		return profiles.Name(r.identity, class, r.spec.Role), nil
	}
	name := r.spec.InstanceProfile
	if r.unchanged && !r.fresh {
		return name, nil
	}
	ctx, cancel := context.WithTimeout(ctx, profileCheckTimeout)
	defer cancel()
	// A user's own profile must work without any access to IAM, so only a definite answer counts.
	if problem, ok := errors.AsType[*resolve.Problem](profiles.New(r.clients, r.identity).Check(ctx, name)); ok {
		return "", problem
	}
	return name, nil
}

// Images returns the images that a class would choose, and warnings. It reads only the class's
// image fields. The version is the control plane's, such as 1.37; if it is empty, EKS is asked.
func (r *Resolver) Images(ctx context.Context, class *v1.EC2NodeClassSpec, version string) (images []v1.AMI, warnings []string, err error) {
	res := &resolution{resolver: r, clients: r.clients, identity: r.identity, now: r.clock.Now(), spec: *class}
	if version == "" {
		if _, version, err = res.cluster(ctx, v1.ClusterOverrides{}); err != nil {
			return nil, nil, err
		}
	}
	images, err = res.images(ctx, version)
	return images, res.warnings, err
}

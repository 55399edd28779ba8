package crossplane

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/crossplane/internal/target"
	xpv1 "github.com/tenon-sh/tenon/crossplane/v1"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// managedResource is a managed resource of any of the three kinds.
type managedResource interface {
	resource.ModernManaged
	GetResource() *xpv1.Resource
}

// connector serves the managed resources of one kind.
type connector struct {
	*provider
	kind  *schema.Kind
	judge judge
	usage *resource.ProviderConfigUsageTracker
}

func (p *provider) setupManaged(kind string, judge judge) error {
	loaded, err := schema.Load(kind)
	if err != nil {
		return err
	}
	c := &connector{p, loaded, judge, resource.NewProviderConfigUsageTracker(p.mgr.GetClient(), &xpv1.ProviderConfigUsage{})}
	reconciler := managed.NewReconciler(p.mgr, resource.ManagedKind(kindOf(kind)),
		managed.WithTypedExternalConnector[managedResource](c),
		managed.WithInitializers(managed.InitializerFn(c.initialize)),
		managed.WithManagementPolicies(),
		// The name is known beforehand and reads are consistent, so a lost answer leaks nothing.
		managed.WithDeterministicExternalName(true), managed.WithCreationGracePeriod(0),
		managed.WithTimeout(30*time.Second),
		managed.WithLogger(p.log), managed.WithRecorder(p.events),
	)
	// Adding the finalizer discards the status that was observed just before.
	finalized := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return !slices.Equal(e.ObjectOld.GetFinalizers(), e.ObjectNew.GetFinalizers())
	}}
	return ctrl.NewControllerManagedBy(p.mgr).Named(managed.ControllerName(kind)).WithOptions(workers()).
		For(create[managedResource](p, kind), builder.WithPredicates(predicate.Or[client.Object](resource.DesiredStateChanged(), finalized))).
		WatchesRawSource(source.Func(c.followTargets)).
		Complete(reconciler)
}

func (c *connector) followTargets(ctx context.Context, q queue) error {
	c.targets.Listen(func(change target.Change) {
		affected := func(m managedResource) bool { return affects(change, c.kind.Name, m) }
		for _, request := range matching(ctx, c.provider, c.kind.Name, affected) {
			q.Add(request)
		}
	})
	return nil
}

func affects(change target.Change, kind string, m managedResource) bool {
	if config, err := configOf(m); err != nil || config != change.Config {
		return false
	}
	if change.Kind == v1.KindEC2NodeClass && kind == v1.KindNodePool {
		return change.Name == m.GetResource().Status.AtProvider.NodeClass
	}
	return change.Kind == "" || change.Kind == kind && (change.Name == "" || change.Name == meta.GetExternalName(m))
}

// configOf never looks for a ProviderConfig outside the resource's own namespace.
func configOf(m managedResource) (client.ObjectKey, error) {
	switch ref := m.GetProviderConfigReference(); {
	case ref != nil && ref.Kind == xpv1.KindProviderConfig:
		return client.ObjectKey{Namespace: m.GetNamespace(), Name: ref.Name}, nil
	case ref != nil && ref.Kind == xpv1.KindClusterProviderConfig:
		return client.ObjectKey{Name: ref.Name}, nil
	}
	return client.ObjectKey{}, fmt.Errorf("set spec.providerConfigRef.kind to %s or %s", xpv1.KindProviderConfig, xpv1.KindClusterProviderConfig)
}

// initialize sets the external name, and keeps an edit that fails early from leaving the resource Ready.
func (c *connector) initialize(ctx context.Context, m resource.Managed) error {
	name := meta.GetExternalName(m)
	switch {
	case c.kind.Name == v1.KindClusterSettings:
		name = v1.ClusterSettingsName
	case name == "":
		name = m.GetName()
	}
	if name != meta.GetExternalName(m) {
		meta.SetExternalName(m, name)
		if err := c.mgr.GetClient().Update(ctx, m); err != nil {
			return fmt.Errorf("set the external name: %w", err)
		}
	}
	if m.GetCondition(xpv2.TypeReady).ObservedGeneration != m.GetGeneration() {
		setReady(m, unapplied())
	}
	return nil
}

// Connect makes no request to the target.
func (c *connector) Connect(ctx context.Context, m managedResource) (managed.TypedExternalClient[managedResource], error) {
	config, err := configOf(m)
	if err != nil {
		return nil, unavailable(m, err)
	}
	if err := c.usage.Track(ctx, m); err != nil {
		return nil, err
	}
	state := c.targets.State(config)
	if state.Cluster == nil {
		return nil, c.unconnected(ctx, m, config, state)
	}
	return &external{cluster: state.Cluster, kind: c.kind, judge: c.judge}, nil
}

// unconnected says why a config has no cluster. While that is only because the provider has just
// started or credentials were rotated, it leaves Ready alone, so that composite resources do not flicker.
func (c *connector) unconnected(ctx context.Context, m managedResource, key client.ObjectKey, state target.State) error {
	kind := m.GetProviderConfigReference().Kind
	config := create[providerConfig](c.provider, kind)
	if err := c.mgr.GetClient().Get(ctx, key, config); err != nil {
		return unavailable(m, fmt.Errorf("read spec.providerConfigRef: %w", err))
	}
	problem := cmp.Or(state.Problem, config.GetCondition(xpv2.TypeReady).Message)
	if state.Connecting || problem == "" {
		return fmt.Errorf("%s %q is connecting", kind, key.Name)
	}
	return unavailable(m, fmt.Errorf("%s %q is not ready: %s", kind, key.Name, problem))
}

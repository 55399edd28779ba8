package crossplane

import (
	"context"
	"errors"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/providerconfig"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tenon-sh/tenon/crossplane/internal/target"
	xpv1 "github.com/tenon-sh/tenon/crossplane/v1"
)

// providerConfig is a config of either kind.
type providerConfig interface {
	resource.ProviderConfig
	GetConfig() *xpv1.Config
}

// configReconciler keeps one session for each config. A deleted config stays until its last user
// has gone, so its controller is there to remove their nodes.
type configReconciler struct {
	*provider
	kind   string
	usages reconcile.Reconciler
}

func (p *provider) setupConfig(kind string) error {
	r := &configReconciler{provider: p, kind: kind, usages: providerconfig.NewReconciler(p.mgr, resource.ProviderConfigKinds{
		Config: kindOf(kind), Usage: kindOf(xpv1.KindProviderConfigUsage), UsageList: kindOf(xpv1.KindProviderConfigUsage + "List"),
	}, providerconfig.WithLogger(p.log), providerconfig.WithRecorder(p.events))}
	return ctrl.NewControllerManagedBy(p.mgr).Named(providerconfig.ControllerName(kind)).WithOptions(workers()).
		For(create[providerConfig](p, kind)).
		Watches(&xpv1.ProviderConfigUsage{}, &resource.EnqueueRequestForProviderConfig{Kind: kind}).
		WatchesMetadata(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.readersOf)).
		WatchesRawSource(source.Func(r.followSessions)).
		Complete(r)
}

func (r *configReconciler) readersOf(ctx context.Context, secret client.Object) []reconcile.Request {
	return matching(ctx, r.provider, r.kind, func(c providerConfig) bool {
		return target.Uses(c.GetNamespace(), c.GetConfig().Spec, client.ObjectKeyFromObject(secret))
	})
}

func (r *configReconciler) followSessions(_ context.Context, q queue) error {
	r.targets.Listen(func(change target.Change) {
		if change.Kind == "" && (change.Config.Namespace == "") == (r.kind == xpv1.KindClusterProviderConfig) {
			q.Add(reconcile.Request{NamespacedName: change.Config})
		}
	})
	return nil
}

func (r *configReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	result, err := r.usages.Reconcile(ctx, request)
	// A conflict means a newer version, whose event is on its way.
	if err := errors.Join(resource.Ignore(apierrors.IsConflict, err), r.sync(ctx, request.NamespacedName)); err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}

func (r *configReconciler) sync(ctx context.Context, key client.ObjectKey) error {
	c, object := r.mgr.GetClient(), create[providerConfig](r.provider, r.kind)
	if err := c.Get(ctx, key, object); err != nil {
		if apierrors.IsNotFound(err) {
			r.targets.Stop(key)
		}
		return client.IgnoreNotFound(err)
	}
	config := object.GetConfig()
	var state target.State
	switch settings, err := target.Read(ctx, c, key.Namespace, config.Spec); {
	case errors.Is(err, target.ErrUnread):
		return err // A hiccup here must not stop a controller.
	case err != nil:
		r.targets.Stop(key)
		state = target.State{Problem: err.Error(), Controller: target.ControllerFailed, Failure: err.Error()}
	default:
		r.targets.Ensure(key, settings)
		state = r.targets.State(key)
	}
	before := config.Status.DeepCopy()
	report(config, state, object.GetGeneration())
	if equality.Semantic.DeepEqual(before, &config.Status) {
		return nil
	}
	return resource.IgnoreAny(c.Status().Update(ctx, object), apierrors.IsConflict, apierrors.IsNotFound)
}

func report(config *xpv1.Config, state target.State, generation int64) {
	ready := xpv2.Available()
	if state.Cluster == nil {
		ready = xpv2.Unavailable().WithMessage(state.Problem)
	}
	config.SetConditions(ready.WithObservedGeneration(generation))
	if !ptr.Deref(config.Spec.RunController, false) {
		config.Status.Conditions = slices.DeleteFunc(config.Status.Conditions, func(c xpv2.Condition) bool { return c.Type == xpv1.ConditionController })
		return
	}
	status := corev1.ConditionFalse
	if state.Controller == target.ControllerLeading || state.Controller == target.ControllerStandingBy {
		status = corev1.ConditionTrue
	}
	config.SetConditions(xpv2.Condition{
		Type: xpv1.ConditionController, Status: status, Reason: xpv2.ConditionReason(state.Controller), Message: state.Failure,
		ObservedGeneration: generation, LastTransitionTime: metav1.Now(),
	})
}

// create returns an empty object of one of the provider's kinds.
func create[T runtime.Object](p *provider, kind string) T {
	return resource.MustCreateObject(kindOf(kind), p.mgr.GetScheme()).(T)
}

// matching returns a request for each cached object of the kind that is wanted.
func matching[T client.Object](ctx context.Context, p *provider, kind string, wanted func(T) bool) (requests []reconcile.Request) {
	list := create[client.ObjectList](p, kind+"List")
	err := errors.Join(p.mgr.GetClient().List(ctx, list, client.UnsafeDisableDeepCopy), meta.EachListItem(list, func(item runtime.Object) error {
		if object := item.(T); wanted(object) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
		}
		return nil
	}))
	if err != nil && ctx.Err() == nil {
		p.log.Info("Cannot list what a change affects", "kind", kind, "error", err)
	}
	return requests
}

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

// configReconciler keeps one session for each config. A deleted config stays until no managed resource uses
// it, so its embedded controller can still remove their nodes.
type configReconciler struct {
	provider *provider
	kind     string
	usages   reconcile.Reconciler
}

func (p *provider) setupConfig(kind string) error {
	r := &configReconciler{provider: p, kind: kind, usages: providerconfig.NewReconciler(p.mgr, resource.ProviderConfigKinds{
		Config: gvk(kind), Usage: gvk(xpv1.KindProviderConfigUsage), UsageList: gvk(xpv1.KindProviderConfigUsage + "List"),
	}, providerconfig.WithLogger(p.log), providerconfig.WithRecorder(p.events))}
	return ctrl.NewControllerManagedBy(p.mgr).Named(providerconfig.ControllerName(kind)).WithOptions(controllerOptions()).
		For(newObject[providerConfig](p, kind)).
		Watches(&xpv1.ProviderConfigUsage{}, &resource.EnqueueRequestForProviderConfig{Kind: kind}).
		WatchesMetadata(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.configsUsingSecret)).
		WatchesRawSource(source.Func(r.enqueueOnSessionChange)).
		Complete(r)
}

func (r *configReconciler) configsUsingSecret(ctx context.Context, secret client.Object) []reconcile.Request {
	return requestsFor(ctx, r.provider, r.kind, func(c providerConfig) bool {
		return target.Uses(c.GetNamespace(), c.GetConfig().Spec, client.ObjectKeyFromObject(secret))
	})
}

func (r *configReconciler) enqueueOnSessionChange(_ context.Context, q queue) error {
	r.provider.targets.Listen(func(change target.Change) {
		configKind := xpv1.KindProviderConfig
		if change.Config.Namespace == "" {
			configKind = xpv1.KindClusterProviderConfig
		}
		if change.IsSessionState() && configKind == r.kind {
			q.Add(reconcile.Request{NamespacedName: change.Config})
		}
	})
	return nil
}

func (r *configReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	result, err := r.usages.Reconcile(ctx, request)
	// A conflict means that there is a newer version, whose event will trigger another reconcile.
	usagesErr := resource.Ignore(apierrors.IsConflict, err)
	syncErr := r.syncSession(ctx, request.NamespacedName)
	if err := errors.Join(usagesErr, syncErr); err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}

// syncSession starts, restarts or stops the config's session, and reports its state in the config's status.
func (r *configReconciler) syncSession(ctx context.Context, key client.ObjectKey) error {
	c := r.provider.mgr.GetClient()
	object := newObject[providerConfig](r.provider, r.kind)
	if err := c.Get(ctx, key, object); err != nil {
		if apierrors.IsNotFound(err) {
			r.provider.targets.Stop(key)
		}
		return client.IgnoreNotFound(err)
	}
	config := object.GetConfig()
	var state target.State
	settings, err := target.Read(ctx, c, key.Namespace, config.Spec)
	switch {
	case errors.Is(err, target.ErrSecretUnreadable):
		return err // A transient error must not stop a running controller.
	case err != nil:
		r.provider.targets.Stop(key)
		state = target.State{Problem: err.Error(), Controller: target.ControllerFailed, Failure: err.Error()}
	default:
		r.provider.targets.Ensure(key, settings)
		state = r.provider.targets.State(key)
	}
	before := config.Status.DeepCopy()
	setConfigConditions(config, state, object.GetGeneration())
	if equality.Semantic.DeepEqual(before, &config.Status) {
		return nil
	}
	return resource.IgnoreAny(c.Status().Update(ctx, object), apierrors.IsConflict, apierrors.IsNotFound)
}

func setConfigConditions(config *xpv1.Config, state target.State, generation int64) {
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

// newObject returns an empty object of one of the provider's kinds.
func newObject[T runtime.Object](p *provider, kind string) T {
	return resource.MustCreateObject(gvk(kind), p.mgr.GetScheme()).(T)
}

// requestsFor returns a request for each cached object of the kind that is wanted.
func requestsFor[T client.Object](ctx context.Context, p *provider, kind string, wanted func(T) bool) (requests []reconcile.Request) {
	list := newObject[client.ObjectList](p, kind+"List")
	listErr := p.mgr.GetClient().List(ctx, list, client.UnsafeDisableDeepCopy)
	itemsErr := meta.EachListItem(list, func(item runtime.Object) error {
		if object := item.(T); wanted(object) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
		}
		return nil
	})
	if err := errors.Join(listErr, itemsErr); err != nil && ctx.Err() == nil {
		p.log.Info("Cannot list what a change affects", "kind", kind, "error", err)
	}
	return requests
}

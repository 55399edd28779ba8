// Package nodeclass resolves classes against AWS, writes their status, and removes
// the launch templates and instance profiles that nothing needs any more.
package nodeclass

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/discovery"
	"github.com/tenon-sh/tenon/internal/aws/profiles"
	"github.com/tenon-sh/tenon/internal/controller/term"
)

const (
	// workers keeps one class that waits on AWS from holding up the others.
	workers    = 8
	sweepGap   = 2 * time.Second
	staleRetry = 100 * time.Millisecond
)

type reconciler struct {
	*term.Term
	resolver *discovery.Resolver
	profiles *profiles.Service

	mu    sync.Mutex
	looks map[string]*look
}

// Setup adds the class reconciler and the clean-up loop to a term.
func Setup(mgr ctrl.Manager, t *term.Term) error {
	r := &reconciler{
		Term: t, resolver: discovery.New(t.AWS, t.Identity, t.Clock), profiles: profiles.New(t.AWS, t.Identity),
		looks: map[string]*look{},
	}
	err := ctrl.NewControllerManagedBy(mgr).Named("nodeclass").
		For(&v1.EC2NodeClass{}).
		Watches(&v1.NodePool{}, handler.EnqueueRequestsFromMapFunc(classOfPool)).
		Watches(&v1.ClusterSettings{}, handler.EnqueueRequestsFromMapFunc(r.allClasses)).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](staleRetry, lookEvery),
		}).
		Complete(r)
	return errors.Join(err, t.Loop(mgr, "cleanup", sweepGap, (&janitor{Term: t, profiles: r.profiles}).pass))
}

func classOfPool(_ context.Context, obj client.Object) []ctrl.Request {
	return []ctrl.Request{{NamespacedName: types.NamespacedName{Name: obj.(*v1.NodePool).Spec.Template.Spec.NodeClassRef.Name}}}
}

func (r *reconciler) allClasses(context.Context, client.Object) []ctrl.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	var requests []ctrl.Request
	for name := range r.looks {
		requests = append(requests, ctrl.Request{NamespacedName: types.NamespacedName{Name: name}})
	}
	return requests
}

// Reconcile brings one class's status up to date, or lets a deleted class go.
func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	again, err := r.reconcile(ctx, req.Name)
	switch {
	case apierrors.IsNotFound(err):
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.looks, req.Name)
		return ctrl.Result{}, nil
	case apierrors.IsConflict(err):
		return ctrl.Result{RequeueAfter: staleRetry}, nil
	case err != nil && ctx.Err() == nil:
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: again}, nil
}

func (r *reconciler) reconcile(ctx context.Context, name string) (again time.Duration, err error) {
	class := &v1.EC2NodeClass{}
	if err := r.Client.Get(ctx, types.NamespacedName{Name: name}, class); err != nil {
		return 0, err
	}
	var seen facts
	if class.DeletionTimestamp == nil {
		// The finalizer comes before anything is created for the class.
		if err := r.Patch(ctx, class, func() { controllerutil.AddFinalizer(class, v1.Finalizer) }, client.MergeFromWithOptimisticLock{}); err != nil {
			return 0, err
		}
	} else if seen.deletion, err = r.finalize(ctx, class); err != nil || seen.deletion == nil {
		return 0, err
	}
	if seen.pools, err = poolsOf(ctx, r.Client, name); err != nil {
		return 0, err
	}
	if seen.deletion != nil {
		again = seen.deletion.retry()
	}
	// Looking again would bring back the profile that a failing clean-up is trying to remove.
	if seen.deletion == nil || seen.deletion.failure == nil {
		if seen.look, err = r.currentLook(ctx, class); err != nil {
			return 0, err
		}
		again = term.Sooner(again, max(seen.look.due.Sub(r.Clock.Now()), staleRetry))
	}

	before := class.Status.DeepCopy()
	if err := r.PatchStatus(ctx, class, func() { seen.write(class, r.Clock.Now()) }, client.MergeFromWithOptimisticLock{}); err != nil {
		return 0, err
	}
	for _, n := range news(before, &class.Status) {
		r.Events.Eventf(class, nil, n.kind, n.reason, "Resolve", "%s", n.message)
		r.Log.Info(n.message, "class", name, "reason", n.reason)
	}
	return again, nil
}

func poolsOf(ctx context.Context, reader client.Reader, class string) ([]*v1.NodePool, error) {
	var list v1.NodePoolList
	if err := reader.List(ctx, &list); err != nil {
		return nil, fmt.Errorf("list pools: %w", err)
	}
	var pools []*v1.NodePool
	for i := range list.Items {
		if list.Items[i].Spec.Template.Spec.NodeClassRef.Name == class {
			pools = append(pools, &list.Items[i])
		}
	}
	slices.SortFunc(pools, func(a, b *v1.NodePool) int { return strings.Compare(a.Name, b.Name) })
	return pools, nil
}

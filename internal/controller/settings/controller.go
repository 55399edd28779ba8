// Package settings reports whether the ClusterSettings are valid (controller.go), and restores them
// after their CRD was deleted (copy.go).
package settings

import (
	"context"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

// Reconciler writes the status of the ClusterSettings, and keeps a copy of them.
type Reconciler struct {
	Client    client.Client
	APIReader client.Reader
	Patcher   kube.Patcher
	State     *state.State
	Events    events.EventRecorder

	// copiedVersion is the resource version that the copy holds: "" for absent settings, and nil before the first copy.
	copiedVersion *string
}

// SetupWithManager adds the controller "settings" and the loop "settings-copy".
func (r *Reconciler) SetupWithManager(mgr loop.Manager) error {
	const name = "settings"
	err := ctrl.NewControllerManagedBy(mgr).Named(name).For(&v1.ClusterSettings{}).WithLogConstructor(mgr.LogConstructor(name)).
		Complete(mgr.Monitor.Instrument(name, reconcile.AsReconciler(r.Client, r)))
	return errors.Join(err, mgr.AddLoops(loop.Spec{Name: "settings-copy", Reconcile: r.syncCopy, MinInterval: copyInterval}))
}

// Reconcile reports whether the settings are valid.
func (r *Reconciler) Reconcile(ctx context.Context, settings *v1.ClusterSettings) (ctrl.Result, error) {
	err := r.Patcher.PatchStatus(ctx, settings, kube.FailOnConflict, func() {
		status := &settings.Status
		status.ObservedGeneration = settings.Generation
		if errs := disruption.ValidateSettings(&settings.Spec); len(errs) > 0 {
			message := errs.ToAggregate().Error()
			kube.SetCondition(&status.Conditions, v1.ConditionReady, false, "Invalid", message)
			kube.SetCondition(&status.Conditions, v1.ConditionStalled, true, "Invalid", message)
			return
		}
		kube.SetCondition(&status.Conditions, v1.ConditionReady, true, "Valid", strings.Join(disruption.SettingsStatusWarnings(&settings.Spec), "; "))
		meta.RemoveStatusCondition(&status.Conditions, v1.ConditionStalled)
	})
	return ctrl.Result{}, client.IgnoreNotFound(err)
}

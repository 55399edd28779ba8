// Package settings reports whether the cluster's settings can be used, and restores them after their CRD was deleted.
package settings

import (
	"context"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/term"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// Setup adds the settings' reconciler to a term's manager.
func Setup(mgr ctrl.Manager, t *term.Term) error {
	err := ctrl.NewControllerManagedBy(mgr).Named("settings").For(&v1.ClusterSettings{}).
		Complete(reconcile.AsReconciler(t.Client, reconciler{t}))
	return errors.Join(err, t.Loop(mgr, "settings-copy", copyGap, (&copier{Term: t}).pass))
}

type reconciler struct{ *term.Term }

func (r reconciler) Reconcile(ctx context.Context, settings *v1.ClusterSettings) (ctrl.Result, error) {
	err := r.PatchStatus(ctx, settings, func() {
		status := &settings.Status
		status.ObservedGeneration = settings.Generation
		if errs := disruption.ValidateSettings(&settings.Spec); len(errs) > 0 {
			message := errs.ToAggregate().Error()
			r.SetCondition(&status.Conditions, v1.ConditionReady, false, "Invalid", message)
			r.SetCondition(&status.Conditions, v1.ConditionStalled, true, "Invalid", message)
			return
		}
		r.SetCondition(&status.Conditions, v1.ConditionReady, true, "Valid", strings.Join(disruption.SettingsStatusWarnings(&settings.Spec), "; "))
		meta.RemoveStatusCondition(&status.Conditions, v1.ConditionStalled)
	}, client.MergeFromWithOptimisticLock{})
	return ctrl.Result{}, client.IgnoreNotFound(err)
}

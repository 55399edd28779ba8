// Package provisioning creates the claims that the scheduler plans for pending pods, and tells the pods
// that get none why. Start reading at Reconciler.reconcile.
package provisioning

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

const (
	// minInterval is short because a new pod waits for the next pass. Most passes only look at the batcher.
	minInterval = 25 * time.Millisecond
	// replanInterval spaces the plans that no new pod calls for, which any change in a busy cluster would start.
	replanInterval = 100 * time.Millisecond
)

// Reconciler creates claims for the pods that have no node.
type Reconciler struct {
	APIReader client.Reader
	Patcher   kube.Patcher
	State     *state.State
	Claims    *claims.Manager
	Events    events.EventRecorder
	Clock     clock.Clock

	batcher  batcher
	refusals launchcheck.RefusalTracker
	// replanAt is the earliest time for a plan that no new pod calls for.
	replanAt        time.Time
	warnings        loop.EventDeduplicator
	planDuration    prometheus.Observer
	unplaceablePods prometheus.Gauge
}

// SetupWithManager adds the loop "provisioning".
func (r *Reconciler) SetupWithManager(mgr loop.Manager) error {
	r.planDuration = mgr.Metrics.Histogram("tenon_scheduling_duration_seconds",
		"Time taken to make a plan that launches nodes.", prometheus.ExponentialBuckets(0.001, 3, 10)).WithLabelValues()
	r.unplaceablePods = mgr.Metrics.Gauge("tenon_unplaceable_pods", "Pods that need a node and that no pool can serve.").WithLabelValues()
	return mgr.AddLoops(loop.Spec{Name: "provisioning", Reconcile: r.reconcile, MinInterval: minInterval, Unscaled: true})
}

func (r *Reconciler) reconcile(ctx context.Context) (time.Duration, error) {
	r.Claims.Planning.Lock()
	defer r.Claims.Planning.Unlock()
	now := r.Clock.Now()
	wait, arrived := r.batcher.observe(r.State.Pending(), now)
	if !arrived {
		wait = r.replanAt.Sub(now)
	}
	if wait > 0 {
		return wait, loop.ErrSkipped
	}
	if err := r.State.RereadFailedWrites(ctx, r.APIReader); err != nil {
		return 0, err
	}
	s := r.State.Snapshot()
	plan := launchcheck.Provision(s, now, nil).Plan
	if len(plan.Nodes) > 0 {
		r.planDuration.Observe(r.Clock.Since(now).Seconds())
	}
	createErr := loop.ParallelDo(plan.Nodes, func(n scheduler.NewNode) error { return r.createClaim(ctx, n) })
	r.unplaceablePods.Set(float64(len(plan.Pending)))
	warnings := warningsOf(s, &plan)
	r.warnings.Record(r.Events, warnings, len(warnings), now)
	refused, nextCheck := r.refusals.Step(s, &plan, now)
	markErr := loop.ParallelDo(refused, func(pod launchcheck.RefusedPod) error { return r.markRefused(ctx, pod) })
	err := errors.Join(createErr, markErr)
	// After a failure, the loop's back-off sets the pace.
	if err == nil {
		r.replanAt = now.Add(loop.ScaledInterval(replanInterval, r.State.Size()))
	}
	if nextCheck.IsZero() {
		return 0, err
	}
	return nextCheck.Sub(now), err
}

// markRefused notes on a pod that kube-scheduler keeps it off nodes with room. The next plan and tenon explain read that.
func (r *Reconciler) markRefused(ctx context.Context, refused launchcheck.RefusedPod) error {
	if refused.Pod.RefusedAt().Equal(refused.At.Truncate(time.Second)) {
		return nil
	}
	pod := refused.Pod.DeepCopy()
	err := r.Patcher.Patch(ctx, pod, kube.Overwrite, func() {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1.AnnotationRefusedAt, refused.At.UTC().Format(time.RFC3339))
	})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	r.Events.Eventf(pod, nil, corev1.EventTypeWarning, "Refused", "Provision",
		"kube-scheduler keeps the pod off nodes that have room for it, so only a new node is counted on now")
	return nil
}

func (r *Reconciler) createClaim(ctx context.Context, n scheduler.NewNode) error {
	claim, err := r.Claims.Create(ctx, kube.NewClaimName(n.Spec.NodePool), n.Spec)
	if err != nil {
		return err
	}
	purpose := "to keep the pool's minNodes or headroom"
	if len(n.Pods) > 0 {
		purpose = fmt.Sprintf("for %d pods, such as %s", len(n.Pods), n.Pods[0].Key())
	}
	r.Events.Eventf(claim, nil, corev1.EventTypeNormal, "Planned", "Provision", "Planned %s", purpose)
	logr.FromContextOrDiscard(ctx).Info("Planned", "claim", claim.Name, "pods", len(n.Pods), "cheapestType", n.Type.Shape.Name)
	return nil
}

// warningsOf returns an event for each pod and pool that the plan could not serve.
func warningsOf(s *cluster.Snapshot, plan *scheduler.Plan) []loop.Event {
	var warnings []loop.Event
	add := func(obj client.Object, reason, message string) {
		warnings = append(warnings, loop.Event{Object: obj, Type: corev1.EventTypeWarning, Reason: reason, Action: "Provision", Message: message})
	}
	for _, pending := range plan.Pending {
		add(pending.Pod.Pod, "FailedProvisioning", pending.Reason)
	}
	for _, shortfall := range plan.Shortfalls {
		// A pool that cannot launch at all, such as a new one, says why in its conditions.
		if pool := s.Pool(shortfall.Pool); len(pool.Launch) > 0 {
			add(pool.NodePool, "Shortfall", shortfall.Reason)
		}
	}
	return warnings
}

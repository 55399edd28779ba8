// Package provisioning creates the claims that the scheduler plans, and tells pods that get none why.
package provisioning

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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
	passGap = 25 * time.Millisecond
	// planGap paces the plans that follow other changes than a new pod.
	planGap = 100 * time.Millisecond
	// repeatWarning is how often an unchanged warning is given again. Events expire after an hour.
	repeatWarning = 30 * time.Minute
)

// Reconciler creates claims for the pods that have no node.
type Reconciler struct {
	Patcher kube.Patcher
	State   *state.State
	Claims  *claims.Manager
	Events  events.EventRecorder
	Clock   clock.Clock

	window   window
	refusals launchcheck.Refusals
	// restUntil is the earliest time for a plan that no new pod calls for.
	restUntil time.Time
	warned    map[types.UID]warning
	solve     prometheus.Histogram
	unplaced  prometheus.Gauge
}

type warning struct {
	text string
	at   time.Time
}

// SetupWithManager adds the loop "provisioning".
func (r *Reconciler) SetupWithManager(mgr loop.Manager, registry prometheus.Registerer) error {
	register := promauto.With(registry)
	r.solve = register.NewHistogram(prometheus.HistogramOpts{
		Name: "tenon_scheduling_duration_seconds", Help: "Time taken to make a plan that launches nodes.",
		Buckets: prometheus.ExponentialBuckets(0.001, 3, 10),
	})
	r.unplaced = register.NewGauge(prometheus.GaugeOpts{
		Name: "tenon_unplaceable_pods", Help: "Pods that need a node and that no pool can serve.",
	})
	return mgr.AddLoops(loop.Spec{Name: "provisioning", Reconcile: r.pass, MinInterval: passGap, Unscaled: true})
}

func (r *Reconciler) pass(ctx context.Context) (time.Duration, error) {
	r.Claims.Planning.Lock()
	defer r.Claims.Planning.Unlock()
	now := r.Clock.Now()
	wait, arrived := r.window.wait(r.State.Pending(), now)
	if !arrived {
		wait = r.restUntil.Sub(now)
	}
	if wait > 0 {
		return wait, loop.ErrSkipped
	}
	s := r.State.Snapshot()
	launchcheck.NewChecker(s, now).Apply()
	plan := scheduler.Provision(s, now)
	uncounted := s.UndercountedPools()
	plan.Nodes = slices.DeleteFunc(plan.Nodes, func(n scheduler.NewNode) bool { return uncounted.Has(n.Spec.NodePool) })
	if len(plan.Nodes) > 0 {
		r.solve.Observe(r.Clock.Since(now).Seconds())
	}
	err := loop.ParallelDo(plan.Nodes, func(n scheduler.NewNode) error { return r.claim(ctx, n) })
	r.warn(s, &plan, now)
	refused, next := r.refusals.Step(s, &plan, now)
	err = errors.Join(err, loop.ParallelDo(refused, func(refused launchcheck.Refused) error { return r.markRefused(ctx, refused) }))
	// After a failure, the loop's back-off sets the pace.
	if err == nil {
		r.restUntil = now.Add(loop.ScaledInterval(planGap, r.State.Size()))
	}
	if next.IsZero() {
		return 0, err
	}
	return next.Sub(now), err
}

// markRefused records the verdict on the pod, where the next plan and tenon explain find it.
func (r *Reconciler) markRefused(ctx context.Context, refused launchcheck.Refused) error {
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

func (r *Reconciler) claim(ctx context.Context, n scheduler.NewNode) error {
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

// warn gives an event to each pod and pool that the plan could not serve, when its reason is new.
func (r *Reconciler) warn(s *cluster.Snapshot, plan *scheduler.Plan, now time.Time) {
	r.unplaced.Set(float64(len(plan.Pending)))
	warned := map[types.UID]warning{}
	say := func(obj client.Object, reason, text string) {
		if _, done := warned[obj.GetUID()]; done {
			return
		}
		last := r.warned[obj.GetUID()]
		if last.text != text || now.Sub(last.at) > repeatWarning {
			last = warning{text, now}
			r.Events.Eventf(obj, nil, corev1.EventTypeWarning, reason, "Provision", "%s", text)
		}
		warned[obj.GetUID()] = last
	}
	for _, pending := range plan.Pending {
		say(pending.Pod.Pod, "FailedProvisioning", pending.Reason)
	}
	for _, shortfall := range plan.Shortfalls {
		// A pool that cannot launch at all, as a new one cannot yet, says why in its conditions.
		if pool := s.Pool(shortfall.Pool); len(pool.Launch) > 0 {
			say(pool.NodePool, "Shortfall", shortfall.Reason)
		}
	}
	r.warned = warned
}

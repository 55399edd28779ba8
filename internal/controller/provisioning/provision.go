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
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/term"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

const (
	passGap = 25 * time.Millisecond
	// planGap paces the plans that follow other changes than a new pod.
	planGap = 100 * time.Millisecond
	// repeatWarning is how often an unchanged warning is given again. Events expire after an hour.
	repeatWarning = 30 * time.Minute
)

type provisioner struct {
	*term.Term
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

// Setup adds the provisioner to a term's manager.
func Setup(mgr ctrl.Manager, t *term.Term) error {
	p := &provisioner{
		Term: t,
		solve: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "tenon_scheduling_duration_seconds", Help: "Time taken to make a plan that launches nodes.",
			Buckets: prometheus.ExponentialBuckets(0.001, 3, 10),
		}),
		unplaced: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "tenon_unplaceable_pods", Help: "Pods that need a node and that no pool can serve.",
		}),
	}
	t.Metrics.MustRegister(p.solve, p.unplaced)
	return t.PromptLoop(mgr, "provision", passGap, p.pass)
}

func (p *provisioner) pass(ctx context.Context) (time.Duration, error) {
	p.Planning.Lock()
	defer p.Planning.Unlock()
	now := p.Clock.Now()
	wait, arrived := p.window.wait(p.State.Pending(), now)
	if !arrived {
		wait = p.restUntil.Sub(now)
	}
	if wait > 0 {
		return wait, nil
	}
	s := p.State.Snapshot()
	launchcheck.NewChecker(s, now).Apply()
	plan := scheduler.Provision(s, now)
	uncounted := s.UndercountedPools()
	plan.Nodes = slices.DeleteFunc(plan.Nodes, func(n scheduler.NewNode) bool { return uncounted.Has(n.Spec.NodePool) })
	if len(plan.Nodes) > 0 {
		p.solve.Observe(p.Clock.Since(now).Seconds())
	}
	err := term.Each(plan.Nodes, func(n scheduler.NewNode) error { return p.claim(ctx, n) })
	p.warn(s, &plan, now)
	refused, next := p.refusals.Step(s, &plan, now)
	err = errors.Join(err, term.Each(refused, func(r launchcheck.Refused) error { return p.markRefused(ctx, r) }))
	// A failure is paced by the loop's back-off, which a pass that only rests would reset.
	if err == nil {
		p.restUntil = now.Add(p.Stretch(planGap))
	}
	if next.IsZero() {
		return 0, err
	}
	return next.Sub(now), err
}

// markRefused records the verdict on the pod, where the next plan and tenon explain find it.
func (p *provisioner) markRefused(ctx context.Context, r launchcheck.Refused) error {
	if r.Pod.RefusedAt().Equal(r.At.Truncate(time.Second)) {
		return nil
	}
	pod := r.Pod.DeepCopy()
	err := p.Patch(ctx, pod, func() {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1.AnnotationRefusedAt, r.At.UTC().Format(time.RFC3339))
	})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	p.Events.Eventf(pod, nil, corev1.EventTypeWarning, "Refused", "Provision",
		"kube-scheduler keeps the pod off nodes that have room for it, so only a new node is counted on now")
	return nil
}

func (p *provisioner) claim(ctx context.Context, n scheduler.NewNode) error {
	claim, err := p.CreateClaim(ctx, term.ClaimName(n.Spec.NodePool), n.Spec)
	if err != nil {
		return err
	}
	purpose := "to keep the pool's minNodes or headroom"
	if len(n.Pods) > 0 {
		purpose = fmt.Sprintf("for %d pods, such as %s", len(n.Pods), n.Pods[0].Key())
	}
	p.Events.Eventf(claim, nil, corev1.EventTypeNormal, "Planned", "Provision", "Planned %s", purpose)
	logr.FromContextOrDiscard(ctx).Info("Planned", "claim", claim.Name, "pods", len(n.Pods), "cheapestType", n.Type.Shape.Name)
	return nil
}

// warn gives an event to each pod and pool that the plan could not serve, when its reason is new.
func (p *provisioner) warn(s *cluster.Snapshot, plan *scheduler.Plan, now time.Time) {
	p.unplaced.Set(float64(len(plan.Pending)))
	warned := map[types.UID]warning{}
	say := func(obj client.Object, reason, text string) {
		if _, done := warned[obj.GetUID()]; done {
			return
		}
		last := p.warned[obj.GetUID()]
		if last.text != text || now.Sub(last.at) > repeatWarning {
			last = warning{text, now}
			p.Events.Eventf(obj, nil, corev1.EventTypeWarning, reason, "Provision", "%s", text)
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
	p.warned = warned
}

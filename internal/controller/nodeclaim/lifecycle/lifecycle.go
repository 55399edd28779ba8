// Package lifecycle takes a launched claim to an initialized node, or gives up on it at its deadline.
package lifecycle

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
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/term"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
)

const passGap = 50 * time.Millisecond

type lifecycle struct {
	*term.Term
	// checkedAt is when EC2 was last asked about instances that have not joined.
	checkedAt time.Time
	// usableSince is by claim. Losing it only makes a node wait longer.
	usableSince map[string]time.Time
	startup     *prometheus.HistogramVec
	failures    *prometheus.CounterVec
}

// Setup adds the claims' lifecycle to a term's manager.
func Setup(mgr ctrl.Manager, t *term.Term) error {
	l := &lifecycle{
		Term: t,
		startup: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tenon_node_startup_duration_seconds", Help: "Time from an instance's launch until its node is initialized, by pool.",
			Buckets: prometheus.ExponentialBuckets(5, 1.6, 12),
		}, []string{"nodepool"}),
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tenon_node_startup_failures_total", Help: "Instances that never became a usable node, by pool and reason.",
		}, []string{"nodepool", "reason"}),
	}
	t.Metrics.MustRegister(l.startup, l.failures)
	return t.Loop(mgr, "lifecycle", passGap, l.pass)
}

func (l *lifecycle) pass(ctx context.Context) (time.Duration, error) {
	s, now := l.State.Snapshot(), l.Clock.Now()
	nodes := slices.DeleteFunc(slices.Clone(s.Nodes), func(n *cluster.Node) bool { return !starting(n) })
	var again time.Duration
	steps := make(map[*cluster.Node]step, len(nodes))
	around := &neighbours{Checker: launchcheck.NewChecker(s, now), pending: s.Pending, now: now, before: l.usableSince, usableSince: map[string]time.Time{}}
	for _, n := range nodes {
		st := next(n, around, now)
		if steps[n] = st; !st.until.IsZero() {
			again = term.Sooner(again, st.until.Sub(now))
		}
	}
	l.usableSince = around.usableSince
	err := term.Each(nodes, func(n *cluster.Node) error {
		// kube-scheduler clears a nomination to a node that is still closed whenever another opens, so it is made last.
		if steps[n].do == open || steps[n].do == uncordon {
			l.nominate(ctx, s.PendingPodsFor(n), n)
		}
		return l.apply(ctx, n, steps[n])
	})
	return again, errors.Join(err, l.checkInstances(ctx, nodes, now))
}

func (l *lifecycle) apply(ctx context.Context, n *cluster.Node, st step) error {
	if st.do == wait && st.condition == "" {
		return nil
	}
	claim, node := n.Claim.DeepCopy(), n.Node.DeepCopy()
	switch st.do {
	case register:
		if err := l.Patch(ctx, node, func() { dress(node, claim, &n.Revision.Spec) }, client.MergeFromWithOptimisticLock{}); err != nil {
			return err
		}
		return l.PatchStatus(ctx, claim, func() {
			claim.Status.NodeName = node.Name
			l.SetCondition(&claim.Status.Conditions, v1.ConditionRegistered, true, v1.ConditionRegistered, "")
		}, client.MergeFromWithOptimisticLock{})
	case open:
		return l.Patch(ctx, node, func() { node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, unregistered) },
			client.MergeFromWithOptimisticLock{})
	case cordon:
		return l.Patch(ctx, node, func() { exchangeForCordon(node) }, client.MergeFromWithOptimisticLock{})
	case uncordon:
		return l.Patch(ctx, node, func() { cluster.NotHeld.Apply(node) }, client.MergeFromWithOptimisticLock{})
	case initialize:
		return l.initialize(ctx, claim, node)
	case giveUp:
		return l.giveUp(ctx, claim, st)
	default:
		return l.PatchStatus(ctx, claim, func() { l.SetCondition(&claim.Status.Conditions, st.condition, false, st.reason, st.message) },
			client.MergeFromWithOptimisticLock{})
	}
}

func (l *lifecycle) initialize(ctx context.Context, claim *v1.NodeClaim, node *corev1.Node) error {
	if err := l.Patch(ctx, node, func() { metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelInitialized, "true") }); err != nil {
		return err
	}
	err := l.PatchStatus(ctx, claim, func() {
		l.SetCondition(&claim.Status.Conditions, v1.ConditionInitialized, true, v1.ConditionInitialized, "")
	}, client.MergeFromWithOptimisticLock{})
	if err != nil {
		return err
	}
	took := l.Clock.Since(claim.Status.Instance.LaunchedAt.Time)
	l.State.Failures.Succeeded(claim.Spec.NodePool, claim.Spec.Revision)
	l.startup.WithLabelValues(claim.Spec.NodePool).Observe(took.Seconds())
	l.Events.Eventf(claim, nil, corev1.EventTypeNormal, v1.ConditionInitialized, "Start", "Node %s is ready for pods", node.Name)
	logr.FromContextOrDiscard(ctx).Info("Initialized", "claim", claim.Name, "node", node.Name, "seconds", int(took.Seconds()))
	return nil
}

func (l *lifecycle) giveUp(ctx context.Context, claim *v1.NodeClaim, st step) error {
	if err := l.FailStart(ctx, claim, st.condition, st.reason, st.message); err != nil {
		return fmt.Errorf("give up on claim %s: %w", claim.Name, err)
	}
	l.failures.WithLabelValues(claim.Spec.NodePool, st.reason).Inc()
	return nil
}

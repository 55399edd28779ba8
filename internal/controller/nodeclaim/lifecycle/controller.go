// Package lifecycle takes a launched claim to an initialized node, or gives up on it at its deadline.
// Start reading at next (step.go), which decides each node's step. Reconciler.apply carries it out.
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
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

// minInterval is short because pods wait through several steps of a node, and each takes a pass.
const minInterval = 50 * time.Millisecond

// Instances reads the cluster's instances.
type Instances interface {
	Get(ctx context.Context, ids ...string) (map[string]instances.Instance, error)
}

// Reconciler registers and initializes the nodes of launched claims.
type Reconciler struct {
	Client    client.Client
	Patcher   kube.Patcher
	State     *state.State
	Claims    *claims.Manager
	Events    events.EventRecorder
	Clock     clock.Clock
	Instances Instances

	// checkedAt is when EC2 was last asked about instances that have not joined.
	checkedAt time.Time
	// usableSince is by claim. Losing it only makes a node wait longer.
	usableSince map[string]time.Time
	startup     *prometheus.HistogramVec
	failures    *prometheus.CounterVec
}

// SetupWithManager adds the loop "lifecycle".
func (r *Reconciler) SetupWithManager(mgr loop.Manager) error {
	r.startup = mgr.Metrics.Histogram("tenon_node_startup_duration_seconds",
		"Time from an instance's launch until its node is initialized, by pool.", prometheus.ExponentialBuckets(5, 1.6, 12), "nodepool")
	r.failures = mgr.Metrics.Counter("tenon_node_startup_failures_total",
		"Instances that never became a usable node, by pool and reason.", "nodepool", "reason")
	return mgr.AddLoops(loop.Spec{Name: "lifecycle", Reconcile: r.reconcile, MinInterval: minInterval})
}

func (r *Reconciler) reconcile(ctx context.Context) (requeueAfter time.Duration, _ error) {
	s := r.State.Snapshot()
	now := r.Clock.Now()
	nodes := slices.DeleteFunc(slices.Clone(s.Nodes), func(n *cluster.Node) bool { return !isStarting(n) })
	env := &snapshotEnvironment{
		Checker: launchcheck.NewChecker(s, now), pending: s.Pending, now: now,
		lastUsableSince: r.usableSince, usableSince: map[string]time.Time{},
	}
	steps := make(map[*cluster.Node]step, len(nodes))
	for _, n := range nodes {
		steps[n] = next(n, env, now)
		if until := steps[n].until; !until.IsZero() {
			requeueAfter = loop.MinRequeue(requeueAfter, until.Sub(now))
		}
	}
	r.usableSince = env.usableSince
	err := loop.ParallelDo(nodes, func(n *cluster.Node) error {
		// Whenever a node opens, kube-scheduler clears the nominations to those that are still closed.
		// So pods are nominated at the last moment.
		if steps[n].do == removeUnregisteredTaint || steps[n].do == uncordon {
			r.nominate(ctx, s.PendingPodsFor(n), n)
		}
		return r.apply(ctx, n, steps[n])
	})
	return requeueAfter, errors.Join(err, r.failEndedInstances(ctx, nodes, now))
}

func (r *Reconciler) apply(ctx context.Context, n *cluster.Node, st step) error {
	if st.do == wait && st.condition == "" {
		return nil
	}
	claim := n.Claim.DeepCopy()
	node := n.Node.DeepCopy()
	switch st.do {
	case register:
		if err := r.Patcher.Patch(ctx, node, kube.FailOnConflict, func() { syncNode(node, claim, &n.Revision.Spec) }); err != nil {
			return err
		}
		return r.Patcher.PatchStatus(ctx, claim, kube.FailOnConflict, func() {
			claim.Status.NodeName = node.Name
			kube.SetCondition(&claim.Status.Conditions, v1.ConditionRegistered, true, v1.ConditionRegistered, "")
		})
	case removeUnregisteredTaint:
		return r.Patcher.Patch(ctx, node, kube.FailOnConflict, func() { node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isUnregisteredTaint) })
	case cordon:
		return r.Patcher.Patch(ctx, node, kube.FailOnConflict, func() { exchangeForCordon(node) })
	case uncordon:
		return r.Patcher.Patch(ctx, node, kube.FailOnConflict, func() { cluster.NotHeld.Apply(node) })
	case initialize:
		return r.initialize(ctx, claim, node)
	case giveUp:
		return r.giveUp(ctx, claim, st)
	default:
		return r.Patcher.PatchStatus(ctx, claim, kube.FailOnConflict, func() { kube.SetCondition(&claim.Status.Conditions, st.condition, false, st.reason, st.message) })
	}
}

func (r *Reconciler) initialize(ctx context.Context, claim *v1.NodeClaim, node *corev1.Node) error {
	if err := r.Patcher.Patch(ctx, node, kube.Overwrite, func() { metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelInitialized, "true") }); err != nil {
		return err
	}
	err := r.Patcher.PatchStatus(ctx, claim, kube.FailOnConflict, func() {
		kube.SetCondition(&claim.Status.Conditions, v1.ConditionInitialized, true, v1.ConditionInitialized, "")
	})
	if err != nil {
		return err
	}
	took := r.Clock.Since(claim.Status.Instance.LaunchedAt.Time)
	r.State.Failures.Succeeded(claim.Spec.NodePool, claim.Spec.Revision)
	r.startup.WithLabelValues(claim.Spec.NodePool).Observe(took.Seconds())
	r.Events.Eventf(claim, nil, corev1.EventTypeNormal, v1.ConditionInitialized, "Start", "Node %s is ready for pods", node.Name)
	logr.FromContextOrDiscard(ctx).Info("Initialized", "claim", claim.Name, "node", node.Name, "seconds", int(took.Seconds()))
	return nil
}

func (r *Reconciler) giveUp(ctx context.Context, claim *v1.NodeClaim, st step) error {
	if err := r.Claims.FailStart(ctx, claim, st.condition, st.reason, st.message); err != nil {
		return fmt.Errorf("give up on claim %s: %w", claim.Name, err)
	}
	r.failures.WithLabelValues(claim.Spec.NodePool, st.reason).Inc()
	return nil
}

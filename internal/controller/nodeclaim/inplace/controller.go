// Package inplace changes running nodes. update.go applies edits of tags, labels, annotations and
// timeouts, and controller.go cordons the nodes of a failed rollout. Package rollout plans both.
package inplace

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

const (
	// minInterval lets changes gather, since each pass looks at every node.
	minInterval = 200 * time.Millisecond
	// resyncInterval notices a window that opens for a gated label edit.
	resyncInterval = 30 * time.Second
	// maxBatchSize bounds the work that a newer edit could make useless.
	maxBatchSize = 100
)

// Instances changes the tags of the cluster's instances.
type Instances interface {
	Tag(ctx context.Context, ids []string, set map[string]string, remove []string) error
}

// Reconciler changes running nodes without replacing them.
type Reconciler struct {
	Client    client.Client
	Patcher   kube.Patcher
	State     *state.State
	Events    events.EventRecorder
	Clock     clock.Clock
	Instances Instances
	// MayDisrupt reports whether this controller may replace or remove a pool's nodes of its own accord.
	MayDisrupt func(pool string) bool

	updated *prometheus.CounterVec
}

// SetupWithManager adds the loops "cordon" and "inplace". They are apart so that a slow or failing EC2 does not delay a rollback.
func (r *Reconciler) SetupWithManager(mgr loop.Manager) error {
	r.updated = mgr.Metrics.Counter("tenon_nodes_updated_in_place_total",
		"Nodes whose tags, labels or annotations were updated in place.", "nodepool")
	return mgr.AddLoops(
		loop.Spec{Name: "cordon", Reconcile: r.syncCordons, MinInterval: minInterval},
		loop.Spec{Name: "inplace", Reconcile: r.applyUpdates, MinInterval: minInterval},
	)
}

func (r *Reconciler) syncCordons(ctx context.Context) (time.Duration, error) {
	plan := rollout.PlanCordons(r.State.Snapshot())
	return 0, errors.Join(
		loop.ParallelDo(plan.Cordon, func(n *cluster.Node) error { return r.setCordon(ctx, n.Node.DeepCopy(), true) }),
		loop.ParallelDo(plan.Uncordon, func(n *cluster.Node) error { return r.setCordon(ctx, n.Node.DeepCopy(), false) }),
		loop.ParallelDo(plan.Discard, func(n *cluster.Node) error {
			// The precondition spares a node that has started meanwhile: it is replaced like any other.
			return client.IgnoreNotFound(r.Client.Delete(ctx, n.Claim.DeepCopy(), client.Preconditions{ResourceVersion: &n.Claim.ResourceVersion}))
		}),
	)
}

func (r *Reconciler) setCordon(ctx context.Context, node *corev1.Node, cordoned bool) error {
	return client.IgnoreNotFound(r.Patcher.Patch(ctx, node, kube.Overwrite, func() {
		node.Spec.Unschedulable = cordoned
		delete(node.Annotations, v1.AnnotationCordonedByRollback)
		if cordoned {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1.AnnotationCordonedByRollback, "true")
		}
	}))
}

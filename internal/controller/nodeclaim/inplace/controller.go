// Package inplace changes running nodes: it applies edits of tags, labels, annotations and
// timeouts, and cordons the nodes of a failed rollout.
package inplace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

const (
	minGap = 200 * time.Millisecond
	// resync notices a window that opens for a gated label edit.
	resync = 30 * time.Second
	// updatesPerPass bounds the work on one pool that a newer edit could make useless.
	updatesPerPass = 100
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
func (r *Reconciler) SetupWithManager(mgr loop.Manager, registry prometheus.Registerer) error {
	r.updated = promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "tenon_nodes_updated_in_place_total", Help: "Nodes whose tags, labels or annotations were updated in place.",
	}, []string{"nodepool"})
	return mgr.AddLoops(
		loop.Spec{Name: "cordon", Reconcile: r.cordon, MinInterval: minGap},
		loop.Spec{Name: "inplace", Reconcile: r.update, MinInterval: minGap},
	)
}

func (r *Reconciler) cordon(ctx context.Context) (time.Duration, error) {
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

func (r *Reconciler) update(ctx context.Context) (time.Duration, error) {
	// Nodes that get the same tags share their calls to EC2.
	batches := map[string][]rollout.Update{}
	for _, u := range rollout.PlanUpdates(r.State.Snapshot(), r.Clock.Now(), r.MayDisrupt) {
		if key := fmt.Sprint(u.Revision, u.Tags); len(batches[key]) < updatesPerPass {
			batches[key] = append(batches[key], u)
		}
	}
	return resync, loop.ParallelDo(slices.Sorted(maps.Keys(batches)), func(key string) error { return r.apply(ctx, batches[key]) })
}

// apply records its intent on each claim first, so that the keys of an update that is cut short
// are still known to be Tenon's when the declaration has moved on.
func (r *Reconciler) apply(ctx context.Context, batch []rollout.Update) error {
	var begun []*update
	var ids []string
	for _, u := range batch {
		begun = append(begun, &update{Update: u, claim: u.Node.Claim.DeepCopy()})
	}
	beginErr := loop.ParallelDo(begun, func(u *update) error { return r.begin(ctx, u) })
	begun = slices.DeleteFunc(begun, func(u *update) bool { return !u.onNode })
	for _, u := range begun {
		ids = append(ids, u.claim.Status.Instance.ID)
	}
	if tags := batch[0].Tags; len(ids) > 0 && !tags.Empty() {
		if err := r.Instances.Tag(ctx, ids, tags.Set, slices.Sorted(maps.Keys(tags.Remove))); err != nil {
			if pool := r.State.Snapshot().Pool(batch[0].Node.Pool()); pool != nil && ctx.Err() == nil {
				r.Events.Eventf(pool.NodePool, nil, corev1.EventTypeWarning, "TagUpdateFailed", "Update", "%.900s", err.Error())
			}
			full, partly := errors.AsType[*instances.TagLimitError](err)
			if beginErr = errors.Join(beginErr, err); !partly {
				return beginErr
			}
			begun = slices.DeleteFunc(begun, func(u *update) bool { return slices.Contains(full.IDs, u.claim.Status.Instance.ID) })
		}
	}
	return errors.Join(beginErr, loop.ParallelDo(begun, func(u *update) error { return r.finish(ctx, u) }))
}

// update is a planned update on its way.
type update struct {
	rollout.Update
	claim *v1.NodeClaim
	// onNode is true once the Node has its labels and annotations.
	onNode bool
}

func (r *Reconciler) begin(ctx context.Context, u *update) error {
	if u.Empty() {
		u.onNode = true
		return nil
	}
	err := r.Patcher.PatchStatus(ctx, u.claim, kube.Overwrite, func() {
		if applying := &u.claim.Status.InPlace.Applying; !slices.Contains(*applying, u.Revision) {
			*applying = append(*applying, u.Revision)
		}
	})
	if err == nil {
		node := u.Node.Node.DeepCopy()
		err = r.Patcher.Patch(ctx, node, kube.FailOnConflict, func() {
			node.Labels, node.Annotations = u.Labels.Apply(node.Labels), u.Annotations.Apply(node.Annotations)
		})
	}
	u.onNode = err == nil
	return client.IgnoreNotFound(err)
}

func (r *Reconciler) finish(ctx context.Context, u *update) error {
	err := r.Patcher.PatchStatus(ctx, u.claim, kube.Overwrite, func() {
		u.claim.Status.AppliedRevision, u.claim.Status.InPlace = u.Revision, v1.InPlaceStatus{Kept: u.Kept}
	})
	if err == nil && !u.Empty() {
		r.updated.WithLabelValues(u.claim.Spec.NodePool).Inc()
		r.Events.Eventf(u.claim, nil, corev1.EventTypeNormal, "UpdatedInPlace", "Update", "Updated to revision %s", u.Revision)
	}
	return client.IgnoreNotFound(err)
}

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
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/term"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/rollout"
)

const (
	minGap = 200 * time.Millisecond
	// resync notices a window that opens for a gated label edit.
	resync = 30 * time.Second
	// updatesPerPass bounds the work on one pool that a newer edit could make useless.
	updatesPerPass = 100
)

type controller struct {
	*term.Term
	updated *prometheus.CounterVec
}

// Setup adds the controller to the manager.
func Setup(mgr ctrl.Manager, t *term.Term) error {
	c := &controller{Term: t, updated: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tenon_nodes_updated_in_place_total", Help: "Nodes whose tags, labels or annotations were updated in place.",
	}, []string{"nodepool"})}
	t.Metrics.MustRegister(c.updated)
	// Cordons have a loop of their own, so that a slow or failing EC2 does not delay a rollback.
	return errors.Join(t.Loop(mgr, "cordon", minGap, c.cordon), t.Loop(mgr, "inplace", minGap, c.update))
}

func (c *controller) cordon(ctx context.Context) (time.Duration, error) {
	plan := rollout.PlanCordons(c.State.Snapshot())
	return 0, errors.Join(
		term.Each(plan.Cordon, func(n *cluster.Node) error { return c.setCordon(ctx, n.Node.DeepCopy(), true) }),
		term.Each(plan.Uncordon, func(n *cluster.Node) error { return c.setCordon(ctx, n.Node.DeepCopy(), false) }),
		term.Each(plan.Discard, func(n *cluster.Node) error {
			// The precondition spares a node that has started meanwhile: it is replaced like any other.
			return client.IgnoreNotFound(c.Client.Delete(ctx, n.Claim.DeepCopy(), client.Preconditions{ResourceVersion: &n.Claim.ResourceVersion}))
		}),
	)
}

func (c *controller) setCordon(ctx context.Context, node *corev1.Node, cordoned bool) error {
	return client.IgnoreNotFound(c.Patch(ctx, node, func() {
		node.Spec.Unschedulable = cordoned
		delete(node.Annotations, v1.AnnotationCordonedByRollback)
		if cordoned {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1.AnnotationCordonedByRollback, "true")
		}
	}))
}

func (c *controller) update(ctx context.Context) (time.Duration, error) {
	// Nodes that get the same tags share their calls to EC2.
	batches := map[string][]rollout.Update{}
	for _, u := range rollout.PlanUpdates(c.State.Snapshot(), c.Clock.Now(), c.MayDisrupt) {
		if key := fmt.Sprint(u.Revision, u.Tags); len(batches[key]) < updatesPerPass {
			batches[key] = append(batches[key], u)
		}
	}
	return resync, term.Each(slices.Sorted(maps.Keys(batches)), func(key string) error { return c.apply(ctx, batches[key]) })
}

// apply records its intent on each claim first, so that the keys of an update that is cut short
// are still known to be Tenon's when the declaration has moved on.
func (c *controller) apply(ctx context.Context, batch []rollout.Update) error {
	var begun []*update
	var ids []string
	for _, u := range batch {
		begun = append(begun, &update{Update: u, claim: u.Node.Claim.DeepCopy()})
	}
	beginErr := term.Each(begun, func(u *update) error { return c.begin(ctx, u) })
	begun = slices.DeleteFunc(begun, func(u *update) bool { return !u.onNode })
	for _, u := range begun {
		ids = append(ids, u.claim.Status.Instance.ID)
	}
	if tags := batch[0].Tags; len(ids) > 0 && !tags.Empty() {
		if err := c.Instances.Tag(ctx, ids, tags.Set, slices.Sorted(maps.Keys(tags.Remove))); err != nil {
			if pool := c.State.Snapshot().Pool(batch[0].Node.Pool()); pool != nil && ctx.Err() == nil {
				c.Events.Eventf(pool.NodePool, nil, corev1.EventTypeWarning, "TagUpdateFailed", "Update", "%.900s", err.Error())
			}
			full, partly := errors.AsType[*instances.TagLimitError](err)
			if beginErr = errors.Join(beginErr, err); !partly {
				return beginErr
			}
			begun = slices.DeleteFunc(begun, func(u *update) bool { return slices.Contains(full.IDs, u.claim.Status.Instance.ID) })
		}
	}
	return errors.Join(beginErr, term.Each(begun, func(u *update) error { return c.finish(ctx, u) }))
}

// update is a planned update on its way.
type update struct {
	rollout.Update
	claim *v1.NodeClaim
	// onNode is true once the Node has its labels and annotations.
	onNode bool
}

func (c *controller) begin(ctx context.Context, u *update) error {
	if u.Empty() {
		u.onNode = true
		return nil
	}
	err := c.PatchStatus(ctx, u.claim, func() {
		if applying := &u.claim.Status.InPlace.Applying; !slices.Contains(*applying, u.Revision) {
			*applying = append(*applying, u.Revision)
		}
	})
	if err == nil {
		node := u.Node.Node.DeepCopy()
		err = c.Patch(ctx, node, func() {
			node.Labels, node.Annotations = u.Labels.Apply(node.Labels), u.Annotations.Apply(node.Annotations)
		}, client.MergeFromWithOptimisticLock{})
	}
	u.onNode = err == nil
	return client.IgnoreNotFound(err)
}

func (c *controller) finish(ctx context.Context, u *update) error {
	err := c.PatchStatus(ctx, u.claim, func() {
		u.claim.Status.AppliedRevision, u.claim.Status.InPlace = u.Revision, v1.InPlaceStatus{Kept: u.Kept}
	})
	if err == nil && !u.Empty() {
		c.updated.WithLabelValues(u.claim.Spec.NodePool).Inc()
		c.Events.Eventf(u.claim, nil, corev1.EventTypeNormal, "UpdatedInPlace", "Update", "Updated to revision %s", u.Revision)
	}
	return client.IgnoreNotFound(err)
}

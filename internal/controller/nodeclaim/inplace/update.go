package inplace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/kube"
)

// update is a planned update on its way.
type update struct {
	rollout.Update
	claim *v1.NodeClaim
	// nodeUpdated is true once the Node has its labels and annotations.
	nodeUpdated bool
}

func (r *Reconciler) applyUpdates(ctx context.Context) (requeueAfter time.Duration, _ error) {
	// Nodes that get the same tags share their calls to EC2.
	batches := map[string][]rollout.Update{}
	for _, u := range rollout.PlanUpdates(r.State.Snapshot(), r.Clock.Now(), r.MayDisrupt) {
		if key := fmt.Sprint(u.Revision, u.Tags); len(batches[key]) < maxBatchSize {
			batches[key] = append(batches[key], u)
		}
	}
	return resyncInterval, loop.ParallelDo(slices.Sorted(maps.Keys(batches)), func(key string) error { return r.applyBatch(ctx, batches[key]) })
}

// applyBatch updates the Nodes, then tags their instances, and then marks the claims as up to date.
func (r *Reconciler) applyBatch(ctx context.Context, batch []rollout.Update) error {
	var updates []*update
	for _, u := range batch {
		updates = append(updates, &update{Update: u, claim: u.Node.Claim.DeepCopy()})
	}
	nodeErr := loop.ParallelDo(updates, func(u *update) error { return r.updateNode(ctx, u) })
	updates = slices.DeleteFunc(updates, func(u *update) bool { return !u.nodeUpdated })
	tagged, tagErr := r.tagInstances(ctx, updates)
	return errors.Join(nodeErr, tagErr, loop.ParallelDo(tagged, func(u *update) error { return r.markApplied(ctx, u) }))
}

// updateNode first records the revision on the claim. If the update is cut short and the pool
// is edited again, the keys that it has set are then still known to be Tenon's.
func (r *Reconciler) updateNode(ctx context.Context, u *update) error {
	if u.Empty() {
		u.nodeUpdated = true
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
			node.Labels = u.Labels.Apply(node.Labels)
			node.Annotations = u.Annotations.Apply(node.Annotations)
		})
	}
	u.nodeUpdated = err == nil
	return client.IgnoreNotFound(err)
}

// tagInstances takes updates with the same tags, and returns those whose instances have them.
func (r *Reconciler) tagInstances(ctx context.Context, updates []*update) ([]*update, error) {
	if len(updates) == 0 || updates[0].Tags.Empty() {
		return updates, nil
	}
	var ids []string
	for _, u := range updates {
		ids = append(ids, u.claim.Status.Instance.ID)
	}
	tags := updates[0].Tags
	err := r.Instances.Tag(ctx, ids, tags.Set, slices.Sorted(maps.Keys(tags.Remove)))
	if err == nil {
		return updates, nil
	}
	if pool := r.State.Snapshot().Pool(updates[0].Node.Pool()); pool != nil && ctx.Err() == nil {
		// The API server refuses an event of more than 1 KiB.
		r.Events.Eventf(pool.NodePool, nil, corev1.EventTypeWarning, "TagUpdateFailed", "Update", "%.900s", err.Error())
	}
	if full, ok := errors.AsType[*instances.TagLimitError](err); ok {
		return slices.DeleteFunc(updates, func(u *update) bool { return slices.Contains(full.IDs, u.claim.Status.Instance.ID) }), err
	}
	return nil, err
}

func (r *Reconciler) markApplied(ctx context.Context, u *update) error {
	err := r.Patcher.PatchStatus(ctx, u.claim, kube.Overwrite, func() {
		u.claim.Status.AppliedRevision = u.Revision
		u.claim.Status.InPlace = v1.InPlaceStatus{Kept: u.Kept}
	})
	if err == nil && !u.Empty() {
		r.updated.WithLabelValues(u.claim.Spec.NodePool).Inc()
		r.Events.Eventf(u.claim, nil, corev1.EventTypeNormal, "UpdatedInPlace", "Update", "Updated to revision %s", u.Revision)
	}
	return client.IgnoreNotFound(err)
}

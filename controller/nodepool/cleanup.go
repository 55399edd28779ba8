package nodepool

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/controller/term"
	"github.com/tenon-sh/tenon/internal/cluster"
	"github.com/tenon-sh/tenon/internal/rollout"
)

// cleanUp finishes the deletion of empty pools, and deletes the revisions that nothing refers to.
func (c *controller) cleanUp(ctx context.Context, s *cluster.Snapshot, pools []*v1.NodePool) error {
	var stale []*v1.NodePoolRevision
	var errs []error
	for _, pool := range pools {
		switch {
		case pool.DeletionTimestamp == nil:
			stale = append(stale, rollout.Unreferenced(s, pool)...)
		case !pool.Spec.DeletionProtection && len(s.NodesOf(pool.Name)) == 0 && controllerutil.ContainsFinalizer(pool, v1.Finalizer):
			if err := c.finalize(ctx, s, pool.DeepCopy()); err != nil {
				errs = append(errs, fmt.Errorf("finish deleting pool %s: %w", pool.Name, err))
			}
		}
	}
	for _, revision := range s.Revisions {
		// Someone removed the pool's finalizer by hand.
		if name := revision.Spec.NodePool; s.Pool(name) == nil && len(s.NodesOf(name)) == 0 {
			stale = append(stale, revision)
		}
	}
	return errors.Join(append(errs, c.deleteRevisions(ctx, stale))...)
}

func (c *controller) finalize(ctx context.Context, s *cluster.Snapshot, pool *v1.NodePool) error {
	// The cache may lack a claim that the last leader created.
	var claims v1.NodeClaimList
	if err := c.Live.List(ctx, &claims, client.MatchingLabels{v1.LabelNodePool: pool.Name}); err != nil || len(claims.Items) > 0 {
		return err
	}
	if err := c.Templates.DeletePool(ctx, pool.Name); err != nil {
		c.Events.Eventf(pool, nil, "Warning", "CleanUpFailed", "Delete", "%s", truncate(err.Error(), maxEventNote))
		return err
	}
	if err := c.deleteRevisions(ctx, rollout.Revisions(s, pool.Name)); err != nil {
		return err
	}
	return client.IgnoreNotFound(c.Patch(ctx, pool, func() { controllerutil.RemoveFinalizer(pool, v1.Finalizer) }, client.MergeFromWithOptimisticLock{}))
}

func (c *controller) deleteRevisions(ctx context.Context, revisions []*v1.NodePoolRevision) error {
	return term.Each(revisions, func(revision *v1.NodePoolRevision) error {
		return client.IgnoreNotFound(c.Client.Delete(ctx, revision.DeepCopy(), client.Preconditions{UID: &revision.UID}))
	})
}

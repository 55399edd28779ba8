package nodepool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/kube"
)

// crdCheckInterval spaces the reads of the CRD for a deleted pool that has to stay. Its nodes may take hours
// to drain, and each of their changes starts a pass.
const crdCheckInterval = 10 * time.Second

// cleanUp finishes the deletion of empty pools, and deletes the revisions that nothing refers to.
func (r *Reconciler) cleanUp(ctx context.Context, s *cluster.Snapshot, pools []*v1.NodePool) error {
	var stale []*v1.NodePoolRevision
	var errs []error
	for _, pool := range pools {
		if pool.DeletionTimestamp == nil {
			stale = append(stale, rollout.Unreferenced(s, pool)...)
		} else if err := r.finishDeletion(ctx, s, pool.DeepCopy()); err != nil {
			errs = append(errs, fmt.Errorf("finish deleting pool %s: %w", pool.Name, err))
		}
	}
	for _, revision := range s.Revisions {
		// The pool went with its CRD, or someone removed its finalizer by hand.
		if name := revision.Spec.NodePool; s.Pool(name) == nil && !hasNodes(s, name) {
			stale = append(stale, revision)
		}
	}
	return errors.Join(append(errs, r.deleteRevisions(ctx, stale))...)
}

// hasNodes reports whether the pool has a claim, or a node that is about to get one.
func hasNodes(s *cluster.Snapshot, pool string) bool {
	return slices.ContainsFunc(s.Nodes, func(n *cluster.Node) bool {
		awaitsClaim := n.AwaitsAdoption() && n.Node.Labels[v1.LabelNodePool] == pool
		return n.Pool() == pool || awaitsClaim
	})
}

// finishDeletion lets a deleted pool go once it is empty. One that was deleted with its CRD goes
// at once and leaves everything behind, since the CRD cannot be installed again before that.
func (r *Reconciler) finishDeletion(ctx context.Context, s *cluster.Snapshot, pool *v1.NodePool) error {
	if !controllerutil.ContainsFinalizer(pool, v1.Finalizer) {
		return nil
	}
	stays := pool.Spec.DeletionProtection || hasNodes(s, pool.Name)
	if _, checked := r.recentCRDChecks.Get(pool.UID); checked && stays {
		return nil
	}
	deletedWithCRD, err := kube.DeletedWithCRD(ctx, r.APIReader, v1.KindNodePool, pool)
	switch {
	case err != nil:
		return err
	case deletedWithCRD:
		r.log.Info("The pool was deleted with its CRD; its nodes stay until it is applied again", "nodepool", pool.Name)
		return r.removeFinalizer(ctx, pool)
	case stays:
		r.recentCRDChecks.Set(pool.UID, true, crdCheckInterval)
		return nil
	}
	return r.finalize(ctx, s, pool)
}

func (r *Reconciler) finalize(ctx context.Context, s *cluster.Snapshot, pool *v1.NodePool) error {
	// The cache may lack a claim that the last leader created.
	var claims v1.NodeClaimList
	if err := r.APIReader.List(ctx, &claims, client.MatchingLabels{v1.LabelNodePool: pool.Name}); err != nil || len(claims.Items) > 0 {
		return err
	}
	if err := r.Templates.DeletePool(ctx, pool.Name); err != nil {
		r.Events.Eventf(pool, nil, corev1.EventTypeWarning, "CleanUpFailed", "Delete", "%s", err)
		return err
	}
	if err := r.deleteRevisions(ctx, rollout.Revisions(s, pool.Name)); err != nil {
		return err
	}
	return r.removeFinalizer(ctx, pool)
}

func (r *Reconciler) removeFinalizer(ctx context.Context, pool *v1.NodePool) error {
	return client.IgnoreNotFound(r.Patcher.RemoveFinalizer(ctx, pool, kube.FailOnConflict))
}

func (r *Reconciler) deleteRevisions(ctx context.Context, revisions []*v1.NodePoolRevision) error {
	return loop.ParallelDo(revisions, func(revision *v1.NodePoolRevision) error {
		return client.IgnoreNotFound(r.Client.Delete(ctx, revision.DeepCopy(), client.Preconditions{UID: &revision.UID}))
	})
}

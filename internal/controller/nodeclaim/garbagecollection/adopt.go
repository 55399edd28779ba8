package garbagecollection

import (
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/kube"
)

// adopt stores the claim that assignClaims gave a running node. Each write can be repeated, so it also finishes an adoption that was cut short.
func (r *Reconciler) adopt(ctx context.Context, m *machine) error {
	// A claim that was described without EC2's types would look drifted for good.
	if err := r.State.MarketError(); err != nil {
		return err
	}
	claim := m.claim
	if claim.Spec.NodePool == "" {
		return fmt.Errorf("neither the instance nor its Node names a pool; restore the tag %s, or drain and terminate it", v1.TagNodePool)
	}
	if err := r.Claims.StoreForAdoption(ctx, claim, m.id); err != nil {
		return err
	}
	if err := r.markAdopted(ctx, m.node, claim); err != nil {
		return err
	}
	types := r.typesFor(r.State.Snapshot(), claim)
	err := r.Patcher.PatchStatus(ctx, claim, kube.FailOnConflict, func() {
		claim.Status.Instance = claims.InstanceStatus(*m.instance, types, m.node.Labels)
		if claim.Status.Instance.Capacity == nil {
			// Its pool is not back yet. Without these labels the node would not meet that pool's requirements.
			maps.Copy(claim.Status.Instance.Labels, wellKnownLabels(m.node.Labels))
		}
		claim.Status.NodeName = m.node.Name
		// It may have been in service for weeks, and must not be held to the deadlines of a start.
		for _, reached := range []string{v1.ConditionLaunched, v1.ConditionRegistered, v1.ConditionInitialized} {
			kube.SetCondition(&claim.Status.Conditions, reached, true, "Adopted", "")
		}
	})
	if err == nil {
		r.Claims.Announce(claim, corev1.EventTypeWarning, "Adopted", fmt.Sprintf("Instance %s had lost its claim", m.id))
	}
	return err
}

func wellKnownLabels(labels map[string]string) map[string]string {
	known := maps.Clone(labels)
	maps.DeleteFunc(known, func(key, _ string) bool { return !requirement.WellKnown(key) || requirement.Canonical(key) != key })
	return known
}

// fillInCapacity gives their price and capacity to the nodes that were adopted while their pool was missing.
func (r *Reconciler) fillInCapacity(ctx context.Context, s *cluster.Snapshot) error {
	var errs []error
	for _, n := range s.Nodes {
		if !claims.HasInstance(n) || n.Claim.Status.Instance.Capacity != nil || n.Leaving() {
			continue
		}
		recorded := n.Claim.Status.Instance
		described := claims.InstanceStatus(instances.Instance{
			ID: recorded.ID, LaunchedAt: recorded.LaunchedAt.Time, Type: recorded.Type, Zone: recorded.Zone, CapacityType: recorded.CapacityType,
			ImageID: recorded.ImageID, SubnetID: recorded.SubnetID, ReservationID: recorded.ReservationID,
		}, r.typesFor(s, n.Claim), recorded.Labels)
		if described.Capacity != nil {
			claim := n.Claim.DeepCopy()
			errs = append(errs, client.IgnoreNotFound(r.Patcher.PatchStatus(ctx, claim, kube.Overwrite, func() { claim.Status.Instance = described })))
		}
	}
	return errors.Join(errs...)
}

// markAdopted gives the Node its claim's name, and its finalizer if it has lost that.
func (r *Reconciler) markAdopted(ctx context.Context, node *corev1.Node, claim *v1.NodeClaim) error {
	node = node.DeepCopy()
	return r.Patcher.Patch(ctx, node, kube.RetryOnConflict, func() {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1.AnnotationNodeClaim, claim.Name)
		if node.DeletionTimestamp == nil {
			controllerutil.AddFinalizer(node, v1.Finalizer)
		}
	})
}

// typesFor returns the instance types of the claim's revision or, if that was lost too, of the one that its pool launches.
func (r *Reconciler) typesFor(s *cluster.Snapshot, claim *v1.NodeClaim) []*catalog.InstanceType {
	if revision := s.Revisions[claim.Spec.Revision]; revision != nil {
		return r.State.Types(revision)
	}
	if pool := s.Pool(claim.Spec.NodePool); pool != nil && len(pool.Launch) > 0 {
		return pool.Launch[0].Types
	}
	return nil
}

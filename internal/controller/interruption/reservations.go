package interruption

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// reservationInterval spaces the calls to EC2. A label that is late only delays a saving.
const reservationInterval = time.Minute

// relabelEndedReservations finds the nodes whose reservation has ended. EC2 sends no notice of that, and the
// instance runs on as on-demand. Once its labels and price say so, drift and consolidation judge it.
func (r *Reconciler) relabelEndedReservations(ctx context.Context) (time.Duration, error) {
	if rest := reservationInterval - r.Clock.Since(r.reservationsReadAt); rest > 0 {
		return rest, loop.ErrSkipped
	}
	reserved := slices.DeleteFunc(r.State.Snapshot().Nodes, func(n *cluster.Node) bool {
		return !claims.HasInstance(n) || !n.Initialized() || n.Leaving() || n.Claim.Status.Instance.CapacityType != v1.CapacityReserved
	})
	if len(reserved) == 0 {
		return 0, nil
	}
	r.reservationsReadAt = r.Clock.Now()
	found, err := r.Instances.Get(ctx, claims.InstanceIDs(reserved)...)
	if err != nil {
		return reservationInterval, err
	}
	return reservationInterval, loop.ParallelDo(reserved, func(n *cluster.Node) error {
		recorded := n.Claim.Status.Instance
		if instance, listed := found[recorded.ID]; listed && !instance.Down() && instance.ReservationID == "" {
			return r.relabelOnDemand(ctx, n, instance)
		}
		return nil
	})
}

// relabelOnDemand writes the claim last, so that the next pass finds the node again if a write fails.
func (r *Reconciler) relabelOnDemand(ctx context.Context, n *cluster.Node, instance instances.Instance) error {
	node := n.Node.DeepCopy()
	claim := n.Claim.DeepCopy()
	err := r.Patcher.Patch(ctx, node, kube.Overwrite, func() {
		metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelCapacityType, instance.CapacityType)
		for _, key := range []string{v1.LabelReservationID, v1.LabelReservationType, v1.LabelReservationInterruptible} {
			delete(node.Labels, key)
		}
	})
	if err != nil {
		return err
	}
	var types []*catalog.InstanceType
	if n.Revision != nil {
		types = r.State.Types(n.Revision)
	}
	note := fmt.Sprintf("Capacity reservation %s has ended; the instance now runs on demand", claim.Status.Instance.ReservationID)
	if err := r.Patcher.PatchStatus(ctx, claim, kube.Overwrite, func() { claim.Status.Instance = claims.InstanceStatus(instance, types, node.Labels) }); err != nil {
		return err
	}
	r.Claims.Announce(claim, corev1.EventTypeNormal, "ReservationEnded", note)
	return nil
}

package termination

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// updateDeparture edits the node's stored departure, and reports whether that changed it. It writes nothing if the
// departure has moved on since the snapshot, because the edit was decided for a state that is past.
func updateDeparture(ctx context.Context, m *claims.Manager, n *cluster.Node, edit func(*v1.Departure)) (bool, error) {
	return m.UpdateStatus(ctx, n.Claim, func(c *v1.NodeClaim) bool {
		stored := c.Status.Departure
		if hasMovedOn(stored, n.Departure()) {
			return false
		}
		original := stored.DeepCopy()
		edit(stored)
		return !equality.Semantic.DeepEqual(original, stored)
	})
}

// hasMovedOn reports whether the stored departure is gone, is another one, or is in another phase than the one seen.
func hasMovedOn(stored, seen *v1.Departure) bool {
	return stored == nil || stored.Action != seen.Action || stored.Reason != seen.Reason || stored.Phase != seen.Phase
}

// recordWaiting stores what the departure is waiting for, and the moves that are not done.
func recordWaiting(ctx context.Context, m *claims.Manager, n *cluster.Node, waiting string, moves []v1.Move) error {
	if d := n.Departure(); d.Waiting == waiting && equality.Semantic.DeepEqual(d.Moves, moves) {
		return nil
	}
	_, err := updateDeparture(ctx, m, n, func(d *v1.Departure) {
		d.Waiting = waiting
		d.Moves = moves
	})
	return err
}

// markTerminating sets the phase in which the loop "termination" ends the instance. There is no way back from it,
// except for a foreign node (abandonIfMigrationEnded).
func markTerminating(ctx context.Context, m *claims.Manager, n *cluster.Node) error {
	_, err := updateDeparture(ctx, m, n, func(d *v1.Departure) {
		d.Phase = v1.PhaseTerminating
		d.Waiting = ""
	})
	return err
}

// patchNode applies edit to the Node, if there is one and edit changes it.
func (p *pass) patchNode(ctx context.Context, n *cluster.Node, edit func(*corev1.Node)) error {
	if n.Node == nil {
		return nil
	}
	node := n.Node.DeepCopy()
	return client.IgnoreNotFound(p.patcher.Patch(ctx, node, kube.RetryOnConflict, func() {
		// A stale snapshot must not taint a foreign node whose departure has ended, since nothing would untaint it.
		if n.Foreign() && !cluster.ForeignDepartureOf(node).Active() {
			return
		}
		edit(node)
	}))
}

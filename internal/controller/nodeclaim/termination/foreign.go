package termination

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// A foreign node is one of Karpenter's that `tenon migrate` wants drained. It has no NodeClaim of Tenon's, so its
// departure is stored in an annotation of the Node, and the snapshot shows it on a placeholder claim. Tenon never
// terminates its instance: in the phase Terminating, the migration deletes Karpenter's claim.

// withoutDaemonsLackingPDB leaves DaemonSet pods to Karpenter's own drain. It keeps those that have a
// PodDisruptionBudget, since Karpenter may terminate the instance while they run.
func (p *pass) withoutDaemonsLackingPDB(n *cluster.Node, pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		daemon := slices.ContainsFunc(n.Pods, func(other *cluster.Pod) bool { return other.Pod == pod && other.Daemon() })
		return daemon && len(p.budgets().Matching(pod)) == 0
	})
}

// abortForEndedMigration returns a reason if a foreign node should stay after all, or nil.
// A running migration keeps renewing WantedUntil.
func (p *pass) abortForEndedMigration(n *cluster.Node) *abortReason {
	switch {
	case p.timer.dueOrRequeue(cluster.ForeignDepartureOf(n.Node).WantedUntil):
		return &abortReason{cause: causeWithdrawn, message: "the migration has stopped"}
	case p.pool(n) == nil || p.inClosingPool(n):
		return &abortReason{cause: causeWithdrawn, message: "pool " + n.Pool() + " is being deleted"}
	}
	return nil
}

// abandonIfMigrationEnded returns a drained foreign node to service if no migration is going to delete its claim.
func (p *pass) abandonIfMigrationEnded(ctx context.Context, n *cluster.Node) {
	if why := p.abortForEndedMigration(n); why != nil {
		p.addTask(func() error { return p.abandon(ctx, *why, n) })
	}
}

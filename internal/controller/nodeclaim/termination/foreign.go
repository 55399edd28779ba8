package termination

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// This file holds what differs for a node of Karpenter's that `tenon migrate` has given a cluster.ForeignDeparture.

// whileDeparting keeps a pass with an old snapshot from tainting a node whose departure has gone, since nothing would reopen it.
func whileDeparting(edit func(*corev1.Node)) func(*corev1.Node) {
	return func(node *corev1.Node) {
		if cluster.ForeignDepartureOf(node).Active() {
			edit(node)
		}
	}
}

// withoutDaemons leaves DaemonSet pods to Karpenter's own drain. Those under a
// PodDisruptionBudget are not left, since Karpenter may end the instance beneath them.
func (p *pass) withoutDaemons(n *cluster.Node, pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		daemon := slices.ContainsFunc(n.Pods, func(other *cluster.Pod) bool { return other.Pod == pod && other.Daemon() })
		return daemon && len(p.budgets().Matching(pod)) == 0
	})
}

// foreignWithdrawal returns why a node of Karpenter's is no longer to go, or nil.
func (p *pass) foreignWithdrawal(n *cluster.Node) *setback {
	switch {
	case p.reached(cluster.ForeignDepartureOf(n.Node).WantedUntil):
		return &setback{cause: causeWithdrawn, message: "the migration has stopped"}
	case p.pool(n) == nil || p.closing(n):
		return &setback{cause: causeWithdrawn, message: "pool " + n.Pool() + " is being deleted"}
	}
	return nil
}

// keepDrained reopens a drained node of Karpenter's if no migration is going to delete its claim.
func (p *pass) keepDrained(ctx context.Context, n *cluster.Node) {
	if why := p.foreignWithdrawal(n); why != nil {
		p.do(func() error { return p.abandon(ctx, *why, n) })
	}
}

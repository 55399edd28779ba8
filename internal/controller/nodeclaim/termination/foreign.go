package termination

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/term"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// This file holds what differs for a node of Karpenter's that `tenon migrate` has given a cluster.ForeignDeparture.

// drainTaints returns the keys of the taints that a draining node gets. On its own nodes,
// Karpenter's taint is Karpenter's to manage: it removes one that it has not set.
func drainTaints(node *corev1.Node) []string {
	if _, foreign := node.Labels[v1.LabelDeparting]; foreign {
		return []string{v1.TaintDisrupted}
	}
	return []string{v1.TaintDisrupted, v1.TaintKarpenterDisrupted}
}

// whileDeparting keeps a pass with an old snapshot from tainting a node whose departure has gone, since nothing would reopen it.
func whileDeparting(edit func(*corev1.Node)) func(*corev1.Node) {
	return func(node *corev1.Node) {
		if cluster.ForeignDepartureOf(node).Active() {
			edit(node)
		}
	}
}

// updateForeign is update for a stand-in claim, whose status is kept in its Node's annotation.
func updateForeign(ctx context.Context, t *term.Term, claim *v1.NodeClaim, edit func(*v1.NodeClaim) bool) (changed bool, err error) {
	node := &corev1.Node{}
	if err := t.Live.Get(ctx, client.ObjectKeyFromObject(claim), node); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	written, err := patch(ctx, t, node, func(node *corev1.Node) {
		f := cluster.ForeignDepartureOf(node)
		standIn := f.PlaceholderClaim(node)
		if edit(standIn) {
			f.Departure, f.Abandoned = standIn.Status.Departure, standIn.Status.Abandoned
			f.Store(node)
		}
	})
	if written != nil {
		t.State.Observe(written)
	}
	return written != nil, err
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

// ReopenForeign ends a foreign departure at once, without a look at its successors. It is for when no controller runs.
func ReopenForeign(ctx context.Context, c client.Client, node *corev1.Node) error {
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node.Name}); err != nil {
		return fmt.Errorf("list the pods of %s: %w", node.Name, err)
	}
	var errs []error
	for i := range pods.Items {
		_, err := kube.Edit(ctx, c, c, &pods.Items[i], func(pod *corev1.Pod) error {
			cluster.Reinstate(pod)
			return nil
		})
		errs = append(errs, client.IgnoreNotFound(err))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	_, err := kube.Edit(ctx, c, c, node, func(node *corev1.Node) error {
		whileDeparting(reopen)(node)
		cluster.ForeignDeparture{}.Store(node)
		return nil
	})
	return client.IgnoreNotFound(err)
}

package disruption

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/kube"
)

// syncTaints keeps two taints up to date: the candidate taint on Nodes that are about to go, and the one that
// closes a Node to new Jobs.
func (r *Reconciler) syncTaints(ctx context.Context, s *cluster.Snapshot, decision *disruption.Decision) error {
	now := r.Clock.Now()
	toClose := disruption.NewInspector(s, now).ToClose(decision.Verdicts)
	var writes []func() error
	for _, n := range s.Nodes {
		candidate := n.IsDisruptionCandidate()
		closed := n.ClosedToJobs()
		switch {
		case n.Node == nil || n.Leaving():
			continue
		case n.Claim == nil:
			// A migration that is killed must leave no node closed for good.
			closed = closed && now.Before(cluster.ClosedToJobsUntil(n.Node))
		case r.mayDisrupt(n.Pool()):
			candidate = needsCandidateTaint(n, decision)
			closed = toClose.Has(n)
		}
		if candidate != n.IsDisruptionCandidate() || closed != n.ClosedToJobs() {
			writes = append(writes, func() error { return r.patchTaints(ctx, n, candidate, closed) })
		}
	}
	return loop.ParallelDo(writes, func(write func() error) error { return client.IgnoreNotFound(write()) })
}

func needsCandidateTaint(n *cluster.Node, decision *disruption.Decision) bool {
	verdict := decision.Verdicts[n.Claim.Name]
	return verdict.Queued() || verdict.Starts()
}

// hasStaleCandidateTaint reports whether syncTaints would take the candidate taint off any Node.
func (r *Reconciler) hasStaleCandidateTaint(s *cluster.Snapshot, decision *disruption.Decision) bool {
	return slices.ContainsFunc(s.Nodes, func(n *cluster.Node) bool {
		synced := n.Claim != nil && !n.Leaving() && r.mayDisrupt(n.Pool())
		return synced && n.IsDisruptionCandidate() && !needsCandidateTaint(n, decision)
	})
}

func (r *Reconciler) patchTaints(ctx context.Context, n *cluster.Node, candidate, closed bool) error {
	node := n.Node.DeepCopy()
	return r.Patcher.Patch(ctx, node, kube.FailOnConflict, func() {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintCandidate })
		cluster.SetClosedToJobs(node, closed)
		if candidate {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: v1.TaintCandidate, Effect: corev1.TaintEffectPreferNoSchedule})
		}
	})
}

package disruption

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/kube"
)

// taintUpdate holds the two taints that a Node should have: the candidate taint, which marks a Node that is about to
// go, and the one that closes a Node to new Jobs.
type taintUpdate struct {
	node              *cluster.Node
	candidate, closed bool
}

func (u taintUpdate) removesCandidateTaint() bool {
	return u.node.IsDisruptionCandidate() && !u.candidate
}

// taintUpdates returns an update for each Node whose taints do not match the decision.
func (r *Reconciler) taintUpdates(s *cluster.Snapshot, decision *disruption.Decision) []taintUpdate {
	now := r.Clock.Now()
	toClose := disruption.NewInspector(s, now).ToClose(decision.Verdicts)
	var updates []taintUpdate
	for _, n := range s.Nodes {
		current := taintUpdate{node: n, candidate: n.IsDisruptionCandidate(), closed: n.ClosedToJobs()}
		wanted := current
		switch {
		case n.Node == nil || n.Leaving():
			continue
		case n.Claim == nil:
			// A migration that is killed must leave no node closed for good.
			wanted.closed = current.closed && now.Before(cluster.ClosedToJobsUntil(n.Node))
		case r.mayDisrupt(n.Pool()):
			verdict := decision.Verdicts[n.Claim.Name]
			wanted.candidate = verdict.Queued() || verdict.Starts()
			wanted.closed = toClose.Has(n)
		}
		if wanted != current {
			updates = append(updates, wanted)
		}
	}
	return updates
}

func (r *Reconciler) patchTaints(ctx context.Context, updates []taintUpdate) error {
	return loop.ParallelDo(updates, func(u taintUpdate) error {
		node := u.node.Node.DeepCopy()
		return client.IgnoreNotFound(r.Patcher.Patch(ctx, node, kube.FailOnConflict, func() { u.apply(node) }))
	})
}

func (u taintUpdate) apply(node *corev1.Node) {
	cluster.SetClosedToJobs(node, u.closed)
	cluster.SetDisruptionCandidate(node, u.candidate)
}

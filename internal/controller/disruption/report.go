package disruption

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/kube"
)

const (
	// stuckAfter is how long a drain may wait for a pod before that counts as a blocker.
	stuckAfter = 15 * time.Second
	// maxWrites bounds the status writes of one pass, so that reporting on a large fleet delays no action.
	// Each write is a change, which brings on the next pass.
	maxWrites = 100
)

// markAll puts the candidate taint on the Nodes that are about to go, closes those that
// must take no new Jobs, and takes both taints off the Nodes that no longer need them.
func (r *Reconciler) markAll(ctx context.Context, s *cluster.Snapshot, decision *disruption.Decision) error {
	now := r.Clock.Now()
	toClose := disruption.NewInspector(s, now).ToClose(decision.Verdicts)
	var writes []func() error
	for _, n := range s.Nodes {
		marked, closed := n.IsDisruptionCandidate(), n.ClosedToJobs()
		switch {
		case n.Node == nil || n.Leaving():
		case n.Claim == nil:
			// A migration that is killed must leave no node closed for good.
			closed = closed && now.Before(cluster.ClosedToJobsUntil(n.Node))
		case r.mayDisrupt(n.Pool()):
			verdict := decision.Verdicts[n.Claim.Name]
			marked = verdict.Queued() || verdict.Starts()
			closed = toClose.Has(n)
		}
		if marked != n.IsDisruptionCandidate() || closed != n.ClosedToJobs() {
			writes = append(writes, func() error { return r.mark(ctx, n, marked, closed) })
		}
	}
	return loop.ParallelDo(writes, func(write func() error) error { return client.IgnoreNotFound(write()) })
}

// noteAll brings each claim's blocker and lastPodLeftAt up to date.
func (r *Reconciler) noteAll(ctx context.Context, s *cluster.Snapshot, decision *disruption.Decision) error {
	now := r.Clock.Now()
	inspector := disruption.NewInspector(s, now)
	var writes []func() error
	for _, n := range s.Nodes {
		if n.Claim == nil || !r.mayDisrupt(n.Pool()) || len(writes) == maxWrites {
			continue
		}
		blocker := decision.Verdicts[n.Claim.Name].StatusBlocker()
		if d := n.Claim.Status.Departure; d != nil && d.DrainStartedAt != nil && now.Sub(d.DrainStartedAt.Time) >= stuckAfter {
			blocker = inspector.DrainBlocker(n)
		}
		left, due := r.activity.due(s.Pool(n.Pool()), n, now)
		if due || !ptr.Equal(blocker, n.Claim.Status.Blocker) {
			writes = append(writes, func() error { return r.note(ctx, n, blocker, left, due) })
		}
	}
	return loop.ParallelDo(writes, func(write func() error) error { return client.IgnoreNotFound(write()) })
}

func (r *Reconciler) mark(ctx context.Context, n *cluster.Node, marked, closed bool) error {
	node := n.Node.DeepCopy()
	return r.Patcher.Patch(ctx, node, kube.FailOnConflict, func() {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintCandidate })
		cluster.SetClosedToJobs(node, closed)
		if marked {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: v1.TaintCandidate, Effect: corev1.TaintEffectPreferNoSchedule})
		}
	})
}

func (r *Reconciler) note(ctx context.Context, n *cluster.Node, blocker *v1.Blocker, left time.Time, leftDue bool) error {
	claim, before := n.Claim.DeepCopy(), n.Claim.Status.Blocker
	err := r.Patcher.PatchStatus(ctx, claim, kube.Overwrite, func() {
		claim.Status.Blocker = blocker
		if leftDue {
			claim.Status.LastPodLeftAt = &metav1.Time{Time: left}
		}
	})
	if err != nil || blocker == nil || ptr.Equal(blocker, before) {
		return err
	}
	kind := corev1.EventTypeWarning
	if disruption.PoolWide(blocker.Reason) {
		kind = corev1.EventTypeNormal
	}
	r.Claims.Announce(claim, kind, "DisruptionBlocked", blocker.Reason+": "+blocker.Message)
	return nil
}

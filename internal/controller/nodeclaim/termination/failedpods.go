package termination

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/move"
)

// closedTaintLinger is how long a node keeps v1.TaintClosed after the last need for it.
// It covers the moment between a pod's end and the creation of its successor.
const closedTaintLinger = 5 * time.Second

// deleteFailedPods deletes the pods that have failed on the new nodes of a failed move or rollout, so that their
// successors start on the old nodes. Failed is the verdict of package health, and not the pod phase.
// It leaves them to a later pass if this one is abandoning a drain.
func (p *pass) deleteFailedPods(ctx context.Context, abandoningDrain bool) {
	// This call also tells the tracker which nodes syncClosedTaints must taint, so it is made in every pass.
	failedPods := p.moveTracker.PodsToDelete(func(pool *cluster.Pool) bool {
		return p.mayDisrupt(pool.Name) && !disruption.Paused(pool.NodePool, p.snapshot.Settings, p.now)
	})
	// Tasks run in parallel, so a successor could be scheduled before the abandoned node is untainted. The tracker
	// waits for that itself only if Snapshot.Reopening predicts the abandonment, which it does not for a protected pod.
	if abandoningDrain {
		return
	}
	for _, failed := range failedPods {
		p.addTask(func() error { return p.deleteFailedPod(ctx, failed) })
	}
}

func (p *pass) deleteFailedPod(ctx context.Context, failed move.FailedPod) error {
	// A pod that has changed may have turned Ready, and must then not be deleted in spite of its budget.
	err := p.podDeleter.deleteIfUnchanged(ctx, failed.Pod.Pod)
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("delete pod %s: %w", failed.Pod.Key(), err)
	}
	p.metrics.drainedPods.WithLabelValues(failed.Node.Pool(), causeTakenBack, "deleted").Inc()
	p.events.Eventf(failed.Pod.Pod, nil, corev1.EventTypeWarning, "Deleted", "Delete", "The pod is started again on another node: %s", failed.Why)
	return nil
}

// syncClosedTaints puts v1.TaintClosed on the nodes that successors must avoid, and takes it off the others.
func (p *pass) syncClosedTaints(ctx context.Context) {
	toClose := p.moveTracker.ToClose()
	for _, n := range p.snapshot.Nodes {
		if n.Node == nil {
			continue
		}
		if toClose.Has(n) {
			p.memory.nodesToKeepClosed.set(n.Node.UID, struct{}{}, p.now.Add(closedTaintLinger))
		}
		_, neededLately := p.memory.nodesToKeepClosed.get(n.Node.UID)
		tainted := cluster.HasTaint(n.Node, v1.TaintClosed)
		switch {
		case !tainted && toClose.Has(n):
			p.addTask(func() error { return p.patchNode(ctx, n, addClosedTaint) })
		case tainted && !neededLately:
			p.addTask(func() error { return p.patchNode(ctx, n, removeClosedTaint) })
		case tainted && !toClose.Has(n):
			p.timer.requeueAfter(closedTaintLinger)
		}
	}
}

func addClosedTaint(node *corev1.Node) {
	if !cluster.HasTaint(node, v1.TaintClosed) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: v1.TaintClosed, Effect: corev1.TaintEffectNoSchedule})
	}
}

func removeClosedTaint(node *corev1.Node) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintClosed })
}

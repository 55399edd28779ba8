package termination

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/kube"
)

// closedFor is how long a node stays closed after the last need for it. It bridges the moment between a pod's end and its successor's creation.
const closedFor = 5 * time.Second

// putBack replaces the pods that have failed where Tenon moved them. While a node is being
// reopened they wait, so that their successors find it.
func (p *pass) putBack(ctx context.Context, reopening bool) {
	clearances := p.moves.PodsToDelete(func(pool *cluster.Pool) bool {
		return p.MayDisrupt(pool.Name) && !disruption.Paused(pool.NodePool, p.snapshot.Settings, p.now)
	})
	if reopening {
		return
	}
	for _, c := range clearances {
		p.do(func() error { return p.clear(ctx, c) })
	}
}

func (p *pass) clear(ctx context.Context, c move.FailedPod) error {
	// The version keeps a pod that has turned Ready since from being deleted past its budget.
	pod := c.Pod.DeepCopy()
	err := p.markDisrupted(ctx, pod, kube.FailOnConflict)
	if err == nil {
		err = p.Client.Delete(ctx, pod, client.Preconditions{UID: new(pod.UID), ResourceVersion: new(pod.ResourceVersion)})
	}
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("delete pod %s: %w", c.Pod.Key(), err)
	}
	p.metrics.pods.WithLabelValues(c.Node.Pool(), causeTakenBack, "deleted").Inc()
	p.Events.Eventf(c.Pod.Pod, nil, corev1.EventTypeWarning, "Deleted", "Delete", "The pod is started again on another node: %s", c.Why)
	return nil
}

// closeNodes puts the closed taint on the nodes that need it, and takes it off the others.
func (p *pass) closeNodes(ctx context.Context) {
	wanted := p.moves.ToClose()
	for _, n := range p.snapshot.Nodes {
		if n.Node == nil {
			continue
		}
		if wanted.Has(n) {
			p.asked.record(n.Node.UID, p.now.Add(closedFor), "")
		}
		closed := cluster.HasTaint(n.Node, v1.TaintClosed)
		if !closed && !wanted.Has(n) {
			continue
		}
		switch _, needed := p.asked.outcome(n.Node.UID); {
		case !needed:
			p.do(func() error { return p.editNode(ctx, n, open) })
		case !closed:
			p.do(func() error { return p.editNode(ctx, n, shut) })
		case !wanted.Has(n):
			p.againIn(closedFor)
		}
	}
}

func shut(node *corev1.Node) {
	if !cluster.HasTaint(node, v1.TaintClosed) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: v1.TaintClosed, Effect: corev1.TaintEffectNoSchedule})
	}
}

func open(node *corev1.Node) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintClosed })
}

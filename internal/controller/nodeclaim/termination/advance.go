package termination

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/kube"
)

// advance adds a task for the next step of the observed nodes, and returns that step. There are several nodes only in
// the stage replacing. In every other stage, the task first taints the node and takes it out of load balancers.
func (p *pass) advance(ctx context.Context, o observation, nodes ...*cluster.Node) step {
	s := next(o)
	n := nodes[0]
	moves := p.movesAfter(s, n)
	// mayRunPods is never set in the stage replacing. Checking at every step also restores a taint or label
	// that someone has removed during the drain.
	needsIsolation := o.mayRunPods && s.do != abandon && !drain.NodeIsIsolated(n.Node)
	p.addTask(func() error {
		if needsIsolation {
			if err := p.patchNode(ctx, n, drain.IsolateNode); err != nil {
				return err
			}
		}
		return p.apply(ctx, s, nodes, moves)
	})
	return s
}

// movesAfter returns what status.departure.moves is to hold: the moves that are not done, and those that the step begins.
func (p *pass) movesAfter(s step, n *cluster.Node) []v1.Move {
	plan := p.drainPlans[n]
	if plan == nil {
		return nil
	}
	var leaving []*cluster.Pod
	if s.do == evict {
		leaving = p.withoutDeferred(n, slices.Concat(plan.permit.Evict, plan.permit.Surge))
	}
	return p.moveTracker.Record(n, leaving, p.hasNowhereToGo)
}

func (p *pass) apply(ctx context.Context, s step, nodes []*cluster.Node, moves []v1.Move) error {
	n := nodes[0]
	switch s.do {
	case taintNodes:
		return forEach(nodes, func(n *cluster.Node) error { return p.patchNode(ctx, n, drain.TaintNode) })
	case recheck:
		return p.recheck(ctx, nodes)
	case startDrain:
		return p.startDrain(ctx, n)
	case evict:
		return p.evict(ctx, n, moves)
	case finishDrain:
		return p.finishDrain(ctx, n, moves)
	case skipToTerminating:
		return markTerminating(ctx, p.claims, n)
	case deleteClaim:
		return kube.Delete(ctx, p.client, n.Claim)
	case abandon:
		return p.abandon(ctx, s.abortReason, nodes...)
	default: // wait
		return forEach(nodes, func(n *cluster.Node) error { return recordWaiting(ctx, p.claims, n, s.waiting, moves) })
	}
}

func (p *pass) startDrain(ctx context.Context, n *cluster.Node) error {
	changed, err := updateDeparture(ctx, p.claims, n, func(d *v1.Departure) {
		d.Phase = v1.PhaseDraining
		d.Waiting = ""
		d.DrainStartedAt = new(metav1.NewTime(p.now))
	})
	if changed {
		p.claims.Announce(n.Claim, corev1.EventTypeNormal, "Draining", "Evicting the node's pods")
	}
	return err
}

// finishDrain sets the phase Terminating if no volume or load balancer needs the instance, and otherwise records what does.
// A local volume, whose data would end with the instance, makes a voluntary departure wait or be abandoned.
func (p *pass) finishDrain(ctx context.Context, n *cluster.Node, moves []v1.Move) error {
	departure := n.Departure()
	nodeDrain := p.drainPlans[n].drain
	if departure.Reason.Voluntary() {
		// The node has a local volume if that was bound during the drain, or if a deadline let the drain start regardless.
		if volume := p.localVolumes()[n.Name()]; volume != nil {
			if abandonsOnProtection(departure.Reason, nodeDrain.Deadline) {
				return p.abandon(ctx, *abortReasonOf(volume), n)
			}
			return recordWaiting(ctx, p.claims, n, volume.Message, moves)
		}
	}

	drainedAt := p.now
	if departure.DrainedAt != nil {
		drainedAt = departure.DrainedAt.Time
	}
	waiting, err := p.awaitedDetachment(ctx, n, drainedAt)
	if err != nil {
		return err
	}
	if waiting == "" {
		waiting = p.awaitedDeregistration(ctx, nodeDrain)
	}
	if waiting != "" {
		_, err := updateDeparture(ctx, p.claims, n, func(d *v1.Departure) {
			d.Waiting = waiting
			d.Moves = moves
			d.DrainedAt = new(metav1.NewTime(drainedAt))
		})
		return err
	}

	current, err := p.podsCurrentOrRequeue(ctx, n)
	if err != nil || !current {
		return err
	}
	return markTerminating(ctx, p.claims, n)
}

// forEach calls do for the nodes in order, and stops at the first error.
func forEach(nodes []*cluster.Node, do func(*cluster.Node) error) error {
	for _, n := range nodes {
		if err := do(n); err != nil {
			return err
		}
	}
	return nil
}

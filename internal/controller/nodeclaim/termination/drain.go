package termination

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/kube"
)

// advance has the next step taken for the nodes of one action, or for one node. It returns that step.
func (p *pass) advance(ctx context.Context, d departure, nodes ...*cluster.Node) step {
	st, n := next(d), nodes[0]
	plan := p.drains[n]
	var moves []v1.Move
	if plan != nil {
		var going []*cluster.Pod
		if st.do == evict {
			going = p.going(n, slices.Concat(plan.permit.Evict, plan.permit.Surge))
		}
		moves = p.moves.Record(n, going, p.stranded)
	}
	p.do(func() error {
		if d.joined && st.do != abandon && !drain.NodeIsIsolated(n.Node) {
			if err := p.editNode(ctx, n, drain.IsolateNode); err != nil {
				return err
			}
		}
		switch st.do {
		case taintNodes:
			return each(nodes, func(n *cluster.Node) error { return p.editNode(ctx, n, drain.TaintNode) })
		case recheck:
			return p.recheck(ctx, nodes)
		case startDrain:
			return p.startDrain(ctx, n)
		case evict:
			return p.evict(ctx, n, plan, moves)
		case letGo:
			return p.finishDrain(ctx, n, plan.Drain, moves)
		case terminate:
			return p.startTermination(ctx, n)
		case removeClaim:
			return kube.Delete(ctx, p.Client, n.Claim)
		case abandon:
			return p.abandon(ctx, st.why, nodes...)
		}
		return each(nodes, func(n *cluster.Node) error { return p.wait(ctx, n, st.waiting, moves) })
	})
	return st
}

func (p *pass) startDrain(ctx context.Context, n *cluster.Node) error {
	changed, err := p.progress(ctx, n, func(d *v1.Departure) {
		d.Phase, d.Waiting, d.DrainStartedAt = v1.PhaseDraining, "", new(metav1.NewTime(p.now))
	})
	if changed {
		p.Claims.Announce(n.Claim, corev1.EventTypeNormal, "Draining", "Evicting the node's pods")
	}
	return err
}

func (p *pass) startTermination(ctx context.Context, n *cluster.Node) error {
	_, err := p.progress(ctx, n, func(d *v1.Departure) { d.Phase, d.Waiting = v1.PhaseTerminating, "" })
	return err
}

// deadline returns when the instance ends, drained or not, or zero. The pool's grace period is
// read as it is now, so that setting one frees a drain that is already stuck.
func (p *pass) deadline(n *cluster.Node) time.Time {
	d := n.Claim.Status.Departure
	var grace v1.Duration
	if pool := p.pool(n); pool != nil {
		grace = pool.Spec.Template.Spec.TerminationGracePeriod
	} else if revision := p.snapshot.Revisions[n.Claim.CurrentRevision()]; revision != nil {
		grace = revision.Spec.Template.Spec.TerminationGracePeriod
	}
	var at time.Time
	if grace != "" && d.DrainStartedAt != nil {
		at = d.DrainStartedAt.Add(grace.Or(0))
	}
	if d.Deadline != nil && (at.IsZero() || d.Deadline.Time.Before(at)) {
		at = d.Deadline.Time
	}
	return at
}

// finishDrain lets the instance go once volumes and load balancers have.
func (p *pass) finishDrain(ctx context.Context, n *cluster.Node, d drain.Drain, moves []v1.Move) error {
	// A local volume gets this far if it was bound during the drain, or if a deadline is to end its protection.
	if reason := n.Claim.Status.Departure.Reason; reason.Voluntary() {
		switch o := p.localVolumes()[n.Name()]; {
		case o == nil:
		case yieldsToProtection(reason, d.Deadline):
			return p.abandon(ctx, *setbackOf(o), n)
		default:
			return p.wait(ctx, n, o.Message, moves)
		}
	}
	drainedAt := p.now
	if at := n.Claim.Status.Departure.DrainedAt; at != nil {
		drainedAt = at.Time
	}
	waiting, err := p.attachedVolumes(ctx, n, drainedAt)
	if err != nil {
		return err
	}
	if waiting == "" && !p.reached(d.StartedAt.Add(p.deregistrationDelay(ctx, d))) {
		waiting = "load balancers are deregistering the instance"
	}
	if waiting != "" {
		_, err := p.progress(ctx, n, func(d *v1.Departure) {
			d.Waiting, d.Moves = waiting, moves
			d.DrainedAt = new(metav1.NewTime(drainedAt))
		})
		return err
	}
	if current, err := p.podsAreCurrent(ctx, n); err != nil || !current {
		return err
	}
	return p.startTermination(ctx, n)
}

// waitingFor words what holds a drain, the same way for as long as that is the same.
func waitingFor(held []drain.BlockedPod) string {
	if len(held) == 0 {
		return "pods are stopping"
	}
	messages := make([]string, len(held))
	for i, h := range held {
		messages[i] = h.Message
	}
	slices.Sort(messages)
	if len(messages) > 1 {
		return fmt.Sprintf("%s (and %d more)", messages[0], len(messages)-1)
	}
	return messages[0]
}

package executor

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cluster"
	"github.com/tenon-sh/tenon/internal/drain"
)

// roomTimeout is the longest that an involuntary departure waits for other nodes to have room.
const roomTimeout = 10 * time.Minute

// advance takes the next step of a departure that is past its recheck, or needs none.
func (p *pass) advance(ctx context.Context, n *cluster.Node) error {
	d := n.Claim.Status.Departure
	switch {
	case n.Claim.Status.Instance == nil:
		// Only the launcher knows whether an instance is on its way, and it releases the claim.
		return remove(ctx, p.Term, n.Claim)
	case n.Node == nil, !n.Ready() && !n.Claim.Reached(v1.ConditionInitialized):
		return p.startTermination(ctx, n)
	}
	if !isolated(n.Node) {
		if err := p.editNode(ctx, n, isolate); err != nil {
			return err
		}
	}
	if deadline := p.deadline(n); !deadline.IsZero() && p.reached(deadline) {
		return p.startTermination(ctx, n)
	}
	if d.Phase == v1.PhaseDraining {
		return p.drain(ctx, n)
	}
	if d.Phase == v1.PhaseReplacing && !d.DrainFirst && !p.reached(waitForRoomUntil(d)) && p.outlook(n.Pods...) == roomComing {
		return p.wait(ctx, n, "nodes for its pods are starting")
	}
	return p.startDrain(ctx, n)
}

// waitForRoomUntil leaves at least half the time before a deadline to the drain.
func waitForRoomUntil(d *v1.Departure) time.Time {
	if d.Deadline == nil {
		return d.StartedAt.Add(roomTimeout)
	}
	return d.StartedAt.Add(min(roomTimeout, d.Deadline.Sub(d.StartedAt.Time)/2))
}

func (p *pass) startDrain(ctx context.Context, n *cluster.Node) error {
	changed, err := p.progress(ctx, n, func(d *v1.Departure) {
		d.Phase, d.Waiting, d.DrainStartedAt = v1.PhaseDraining, "", new(metav1.NewTime(p.now))
	})
	if changed {
		Announce(p.Term, n.Claim, corev1.EventTypeNormal, "Draining", "Evicting the node's pods")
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

func (p *pass) drainOf(n *cluster.Node) drain.Drain {
	departure := n.Claim.Status.Departure
	d := drain.Drain{
		Policy:  drain.Policy{Rollback: departure.Rollback},
		Budgets: p.budgets(), Deadline: p.deadline(n), Force: p.forced(n),
	}
	if departure.DrainStartedAt != nil {
		d.StartedAt = departure.DrainStartedAt.Time
	}
	if pool := p.pool(n); pool != nil {
		d.Drain = pool.Spec.Disruption.Drain
	}
	for _, pod := range n.Pods {
		// A kubelet that does not answer will never confirm that a pod has stopped.
		if pod.DeletionTimestamp == nil || !drain.Unreachable(n.Node) {
			d.Pods = append(d.Pods, pod.Pod)
		}
	}
	return d
}

func (p *pass) drain(ctx context.Context, n *cluster.Node) error {
	d := p.drainOf(n)
	if hold := p.spareController(n, &d); hold != "" {
		return p.wait(ctx, n, hold)
	}
	step := d.Step(p.now)
	if !step.Next.IsZero() {
		p.reached(step.Next)
	}
	if step.Done {
		return p.finishDrain(ctx, n, d)
	}
	if len(step.Protected) > 0 && yieldsToProtection(n.Claim.Status.Departure.Reason, d.Deadline) {
		return p.abandon(ctx, setback{step.Protected[0].Kind, step.Protected[0].Message}, n)
	}
	// Pods whose time is up wait for no turn.
	action := n.Claim.Status.Departure.Action
	if waiting := p.steering.Waiting[action]; waiting != "" && (d.Deadline.IsZero() || len(step.Delete) == 0) {
		return p.wait(ctx, n, waiting)
	}
	for _, pod := range n.Pods {
		if p.steering.Defers(action, pod) {
			step.Evict = slices.DeleteFunc(step.Evict, func(other *corev1.Pod) bool { return other == pod.Pod })
		}
	}
	return p.evict(ctx, n, d, step)
}

// yieldsToProtection reports whether a protected pod calls off the drain. Where the
// node must go sooner or later, a grace period bounds the wait for that pod instead.
func yieldsToProtection(reason v1.DisruptionReason, deadline time.Time) bool {
	return reason.Voluntary() && (deadline.IsZero() || reason == v1.ReasonEmpty || reason == v1.ReasonUnderutilized)
}

// finishDrain lets the instance go once volumes and load balancers have.
func (p *pass) finishDrain(ctx context.Context, n *cluster.Node, d drain.Drain) error {
	drainedAt := p.now
	if at := n.Claim.Status.Departure.DrainedAt; at != nil {
		drainedAt = at.Time
	}
	waiting, err := p.attachedVolumes(ctx, n, drainedAt)
	if err != nil {
		return err
	}
	if delay := d.DeregistrationDelay.Or(0); waiting == "" && !p.reached(d.StartedAt.Add(delay)) {
		waiting = "load balancers are deregistering the instance"
	}
	if waiting != "" {
		_, err := p.progress(ctx, n, func(d *v1.Departure) { d.Waiting, d.DrainedAt = waiting, new(metav1.NewTime(drainedAt)) })
		return err
	}
	if current, err := p.podsAreCurrent(ctx, n); err != nil || !current {
		return err
	}
	return p.startTermination(ctx, n)
}

// waitingFor words what holds a drain, the same way for as long as that is the same.
func waitingFor(held []drain.Held) string {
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

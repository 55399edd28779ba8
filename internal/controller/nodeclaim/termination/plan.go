package termination

import (
	"cmp"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// drainPlan says which pods may leave one draining node in this pass. Three filters apply in turn:
// nextPods, permit, and then the pass's evictionPlan.
type drainPlan struct {
	drain drain.Drain
	// pausedBy says why no pod leaves the node for now. While it is set, nextPods and permit are empty,
	// so the departure counts as being in the stage draining even if no pod is left.
	pausedBy string
	// nextPods has the pods that are next by the node's own order, PodDisruptionBudgets and protections.
	nextPods drain.Step
	// permit narrows nextPods's evictions to what each workload can spare, counting all drains together.
	permit move.Permit
}

// planDrains sets p.drainPlans. Where drains compete for a workload's pods, the one that began
// first is served first, so that nodes finish one by one.
func (p *pass) planDrains() {
	p.drainPlans = map[*cluster.Node]*drainPlan{}
	var nodes []*cluster.Node
	for _, n := range p.snapshot.Nodes {
		if d := n.Departure(); d != nil && d.Phase == v1.PhaseDraining && n.Node != nil {
			nodes = append(nodes, n)
			p.drainPlans[n] = &drainPlan{drain: p.drainOf(n)}
		}
	}
	slices.SortStableFunc(nodes, func(a, b *cluster.Node) int {
		return p.drainPlans[a].drain.StartedAt.Compare(p.drainPlans[b].drain.StartedAt)
	})
	for _, n := range nodes {
		plan := p.drainPlans[n]
		ownPodPause := p.withholdOwnPod(n, &plan.drain)
		plan.pausedBy = cmp.Or(ownPodPause, p.rolloutPause(n, plan.drain.Deadline))
		if plan.pausedBy != "" {
			continue
		}
		plan.nextPods = plan.drain.Step(p.now)
		plan.permit = p.moveTracker.Permit(n, plan.drain, plan.nextPods, p.hasNowhereToGo)
		p.timer.requeueAt(plan.nextPods.Next)
	}
}

func (p *pass) drainOf(n *cluster.Node) drain.Drain {
	d := drain.ForNode(p.snapshot, n, p.budgets())
	d.Deadline = p.deadline(n)
	d.Force = p.forceDueOrRequeue(n)
	if n.Foreign() {
		d.Pods = p.withoutDaemonsLackingPDB(n, d.Pods)
	}
	return d
}

// deadline returns when the instance ends, drained or not, or zero. terminationGracePeriod is read from the
// pool as it is now, so that setting one frees a drain that is already stuck.
func (p *pass) deadline(n *cluster.Node) time.Time {
	var grace v1.Duration
	if pool := p.pool(n); pool != nil {
		grace = pool.Spec.Template.Spec.TerminationGracePeriod
	} else if revision := p.snapshot.Revisions[n.Claim.CurrentRevision()]; revision != nil {
		grace = revision.Spec.Template.Spec.TerminationGracePeriod
	}
	d := n.Departure()
	var deadline time.Time
	if grace != "" && d.DrainStartedAt != nil {
		deadline = d.DrainStartedAt.Add(grace.Or(0))
	}
	if d.Deadline != nil {
		deadline = timeutil.Earlier(deadline, d.Deadline.Time)
	}
	return deadline
}

// rolloutPause returns a message while the health checks (gates) of the drain's rollout are inconclusive, or "".
// The pause ends early enough for the successors to turn Ready before the deadline.
func (p *pass) rolloutPause(n *cluster.Node, deadline time.Time) string {
	if !p.snapshot.DrainPaused(n) {
		return ""
	}
	readyTimeout := health.TimingOf(&p.pool(n).Spec.Rollout).ReadyTimeout
	if !deadline.IsZero() && p.timer.dueOrRequeue(deadline.Add(-readyTimeout)) {
		return ""
	}
	return "the rollout is held until its gates can judge"
}

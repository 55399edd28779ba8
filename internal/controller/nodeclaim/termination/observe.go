package termination

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/move"
)

// roomTimeout is the longest that an involuntary departure waits for other nodes to have room.
const roomTimeout = 10 * time.Minute

// drainPlan is what one pass makes of a draining node, before its turn is known.
type drainPlan struct {
	drain.Drain
	step   drain.Step
	permit move.Permit
	// paused says why no pod leaves the node for now: its rollout is held, or it runs the controller.
	paused string
}

// planDrains shares out the workloads' allowances. The drain that began first is served first, so that nodes finish one by one.
func (p *pass) planDrains() {
	nodes := slices.DeleteFunc(slices.Clone(p.snapshot.Nodes), func(n *cluster.Node) bool {
		return n.Claim == nil || n.Node == nil || n.Claim.Status.Departure == nil || n.Claim.Status.Departure.Phase != v1.PhaseDraining
	})
	plans := make(map[*cluster.Node]*drainPlan, len(nodes))
	for _, n := range nodes {
		plans[n] = &drainPlan{Drain: p.drainOf(n)}
	}
	slices.SortStableFunc(nodes, func(a, b *cluster.Node) int { return plans[a].StartedAt.Compare(plans[b].StartedAt) })
	for _, n := range nodes {
		plan := plans[n]
		plan.paused = cmp.Or(p.spareController(n, &plan.Drain), p.held(n, plan.Deadline))
		if plan.paused != "" {
			continue
		}
		plan.step = plan.Step(p.now)
		plan.permit = p.moves.Permit(n, plan.Drain, plan.step, p.stranded)
		if !plan.step.Next.IsZero() {
			p.reached(plan.step.Next)
		}
	}
	p.drains = plans
}

// held says that the node waits for its rollout's gates, or returns "". It does not once that would leave its pods too little time.
func (p *pass) held(n *cluster.Node, deadline time.Time) string {
	if !p.snapshot.DrainPaused(n) {
		return ""
	}
	needed := health.TimingOf(&p.pool(n).Spec.Rollout).ReadyTimeout
	if !deadline.IsZero() && p.reached(deadline.Add(-needed)) {
		return ""
	}
	return "the rollout is held until its gates can judge"
}

func (p *pass) drainOf(n *cluster.Node) drain.Drain {
	d := drain.ForNode(p.snapshot, n, p.budgets())
	d.Deadline, d.Force = p.deadline(n), p.forced(n)
	if n.Foreign() {
		d.Pods = p.withoutDaemons(n, d.Pods)
	}
	return d
}

// observeAction looks at the nodes of a voluntary action that has touched no pod yet.
func (p *pass) observeAction(nodes []*cluster.Node) departure {
	d := departure{Departure: nodes[0].Claim.Status.Departure}
	d.starting, d.setback = p.replacements(d.Departure)
	d.setback = cmp.Or(d.setback, p.withdrawal(nodes[0]))
	if d.setback == nil && len(d.starting) == 0 && slices.ContainsFunc(nodes, p.outlivesOthers) {
		d.setback = &setback{cause: causeHostsController, message: "the node runs the controller, so it goes last"}
	}
	d.tainted = !slices.ContainsFunc(nodes, func(n *cluster.Node) bool { return n.Node != nil && !drain.NodeIsTainted(n.Node) })
	d.turn = p.steering.Waiting[d.Action]
	return d
}

// observe looks at a node whose departure is past its second check, or needs none.
func (p *pass) observe(n *cluster.Node) departure {
	d := departure{Departure: n.Claim.Status.Departure, launched: n.Claim.Status.Instance != nil}
	d.joined = n.Node != nil && (n.Ready() || n.Claim.Reached(v1.ConditionInitialized))
	if !d.launched || !d.joined {
		return d
	}
	deadline := p.deadline(n)
	d.overdue = !deadline.IsZero() && p.reached(deadline)
	plan := p.drains[n]
	if plan == nil {
		d.roomComing = d.Phase == v1.PhaseReplacing && !d.DrainFirst && !p.reached(waitForRoomUntil(d.Departure)) && p.outlook(n.Pods...) == roomComing
		return d
	}
	d.podsLeft = !plan.step.Done
	d.turn = plan.paused
	// Pods whose time is up wait for no turn.
	if d.podsLeft && (deadline.IsZero() || len(plan.step.Delete) == 0) {
		d.turn = cmp.Or(d.turn, p.steering.Waiting[d.Action], p.awaitedRoom(n, plan))
	}
	if workload, awaited := p.moves.AwaitedWorkload(n); awaited {
		d.awaited = move.AwaitedMessage(workload)
	}
	if d.Reason.Voluntary() {
		d.setback = cmp.Or(p.failure(n), p.withdrawal(n), p.obstacle(n, plan))
	}
	return d
}

// failure returns why the pods that have left a draining node need it back, or nil.
func (p *pass) failure(n *cluster.Node) *setback {
	m := p.moves.CalledOff(n)
	if m == nil {
		return nil
	}
	cause := causeMoveFailed
	switch {
	case slices.ContainsFunc(n.Pods, func(pod *cluster.Pod) bool { return drain.Superseded(pod.Pod) && pod.Workload() == m.Workload }):
		cause = causeSurgeFailed
	case m.BlamesNodes():
		cause = causeTakenBack
	}
	return &setback{cause: cause, message: m.Message, remembered: m.BlamesNodes()}
}

// obstacle returns why a draining node should lose no more pods, or nil.
func (p *pass) obstacle(n *cluster.Node, plan *drainPlan) *setback {
	d := n.Claim.Status.Departure
	if len(plan.step.Protected) > 0 && yieldsToProtection(d.Reason, plan.Deadline) {
		return setbackOf(&plan.step.Protected[0].Blocker)
	}
	if !plan.OverridesBudgets() {
		if o := p.moves.CameBack(n, p.budgets()); o != nil {
			return setbackOf(o)
		}
	}
	for _, held := range plan.permit.Blocked {
		if held.Kind != move.HeldByAllowance {
			return setbackOf(&held.Blocker)
		}
	}
	return nil
}

// withdrawal returns why the node's reason to go has lapsed, or nil.
func (p *pass) withdrawal(n *cluster.Node) *setback {
	if n.Foreign() {
		return p.foreignWithdrawal(n)
	}
	if p.pool(n) == nil && !n.Claim.Reached(v1.ConditionPoolLost) && n.Claim.Status.Departure.Reason.Voluntary() {
		return &setback{cause: causeWithdrawn, message: "pool " + n.Pool() + " has vanished"}
	}
	if why := p.snapshot.WithdrawalReason(n); why != "" {
		return &setback{cause: causeWithdrawn, message: why}
	}
	return nil
}

// yieldsToProtection reports whether a protected pod calls off a voluntary drain. Where the
// node must go sooner or later, a grace period bounds the wait for that pod instead.
func yieldsToProtection(reason v1.DisruptionReason, deadline time.Time) bool {
	return deadline.IsZero() || reason == v1.ReasonEmpty || reason == v1.ReasonUnderutilized
}

// waitForRoomUntil leaves at least half the time before a deadline to the drain.
func waitForRoomUntil(d *v1.Departure) time.Time {
	if d.Deadline == nil {
		return d.StartedAt.Add(roomTimeout)
	}
	return d.StartedAt.Add(min(roomTimeout, d.Deadline.Sub(d.StartedAt.Time)/2))
}

// going returns the pods of a plan that the steering lets leave in this pass.
func (p *pass) going(n *cluster.Node, pods []*cluster.Pod) []*cluster.Pod {
	action := n.Claim.Status.Departure.Action
	return slices.DeleteFunc(slices.Clone(pods), func(pod *cluster.Pod) bool { return p.steering.Defers(action, pod) })
}

// deletes reports whether the plan removes the pod without an eviction.
func (plan *drainPlan) deletes(pod *corev1.Pod) bool {
	return slices.ContainsFunc(plan.step.Delete, func(d drain.Deletion) bool { return d.Pod == pod })
}

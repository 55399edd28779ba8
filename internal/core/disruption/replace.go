package disruption

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// successorGrace is how long a new pool that cannot launch yet is waited for, before the pods of
// a deleted pool are taken to have nowhere to go. A rename creates one as it deletes the other.
const successorGrace = time.Minute

// nominate returns a queue for each reason for which nodes of the pool have to go.
func (a *arbiter) nominate(p *pool) []queue {
	var all []Candidate
	if p.Closing() {
		message := "pool " + p.Name + " is deleted"
		if p.lost {
			message = "pool " + p.Name + " is gone"
		}
		for _, n := range p.nodes {
			all = append(all, Candidate{Node: n, Reason: v1.ReasonPoolDeleted, Message: message, MaxSurge: Unlimited})
		}
		// Idle nodes go first, since they cost no pod anything.
		slices.SortStableFunc(all, func(x, y Candidate) int { return cmp.Compare(len(x.Node.Pods), len(y.Node.Pods)) })
	} else {
		for _, m := range a.in.Candidates {
			if m.Node.Pool() == p.Name {
				all = append(all, m)
			}
		}
	}
	if a.in.Only == nil {
		if expired := a.expire(p); !p.Closing() {
			all = slices.Concat(all, expired, a.crowded(p))
		}
	}
	byReason := map[v1.DisruptionReason][]Candidate{}
	for _, last := range []bool{false, true} {
		for _, m := range all {
			if !m.Node.Leaving() && runsController(m.Node) == last {
				a.nominated.Insert(m.Node)
				byReason[m.Reason] = append(byReason[m.Reason], m)
			}
		}
	}
	var queues []queue
	for _, reason := range voluntaryReasons() {
		if nominations := byReason[reason]; len(nominations) > 0 {
			queues = append(queues, queue{p.Name, reason, a.replaceAll(p, nominations)})
		}
	}
	return queues
}

func (a *arbiter) replaceAll(p *pool, nominations []Candidate) iter.Seq[Action] {
	return func(yield func(Action) bool) {
		for _, m := range nominations {
			if a.taken.Has(m.Node) {
				continue
			}
			action, hold := a.replace(p, m)
			if hold != nil {
				a.keep(m.Node, Verdict{m.Reason, m.Message, hold})
			} else if !yield(action) {
				return
			}
		}
	}
}

func (a *arbiter) replace(p *pool, m Candidate) (Action, *Blocker) {
	if h := a.holdOn(p, m); h != nil {
		return Action{}, h
	}
	plan := a.planner().PlanRemoval(m, func(n *cluster.Node) bool { return a.doomed(n, m) || a.takesOver(n) })
	if h := a.judge(p, m, &plan); h != nil {
		return Action{}, h
	}
	if m.Group != "" {
		a.groups[m.Group] = p.Name
	}
	action := a.adopt(m.Reason, m.Message, plan, m.Node)
	action.Urgent, action.DrainFirst = m.Urgent, m.MaxSurge == 0 && len(plan.Nodes) > 0
	return action, nil
}

// holdOn returns what keeps a nominated node, wherever its pods might go. Holds that last come
// before those that come and go, so that the one reported changes seldom.
func (a *arbiter) holdOn(p *pool, m Candidate) *Blocker {
	if m.Reason == v1.ReasonPoolDeleted && p.Spec.DeletionProtection {
		return holdf(HeldByProtection, "pool %s sets deletionProtection; set it to false to let the deletion go on", p.Name)
	}
	if h := a.restriction(p, m.Reason, m.Urgent); h != nil {
		return h
	}
	firm, passing := a.inspector.inspect(p.Pool, m.Node, m.Reason, m.Urgent)
	if firm != nil {
		return firm
	}
	if first, started := a.groups[m.Group]; started && first != p.Name {
		return holdf(HeldByOtherPool, "pool %s tries the change first", first)
	}
	if m.Unproven && runsController(m.Node) && a.replicaExposed() {
		return holdf(HeldByReplica, "the node runs Tenon's controller, whose other replica is moving or tries a new revision")
	}
	if m.Urgent && damaged(p.Pool, m.Node, a.now) {
		return nil
	}
	if h := a.admit(p, m.Reason, m.Urgent, m.Node); h != nil {
		return h
	}
	return passing
}

// damaged reports whether the node, or a pod on it, has failed, or no pod runs on it that a budget could be for.
// Rolling such a node back takes nothing away that the pods' own allowances do not guard.
func damaged(p *cluster.Pool, n *cluster.Node, now time.Time) bool {
	timing := health.TimingOf(&p.Spec.Rollout)
	failed := func(pod *cluster.Pod) bool {
		return !pod.Terminating() && timing.Pod(pod.Pod, now).State == health.Failed
	}
	return !n.Ready() || !slices.ContainsFunc(n.Movable(), (*cluster.Pod).Ready) || slices.ContainsFunc(n.Movable(), failed)
}

// replicaExposed reports whether a replica of the controller is on a canary, or may be on its way to one.
// Another must then stay, since a bad revision could leave none to roll it back.
func (a *arbiter) replicaExposed() bool {
	return slices.ContainsFunc(a.snapshot.Pending, func(p *cluster.Pod) bool { return isController(p) && len(a.in.Canaries) > 0 }) ||
		slices.ContainsFunc(a.snapshot.Nodes, func(n *cluster.Node) bool {
			return (n.Leaving() || a.taken.Has(n) || n.Claim != nil && a.in.Canaries.Has(n.Claim.Name)) && runsController(n)
		})
}

// doomed reports whether a node is to go as well as the nominated one.
func (a *arbiter) doomed(n *cluster.Node, m Candidate) bool {
	outdated := n.Pool() == m.Node.Pool() && len(n.Claim.Status.Drift) > 0 && n.Claim.CurrentRevision() != m.Revision
	return a.nominated.Has(n) || n.IsDisruptionCandidate() || m.Reason == v1.ReasonDrifted && !m.Urgent && outdated
}

// judge returns what is wrong with the plan for a nominated node, or nil.
func (a *arbiter) judge(p *pool, m Candidate, plan *scheduler.Plan) *Blocker {
	if m.Reason == v1.ReasonPoolDeleted {
		if len(plan.Pending) == 0 {
			return a.inspector.workloadHold(m.Node)
		}
		return a.beforeStranding(p, m.Node, plan)
	}
	if !plan.Complete() {
		return holdf(HeldByNoRoom, "%s", plan.WhyIncomplete())
	}
	if m.MaxSurge == 0 {
		return nil
	}
	return surgeHold(p, plan, m.MaxSurge)
}

func surgeHold(p *pool, plan *scheduler.Plan, maxSurge int) *Blocker {
	if plan.OverLimit && p.surging > 0 && p.surging+len(plan.Nodes) > maxSurge {
		if p.meter.leaving == 0 && !slices.ContainsFunc(p.nodes, (*cluster.Node).Leaving) {
			return holdf(HeldByLimit, "pool %s is over its limits, and no node is leaving; raise spec.limits or spec.rollout.maxSurge", p.Name)
		}
		return holdf(HeldBySurge, "pool %s is at a limit, and rollout.maxSurge is used up by other replacements", p.Name)
	}
	return nil
}

// beforeStranding returns what to wait for before draining a deleted pool's node whose pods have
// nowhere to go. If no pool will ever take them it is drained, or the last pool could never be deleted.
// Nobody asked for that where the pool has only vanished, or where the pods have failed in the pool that would take them.
func (a *arbiter) beforeStranding(from *pool, n *cluster.Node, plan *scheduler.Plan) *Blocker {
	failed := a.snapshot.FailedMoves()
	for _, pending := range plan.Pending {
		if pending.Temporary || from.lost || len(failed.Avoiding(pending.Pod)) > 0 {
			return holdf(HeldByNoRoom, "pod %s waits for room in another pool: %s", pending.Pod.Key(), pending.Reason)
		}
	}
	for _, p := range a.pools {
		settled := p.CreationTimestamp.Add(successorGrace)
		if !p.Closing() && len(p.Launch) == 0 && a.now.Before(settled) && !meta.IsStatusConditionTrue(p.Status.Conditions, v1.ConditionStalled) {
			return holdf(HeldByNoRoom, "pod %s has nowhere to go yet; waiting for the new pool %s", plan.Pending[0].Pod.Key(), p.Name).until(settled)
		}
	}
	if !runsController(n) {
		return nil
	}
	for _, p := range a.pools {
		if p.Closing() && slices.ContainsFunc(p.nodes, func(other *cluster.Node) bool { return !runsController(other) }) {
			return holdf(HeldByController, "the node runs Tenon's controller, which has nowhere else to go, so it goes last")
		}
	}
	return nil
}

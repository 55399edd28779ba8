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
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// newPoolGrace is how long a new pool that cannot launch yet is waited for, before the pods of a deleted
// pool are taken to have nowhere to go. Renaming a pool creates one as it deletes the other.
const newPoolGrace = time.Minute

// replacementQueues returns a queue for each reason for which nodes of the pool must leave.
// It also starts the nodes that have reached maxLifetime, which wait in no queue.
func (a *arbiter) replacementQueues(p *pool) []queue {
	var candidates []Candidate
	if p.Closing() {
		candidates = deletedPoolCandidates(p)
	} else {
		candidates = sliceutil.Filter(a.in.Candidates, func(c Candidate) bool { return c.Node.Pool() == p.Name })
	}
	if a.decidesAllReasons() {
		expired, overdue := a.findExpired(p)
		a.startOverdue(p, overdue)
		if !p.Closing() {
			candidates = slices.Concat(candidates, expired, a.daemonCandidates(p))
		}
	}

	byReason := map[v1.DisruptionReason][]Candidate{}
	for _, c := range controllerNodesLast(candidates) {
		if !c.Node.Leaving() {
			a.toReplace.Insert(c.Node)
			byReason[c.Reason] = append(byReason[c.Reason], c)
		}
	}
	var queues []queue
	for _, reason := range voluntaryReasons() {
		if len(byReason[reason]) > 0 {
			queues = append(queues, queue{p.Name, reason, a.replacementActions(p, byReason[reason])})
		}
	}
	return queues
}

// deletedPoolCandidates returns all the pool's nodes. Those with the fewest pods come first, since they disrupt least.
func deletedPoolCandidates(p *pool) (candidates []Candidate) {
	message := "pool " + p.Name + " is deleted"
	if p.lost {
		message = "pool " + p.Name + " is gone"
	}
	for _, n := range p.nodes {
		candidates = append(candidates, Candidate{Node: n, Reason: v1.ReasonPoolDeleted, Message: message, MaxSurge: Unlimited})
	}
	slices.SortStableFunc(candidates, func(x, y Candidate) int { return cmp.Compare(len(x.Node.Pods), len(y.Node.Pods)) })
	return candidates
}

// controllerNodesLast moves the nodes that run Tenon's controller to the end, so that it can see the others through.
func controllerNodesLast(candidates []Candidate) []Candidate {
	var first, last []Candidate
	for _, c := range candidates {
		if runsController(c.Node) {
			last = append(last, c)
		} else {
			first = append(first, c)
		}
	}
	return append(first, last...)
}

func runsController(n *cluster.Node) bool { return slices.ContainsFunc(n.Pods, isController) }

func isController(p *cluster.Pod) bool { return p.Labels["app.kubernetes.io/name"] == "tenon" }

// replacementActions yields an action for each candidate that can leave, and records why the others stay.
func (a *arbiter) replacementActions(p *pool, candidates []Candidate) iter.Seq[Action] {
	return func(yield func(Action) bool) {
		for _, c := range candidates {
			if a.started.Has(c.Node) {
				continue
			}
			action, blocker := a.tryReplace(p, c)
			if blocker != nil {
				a.recordBlocked(c.Node, Verdict{c.Reason, c.Message, blocker})
			} else if !yield(action) {
				return
			}
		}
	}
}

// tryReplace commits to a plan for the candidate and returns its action, or else returns what blocks it.
func (a *arbiter) tryReplace(p *pool, c Candidate) (Action, *Blocker) {
	if b := a.candidateBlocker(p, c); b != nil {
		return Action{}, b
	}
	avoid := func(n *cluster.Node) bool {
		// The free room on a replacement may be meant for evicted pods whose successors do not exist yet.
		return a.leavesToo(n, c) || len(a.leavingPredecessors(n)) > 0
	}
	plan := a.planner().PlanRemoval(c, avoid)
	if b := a.planBlocker(p, c, &plan); b != nil {
		return Action{}, b
	}
	if c.Group != "" {
		a.poolByGroup[c.Group] = p.Name
	}
	action := a.commitPlan(c.Reason, c.Message, plan, c.Node)
	action.Rollback = c.Rollback
	action.DrainFirst = c.MaxSurge == 0 && len(plan.Nodes) > 0
	return action, nil
}

// candidateBlocker returns what keeps the candidate, wherever its pods might go. Blockers that last are
// checked before those that come and go, so that the one in the status seldom changes.
func (a *arbiter) candidateBlocker(p *pool, c Candidate) *Blocker {
	if c.Reason == v1.ReasonPoolDeleted && p.Spec.DeletionProtection {
		return blockerf(BlockedByProtection, "pool %s sets deletionProtection; set it to false to let the deletion go on", p.Name)
	}
	if b := a.restriction(p, c.Reason, c.Rollback); b != nil {
		return b
	}
	lasting, transient := a.inspector.blockers(p.Pool, c.Node, c.Reason, c.Rollback)
	if lasting != nil {
		return lasting
	}
	if first, ok := a.poolByGroup[c.Group]; ok && first != p.Name {
		return blockerf(BlockedByOtherPool, "pool %s tries the change first", first)
	}
	if c.Unproven && runsController(c.Node) && a.controllerReplicaAtRisk() {
		return blockerf(BlockedByReplica, "the node runs Tenon's controller, whose other replica is moving or tries a new revision")
	}
	// Rolling back a broken node needs no budget. The allowances of their workloads guard the pods that still serve.
	if c.Rollback && isBrokenOrIdle(p, c.Node, a.now) {
		return nil
	}
	return cmp.Or(a.budgetBlocker(p, c.Node, c.Reason, c.Rollback), transient)
}

// isBrokenOrIdle reports whether the node is not Ready, has a pod that has failed, or has no Ready pod to move.
func isBrokenOrIdle(p *pool, n *cluster.Node, now time.Time) bool {
	timing := health.TimingOf(&p.Spec.Rollout)
	failed := func(pod *cluster.Pod) bool {
		return !pod.Terminating() && timing.Pod(pod.Pod, now).State == health.Failed
	}
	return !n.Ready() || !slices.ContainsFunc(n.MovablePods(), (*cluster.Pod).Ready) || slices.ContainsFunc(n.MovablePods(), failed)
}

// controllerReplicaAtRisk reports whether a replica of the controller is on a canary, or may be on its way to one.
// The other must then stay where it is, since a bad revision could leave none to roll it back.
func (a *arbiter) controllerReplicaAtRisk() bool {
	if a.in.Canaries.Len() > 0 && slices.ContainsFunc(a.snapshot.Pending, isController) {
		return true
	}
	return slices.ContainsFunc(a.snapshot.Nodes, func(n *cluster.Node) bool {
		atRisk := n.Leaving() || a.started.Has(n) || a.isCanary(n)
		return atRisk && runsController(n)
	})
}

// leavesToo reports whether the node is expected to follow the candidate, so that pods moved there would move twice.
func (a *arbiter) leavesToo(n *cluster.Node, c Candidate) bool {
	outdated := n.Pool() == c.Node.Pool() && len(n.Claim.Status.Drift) > 0 && n.Claim.CurrentRevision() != c.Revision
	inLaterWave := c.Reason == v1.ReasonDrifted && !c.Rollback && outdated
	return a.toReplace.Has(n) || n.IsDisruptionCandidate() || inLaterWave
}

// planBlocker returns what is wrong with the plan for a candidate, or nil.
func (a *arbiter) planBlocker(p *pool, c Candidate, plan *scheduler.Plan) *Blocker {
	switch {
	case c.Reason == v1.ReasonPoolDeleted && len(plan.Pending) == 0:
		return a.inspector.workloadBlocker(c.Node)
	case c.Reason == v1.ReasonPoolDeleted:
		return a.strandedPodsBlocker(p, c.Node, plan)
	case !plan.Complete():
		return blockerf(BlockedByNoRoom, "%s", plan.WhyIncomplete())
	case c.MaxSurge == 0:
		return nil
	}
	return surgeBlocker(p, plan, c.MaxSurge)
}

// surgeBlocker keeps replacements beyond the pool's limits to maxSurge. While none of the surge
// is in use one action may exceed it, or a node that needs several replacements could never leave.
func surgeBlocker(p *pool, plan *scheduler.Plan, maxSurge int) *Blocker {
	exceeded := plan.OverLimit && p.surgeInUse > 0 && p.surgeInUse+len(plan.Nodes) > maxSurge
	if !exceeded {
		return nil
	}
	if p.budgets.leaving == 0 && !slices.ContainsFunc(p.nodes, (*cluster.Node).Leaving) {
		return blockerf(BlockedByLimit, "pool %s is over its limits, and no node is leaving; raise spec.limits or spec.rollout.maxSurge", p.Name)
	}
	return blockerf(BlockedBySurge, "pool %s is at a limit, and rollout.maxSurge is used up by other replacements", p.Name)
}

// strandedPodsBlocker returns what to wait for before draining a deleted pool's node whose pods have nowhere to go.
// If no pool will ever take them it returns nil, or the last pool of a cluster could never be deleted.
func (a *arbiter) strandedPodsBlocker(from *pool, n *cluster.Node, plan *scheduler.Plan) *Blocker {
	failedMoves := a.snapshot.FailedMoves()
	for _, pending := range plan.Pending {
		// The user has not chosen to stop a pod whose pool only vanished, nor one that has failed in the pool meant to take it.
		if pending.Temporary || from.lost || len(failedMoves.Avoiding(pending.Pod)) > 0 {
			return blockerf(BlockedByNoRoom, "pod %s waits for room in another pool: %s", pending.Pod.Key(), pending.Reason)
		}
	}
	for _, p := range a.pools {
		graceEnd := p.CreationTimestamp.Add(newPoolGrace)
		mayLaunchSoon := !p.Closing() && len(p.Launch) == 0 && !meta.IsStatusConditionTrue(p.Status.Conditions, v1.ConditionStalled)
		if mayLaunchSoon && a.now.Before(graceEnd) {
			return blockerf(BlockedByNoRoom, "pod %s has nowhere to go yet; waiting for the new pool %s", plan.Pending[0].Pod.Key(), p.Name).until(graceEnd)
		}
	}
	if !runsController(n) {
		return nil
	}
	for _, p := range a.pools {
		if p.Closing() && slices.ContainsFunc(p.nodes, func(other *cluster.Node) bool { return !runsController(other) }) {
			return blockerf(BlockedByController, "the node runs Tenon's controller, which has nowhere else to go, so it goes last")
		}
	}
	return nil
}

package disruption

import (
	"iter"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// Empty reports whether no pod keeps the node alive.
func Empty(n *cluster.Node) bool {
	return !slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool { return evictionCost(p) > 0 })
}

// emptyActions yields an action for each empty node that can leave, and records why the others stay.
func (c *consolidation) emptyActions() iter.Seq[Action] {
	return func(yield func(Action) bool) {
		for _, candidate := range c.empty {
			if c.arbiter.started.Has(candidate.node) {
				continue
			}
			action, blocker := c.tryRemoveEmpty(candidate)
			if blocker != nil {
				c.arbiter.recordBlocked(candidate.node, Verdict{Reason: v1.ReasonEmpty, Blocker: blocker})
			} else if !yield(action) {
				return
			}
		}
	}
}

// tryRemoveEmpty commits to removing the node and returns the action, or else returns what blocks it.
func (c *consolidation) tryRemoveEmpty(candidate *pricedNode) (Action, *Blocker) {
	a, n := c.arbiter, candidate.node
	if a.planner().Receives(n) {
		return Action{}, blockerf(BlockedByArrivals, "pods are about to move to the node")
	}
	if b := a.budgetBlocker(c.pool, n, v1.ReasonEmpty, false); b != nil {
		return Action{}, b
	}
	nodes := []*cluster.Node{n}
	plan := a.planner().Simulate(scheduler.Request{Remove: nodes, NoLaunch: true, Avoid: (*cluster.Node).IsDisruptionCandidate})
	if len(plan.Shortfalls) > 0 {
		return Action{}, blockerf(BlockedByMinNodes, "%s", plan.Shortfalls[0].Reason)
	}
	if len(plan.Pending) > 0 && runsAllPodsItWasLaunchedFor(n) {
		return Action{}, blockerf(BlockedByNoRoom, "the node was launched for pods that fit nowhere else, so removing it would only launch another")
	}
	if b := c.pool.spare.tryRelease(capacityRemoved(c.pool, &plan, nodes), a.now); b != nil {
		return Action{}, b
	}
	action := a.commitPlan(v1.ReasonEmpty, "no pod keeps it alive", plan, n)
	action.Saving = candidate.price
	return action, nil
}

func runsAllPodsItWasLaunchedFor(n *cluster.Node) bool {
	for _, key := range n.Claim.Spec.Pods {
		if !slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool { return p.Key() == key }) {
			return false
		}
	}
	return len(n.Claim.Spec.Pods) > 0
}

// leavesIfLeftEmpty reports whether an empty node with this blocker, which may be nil, will be removed unless pods arrive.
func (c *consolidation) leavesIfLeftEmpty(n *cluster.Node, blocker *Blocker) bool {
	// A replacement that has had no pod yet was bought to be filled.
	if len(n.Claim.Spec.Replaces) > 0 && !c.arbiter.lastPodEvent(n).After(n.InitializedAt()) {
		return false
	}
	if blocker != nil {
		return blocker.Reason == BlockedByActivity
	}
	return !c.pool.KeepsSpareCapacity() && c.pool.spare == nil && len(n.MovablePods()) == 0
}

package disruption

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

const (
	defaultMinSavingPercent = 5
	// minSavingShare applies when minSavingPercent is 0, so that an equal price is never taken for a saving.
	minSavingShare = 1e-6
	// maxRepackNodes is the most nodes that one action repacks. It bounds the cost of a plan, and the pods that move at once.
	maxRepackNodes = 16
	// minSpotTypes is how many types a spot launch needs for EC2 to find one that is both cheap and unlikely to be interrupted.
	minSpotTypes = 15
	// sameSizeMemoryPercent is the least memory of a type, beside another of the same nominal size. They report slightly different amounts.
	sameSizeMemoryPercent = 90
	// balancedMinRatio is the least share of the pool's price saved, per share of its pods moved, that the Balanced policy accepts.
	balancedMinRatio = 0.5
)

// underutilizedActions tries each strategy on every candidate, and yields the actions that are worth taking.
func (c *consolidation) underutilizedActions() iter.Seq[Action] {
	return func(yield func(Action) bool) {
		slices.SortStableFunc(c.underutilized, func(x, y *pricedNode) int {
			// The nodes that an earlier pass queued come first, so that successive passes follow one plan.
			return cmp.Or(sliceutil.FalseFirst(y.node.IsDisruptionCandidate(), x.node.IsDisruptionCandidate()), cmp.Compare(x.keepScore, y.keepScore))
		})
		// A strategy takes the index of a candidate.
		strategies := []func(int) (Action, bool){c.tryExistingNodes, c.tryRepack, c.tryOneNewNode, c.tryExistingAndNewNode}
		for _, strategy := range strategies {
			for i, candidate := range c.underutilized {
				if !c.consider(candidate) {
					continue
				}
				action, ok := strategy(i)
				if ok && !yield(action) {
					return
				}
			}
		}
	}
}

// explainRemaining gives a verdict to every candidate that stays. A node that waits for budget
// is reported as queued only if a dry run shows that it would then leave.
func (c *consolidation) explainRemaining() {
	all := c.underutilized
	budgetBlockers := map[*cluster.Node]*Blocker{}
	c.dryRun = true
	c.underutilized = nil
	for _, candidate := range all {
		if !candidate.planned && candidate.blocker.Queued() {
			budgetBlockers[candidate.node] = candidate.blocker
			candidate.blocker = nil
			c.underutilized = append(c.underutilized, candidate)
		}
	}
	for action := range c.underutilizedActions() {
		for _, n := range action.Nodes {
			c.arbiter.recordBlocked(n, Verdict{action.Reason, action.Message, budgetBlockers[n]})
		}
	}
	noSaving := blockerf(BlockedByNoSaving, "its pods do not fit on other nodes, and no replacement saves %d%% or more", c.pool.minSavingPercent())
	for _, candidate := range all {
		if !candidate.planned {
			c.arbiter.recordBlocked(candidate.node, Verdict{Reason: v1.ReasonUnderutilized, Blocker: cmp.Or(candidate.blocker, noSaving)})
		}
	}
}

func (c *consolidation) isInAction(candidate *pricedNode) bool {
	return candidate.planned || c.arbiter.started.Has(candidate.node)
}

// consider returns true if the candidate can join an action. If a budget forbids that, it notes the blocker on the candidate.
func (c *consolidation) consider(candidate *pricedNode) bool {
	if c.isInAction(candidate) {
		return false
	}
	if c.dryRun {
		return true
	}
	if b := c.arbiter.budgetBlocker(c.pool, candidate.node, v1.ReasonUnderutilized, false); b != nil {
		candidate.blocker = b
		return false
	}
	return true
}

// mustNotReceivePods reports whether the node is about to leave, is a canary, or may have to take back pods that have left it.
// Filling a recently emptied node would evict pods for a saving that comes anyway.
func (c *consolidation) mustNotReceivePods(n *cluster.Node) bool {
	return n.IsDisruptionCandidate() || c.arbiter.isCanary(n) || c.recentlyEmptied.Has(n) || len(c.arbiter.inspector.moves.MovesExpectedBack(n)) > 0
}

// tryExistingNodes moves the candidate's pods to free room, and launches nothing.
func (c *consolidation) tryExistingNodes(i int) (Action, bool) {
	return c.tryPlan(c.underutilized[i:i+1], scheduler.Request{NoLaunch: true, Avoid: c.mustNotReceivePods})
}

// tryOneNewNode moves all the candidate's pods to one cheaper node, where they fit in whatever order they come.
func (c *consolidation) tryOneNewNode(i int) (Action, bool) {
	return c.tryPlan(c.underutilized[i:i+1], scheduler.Request{MaxNodes: 1, Avoid: everyNode})
}

// tryExistingAndNewNode moves some of the candidate's pods to free room, and the rest to one cheaper node.
func (c *consolidation) tryExistingAndNewNode(i int) (Action, bool) {
	return c.tryPlan(c.underutilized[i:i+1], scheduler.Request{MaxNodes: 1, Avoid: c.mustNotReceivePods})
}

// tryRepack moves the pods of the candidate, and of those after it, to new nodes. It halves the group until a plan works.
// In a large pool a group starts only at a multiple of its size, so that each node is in one plan for each size.
func (c *consolidation) tryRepack(i int) (Action, bool) {
	position := 0
	for _, earlier := range c.underutilized[:i] {
		if !c.isInAction(earlier) {
			position++
		}
	}
	largePool := len(c.underutilized) > maxRepackNodes
	group := c.largestRepackGroup(i)
	for size := len(group); size >= 2; size /= 2 {
		if largePool && position%size != 0 {
			continue
		}
		if action, ok := c.tryPlan(group[:size], scheduler.Request{MaxNodes: size, Avoid: everyNode}); ok {
			return action, true
		}
	}
	return Action{}, false
}

// largestRepackGroup returns the candidate and as many of those after it as the budgets let leave with it.
func (c *consolidation) largestRepackGroup(i int) []*pricedNode {
	limit := maxRepackNodes
	anyZone := true
	for _, t := range []*budgetTracker{c.pool.budgets, c.arbiter.clusterBudgets} {
		if c.dryRun {
			limit = min(limit, t.rules.concurrency(v1.ReasonUnderutilized, t.total, t.now))
		} else {
			limit = min(limit, t.remaining(v1.ReasonUnderutilized))
		}
		if slices.ContainsFunc(t.active(v1.ReasonUnderutilized), func(b *budget) bool { return b.OneZoneAtATime }) {
			anyZone = false
		}
	}
	group := []*pricedNode{c.underutilized[i]}
	for _, next := range c.underutilized[i+1:] {
		if len(group) >= limit {
			break
		}
		zoneAllowed := anyZone || next.node.Zone() == group[0].node.Zone()
		if c.consider(next) && zoneAllowed {
			group = append(group, next)
		}
	}
	return group
}

func (p *pool) minSavingPercent() int32 {
	return ptr.Deref(p.Spec.Disruption.MinSavingPercent, defaultMinSavingPercent)
}

// maxReplacementPrice returns the most that replacements for nodes of this price may cost. It is always less
// than the price, so every action lowers the fleet's cost and none can undo another.
func (p *pool) maxReplacementPrice(price float64) float64 {
	return price * min(1-float64(p.minSavingPercent())/100, 1-minSavingShare)
}

// proposal is a complete plan for removing some nodes, which has yet to be judged.
type proposal struct {
	nodes []*cluster.Node
	plan  scheduler.Plan
	// saving is in dollars an hour.
	saving, disruptionCost float64
	// leftInOneZone holds the workloads that would go from several zones to one.
	leftInOneZone []v1.Workload
}

// tryPlan plans the removal of the group. If the plan is worth carrying out, it commits to it and returns the action.
func (c *consolidation) tryPlan(group []*pricedNode, request scheduler.Request) (Action, bool) {
	var p proposal
	var price float64
	for _, candidate := range group {
		price += candidate.price
		p.disruptionCost += nodeDisruptionCost + candidate.disruptionCost
		p.nodes = append(p.nodes, candidate.node)
	}
	request.Remove = p.nodes
	request.MaxPrice = c.pool.maxReplacementPrice(price)
	request.Surge = c.pool.maxSurge() > 0
	request.NoLaunch = request.NoLaunch || request.MaxPrice <= 0
	planner := c.arbiter.planner()
	p.plan = planner.Simulate(request)
	if !p.plan.Complete() {
		if len(group) == 1 && len(p.plan.Pending) == 0 {
			group[0].blocker = blockerf(BlockedByMinNodes, "%s", p.plan.WhyIncomplete())
		}
		return Action{}, false
	}
	if rest := withoutLikeForLike(group, &p.plan); len(rest) > 0 && len(rest) < len(group) {
		request.MaxNodes = len(rest)
		return c.tryPlan(rest, request)
	}
	binding := planner.simulateBinding(p.nodes, &p.plan)
	if !binding.allBound {
		return Action{}, false
	}
	p.saving = price - p.plan.Price()
	p.leftInOneZone = binding.leftInOneZone

	blocker := c.proposalBlocker(&p)
	if blocker == nil {
		blocker = c.pool.spare.tryRelease(capacityRemoved(c.pool, &p.plan, p.nodes), c.arbiter.now)
	}
	if blocker != nil {
		for _, candidate := range group {
			candidate.blocker = blocker
		}
		return Action{}, false
	}

	for _, candidate := range group {
		candidate.planned = true
	}
	if len(p.leftInOneZone) > 0 && !c.dryRun {
		// Only one action a pass may give up a spread. The next pass works out its price anew.
		c.spread = spreadKept
	}
	action := c.arbiter.commitPlan(v1.ReasonUnderutilized, p.message(), p.plan, p.nodes...)
	action.Saving = p.saving
	return action, true
}

// withoutLikeForLike leaves out the nodes whose pods would only move together to a node that costs no less. That saves
// nothing, and kube-scheduler may give such a node to other pods, so that the same action is due again.
func withoutLikeForLike(group []*pricedNode, plan *scheduler.Plan) []*pricedNode {
	return slices.DeleteFunc(slices.Clone(group), func(candidate *pricedNode) bool {
		podCount := len(candidate.node.MovablePods())
		fromOtherNode := func(p *cluster.Pod) bool { return p.Spec.NodeName != candidate.node.Name() }
		return slices.ContainsFunc(plan.Nodes, func(planned scheduler.NewNode) bool {
			return planned.Price >= candidate.price && len(planned.Pods) == podCount && !slices.ContainsFunc(planned.Pods, fromOtherNode)
		})
	})
}

// proposalBlocker returns why a plan that saves money is not carried out, or nil.
func (c *consolidation) proposalBlocker(p *proposal) *Blocker {
	maxSurge := c.pool.maxSurge()
	if b := surgeBlocker(c.pool, &p.plan, maxSurge); b != nil && !c.dryRun {
		return b
	}
	// A node that must leave may exceed the surge on its own. A saving never does.
	if p.plan.OverLimit && len(p.plan.Nodes) > maxSurge {
		return blockerf(BlockedByNoSaving, "pool %s is at a limit, and repacking needs more new nodes than rollout.maxSurge allows", c.pool.Name)
	}
	churn := &c.arbiter.ledger.ChurnGuard
	if b := churn.blocker(p.nodes); b != nil && c.isMarginal(p) {
		return b
	}
	if b := churn.attempts(len(p.plan.Nodes)).blocker(c.arbiter.now); b != nil {
		return b
	}
	if p.chasesSpotPrice() {
		return blockerf(BlockedByNoSaving, "fewer than %d spot types are cheaper and none is smaller, so a replacement would likely be interrupted sooner", minSpotTypes)
	}
	balanced := c.pool.Spec.Disruption.ConsolidationPolicy == v1.ConsolidateBalanced
	if balanced && p.saving/c.poolPrice < balancedMinRatio*p.disruptionCost/c.poolDisruptionCost {
		return blockerf(BlockedByPolicy, "the saving is too small for the pods that it would move, and pool %s consolidates Balanced", c.pool.Name)
	}
	if len(p.leftInOneZone) > 0 {
		return c.spreadBlocker(p.leftInOneZone[0])
	}
	return nil
}

// chasesSpotPrice reports whether the plan swaps spot nodes for as much spot capacity from a narrow choice of types.
// Given a wide choice, EC2 avoids the cheap types that are about to run out. Repeating this swap would end up on just those.
func (p *proposal) chasesSpotPrice() bool {
	var before, after cluster.Resources
	for _, n := range p.nodes {
		if n.Labels()[v1.LabelCapacityType] != v1.CapacitySpot {
			return false
		}
		capacity := n.Capacity()
		before.Add(&capacity, 1)
	}
	for _, planned := range p.plan.Nodes {
		if planned.CapacityType != v1.CapacitySpot || len(planned.Spec.InstanceTypes) >= minSpotTypes {
			return false
		}
		capacity := cluster.NewResources(planned.Type.Capacity)
		after.Add(&capacity, 1)
	}
	return after.CPU >= before.CPU && after.Memory >= before.Memory*sameSizeMemoryPercent/100
}

func (p *proposal) message() string {
	saving := fmt.Sprintf("saving $%.4f an hour", p.saving)
	subject := "its pods"
	if len(p.nodes) > 1 {
		subject = fmt.Sprintf("the pods of %d nodes", len(p.nodes))
	}
	launched := p.plan.Nodes
	switch len(launched) {
	case 0:
		return subject + " fit on other nodes, " + saving
	case 1:
		return fmt.Sprintf("%s need only a new %s %s, %s", subject, launched[0].CapacityType, launched[0].Type.Shape.Name, saving)
	}
	return fmt.Sprintf("%s need only %d new nodes, %s", subject, len(launched), saving)
}

package scheduler

import (
	"slices"

	"github.com/tenon-sh/tenon/internal/core/scheduler/topology"
)

// maxAllowanceAttempts is how often pods are placed under skew allowances, each time lower ones, before they are placed with none.
const maxAllowanceAttempts = 3

// cycle places the pods of one call of Provision or Simulate. Its methods are the algorithm, from the top down.
type cycle struct {
	request Request
	// batches are the pods to place, largest first.
	batches []*podBatch
	// receivers are the existing and starting nodes that may take them, fullest first.
	receivers []*nodeInfo
	// shortfalls are the minNodes and headroom that could not be kept.
	shortfalls []Shortfall

	state      *state
	budget     budget
	classifier *classifier
	optionSets *optionSets
	resizer    resizer
	packer     packer
	explainer  explainer
}

func (s *Scheduler) newCycle(request Request, batches []*podBatch, receivers []*nodeInfo) *cycle {
	c := &cycle{request: request, batches: batches, receivers: receivers, state: s.state, classifier: s.classifier, optionSets: s.optionSets}
	c.budget = budget{request: &c.request, state: s.state, firstNew: len(s.state.nodes), maxNodes: request.MaxNodes}
	c.resizer = resizer{state: s.state, budget: &c.budget}
	c.packer = packer{state: s.state, budget: &c.budget, resizer: &c.resizer, scorer: &s.scorer, receivers: receivers}
	c.explainer = explainer{budget: &c.budget, pools: s.inputs.pools}
	return c
}

// schedule places all pods, and then keeps spare capacity. goals is called once the pods are placed, since it may depend on where they went.
func (c *cycle) schedule(goals func() []spareGoal) {
	// 1. Try each pod with all its preferences, and then with fewer and fewer.
	for level := 0; ; level++ {
		batches := c.relax(func(class *podClass) (preferences, bool) { return class.relaxationAt(level) })
		if len(batches) == 0 {
			break
		}
		c.placeWithSkewAllowances(batches)
	}

	// 2. Try the pods that are left with their spreads as kube-scheduler judges them, and then keep minNodes and headroom.
	c.placeOverExistingDomains(goals)

	// 3. Pods that had to wait for others may fit an existing node by now.
	stragglers := c.relax(func(*podClass) (preferences, bool) { return 0, true })
	c.state.fit(slices.DeleteFunc(stragglers, func(b *podBatch) bool { return !b.dependsOnOrder() }), c.receivers)
}

// place finds nodes for the batches, under the preferences that each has in force.
func (c *cycle) place(batches []*podBatch, nodes []*nodeInfo) {
	// 1. Nodes that exist or are starting cost nothing more.
	c.state.fit(batches, nodes)
	if c.request.NoLaunch {
		return
	}

	// 2. New nodes. Their pods can open older nodes to pods that depend on them.
	for c.addNewNodes(batches) == mayHaveUnblockedPods {
		c.state.fit(batches, nodes)
	}

	// 3. Larger new nodes, for pods that cannot have one of their own.
	for anyLeft(batches) && c.resizer.upsizeToFit(batches) {
		c.state.fit(batches, nodes)
	}
}

// tierOutcome says why addNewNodes has stopped.
type tierOutcome int

const (
	noTierLeftToTry tierOutcome = iota
	mayHaveUnblockedPods
)

// addNewNodes packs pods onto new nodes, one priority tier after the other. It stops early after a tier whose pods may have
// unblocked others, since those should try existing nodes and the better tiers again before they get a worse one.
func (c *cycle) addNewNodes(batches []*podBatch) tierOutcome {
	for _, tier := range c.optionSets.tiers {
		if !anyLeft(batches) {
			break
		}
		before := c.state.mark()
		for _, group := range c.optionSets.group(batches, tier) {
			c.packer.pack(group.set, group.batches)
		}
		if c.state.mark() > before && slices.ContainsFunc(batches, (*podBatch).dependsOnOrder) {
			return mayHaveUnblockedPods
		}
	}
	return noTierLeftToTry
}

// relax returns the batches that have pods left and for whose class keep returns true. It makes each require the preferences that keep returns.
func (c *cycle) relax(keep func(*podClass) (preferences, bool)) []*podBatch {
	var batches []*podBatch
	for _, b := range c.batches {
		if kept, ok := keep(b.class); ok && b.left() > 0 && b.class.unsupported == "" && !b.launchDenied {
			b.requirePreferences(kept)
			batches = append(batches, b)
		}
	}
	return batches
}

// placeWithSkewAllowances places the batches, and starts again with lower allowances if a spread does not even out in the end.
func (c *cycle) placeWithSkewAllowances(batches []*podBatch) {
	for _, b := range batches {
		c.resizer.strictSpreads = b.topology.AppendStrictSpreads(c.resizer.strictSpreads)
	}
	allowances := topology.NewAllowances(func(yield func(*topology.Profile, int) bool) {
		for _, b := range batches {
			if !yield(&b.topology, b.left()) {
				return
			}
		}
	})
	start := c.state.mark()
	for attempt := 1; ; attempt++ {
		allowances.Grant()
		c.place(batches, c.receivers)
		if allowances.Revoke() {
			break
		}
		c.state.rollback(start)
		if attempt == maxAllowanceAttempts {
			allowances = nil
		}
	}
	c.markLaunchDenied(batches)
}

// placeOverExistingDomains spreads the pods that are left over only the domains that have a node, and then keeps spare capacity.
// A node that is added later may bring a new domain, and so break such a spread. Its pods are then left for the next pass.
func (c *cycle) placeOverExistingDomains(goals func() []spareGoal) {
	batches := c.relax(func(class *podClass) (preferences, bool) { return 0, class.countLaunchableDomains != 0 })
	start := c.state.mark()
	for {
		c.placeWithSkewAllowances(batches)
		c.shortfalls = keepSpareCapacity(c, goals())
		skewed := c.skewedSince(start, batches)
		if len(skewed) == 0 {
			return
		}
		c.state.rollback(start)
		batches = slices.DeleteFunc(batches, func(b *podBatch) bool { return slices.Contains(skewed, b) })
	}
}

// skewedSince returns those of the batches that have had a pod placed since the mark where it breaks a spread.
func (c *cycle) skewedSince(mark int, batches []*podBatch) []*podBatch {
	if len(batches) == 0 {
		return nil
	}
	var skewed []*podBatch
	for _, n := range c.state.nodes {
		for _, a := range n.assignments {
			if a.journalIndex >= mark && slices.Contains(batches, a.batch) && a.batch.topology.ExceedsSkew(&n.topology) {
				skewed = append(skewed, a.batch)
			}
		}
	}
	return skewed
}

// markLaunchDenied ends the search for pods that one more node would serve, where the request allows no more.
// Otherwise they would give up their preferences only to save a node.
func (c *cycle) markLaunchDenied(batches []*podBatch) {
	if !c.request.NoLaunch && !c.budget.atMaxNodes() {
		return
	}
	for _, b := range batches {
		nothingToGiveUp := c.request.NoLaunch && len(b.class.relaxations) == 1
		if b.left() > 0 {
			b.launchDenied = nothingToGiveUp || c.newNodeWouldServe(b)
		}
	}
}

// newNodeWouldServe reports whether a new node could take one of the batch's pods, were it not for NoLaunch and MaxNodes.
func (c *cycle) newNodeWouldServe(b *podBatch) bool {
	uncapped := c.budget
	uncapped.maxNodes = 0
	for _, tier := range c.optionSets.tiers {
		set := c.optionSets.of(b, tier)
		if set == nil {
			continue
		}
		for _, o := range set.paretoOptions() {
			if o.option.Room.Fits(&b.requests) && uncapped.allows(&o.option) && c.state.fitsEmptyNode(b, &o.option) {
				return true
			}
		}
	}
	return false
}

package scheduler

import (
	"slices"

	"github.com/tenon-sh/tenon/internal/core/scheduler/topology"
)

// maxAllowanceAttempts is how often pods are placed under skew allowances, each time lower ones, before they are placed with none.
const maxAllowanceAttempts = 3

// cycle places the pods of one call of Provision or Simulate. Its methods are the algorithm, from the top down.
type cycle struct {
	// request is empty for Provision, which removes no node and is bound only by the limits.
	request Request
	// batches are the pods to place, largest first.
	batches []*podBatch
	// receivers are the existing and starting nodes that may take them, in the order of state.fullestFirst.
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
	// Try each pod with all its preferences, and then with fewer and fewer.
	for level := 0; ; level++ {
		batches := c.prepareBatches(func(class *podClass) (preferences, bool) { return class.preferencesAt(level) })
		if len(batches) == 0 {
			break
		}
		c.placeWithSkewAllowances(batches)
	}

	// Try the pods that are left with their spreads as kube-scheduler judges them, and then keep minNodes and headroom.
	c.placeOverExistingDomains(goals)

	// Pods that had to wait for others may fit an existing node by now.
	stragglers := c.prepareBatches(func(*podClass) (preferences, bool) { return 0, true })
	c.state.fit(slices.DeleteFunc(stragglers, func(b *podBatch) bool { return !b.dependsOnOrder() }), c.receivers)
}

// place finds nodes for the batches, under the preferences that each has in force.
func (c *cycle) place(batches []*podBatch, nodes []*nodeInfo) {
	// Fit. Nodes that exist or are starting cost nothing more.
	c.state.fit(batches, nodes)
	if c.request.NoLaunch {
		return
	}

	// Pack. A pod on a new node can meet the affinity or spread of another, which may then fit an existing node.
	for c.addNewNodes(batches) {
		c.state.fit(batches, nodes)
	}

	// Upsize, for pods that cannot have a new node of their own.
	for anyLeft(batches) && c.resizer.upsizeToFit(batches) {
		c.state.fit(batches, nodes)
	}
}

// addNewNodes packs pods onto new nodes, one priority tier after the other. It stops early after a tier whose pods may have
// unblocked others, since those should try existing nodes and the better tiers again before they get a worse one.
func (c *cycle) addNewNodes(batches []*podBatch) (stoppedEarly bool) {
	for _, tier := range c.optionSets.tiers {
		if !anyLeft(batches) {
			break
		}
		before := c.state.mark()
		for _, group := range c.optionSets.group(batches, tier) {
			c.packer.pack(group.set, group.batches)
		}
		if c.state.mark() > before && slices.ContainsFunc(batches, (*podBatch).dependsOnOrder) {
			return true
		}
	}
	return false
}

// prepareBatches returns the batches to try next, each set to require the preferences that keep returns for its class.
// It leaves out those for which keep returns false, and those that are placed or have been given up on.
func (c *cycle) prepareBatches(keep func(*podClass) (preferences, bool)) []*podBatch {
	var batches []*podBatch
	for _, b := range c.batches {
		givenUp := b.class.unsupported != "" || b.launchDenied
		if kept, ok := keep(b.class); ok && b.left() > 0 && !givenUp {
			b.requirePreferences(kept)
			batches = append(batches, b)
		}
	}
	return batches
}

// placeWithSkewAllowances places the batches, and starts again with lower allowances if a spread does not even out in the end.
func (c *cycle) placeWithSkewAllowances(batches []*podBatch) {
	for _, b := range batches {
		c.resizer.existingDomainSpreads = b.topology.AppendExistingDomainSpreads(c.resizer.existingDomainSpreads)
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
		evenedOut := allowances.Revoke()
		if evenedOut {
			break
		}
		c.state.rollback(start)
		if attempt == maxAllowanceAttempts {
			allowances = nil // With none, no spread can fail to even out, so the next attempt is the last.
		}
	}
	c.markLaunchDenied(batches)
}

// placeOverExistingDomains spreads the pods that are left over only the domains that have a node, and then keeps spare capacity.
// A node that is added later may bring a new domain, and so break such a spread. Its pods then stay pending in this plan.
// Nodes for spare capacity can do that too, which is why they are added inside the loop.
func (c *cycle) placeOverExistingDomains(goals func() []spareGoal) {
	batches := c.prepareBatches(func(class *podClass) (preferences, bool) { return 0, class.countLaunchableDomains != 0 })
	start := c.state.mark()
	for {
		c.placeWithSkewAllowances(batches)
		c.keepSpareCapacity(goals())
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
		nothingToGiveUp := c.request.NoLaunch && len(b.class.levels) == 1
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
			if o.option.Room.Fits(&b.requests) && uncapped.allows(&o.option) && c.state.podConstraintsAllow(b, &o.option) {
				return true
			}
		}
	}
	return false
}

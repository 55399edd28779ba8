package disruption

import (
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// spreadMarginPercent is how much more a pool may cost to keep its workloads in more than one zone. It
// buys a pool of more than ten nodes a spare one, and does not make a small pool pay for twice what it needs.
const spreadMarginPercent = 10

func withinSpreadMargin(priceWithSpread, priceWithout float64) bool {
	return priceWithSpread <= priceWithout*(1+spreadMarginPercent/100.0)+priceEpsilon
}

// spreadPolicy says whether consolidation may leave a workload in one zone.
type spreadPolicy int

const (
	// spreadUndecided lasts until a plan first raises the question, because the answer takes two more searches.
	spreadUndecided spreadPolicy = iota
	// spreadKept blocks every plan that leaves a workload in one zone.
	spreadKept
	// spreadDropped allows such plans.
	spreadDropped
)

// spreadBlocker returns a blocker if the workload has to stay in several zones.
func (c *consolidation) spreadBlocker(w v1.Workload) *Blocker {
	if c.spread == spreadUndecided {
		c.spread = c.chooseSpreadPolicy()
	}
	if c.spread == spreadDropped {
		return nil
	}
	return blockerf(BlockedBySpread, "without it %s would run in one zone only, and that saves pool %s no more than %d%%", w, c.pool.Name, spreadMarginPercent)
}

// chooseSpreadPolicy compares what the pool would cost after all consolidation under each policy. One action's
// saving would not tell: any deletion saves all of its node's price, another may save as much, and small ones add up.
func (c *consolidation) chooseSpreadPolicy() spreadPolicy {
	priceWithout := c.finalPrice(spreadDropped)
	// The present price is tried first because it needs no search.
	if withinSpreadMargin(c.poolPrice, priceWithout) || withinSpreadMargin(c.finalPrice(spreadKept), priceWithout) {
		return spreadKept
	}
	return spreadDropped
}

// finalPrice makes a dry run of the whole search on a copy of the state, and returns what the pool would then cost.
func (c *consolidation) finalPrice(policy spreadPolicy) float64 {
	a := *c.arbiter
	a.cachedPlanner = nil
	a.started = sets.New[*cluster.Node]()
	p := *c.pool
	p.spare = nil

	trial := *c
	trial.arbiter = &a
	trial.pool = &p
	trial.dryRun = true
	trial.spread = policy
	trial.underutilized = nil
	for _, candidate := range c.underutilized {
		unplanned := *candidate
		unplanned.planned = false
		trial.underutilized = append(trial.underutilized, &unplanned)
	}
	price := c.poolPrice
	for action := range trial.underutilizedActions() {
		price -= action.Saving
	}
	return price
}

// affordsSpread reports whether the node's price is within the margin of what its pool would cost without it.
func (p *Planner) affordsSpread(n *cluster.Node) bool {
	var price float64
	for _, other := range p.snapshot.NodesOf(n.Pool()) {
		if !other.Leaving() {
			price += p.Price(other)
		}
	}
	return withinSpreadMargin(price, price-p.Price(n))
}

package topology

import (
	"slices"
	"unique"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// Counter counts pods by domain. Most count the pods that their selectors match. An inverse one counts the
// pods that have an anti-affinity term, and keeps the pods that its selector matches out of their domains.
type Counter struct {
	pods      counts
	id        int
	key       *key
	selectors []*cluster.PodSelector
	inverse   bool
	// dormantTerm is set on an inverse counter until a pod that it repels needs a node. For most
	// terms that never happens, and counting them would take time.
	dormantTerm unique.Handle[string]
	// spread is set on the counter of a spread constraint, which counts only on eligible nodes.
	spread *spreadDomains
	// daemons are the daemon pods that it counts.
	daemons   []*cluster.Pod
	allowance skewAllowance
}

// ID is unique among the counters of a Tracker.
func (c *Counter) ID() int { return c.id }

// Key returns the topology key.
func (c *Counter) Key() string { return c.key.name }

// Total returns the number of pods in all domains.
func (c *Counter) Total() int { return int(c.pods.total) }

// Inverse reports whether it counts the pods that have an anti-affinity term.
func (c *Counter) Inverse() bool { return c.inverse }

// DependsOnType reports whether a node's instance type can change where or whether its pods are counted.
func (c *Counter) DependsOnType() bool {
	typeDecidesEligibility := c.spread != nil && c.spread.dependsOnType
	return typeDecidesEligibility || requirement.OfType(c.key.name) || len(c.daemons) > 0
}

// nodeFilter returns the filters that a node must pass for its pods to count, or nil.
func (c *Counter) nodeFilter() *filter.Constraints {
	if c.spread == nil {
		return nil
	}
	return c.spread.nodeFilter
}

func (c *Counter) dormant() bool { return c.dormantTerm != unique.Handle[string]{} }

// add counts pods on a node. A negative count takes them away.
func (c *Counter) add(n *Node, count int32) {
	if count == 0 || c.dormant() {
		return
	}
	d := c.key.domainOf(n)
	if d == noDomain {
		return
	}
	if c.spread != nil && !c.spread.eligible(n) {
		return
	}
	c.allowance.record(c.pods.at(d), count)
	c.pods.add(d, count)
}

// awaitedOn returns how many of the daemons that it counts are yet to come to the node.
func (c *Counter) awaitedOn(n *Node) int32 {
	if len(c.daemons) == 0 {
		return 0
	}
	var count int32
	for _, p := range n.Info.AwaitedDaemons() {
		if slices.Contains(c.daemons, p) {
			count++
		}
	}
	return count
}

// Equivalent returns those of the candidates, which are types of the target, that the counters cannot tell from
// the option's type at its own target. A node can be swapped for any of them, and every count stays as it is.
func Equivalent(o *offering.Option, target *offering.Target, candidates offering.TypeSet, counters []*Counter) offering.TypeSet {
	// keepAgreeing keeps the candidates that have a property if the option has it, and lack it otherwise.
	keepAgreeing := func(atOption, atTarget offering.TypeSet) {
		if atOption.Has(o.Type) {
			candidates = candidates.And(atTarget)
		} else {
			candidates = candidates.Without(atTarget)
		}
	}
	var keys []*key
	for _, c := range counters {
		if !c.key.perNode && !slices.Contains(keys, c.key) {
			keys = append(keys, c.key)
		}
		if f := c.nodeFilter(); f != nil {
			keepAgreeing(f.PassingAt(o.Target), f.PassingAt(target))
		}
		for i, d := range o.Target.Daemons() {
			if slices.Contains(c.daemons, d.Pod) {
				keepAgreeing(d.Types, target.Daemons()[i].Types)
			}
		}
	}
	for _, k := range keys {
		want, wantPresent := o.Target.Label(o.Type, k.name)
		sameDomain := func(typ int) bool {
			value, present := target.Label(typ, k.name)
			return value == want && present == wantPresent
		}
		if requirement.OfType(k.name) {
			candidates = candidates.Filter(sameDomain)
		} else if !sameDomain(o.Type) {
			return nil
		}
	}
	return candidates
}

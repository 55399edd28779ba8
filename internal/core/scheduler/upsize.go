package scheduler

import (
	"cmp"
	"math"
	"slices"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
	"github.com/tenon-sh/tenon/internal/core/scheduler/topology"
)

// These bound the search for nodes to upsize, which would otherwise grow with the square of the plan.
const (
	// maxBatchesToUpsizeFor is the most batches for which upsizing is tried. More fill nodes of their own well.
	maxBatchesToUpsizeFor = 8
	// latestNodesToUpsize is how many of the latest new nodes are tried.
	latestNodesToUpsize = 6
	// maxPodsToUpsizeFor is more than a node commonly holds.
	maxPodsToUpsizeFor = 256
	// maxFailedUpsizes is after how many batches upsizeToFit gives up on a node.
	maxFailedUpsizes = 16
)

// resizer changes the instance type of new nodes that have pods already.
type resizer struct {
	state  *state
	budget *budget
	// existingDomainSpreads are the counters of the spreads that were judged over only the domains that have a node.
	// A change of type or zone must not bring them another domain.
	existingDomainSpreads []*topology.Counter
}

// upsizeIfCheaper lets one of the latest new nodes grow to take a batch's pods, where that is cheaper than a node of their own.
func (r *resizer) upsizeIfCheaper(batches []*podBatch, set *optionSet) {
	if len(batches) > maxBatchesToUpsizeFor {
		return
	}
	nodes := r.budget.newNodes()
	nodes = nodes[max(0, len(nodes)-latestNodesToUpsize):]
	for _, b := range batches {
		for _, n := range nodes {
			if b.left() == 0 || !set.hasTarget(n.option.Target) {
				continue
			}
			if count := r.countAdmitted(b, n); count > 0 {
				r.upsize(n, b, count, nearlyAsGood*set.cheapestPriceFor(&b.requests, count))
			}
		}
	}
}

// countAdmitted returns how many of the batch's pods the other pods would let on the node, if it had room.
func (r *resizer) countAdmitted(b *podBatch, n *nodeInfo) int {
	if b.limitedOnlyByRoom() {
		return b.left()
	}
	defer r.state.rollback(r.state.mark())
	count := 0
	for count < maxPodsToUpsizeFor && b.left() > 0 && n.satisfiesPodConstraints(b) {
		r.state.assign(b, n, 1)
		count++
	}
	return count
}

// upsizeToFit grows new nodes, at any price, for pods that cannot have one of their own: because of a
// limit, or because they must share a node with other pods. It reports whether it placed any.
func (r *resizer) upsizeToFit(batches []*podBatch) bool {
	before := r.state.mark()
	for _, n := range r.budget.newNodes() {
		if anyLeft(batches) {
			r.upsizeNodeToFit(n, batches)
		}
	}
	return r.state.mark() > before
}

func (r *resizer) upsizeNodeToFit(n *nodeInfo, batches []*podBatch) {
	var largest cluster.Resources
	r.withoutCharge(n, func() { largest = r.budget.maxRoom(n.option.Target, replacementTypes(n, n.option.Target)) })
	couldTake := func(b *podBatch) bool {
		room := largest
		room.Add(&n.load, -1)
		return room.Fits(&b.requests) && n.satisfiesNodeConstraints(b.relaxation.constraints) && n.satisfiesPodConstraints(b)
	}
	failures := 0
	for _, b := range batches {
		for b.left() > 0 && !b.mode.noNewNode && failures < maxFailedUpsizes && couldTake(b) {
			if r.state.assignUpTo(b, n, b.left()) {
				continue
			}
			if !r.upsize(n, b, 1, math.Inf(1)) {
				failures++
				break
			}
		}
	}
}

// upsize changes a new node to the cheapest type that also holds count pods of the batch, and assigns them,
// unless that adds more than maxExtra to its price. It reports whether it assigned any.
func (r *resizer) upsize(n *nodeInfo, b *podBatch, count int, maxExtra float64) bool {
	if maxExtra <= 0 {
		return false
	}
	target := n.option.Target
	load := n.load
	load.Add(&b.requests, int64(count))
	types := replacementTypes(n, target).And(b.relaxation.constraints.Purchasable(target))
	types = topology.Equivalent(&n.option, target, types, b.topology.AppendCounters(r.countersOn(n)))
	r.withoutCharge(n, func() { types = r.budget.typesHolding(target, types, &load) })
	larger, ok := target.Cheapest(types)
	if !ok || larger.Price-n.option.Price > maxExtra {
		return false
	}
	mark := r.state.mark()
	r.state.resize(n, &larger)
	if !r.state.assignUpTo(b, n, count) {
		r.state.rollback(mark)
		return false
	}
	return true
}

// withoutCharge runs f while the node does not count against limits, to ask what could take its place.
func (r *resizer) withoutCharge(n *nodeInfo, f func()) {
	r.state.usage.Charge(n.pool, &n.option.Charge, -1)
	f()
	r.state.usage.Charge(n.pool, &n.option.Charge, 1)
}

// countersOn returns the topology counters to which it matters what the new node is, and where.
func (r *resizer) countersOn(n *nodeInfo) []*topology.Counter {
	counters := slices.Concat(r.state.topology.DaemonCounters(), r.existingDomainSpreads)
	for _, a := range n.assignments {
		counters = a.batch.topology.AppendCounters(counters)
	}
	return counters
}

// replacementTypes returns the available types of the target that could replace a new node's, room and topology aside.
// A node that is planned with plain types stays plain.
func replacementTypes(n *nodeInfo, t *offering.Target) offering.TypeSet {
	types := purchasableForPods(n, t).And(t.Capacity.Available)
	if plain := t.Template.Plain; plain.Has(n.option.Type) && plain.HasAll(n.option.Fallbacks) {
		return types.And(plain)
	}
	return types
}

// purchasableForPods returns the types of the target that may be bought for every one of the new node's pods.
func purchasableForPods(n *nodeInfo, t *offering.Target) offering.TypeSet {
	types := t.Viable
	if len(n.assignments) == 0 {
		constraints := cmp.Or(n.whileEmpty, filter.New(filter.Spec{Taints: filter.Taints{IgnoreAll: true}}))
		return types.And(constraints.Purchasable(t))
	}
	var last *filter.Constraints
	for _, a := range n.assignments {
		if a.constraints != last {
			types = types.And(a.constraints.Purchasable(t))
			last = a.constraints
		}
	}
	return types
}

package scheduler

import (
	"slices"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// budget says what a cycle may still launch, under the limits and under its request.
type budget struct {
	request *Request
	state   *state
	// firstNew indexes the first of the state's nodes that the cycle has added.
	firstNew int
	// maxNodes, where positive, is the most nodes that it may add. It copies request.MaxNodes so that newNodeWouldServe can lift it.
	maxNodes int
}

// priceTolerance absorbs rounding where prices that were added up in different ways are compared.
const priceTolerance = 1 + 1e-9

// newNodes returns the nodes that the cycle has added.
func (b *budget) newNodes() []*nodeInfo { return b.state.nodes[b.firstNew:] }

// spent returns what the new nodes cost together, in dollars an hour.
func (b *budget) spent() float64 {
	var sum float64
	for _, n := range b.newNodes() {
		sum += n.option.Price
	}
	return sum
}

func (b *budget) overMaxPrice() bool {
	return b.request.MaxPrice > 0 && b.spent() > b.request.MaxPrice*priceTolerance
}

func (b *budget) atMaxNodes() bool { return b.maxNodes > 0 && len(b.newNodes()) >= b.maxNodes }

// nodesLeft returns how many more nodes the pool may get, or offering.Unlimited.
func (b *budget) nodesLeft(p *offering.Pool) int {
	left := b.state.usage.NodesLeft(p, b.request.Surge)
	if b.maxNodes > 0 {
		left = min(left, b.maxNodes-len(b.newNodes()))
	}
	return left
}

func (b *budget) allowsTemplate(t *offering.Template) bool {
	if revision, pinned := b.request.Revisions[t.Pool.Name]; pinned && revision != t.Revision.Name {
		return false
	}
	return !slices.Contains(b.request.ExcludePools, t.Pool.Name)
}

// allowsTarget reports whether one more node may be launched at the target, whatever its size.
func (b *budget) allowsTarget(t *offering.Target) bool {
	return b.allowsTemplate(t.Template) && b.state.usage.HasSlot(t.Capacity) && b.nodesLeft(t.Template.Pool) > 0
}

// allows reports whether one more node of the option may be launched.
func (b *budget) allows(o *offering.Option) bool {
	return b.allowsTarget(o.Target) && b.state.usage.Allows(o.Target.Template.Pool, &o.Charge, b.request.Surge)
}

// typesHolding returns those of the types that hold the load and stay within the limits.
func (b *budget) typesHolding(t *offering.Target, types offering.TypeSet, load *cluster.Resources) offering.TypeSet {
	return types.Filter(func(i int) bool {
		return t.Room[i].Fits(load) && b.state.usage.Allows(t.Template.Pool, &t.Template.Types[i].Capacity, b.request.Surge)
	})
}

// maxRoom returns the most of each resource that any of the types offers within the limits.
func (b *budget) maxRoom(t *offering.Target, types offering.TypeSet) cluster.Resources {
	var most cluster.Resources
	for i := range b.typesHolding(t, types, &cluster.Resources{}).All() {
		most = most.Max(t.Room[i])
	}
	return most
}

package scheduler

import (
	"cmp"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
	"github.com/tenon-sh/tenon/internal/core/scheduler/topology"
)

// A node may cost this share more than in the cheapest zone, to balance its pool.
const (
	// zoneMargin pays for the next family, where a zone does not sell the cheapest one.
	zoneMargin = 0.10
	// spotZoneMargin is wider, because one type's spot price commonly differs by a third between
	// zones. A third of a spot price is about as many dollars as a tenth of the on-demand price.
	spotZoneMargin = 0.35
)

// MaxBalancedPrice returns the most that a node may cost in the zone that balances its pool, given its price in the cheapest zone.
func MaxBalancedPrice(capacityType string, cheapest float64) float64 {
	if capacityType == v1.CapacitySpot {
		return cheapest * (1 + spotZoneMargin)
	}
	return cheapest * (1 + zoneMargin)
}

// plannedReplicas holds the nodes on which each workload's replicas are planned.
type plannedReplicas map[v1.Workload][]*nodeInfo

// add notes the nodes that have got pods in the journal.
func (all plannedReplicas) add(journal []change) {
	seen := sets.New[*nodeInfo]()
	for _, c := range journal {
		if c.kind != podsAssigned || seen.Has(c.node) {
			continue
		}
		seen.Insert(c.node)
		for _, w := range plannedWorkloads(c.node) {
			all[w] = append(all[w], c.node)
		}
	}
}

// plannedWorkloads returns those that have a replica planned on the node.
func plannedWorkloads(n *nodeInfo) []v1.Workload {
	var workloads []v1.Workload
	for _, p := range n.PlannedPods() {
		if p.Replica() && !slices.Contains(workloads, p.Workload()) {
			workloads = append(workloads, p.Workload())
		}
	}
	return workloads
}

// zoneBalancer moves new nodes between the zones that suit their pods equally. It runs after packing, which therefore need not know about balance.
type zoneBalancer struct {
	state   *state
	resizer *resizer
	// A workload's replicas are where they run, where earlier plans have put them, and where this plan does.
	running            func() cluster.ReplicaNodes
	committed, planned plannedReplicas
}

// balance moves a new node to the best zone within the price margin: one that leaves the fewest of its
// workloads in a single zone, and of those the one in which its pool has the fewest nodes.
func (b *zoneBalancer) balance(n *nodeInfo) {
	own := n.option.Target.Capacity
	if n.zonePinned || own.Key.ReservationID != "" {
		return
	}
	confined := b.confinedWorkloads(n)
	otherNodesIn := func(c *offering.CapacityPool) int {
		if c == own {
			return n.pool.NodesIn(c.Key.Zone) - 1
		}
		return n.pool.NodesIn(c.Key.Zone)
	}
	compare := func(x, y *offering.CapacityPool) int {
		return cmp.Or(cmp.Compare(confined[x.Key.Zone], confined[y.Key.Zone]), cmp.Compare(otherNodesIn(x), otherNodesIn(y)))
	}
	isBetter := func(c *offering.CapacityPool) bool { return compare(c, own) < 0 }
	zones := n.option.Target.Template.AcrossZones(own)
	if !slices.ContainsFunc(zones, isBetter) {
		return
	}
	options := b.cheapestIn(zones, n)
	lowest := n.option.Price
	for _, o := range options {
		lowest = min(lowest, o.Price)
	}
	options = slices.DeleteFunc(options, func(o offering.Option) bool {
		return o.Price > MaxBalancedPrice(own.Key.CapacityType, lowest) || !isBetter(o.Target.Capacity)
	})
	if len(options) == 0 {
		return
	}
	best := slices.MinFunc(options, func(x, y offering.Option) int {
		return cmp.Or(compare(x.Target.Capacity, y.Target.Capacity), cmp.Compare(x.Price, y.Price))
	})
	b.state.resize(n, &best)
}

// cheapestIn returns each capacity pool's cheapest option that does as well for the node's pods, within the limits.
func (b *zoneBalancer) cheapestIn(capacities []*offering.CapacityPool, n *nodeInfo) []offering.Option {
	counters := b.resizer.countersOn(n)
	var options []offering.Option
	for _, c := range capacities {
		target := n.option.Target.In(c)
		types := topology.Equivalent(&n.option, target, replacementTypes(n, target), counters).Filter(func(i int) bool {
			return target.Room[i].Fits(&n.load) && b.state.usage.AllowsGrowth(n.pool, &n.option.Charge, &target.Template.Types[i].Capacity, false, 1)
		})
		if o, ok := target.Cheapest(types); ok {
			options = append(options, o)
		}
	}
	return options
}

// confinedWorkloads counts, by zone, the workloads that would have all their replicas in that zone if the node were there.
func (b *zoneBalancer) confinedWorkloads(n *nodeInfo) map[string]int {
	confined := map[string]int{}
	for _, w := range plannedWorkloads(n) {
		if zone := b.onlyZone(w, n); zone != "" {
			confined[zone]++
		}
	}
	return confined
}

// onlyZone returns the zone that has all of the workload's replicas but those on one node, or "".
func (b *zoneBalancer) onlyZone(w v1.Workload, except *nodeInfo) string {
	var span cluster.ZoneSpan
	for n := range b.nodesOf(w) {
		if n != except && !n.removed {
			span.Add(n.likelyZone())
		}
		if span.Several() {
			return ""
		}
	}
	return span.Only()
}

// nodesOf yields the nodes that have, or are planned to have, a replica of the workload.
func (b *zoneBalancer) nodesOf(w v1.Workload) iter.Seq[*nodeInfo] {
	return func(yield func(*nodeInfo) bool) {
		for _, nodes := range [...][]*nodeInfo{b.planned[w], b.committed[w]} {
			for _, n := range nodes {
				if !yield(n) {
					return
				}
			}
		}
		for _, n := range b.running().Of(w) {
			if !yield(b.state.infoOf[n]) {
				return
			}
		}
	}
}

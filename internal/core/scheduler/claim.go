package scheduler

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
	"github.com/tenon-sh/tenon/internal/core/scheduler/topology"
	"github.com/tenon-sh/tenon/internal/core/scheduler/volume"
)

const (
	// maxClaimTypes is the most instance types that a claim lists, which keeps the request to EC2 small.
	maxClaimTypes = 60
	// maxPriceFactor is how many times the planned price a type may cost, once a claim lists enough types for spot.
	maxPriceFactor = 2
)

// claimBuilder turns one new node into a NodeClaim that allows everything that would do as well, so that EC2 has many choices.
type claimBuilder struct {
	state *state
	node  *nodeInfo
	// counters must count the same whatever EC2 chooses.
	counters []*topology.Counter
	maxPrice float64
	// surge judges limits as if the nodes that are leaving were gone.
	surge bool
	// sharers counts this node and those that have yet to list their types. They share what the limits leave.
	sharers int
	// confined counts, by zone, the workloads that the node would leave in that zone alone. It is set for
	// a node that only saves money, which had better not launch than fall back to such a zone.
	confined map[string]int
}

// build returns the claim, and charges its largest type to the limits.
func (b *claimBuilder) build() NewNode {
	n := b.node
	target, template := n.option.Target, n.option.Target.Template
	types := b.chooseTypes()
	charged := n.option
	spec := v1.NodeClaimSpec{NodePool: n.pool.Name, Revision: template.Revision.Name, Labels: target.ClaimLabels(), Requests: claimRequests(n)}
	for _, i := range types {
		spec.InstanceTypes = append(spec.InstanceTypes, template.Types[i].Catalog.Shape.Name)
		charged.Charge = charged.Charge.Max(template.Types[i].Capacity)
	}
	b.state.resize(n, &charged)

	listed := template.SetOf(types)
	spec.Zones = b.chooseZones(listed)
	spec.CapacityTypes = []string{target.Capacity.Key.CapacityType}
	if b.mayFallBackToOnDemand(listed, spec.Zones) {
		spec.CapacityTypes = append(spec.CapacityTypes, v1.CapacityOnDemand)
	}
	pods := n.PlannedPods()
	slices.SortFunc(pods, comparePods)
	spec.Pods = slices.Grow(spec.Pods, len(pods))
	for _, p := range pods {
		spec.Pods = append(spec.Pods, p.Key())
	}
	cheapest := types[0]
	return NewNode{
		Spec: spec, Type: template.Types[cheapest].Catalog, Zone: target.Zone(), CapacityType: spec.CapacityTypes[0],
		Price: target.Capacity.Price[cheapest], Pods: pods,
	}
}

// chooseTypes lists the claim's instance types, cheapest first.
func (b *claimBuilder) chooseTypes() []int {
	n := b.node
	target, required := n.option.Target, n.option.RequiredFallbacks()
	suitable := topology.Equivalent(&n.option, target, replacementTypes(n, target), b.counters)
	var types []int
	worthListing := func(i int) bool {
		price := target.Capacity.Price[i]
		// Places stay free for the planned type and its required fallbacks.
		full := len(types) >= maxClaimTypes-len(required)-1
		needlesslyDear := len(types) >= offering.SpotTypes && price > maxPriceFactor*n.option.Price
		if full || needlesslyDear || price > b.maxPrice {
			return false
		}
		return suitable.Has(i) && target.Room[i].Fits(&n.load) &&
			b.state.usage.AllowsGrowth(n.pool, &n.option.Charge, &target.Template.Types[i].Capacity, b.surge, b.sharers)
	}
	for _, i := range target.Capacity.ByPrice {
		if i == n.option.Type || slices.Contains(required, i) || worthListing(i) {
			types = append(types, i)
		}
	}
	return types
}

// chooseZones lists the zones that EC2 may choose from, the planned one first.
func (b *claimBuilder) chooseZones(listed offering.TypeSet) []string {
	target := b.node.option.Target
	zones := []string{target.Zone()}
	if b.node.zonePinned {
		return zones
	}
	for _, c := range target.Template.AcrossZones(target.Capacity) {
		if c == target.Capacity || b.confined[c.Key.Zone] > b.confined[target.Zone()] {
			continue
		}
		if !listed.And(c.Available).Empty() && b.allWouldDo(listed, c) {
			zones = append(zones, c.Key.Zone)
		}
	}
	return zones
}

// mayFallBackToOnDemand reports whether the node is spot, and on-demand capacity is available and would do in all of the zones.
func (b *claimBuilder) mayFallBackToOnDemand(listed offering.TypeSet, zones []string) bool {
	target := b.node.option.Target
	if target.Capacity.Key.CapacityType != v1.CapacitySpot {
		return false
	}
	available := false
	for _, c := range target.Template.CapacityPools {
		onDemand := target.Capacity.Key
		onDemand.Zone = c.Key.Zone
		onDemand.CapacityType = v1.CapacityOnDemand
		if c.Key != onDemand || !slices.Contains(zones, c.Key.Zone) {
			continue
		}
		if !b.allWouldDo(listed, c) {
			return false
		}
		available = available || !listed.And(c.Available).Empty()
	}
	return available
}

// allWouldDo reports whether each listed type that the capacity pool sells would serve the node's pods there.
// A claim allows every combination of its types, zones and capacity types, so one that would not do rules the capacity pool out.
func (b *claimBuilder) allWouldDo(listed offering.TypeSet, c *offering.CapacityPool) bool {
	n := b.node
	target := n.option.Target.In(c)
	suitable := topology.Equivalent(&n.option, target, purchasableForPods(n, target).And(listed), b.counters)
	for i := range listed.And(c.Sold).All() {
		if !suitable.Has(i) || !target.Room[i].Fits(&n.load) || c.Price[i] > b.maxPrice {
			return false
		}
	}
	return true
}

// claimRequests returns what the node's pods and daemons request together.
func claimRequests(n *nodeInfo) corev1.ResourceList {
	total := n.load
	for _, p := range n.AwaitedDaemons() {
		// Not every type of the claim need have a DaemonSet's devices, so its node must not wait for them.
		requests := p.Requests
		requests.Extended = nil
		total.Add(&requests, 1)
	}
	list := total.List()
	maps.DeleteFunc(list, func(name corev1.ResourceName, _ resource.Quantity) bool { return volume.IsAttachLimit(name) })
	return list
}

package scheduler

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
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

// ReplicaNodes returns the index of the snapshot, which is built on first need.
func (s *Scheduler) ReplicaNodes() cluster.ReplicaNodes { return s.replicaNodes() }

// likelyZone is the host's zone or, while EC2 has yet to answer, the one that its claim prefers.
func (h *host) likelyZone() string {
	zone := h.zone()
	if zone == "" && h.node != nil && h.node.Claim != nil && len(h.node.Claim.Spec.Zones) > 0 {
		return h.node.Claim.Spec.Zones[0]
	}
	return zone
}

// balancer moves new hosts between the zones that suit their pods equally.
type balancer struct {
	*run
	// planned holds where this run has planned replicas.
	planned replicaHosts
}

// replicaHosts holds the hosts on which each workload's replicas are planned.
type replicaHosts map[v1.Workload][]*host

// add notes the hosts that have got pods in some steps of the journal.
func (all replicaHosts) add(steps []step) {
	seen := sets.New[*host]()
	for _, st := range steps {
		if st.kind != putPods || seen.Has(st.host) {
			continue
		}
		seen.Insert(st.host)
		for _, w := range st.host.plannedWorkloads() {
			all[w] = append(all[w], st.host)
		}
	}
}

func (r *run) newBalancer() *balancer {
	b := &balancer{r, replicaHosts{}}
	b.planned.add(r.journal)
	return b
}

// plannedWorkloads returns those that have a replica planned on the host.
func (h *host) plannedWorkloads() []v1.Workload {
	var workloads []v1.Workload
	for _, p := range h.planned() {
		if p.Replica() && !slices.Contains(workloads, p.Workload()) {
			workloads = append(workloads, p.Workload())
		}
	}
	return workloads
}

// confinement counts, by zone, the workloads that would have all their replicas in that zone if the host were there.
func (b *balancer) confinement(h *host) map[string]int {
	confined := map[string]int{}
	for _, w := range h.plannedWorkloads() {
		if zone := b.onlyZone(w, h); zone != "" {
			confined[zone]++
		}
	}
	return confined
}

// onlyZone returns the zone that has all of the workload's replicas but those on one host, or "".
func (b *balancer) onlyZone(w v1.Workload, except *host) string {
	var span cluster.ZoneSpan
	spreads := func(h *host) bool {
		if h != except && !h.gone {
			span.Add(h.likelyZone())
		}
		return span.Several()
	}
	runsOn := func(n *cluster.Node) bool { return spreads(b.hostOf[n]) }
	if slices.ContainsFunc(b.planned[w], spreads) || slices.ContainsFunc(b.committed[w], spreads) || slices.ContainsFunc(b.replicaNodes().Of(w), runsOn) {
		return ""
	}
	return span.Only()
}

// balance moves a new host to the best zone within the margin: one that leaves the fewest of its
// workloads in a single zone, and of those the one in which its pool has the fewest nodes.
func (b *balancer) balance(h *host) {
	own := h.site.outlet
	if h.pinned || own.reservation != "" {
		return
	}
	confined := b.confinement(h)
	neighbours := func(o *outlet) int {
		if o == own {
			return h.pool.zones[o.zone] - 1
		}
		return h.pool.zones[o.zone]
	}
	compare := func(x, y *outlet) int {
		return cmp.Or(cmp.Compare(confined[x.zone], confined[y.zone]), cmp.Compare(neighbours(x), neighbours(y)))
	}
	outlets := h.site.template.acrossZones(own)
	if !slices.ContainsFunc(outlets, func(o *outlet) bool { return compare(o, own) < 0 }) {
		return
	}
	offers := b.offersAt(h, outlets)
	lowest := h.price
	for _, o := range offers {
		lowest = min(lowest, o.price)
	}
	offers = slices.DeleteFunc(offers, func(o offer) bool {
		return o.price > MaxBalancedPrice(own.capacityType, lowest) || compare(o.site.outlet, own) >= 0
	})
	if len(offers) > 0 {
		b.resize(h, slices.MinFunc(offers, func(x, y offer) int {
			return cmp.Or(compare(x.site.outlet, y.site.outlet), cmp.Compare(x.price, y.price))
		}))
	}
}

// acrossZones returns the outlets that differ from one in nothing but the zone, and that one itself.
func (t *template) acrossZones(like *outlet) []*outlet {
	return slices.DeleteFunc(slices.Clone(t.outlets), func(o *outlet) bool {
		key := like.outletKey
		key.zone = o.zone
		return key != o.outletKey
	})
}

// offersAt returns each outlet's cheapest offer that does as well for the host's pods, within the limits.
func (r *run) offersAt(h *host, outlets []*outlet) []offer {
	t, tallies := h.site.template, r.talliesOn(h)
	var offers []offer
	for _, o := range outlets {
		st := r.site(t, o, h.site.chosen)
		machines := alikeAt(h.site, h.machine, st, plainIf(h, suiting(h, st)).and(o.available), tallies)
		machines = machines.filter(func(i int) bool {
			return st.room[i].Fits(&h.load) && r.mayGrow(h, &t.machines[i].capacity, false, 1)
		})
		if made, ok := cheapest(st, machines); ok {
			offers = append(offers, made)
		}
	}
	return offers
}

package scheduler

import (
	"cmp"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// spotChoices is how many instance types a spot launch is left, where the pool has that many that hold the pod.
const spotChoices = 10

// offer is a new node as it is planned: one machine at one site.
type offer struct {
	site    *site
	machine int
	price   float64
	// kept are the other machines that must hold the same pods, so that EC2 has a choice.
	// The first few of them, as many as owed, are demanded by minValues.
	kept []int
	owed int
	// room is the least, and charge the most that counts against limits, of the machines that bind it.
	room, charge cluster.Resources
}

// newOffer returns the offer of a machine whose companions come from choices, or false if they
// cannot meet minValues.
func newOffer(st *site, machine int, choices bitset) (offer, bool) {
	t := st.template
	o := offer{site: st, machine: machine, price: st.outlet.price[machine], room: st.room[machine], charge: t.machines[machine].capacity}
	spot := st.outlet.capacityType == v1.CapacitySpot && choices.count() >= spotChoices
	if st.outlet.reservation != "" || len(t.minimums) == 0 && !spot {
		return o, true
	}
	companions := o.companions(choices)
	for _, m := range t.minimums {
		seen := map[string]bool{}
		note := func(i int) bool {
			value, ok := t.machines[i].Labels[m.key]
			if ok = ok && !seen[value]; ok {
				seen[value] = true
			}
			return ok
		}
		note(machine)
		for _, i := range o.kept {
			note(i)
		}
		for _, i := range companions {
			if len(seen) < m.values && note(i) {
				o.kept = append(o.kept, i)
				o.charge = o.charge.Max(t.machines[i].capacity)
			}
		}
		if len(seen) < m.values {
			return o, false
		}
	}
	o.owed = len(o.kept)
	for _, i := range companions {
		if spot && len(o.kept) < spotChoices-1 && !slices.Contains(o.kept, i) {
			o.kept = append(o.kept, i)
		}
	}
	for _, i := range o.kept {
		o.room = o.room.Min(st.room[i])
	}
	return o, true
}

// companions lists the other choices: first those that are as large, by price, and then the nearest in size.
func (o *offer) companions(choices bitset) []int {
	// Types of one size differ slightly in what they reserve, which is not worth a far larger companion.
	const asLarge = 0.99
	type smaller struct {
		machine int
		share   float64
	}
	ratio := func(have, of int64) float64 { return float64(have+1) / float64(of+1) }
	var companions []int
	var rest []smaller
	for _, i := range o.site.outlet.byPrice {
		if i == o.machine || !choices.has(i) {
			continue
		}
		room := &o.site.room[i]
		if share := min(ratio(room.CPU, o.room.CPU), ratio(room.Memory, o.room.Memory), ratio(room.Pods, o.room.Pods)); share < asLarge {
			rest = append(rest, smaller{i, share})
		} else if companions = append(companions, i); len(companions) == spotChoices && len(o.site.template.minimums) == 0 {
			return companions
		}
	}
	slices.SortFunc(rest, func(a, b smaller) int { return cmp.Or(cmp.Compare(b.share, a.share), a.machine-b.machine) })
	for _, s := range rest {
		companions = append(companions, s.machine)
	}
	return companions
}

// holding returns those of the machines that hold the load within the limits.
func (r *run) holding(st *site, machines bitset, load *cluster.Resources) bitset {
	t := st.template
	return machines.filter(func(i int) bool { return st.room[i].Fits(load) && r.affords(t.pool, &t.machines[i].capacity) })
}

// ceiling returns the most of each resource that any of the machines offers within the limits.
func (r *run) ceiling(st *site, machines bitset) cluster.Resources {
	var most cluster.Resources
	for i := range r.holding(st, machines, &most).all() {
		most = most.Max(st.room[i])
	}
	return most
}

// cheapest returns the cheapest offer among machines that are all available and hold the load.
func cheapest(st *site, machines bitset) (offer, bool) {
	for _, i := range st.outlet.byPrice {
		if machines.has(i) {
			return newOffer(st, i, machines)
		}
	}
	return offer{}, false
}

package scheduler

import (
	"cmp"
	"math"
	"slices"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// absorb lets one of the latest new nodes grow to take a group's pods, where that is
// cheaper than a node of their own.
func (r *run) absorb(groups []*group, l *lane) {
	// Many groups fill nodes of their own well.
	const mostGroups, latest = 8, 6
	opened := r.opened()
	if len(groups) > mostGroups {
		return
	}
	opened = opened[max(0, len(opened)-latest):]
	for _, g := range groups {
		for _, h := range opened {
			if g.left() == 0 || !slices.ContainsFunc(l.options, func(o option) bool { return o.site == h.site }) {
				continue
			}
			if count := r.admitted(g, h); count > 0 {
				r.grow(h, g, count, nearly*l.priceFor(&g.requests, count))
			}
		}
	}
}

// admitted returns how many of the group's pods the rules would let onto the host, given room.
func (r *run) admitted(g *group, h *host) int {
	if g.free() {
		return g.left()
	}
	const most = 256
	mark := r.mark()
	defer r.rollback(mark)
	for r.mark()-mark < most && g.left() > 0 && g.admits(h) {
		r.put(g, h, 1)
	}
	return r.mark() - mark
}

// priceFor returns the price of the cheapest node that holds some pods, or 0 if none does.
func (l *lane) priceFor(requests *cluster.Resources, count int) float64 {
	price := 0.0
	for _, c := range l.frontier {
		if (price == 0 || c.price < price) && c.room.FitCount(requests) >= count {
			price = c.price
		}
	}
	return price
}

// squeeze grows new nodes, at any price, for pods that cannot have one of their own: because of a
// limit, or because they must share a host with other pods. It reports whether it placed any.
func (r *run) squeeze(groups []*group) bool {
	before := r.mark()
	for _, h := range r.opened() {
		if anyLeft(groups) {
			r.squeezeInto(h, groups)
		}
	}
	return r.mark() > before
}

func (r *run) squeezeInto(h *host, groups []*group) {
	const mostRefusals = 16
	r.charge(h.pool, &h.charge, -1)
	ceiling := r.ceiling(h.site, plainIf(h, suiting(h, h.site).and(h.site.outlet.available)))
	r.charge(h.pool, &h.charge, 1)
	refusals := 0
	for _, g := range groups {
		for g.left() > 0 && !g.roomOnly && refusals < mostRefusals {
			spare := ceiling
			if spare.Add(&h.load, -1); !spare.Fits(&g.requests) || !g.variant.placement.accepts(h) || !g.admits(h) {
				break
			}
			if !r.take(g, h, g.left()) && !r.grow(h, g, 1, math.Inf(1)) {
				refusals++
				break
			}
		}
	}
}

// grow changes a new node to the cheapest type that also holds some pods of the group, and
// puts them there, unless that costs more than extra.
func (r *run) grow(h *host, g *group, count int, extra float64) bool {
	if extra <= 0 {
		return false
	}
	load := h.load
	load.Add(&g.requests, int64(count))
	machines := suiting(h, h.site).and(g.variant.placement.machinesAt(h.site)).and(h.site.outlet.available)
	machines = alike(h.site, h.machine, plainIf(h, machines), g.tallies(r.talliesOn(h)))
	r.charge(h.pool, &h.charge, -1)
	o, ok := cheapest(h.site, r.holding(h.site, machines, &load))
	r.charge(h.pool, &h.charge, 1)
	if !ok || o.price-h.price > extra {
		return false
	}
	mark := r.mark()
	r.resize(h, o)
	if !r.take(g, h, count) {
		r.rollback(mark)
	}
	return r.mark() > mark
}

// plainIf leaves out accelerated and bare-metal types, unless the host is planned with one.
func plainIf(h *host, machines bitset) bitset {
	plain := h.site.template.plain
	if !plain.has(h.machine) || slices.ContainsFunc(h.kept, func(i int) bool { return !plain.has(i) }) {
		return machines
	}
	return machines.and(plain)
}

// suiting returns the machines at a site that may be bought for every one of the host's pods.
func suiting(h *host, st *site) bitset {
	machines := st.viable
	if len(h.guests) == 0 {
		return machines.and(cmp.Or(h.standIn, &placement{tolerant: true}).machinesAt(st))
	}
	var last *placement
	for _, guest := range h.guests {
		if p := guest.placement; p != last {
			machines, last = machines.and(p.machinesAt(st)), p
		}
	}
	return machines
}

// tallies appends those that the group's pods add to or are judged by, hosts' own aside.
func (g *group) tallies(to []*tally) []*tally {
	add := func(t *tally) {
		if (!t.topology.perHost || len(t.daemons) > 0 || t.scope != nil && t.scope.filter != nil) && !slices.Contains(to, t) {
			to = append(to, t)
		}
	}
	for _, t := range g.counted {
		add(t)
	}
	for _, t := range g.repelling {
		add(t)
	}
	for i := range g.class.rules {
		add(g.class.rules[i].tally)
	}
	return to
}

// talliesOn returns the tallies for which it matters what the host is and where.
func (r *run) talliesOn(h *host) []*tally {
	tallies := slices.Concat(r.daemonTallies, r.exact)
	for _, guest := range h.guests {
		tallies = guest.group.tallies(tallies)
	}
	return tallies
}

// alike returns those of the machines that the tallies cannot tell from one machine of the site.
func alike(st *site, machine int, machines bitset, tallies []*tally) bitset {
	return alikeAt(st, machine, st, machines, tallies)
}

// alikeAt is alike for machines at another site of the same template.
func alikeAt(st *site, machine int, other *site, machines bitset, tallies []*tally) bitset {
	same := func(here, there bitset) {
		if here.has(machine) {
			machines = machines.and(there)
		} else {
			machines = machines.without(there)
		}
	}
	var keys []*topology
	for _, t := range tallies {
		if !t.topology.perHost && !slices.Contains(keys, t.topology) {
			keys = append(keys, t.topology)
		}
		if t.scope != nil && t.scope.filter != nil {
			same(t.scope.filter.matchingAt(st), t.scope.filter.matchingAt(other))
		}
		for i, d := range st.daemons {
			if slices.Contains(t.daemons, d.daemon) {
				same(d.machines, other.daemons[i].machines)
			}
		}
	}
	for _, t := range keys {
		want, had := st.label(machine, t.key)
		if requirement.OfType(t.key) {
			machines = machines.filter(func(i int) bool {
				value, has := other.label(i, t.key)
				return value == want && has == had
			})
		} else if value, has := other.label(machine, t.key); value != want || has != had {
			return nil
		}
	}
	return machines
}

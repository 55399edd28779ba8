package scheduler

import (
	"cmp"
	"encoding/binary"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/lp"
)

// stage is a set of offerings within which price alone decides. A pod is tried in a later stage
// only if no earlier one takes it.
type stage struct {
	// tier indexes the scheduler's tiers.
	tier         int
	capacityType string
	dedicated    bool
	// exotic admits accelerated and bare-metal types.
	exotic bool
}

func stagesOf(tiers int) []stage {
	var stages []stage
	for tier := range tiers {
		stages = append(stages,
			stage{tier, v1.CapacityReserved, false, true}, stage{tier, v1.CapacityReserved, true, true},
			stage{tier, v1.CapacitySpot, false, false}, stage{tier, v1.CapacityOnDemand, false, false},
			stage{tier, v1.CapacitySpot, false, true}, stage{tier, v1.CapacityOnDemand, false, true},
			stage{tier, v1.CapacityOnDemand, true, false}, stage{tier, v1.CapacityOnDemand, true, true},
		)
	}
	return stages
}

// lane is the choices that pods have in one stage. Pods that have the same choices are packed together,
// however their constraints are written.
type lane struct {
	options  []option
	extended []corev1.ResourceName
	// breadth counts the choices.
	breadth int
	// frontier holds the offers that no cheaper one at the same site beats on room, smallest first.
	frontier []*candidate
	surveyed bool
}

type option struct {
	site     *site
	machines bitset
}

// candidate is an offer with its room in the lane's dimensions.
type candidate struct {
	offer
	supply lp.Vector
}

// The dimensions of a lane's vectors. Its first extended resources follow.
const (
	dimCPU = iota
	dimMemory
	dimPods
	dimStorage
	dimNodes
	dimExtended
)

func (l *lane) vector(r *cluster.Resources) lp.Vector {
	v := lp.Vector{dimCPU: float64(r.CPU), dimMemory: float64(r.Memory), dimPods: float64(r.Pods), dimStorage: float64(r.Storage)}
	for i, name := range l.extended[:min(len(l.extended), lp.Dimensions-dimExtended)] {
		v[dimExtended+i] = float64(r.Get(name))
	}
	return v
}

// laneOf returns the group's lane in a stage, or nil if it has no choice there.
func (s *Scheduler) laneOf(g *group, in stage) *lane {
	l, known := g.variant.lanes[in]
	if known {
		return l
	}
	l = &lane{extended: g.class.extended}
	var id []byte
	for _, t := range s.tiers[in.tier] {
		if !g.variant.placement.considers(t) {
			continue
		}
		for _, st := range s.sitesFor(t, g.variant.placement, g.class.topologyKeys()) {
			if st.outlet.capacityType != in.capacityType || (st.outlet.tenancy == v1.TenancyDedicated) != in.dedicated {
				continue
			}
			machines := g.variant.placement.machinesAt(st).and(st.viable).and(st.outlet.available)
			if !in.exotic {
				machines = machines.and(t.plain)
			}
			if machines.empty() {
				continue
			}
			l.options, l.breadth = append(l.options, option{st, machines}), l.breadth+machines.count()
			id = appendNumbers(id, int64(st.id))
			for _, word := range machines {
				id = binary.LittleEndian.AppendUint64(id, word)
			}
		}
	}
	for _, name := range l.extended {
		id = appendStrings(id, string(name))
	}
	switch {
	case len(l.options) == 0:
		l = nil
	case s.lanes[string(id)] != nil:
		l = s.lanes[string(id)]
	default:
		s.lanes[string(id)] = l
	}
	g.variant.lanes[in] = l
	return l
}

// considers rules out a template by its taints and fixed labels, which spares building it.
func (p *placement) considers(t *template) bool {
	for key, value := range t.labels {
		if !p.permits(key, value) {
			return false
		}
	}
	return p.untolerated(t.taints) == nil
}

// survey finds the frontier.
func (l *lane) survey() {
	if l.surveyed {
		return
	}
	l.surveyed = true
	for _, o := range l.options {
		var best []lp.Vector
		for _, i := range o.site.outlet.byPrice {
			if !o.machines.has(i) {
				continue
			}
			room := l.vector(&o.site.room[i])
			if slices.ContainsFunc(best, func(b lp.Vector) bool { return covers(&b, &room) }) {
				continue
			}
			if made, ok := newOffer(o.site, i, o.machines); ok {
				best = append(best, room)
				l.frontier = append(l.frontier, l.candidate(made))
			}
		}
	}
	smallestFirst(l.frontier)
}

func (l *lane) candidate(o offer) *candidate {
	c := &candidate{offer: o, supply: l.vector(&o.room)}
	c.supply[dimNodes] = 1
	return c
}

func smallestFirst(candidates []*candidate) {
	slices.SortStableFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.site.template.machines[a.machine].capacity.CPU, b.site.template.machines[b.machine].capacity.CPU), cmp.Compare(a.price, b.price))
	})
}

func covers(have, want *lp.Vector) bool {
	for d := range have {
		if have[d] < want[d] {
			return false
		}
	}
	return true
}

// usable reports whether the run may launch one more node at the site.
func (r *run) usable(st *site) bool {
	return r.launches(st.template) && r.hasSlot(st.outlet) && r.nodesLeft(st.template.pool) > 0
}

// tailored returns offers made for one pod. They stand in where the frontier has none for it,
// because of a limit, minValues or a rule about a label of the instance type.
func (r *run) tailored(l *lane, g *group) []*candidate {
	const mostPerSite = 32
	var candidates []*candidate
	for _, o := range l.options {
		if !r.usable(o.site) {
			continue
		}
		machines, found := r.holding(o.site, o.machines, &g.requests), 0
		for _, i := range o.site.outlet.byPrice {
			if !machines.has(i) || !r.welcomes(offer{site: o.site, machine: i}, g) {
				continue
			}
			made, ok := newOffer(o.site, i, alike(o.site, i, machines, g.tallies(nil)))
			if !ok {
				break
			}
			candidates = append(candidates, l.candidate(made))
			if found++; found == mostPerSite {
				break
			}
		}
	}
	smallestFirst(candidates)
	return candidates
}

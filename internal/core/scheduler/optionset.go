package scheduler

import (
	"cmp"
	"encoding/binary"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/lp"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// priorityTier is a set of offerings within which price alone decides. A pod is tried in a later tier
// only if no earlier one takes it.
type priorityTier struct {
	// templateGroup indexes optionSets.templateGroups.
	templateGroup int
	capacityType  string
	dedicated     bool
	// plainOnly leaves out accelerated and bare-metal types.
	plainOnly bool
}

// optionSets works out what may be bought for a batch in each tier.
type optionSets struct {
	// templateGroups holds the templates that are equal in pool weight and revision rank, the best group first.
	templateGroups [][]*offering.Template
	tiers          []priorityTier
	byKey          map[string]*optionSet
}

func newOptionSets(sorted []*offering.Template) *optionSets {
	s := &optionSets{byKey: map[string]*optionSet{}}
	for i, t := range sorted {
		if i == 0 || compareTemplates(sorted[i-1], t) != 0 {
			s.templateGroups = append(s.templateGroups, nil)
		}
		last := len(s.templateGroups) - 1
		s.templateGroups[last] = append(s.templateGroups[last], t)
	}
	for group := range s.templateGroups {
		for _, tier := range []priorityTier{
			{capacityType: v1.CapacityReserved},
			{capacityType: v1.CapacityReserved, dedicated: true},
			{capacityType: v1.CapacitySpot, plainOnly: true},
			{capacityType: v1.CapacityOnDemand, plainOnly: true},
			{capacityType: v1.CapacitySpot},
			{capacityType: v1.CapacityOnDemand},
			{capacityType: v1.CapacityOnDemand, dedicated: true, plainOnly: true},
			{capacityType: v1.CapacityOnDemand, dedicated: true},
		} {
			tier.templateGroup = group
			s.tiers = append(s.tiers, tier)
		}
	}
	return s
}

// of returns the batch's option set in a tier, or nil if nothing there suits it. Equal sets are the same pointer.
func (s *optionSets) of(b *podBatch, tier priorityTier) *optionSet {
	set, known := b.relaxation.optionSets[tier]
	if known {
		return set
	}
	if choices := s.choicesFor(b, tier); len(choices) > 0 {
		set = s.intern(&optionSet{choices: choices, extended: b.class.extended})
	}
	b.relaxation.optionSets[tier] = set
	return set
}

func (s *optionSets) choicesFor(b *podBatch, tier priorityTier) []offering.Choices {
	var choices []offering.Choices
	constraints := b.relaxation.constraints
	for _, t := range s.templateGroups[tier.templateGroup] {
		if constraints.RulesOut(t) {
			continue
		}
		for _, target := range constraints.Targets(t, b.class.topologyKeys()) {
			key := &target.Capacity.Key
			dedicated := key.Tenancy == v1.TenancyDedicated
			if key.CapacityType != tier.capacityType || dedicated != tier.dedicated {
				continue
			}
			types := constraints.Purchasable(target).And(target.Viable).And(target.Capacity.Available)
			if tier.plainOnly {
				types = types.And(t.Plain)
			}
			if !types.Empty() {
				choices = append(choices, offering.Choices{Target: target, Types: types})
			}
		}
	}
	return choices
}

// intern returns the first set that was equal to this one.
func (s *optionSets) intern(set *optionSet) *optionSet {
	var key filter.Key
	for _, c := range set.choices {
		set.breadth += c.Types.Len()
		key = key.Numbers(int64(c.Target.ID))
		for _, word := range c.Types {
			key = binary.LittleEndian.AppendUint64(key, word)
		}
	}
	for _, name := range set.extended {
		key = key.Strings(string(name))
	}
	if s.byKey[string(key)] == nil {
		s.byKey[string(key)] = set
	}
	return s.byKey[string(key)]
}

// packingGroup is batches that have the same option set.
type packingGroup struct {
	set     *optionSet
	batches []*podBatch
}

// group sorts the batches that may get new nodes in the tier by their option set. The narrowest
// set comes first, since the pods of the others can fill the gaps on its nodes.
func (s *optionSets) group(batches []*podBatch, tier priorityTier) []packingGroup {
	var groups []packingGroup
	indexOf := map[*optionSet]int{}
	// Neighbouring batches mostly have one class, so the last answer saves most lookups.
	var last *relaxation
	var set *optionSet
	for _, b := range batches {
		if b.left() == 0 || b.mode.noNewNode {
			continue
		}
		if b.relaxation != last {
			last = b.relaxation
			set = s.of(b, tier)
		}
		if set == nil {
			continue
		}
		i, known := indexOf[set]
		if !known {
			i = len(groups)
			indexOf[set] = i
			groups = append(groups, packingGroup{set: set})
		}
		groups[i].batches = append(groups[i].batches, b)
	}
	slices.SortStableFunc(groups, func(a, b packingGroup) int {
		return cmp.Or(cmp.Compare(len(b.set.extended), len(a.set.extended)), cmp.Compare(a.set.breadth, b.set.breadth))
	})
	return groups
}

// optionSet is what may be bought for some pods in one tier. Pods that have the same set are packed
// together, however their constraints are written.
type optionSet struct {
	choices []offering.Choices
	// extended names the extended resources that the pods request.
	extended []corev1.ResourceName
	// breadth counts the types of all choices.
	breadth int

	pareto      []*nodeOption
	paretoKnown bool
}

// nodeOption is an option with its room in the dimensions of an option set.
type nodeOption struct {
	option offering.Option
	supply lp.Vector
}

// The dimensions of an option set's vectors.
const (
	dimCPU = iota
	dimMemory
	dimPods
	dimStorage
	// dimNodes makes a resource of the node itself, for pods that need many nodes whatever their size.
	dimNodes
	// dimExtended is the first of the extended resources. Those that do not fit a vector are not priced.
	dimExtended
)

func (s *optionSet) vector(r *cluster.Resources) lp.Vector {
	v := lp.Vector{dimCPU: float64(r.CPU), dimMemory: float64(r.Memory), dimPods: float64(r.Pods), dimStorage: float64(r.Storage)}
	for i, name := range s.extended[:min(len(s.extended), lp.Dimensions-dimExtended)] {
		v[dimExtended+i] = float64(r.Get(name))
	}
	return v
}

func (s *optionSet) nodeOption(o offering.Option) *nodeOption {
	supply := s.vector(&o.Room)
	supply[dimNodes] = 1
	return &nodeOption{o, supply}
}

// paretoOptions returns the options for which no cheaper one at the same target has as much of everything, smallest first.
func (s *optionSet) paretoOptions() []*nodeOption {
	if s.paretoKnown {
		return s.pareto
	}
	s.paretoKnown = true
	for _, c := range s.choices {
		var cheaper []lp.Vector
		for _, i := range c.Target.Capacity.ByPrice {
			if !c.Types.Has(i) {
				continue
			}
			room := s.vector(&c.Target.Room[i])
			if slices.ContainsFunc(cheaper, func(other lp.Vector) bool { return other.Covers(&room) }) {
				continue
			}
			if o, ok := c.Target.Option(i, c.Types); ok {
				cheaper = append(cheaper, room)
				s.pareto = append(s.pareto, s.nodeOption(o))
			}
		}
	}
	sortSmallestFirst(s.pareto)
	return s.pareto
}

// cheapestPriceFor returns the price of the cheapest node that holds so many pods, or 0 if none does.
func (s *optionSet) cheapestPriceFor(requests *cluster.Resources, count int) float64 {
	price := 0.0
	for _, o := range s.paretoOptions() {
		cheaper := price == 0 || o.option.Price < price
		if cheaper && o.option.Room.FitCount(requests) >= count {
			price = o.option.Price
		}
	}
	return price
}

func (s *optionSet) hasTarget(t *offering.Target) bool {
	return slices.ContainsFunc(s.choices, func(c offering.Choices) bool { return c.Target == t })
}

func sortSmallestFirst(options []*nodeOption) {
	cpus := func(o *offering.Option) int64 { return o.Target.Template.Types[o.Type].Capacity.CPU }
	slices.SortStableFunc(options, func(a, b *nodeOption) int {
		return cmp.Or(cmp.Compare(cpus(&a.option), cpus(&b.option)), cmp.Compare(a.option.Price, b.option.Price))
	})
}

package scheduler

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/volume"
)

// preferences is a set of a class's preferences, with a bit for each. A lower bit is a more important one.
type preferences uint32

const (
	// maxPreferences bounds the number of relaxations. The least important preferences beyond it are ignored.
	maxPreferences = 16
	// launchableDomainsBit is the bit of podClass.countLaunchableDomains, which is given up after all others.
	launchableDomainsBit preferences = 1 << maxPreferences
	// ignoredBit is in no relaxation.
	ignoredBit = launchableDomainsBit << 1
)

// A pod weighs its own preferences from 1 to 100. Those that have no weight outrank them, in this order.
const (
	scheduleAnywayWeight = 101 + iota
	softTaintsWeight
	failedLaunchWeight
)

type preferredSelector struct {
	selector filter.Selector
	bit      preferences
}

// relaxation is a class with some of its preferences taken as requirements, and the others dropped.
type relaxation struct {
	constraints *filter.Constraints
	// optionSets caches what may be bought for it in each tier.
	optionSets map[priorityTier]*optionSet
}

// rankPreferences gives each of the pod's preferences its bit, and lists the class's levels.
// awayFromFailures are further preferred selectors.
func (class *podClass) rankPreferences(p *cluster.Pod, awayFromFailures []filter.Selector, softTaints bool) {
	type preference struct {
		weight int32
		setBit func(preferences)
	}
	var all []preference
	addSelector := func(weight int32, s filter.Selector) {
		i := len(class.preferredSelectors)
		class.preferredSelectors = append(class.preferredSelectors, preferredSelector{selector: s})
		all = append(all, preference{weight, func(bit preferences) { class.preferredSelectors[i].bit = bit }})
	}
	if softTaints {
		all = append(all, preference{softTaintsWeight, func(bit preferences) { class.avoidSoftTaints = bit }})
	}
	for _, s := range awayFromFailures {
		addSelector(failedLaunchWeight, s)
	}
	if a := p.Spec.Affinity; a != nil && a.NodeAffinity != nil {
		for _, t := range a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			addSelector(t.Weight, filter.NewSelector("its preferred node affinity", t.Preference))
		}
	}
	for i, t := range p.TopologyTerms {
		if t.Preferred {
			all = append(all, preference{cmp.Or(t.Weight, scheduleAnywayWeight), func(bit preferences) { class.topology[i].Preference = uint32(bit) }})
		} else if t.Kind == cluster.Spread {
			class.countLaunchableDomains = launchableDomainsBit
		}
	}
	slices.SortStableFunc(all, func(a, b preference) int { return cmp.Compare(b.weight, a.weight) })
	for i, ranked := range all {
		if i < maxPreferences {
			ranked.setBit(1 << i)
		} else {
			ranked.setBit(ignoredBit)
		}
	}
	class.listLevels(min(len(all), maxPreferences))
}

// listLevels lists the sets of n preferences to try. They are chosen so that a preference that cannot be met does not
// take the others with it. For three, from A to the least important C, they are ABC, AB, AC, BC, A, B, C and none.
func (class *podClass) listLevels(n int) {
	try := func(set preferences) {
		set |= class.countLaunchableDomains
		if !slices.Contains(class.levels, set) {
			class.levels = append(class.levels, set)
		}
	}
	all := preferences(1)<<n - 1
	try(all)
	for i := n - 1; i >= 0; i-- {
		try(all &^ (1 << i)) // All but one.
	}
	for i := n - 1; i > 0; i-- {
		try(1<<i - 1) // The i most important.
	}
	for i := range n {
		try(1 << i) // Only one.
	}
	try(0)
	if class.countLaunchableDomains != 0 {
		class.levels = append(class.levels, 0)
	}
}

// preferencesAt returns the preferences to keep at a level, or false if the class has fewer levels.
// It holds back the last level of a class that has a required spread, which is for placeOverExistingDomains.
func (class *podClass) preferencesAt(level int) (preferences, bool) {
	if level >= len(class.levels) {
		return 0, false
	}
	kept := class.levels[level]
	heldBack := class.countLaunchableDomains != 0 && kept&class.countLaunchableDomains == 0
	return kept, !heldBack
}

// relaxedTo returns the class with the kept preferences as requirements.
func (class *podClass) relaxedTo(kept preferences) *relaxation {
	if r := class.relaxations[kept]; r != nil {
		return r
	}
	spec := class.required
	spec.Taints.AvoidSoft = kept&class.avoidSoftTaints != 0
	spec.Devices = slices.ContainsFunc(class.extended, func(name corev1.ResourceName) bool { return !volume.IsAttachLimit(name) })
	for _, preferred := range class.preferredSelectors {
		if kept&preferred.bit != 0 {
			spec.Selectors = append(slices.Clip(spec.Selectors), preferred.selector)
		}
	}
	if class.relaxations == nil {
		class.relaxations = map[preferences]*relaxation{}
	}
	class.relaxations[kept] = &relaxation{constraints: filter.New(spec), optionSets: map[priorityTier]*optionSet{}}
	return class.relaxations[kept]
}

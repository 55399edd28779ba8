package offering

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// SpotTypes is how many instance types a spot launch leaves EC2 to choose from, where the pool has that many.
// With few types, EC2 must take capacity that is scarce and soon interrupted.
const SpotTypes = 10

// asLargeShare is the share of a type's room from which another counts as equally large. Types of one size
// differ slightly in what they reserve, which is no reason to fall back to a far larger one.
const asLargeShare = 0.99

// Option is a new node as it is planned: one instance type at one target.
type Option struct {
	Target *Target
	// Type indexes the template's Types.
	Type  int
	Price float64
	// Fallbacks are other types that must hold the same pods, so that EC2 has a choice.
	Fallbacks []int
	// Room is the least that the type and its fallbacks have for pods.
	Room cluster.Resources
	// Charge is what counts against limits: the most capacity of the type and its required fallbacks.
	Charge cluster.Resources

	// minValuesCount is how many of the first Fallbacks minValues demands. The rest are there for spot.
	minValuesCount int
}

// RequiredFallbacks returns the fallbacks that minValues demands. Every claim for the option lists them.
func (o *Option) RequiredFallbacks() []int { return o.Fallbacks[:o.minValuesCount] }

// Option returns the option of a type, with fallbacks from among the allowed types. It returns false if they cannot meet minValues.
func (t *Target) Option(typ int, allowed TypeSet) (Option, bool) {
	o := Option{Target: t, Type: typ, Price: t.Capacity.Price[typ], Room: t.Room[typ], Charge: t.Template.Types[typ].Capacity}
	diversifySpot := t.Capacity.Key.CapacityType == v1.CapacitySpot && allowed.Len() >= SpotTypes
	needsFallbacks := diversifySpot || len(t.Template.MinValues) > 0
	if !needsFallbacks || t.Capacity.Key.ReservationID != "" {
		return o, true
	}
	candidates := o.rankFallbacks(allowed)
	for _, m := range t.Template.MinValues {
		if !o.addFallbacksFor(m, candidates) {
			return o, false
		}
	}
	o.minValuesCount = len(o.Fallbacks)
	for _, i := range candidates {
		if diversifySpot && len(o.Fallbacks) < SpotTypes-1 && !slices.Contains(o.Fallbacks, i) {
			o.Fallbacks = append(o.Fallbacks, i)
		}
	}
	for _, i := range o.Fallbacks {
		o.Room = o.Room.Min(t.Room[i])
	}
	return o, true
}

// Cheapest returns the option of the cheapest available type among the allowed ones, or false.
func (t *Target) Cheapest(allowed TypeSet) (Option, bool) {
	for _, i := range t.Capacity.ByPrice {
		if allowed.Has(i) {
			return t.Option(i, allowed)
		}
	}
	return Option{}, false
}

// addFallbacksFor adds candidates that bring new values of the label, and reports whether the option then spans enough.
func (o *Option) addFallbacksFor(m MinValues, candidates []int) bool {
	types, values := o.Target.Template.Types, sets.New[string]()
	for _, i := range append([]int{o.Type}, o.Fallbacks...) {
		if value, ok := types[i].Catalog.Labels[m.Key]; ok {
			values.Insert(value)
		}
	}
	for _, i := range candidates {
		if values.Len() >= m.Count {
			break
		}
		if value, ok := types[i].Catalog.Labels[m.Key]; ok && !values.Has(value) {
			values.Insert(value)
			o.Fallbacks = append(o.Fallbacks, i)
			o.Charge = o.Charge.Max(types[i].Capacity)
		}
	}
	return values.Len() >= m.Count
}

// rankFallbacks lists the other allowed types: first those that are as large, by price, and then the smaller ones, largest first.
func (o *Option) rankFallbacks(allowed TypeSet) []int {
	type smallerType struct {
		index int
		share float64
	}
	ratio := func(have, of int64) float64 { return float64(have+1) / float64(of+1) }
	var ranked []int
	var smaller []smallerType
	for _, i := range o.Target.Capacity.ByPrice {
		if i == o.Type || !allowed.Has(i) {
			continue
		}
		room := &o.Target.Room[i]
		share := min(ratio(room.CPU, o.Room.CPU), ratio(room.Memory, o.Room.Memory), ratio(room.Pods, o.Room.Pods))
		if share < asLargeShare {
			smaller = append(smaller, smallerType{i, share})
			continue
		}
		ranked = append(ranked, i)
		if len(ranked) == SpotTypes && len(o.Target.Template.MinValues) == 0 {
			return ranked
		}
	}
	slices.SortFunc(smaller, func(a, b smallerType) int { return cmp.Or(cmp.Compare(b.share, a.share), a.index-b.index) })
	for _, s := range smaller {
		ranked = append(ranked, s.index)
	}
	return ranked
}

package offering

import (
	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// findAsked notes which opt-in capacity the pool buys for pods that ask for none themselves.
func (t *Template) findAsked() {
	t.asked = catalog.OptedInByPool(&t.Revision.Spec)
	// The controller gives no target revision to a pool whose requirements leave only opt-in capacity. Where such
	// a pool has one all the same, it was stored before that rule, and goes on buying the least that it needs.
	if t.Pool.Status.Rollout.TargetRevision != "" {
		needed, _ := catalog.MissingOptIns(&t.Revision.Spec, t.ClassTypes())
		t.asked.Kinds |= needed
	}
	t.askedTypes = t.all.Filter(func(i int) bool { return t.asked.Missing(t.Types[i].Catalog, "") == 0 })
}

// Unasked returns the kinds of opt-in capacity that the type is here, and that neither its pool nor the pod asks for.
func (t *Target) Unasked(typ int, byPod *catalog.OptedIn) catalog.OptIn {
	it, capacityType := t.Template.Types[typ].Catalog, t.Capacity.Key.CapacityType
	return t.Template.asked.Missing(it, capacityType) & byPod.Missing(it, capacityType)
}

// WithoutUnasked returns the types without the opt-in capacity that neither the pool nor the pod asks for.
func (t *Target) WithoutUnasked(types TypeSet, byPod *catalog.OptedIn) TypeSet {
	byPool := types.And(t.Template.askedTypes)
	if t.Capacity.Key.CapacityType == v1.CapacitySpot && t.Template.asked.Kinds&catalog.Spot == 0 {
		byPool = nil
	}
	if byPod.Empty() {
		return byPool
	}
	return byPool.Or(types.Without(byPool).Filter(func(i int) bool { return t.Unasked(i, byPod) == 0 }))
}

package launch

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

const (
	// maxTypes is the size of request that is known to work in every region.
	maxTypes = 60
	// maxClaims bounds what one call takes from the account's bucket of instance launches.
	maxClaims = 100
)

// batches groups claims that the same request can serve, in order of first appearance.
func batches(claims []*v1.NodeClaim) [][]*v1.NodeClaim {
	var all [][]*v1.NodeClaim
	filling := map[string]int{}
	for _, claim := range claims {
		s := &claim.Spec
		key := fmt.Sprint(s.Revision, sorted(s.InstanceTypes), preferredZone(claim), sorted(s.Zones), sorted(s.CapacityTypes), s.Labels, wantsEFA(s))
		at, ok := filling[key]
		if !ok || len(all[at]) == maxClaims {
			at = len(all)
			filling[key] = at
			all = append(all, nil)
		}
		all[at] = append(all[at], claim)
	}
	return all
}

func sorted(values []string) []string { return slices.Sorted(slices.Values(values)) }

func wantsEFA(spec *v1.NodeClaimSpec) bool {
	amount := spec.Requests[catalog.ResourceEFA]
	return amount.Sign() > 0
}

// choice is one offering of one type.
type choice struct {
	instanceType *catalog.InstanceType
	offering     catalog.Offering
}

// choose returns the offerings to ask for, cheapest first and all of one capacity
// type: reserved while there is a place, then spot, then on-demand.
func choose(spec *v1.NodeClaimSpec, types []*catalog.InstanceType) []choice {
	byCapacity := map[string][]choice{}
	for _, c := range available(spec, types) {
		byCapacity[c.offering.CapacityType] = append(byCapacity[c.offering.CapacityType], c)
	}
	if reserved := byCapacity[v1.CapacityReserved]; len(reserved) > 0 {
		return requestable(reserved)
	}
	onDemand := byCapacity[v1.CapacityOnDemand]
	ceiling := math.Inf(1)
	if len(onDemand) > 0 {
		ceiling = onDemand[0].offering.Price
	}
	// Spot that costs more than on-demand would be worse in every way.
	spot := slices.DeleteFunc(byCapacity[v1.CapacitySpot], func(c choice) bool { return c.offering.Price > ceiling })
	if len(spot) > 0 {
		return requestable(spot)
	}
	return requestable(onDemand)
}

// available returns the offerings that the claim allows and that are not backed off, cheapest first.
func available(spec *v1.NodeClaimSpec, types []*catalog.InstanceType) []choice {
	var choices []choice
	for _, it := range types {
		if !slices.Contains(spec.InstanceTypes, it.Shape.Name) {
			continue
		}
		for _, o := range it.Offerings {
			full := o.CapacityType == v1.CapacityReserved && o.ReservationSlots <= 0
			if !o.Unavailable && !full && slices.Contains(spec.Zones, o.Zone) &&
				slices.Contains(spec.CapacityTypes, o.CapacityType) && o.AgreesWith(spec.Labels) {
				choices = append(choices, choice{it, o})
			}
		}
	}
	slices.SortStableFunc(choices, func(a, b choice) int { return cmp.Compare(a.offering.Price, b.offering.Price) })
	return choices
}

// requestable keeps what one call can hold. Each type and zone may appear once. Tenancy
// and partition are not in EC2's reply, so they are the same throughout. So is the kind of
// reservation, and a Capacity Block has a call to itself.
func requestable(choices []choice) []choice {
	type pool struct{ instanceType, zone string }
	var kept []choice
	types := sets.New[string]()
	pools := sets.New[pool]()
	for _, c := range choices {
		first := choices[0].offering
		name := c.instanceType.Shape.Name
		kind := c.offering.ReservationKind()
		likeFirst := kind == first.ReservationKind() && c.offering.AgreesWith(placement(first))
		secondBlock := kind == catalog.ReservationBlock && len(kept) > 0
		tooManyTypes := !types.Has(name) && types.Len() == maxTypes
		if !likeFirst || secondBlock || tooManyTypes || pools.Has(pool{name, c.offering.Zone}) {
			continue
		}
		types.Insert(name)
		pools.Insert(pool{name, c.offering.Zone})
		kept = append(kept, c)
	}
	return kept
}

// placement returns the offering's labels that the launch template decides.
func placement(o catalog.Offering) map[string]string {
	labels := map[string]string{}
	for _, key := range []string{v1.LabelTenancy, v1.LabelPlacementGroupPartition} {
		if value, ok := o.Labels[key]; ok {
			labels[key] = value
		}
	}
	return labels
}

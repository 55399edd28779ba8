package catalog

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// reservedShare scales the price of a reserved offering. The reservation is paid for whether or
// not it is used, so it counts as free, while a smaller type still counts as cheaper than a larger.
const reservedShare = 1e-7

// outlet is an offering without its price. Its labels are shared by all types.
type outlet struct {
	Offering
	// onlyType is the one type that a reservation holds.
	onlyType string
}

type outlets []outlet

// newOutlets lists the ways in which the revision can buy an instance.
func newOutlets(region string, rev *v1.NodePoolRevisionSpec) outlets {
	zoneIDs := map[string]string{}
	for _, subnet := range rev.Resolved.Subnets {
		zoneIDs[subnet.Zone] = subnet.ZoneID
	}
	var all outlets
	for _, zone := range slices.Sorted(maps.Keys(zoneIDs)) {
		for _, place := range placements(rev) {
			place[corev1.LabelTopologyRegion] = region
			place[corev1.LabelTopologyZone] = zone
			place[v1.LabelZoneID] = zoneIDs[zone]
			all = append(all, outletsAt(place, rev)...)
		}
	}
	return all
}

func outletsAt(place map[string]string, rev *v1.NodePoolRevisionSpec) outlets {
	zone := place[corev1.LabelTopologyZone]
	sell := func(capacityType, tenancy string) outlet {
		labels := maps.Clone(place)
		labels[v1.LabelCapacityType], labels[v1.LabelTenancy] = capacityType, tenancy
		return outlet{Offering: Offering{Zone: zone, CapacityType: capacityType, Labels: labels}}
	}
	var all outlets
	for _, r := range rev.Resolved.CapacityReservations {
		if r.Zone != zone {
			continue
		}
		o := sell(v1.CapacityReserved, r.Tenancy)
		o.onlyType, o.ReservationID = r.InstanceType, r.ID
		o.Labels[v1.LabelReservationID] = r.ID
		o.Labels[v1.LabelReservationType] = "default"
		if r.Block {
			o.Labels[v1.LabelReservationType] = string(ReservationBlock)
		}
		o.Labels[v1.LabelReservationInterruptible] = strconv.FormatBool(r.Interruptible)
		all = append(all, o)
	}
	for _, tenancy := range tenancies(rev) {
		if tenancy == v1.TenancyDefault {
			all = append(all, sell(v1.CapacitySpot, tenancy))
		}
		all = append(all, sell(v1.CapacityOnDemand, tenancy))
	}
	return all
}

// tenancies returns the default tenancy first. Dedicated instances carry a fee for the whole
// region, so they are offered only where the pool or its launch template speaks of tenancy.
func tenancies(rev *v1.NodePoolRevisionSpec) []string {
	base := rev.Resolved.LaunchTemplate
	switch {
	case mentions(&rev.Template, v1.LabelTenancy):
		return []string{v1.TenancyDefault, v1.TenancyDedicated}
	case base != nil && base.Tenancy == v1.TenancyDedicated:
		return []string{v1.TenancyDedicated}
	}
	return []string{v1.TenancyDefault}
}

// placements returns the labels of each place in the class's placement group. EC2 spreads
// instances over partitions by itself, unless the pool names the partition label.
func placements(rev *v1.NodePoolRevisionSpec) []map[string]string {
	group := rev.Resolved.PlacementGroup
	if group == nil {
		return []map[string]string{{}}
	}
	if group.Partitions == 0 || !mentions(&rev.Template, v1.LabelPlacementGroupPartition) {
		return []map[string]string{{v1.LabelPlacementGroupID: group.ID}}
	}
	places := make([]map[string]string, group.Partitions)
	for i := range places {
		places[i] = map[string]string{v1.LabelPlacementGroupID: group.ID, v1.LabelPlacementGroupPartition: strconv.Itoa(i + 1)}
	}
	return places
}

func mentions(t *v1.NodeTemplate, key string) bool {
	_, labelled := t.Metadata.Labels[key]
	return labelled || slices.ContainsFunc(t.Spec.Requirements, func(r v1.Requirement) bool { return r.Key == key })
}

// offerings returns the outlets that sell a shape, at market prices.
func (all outlets) offerings(m *Market, shape *Shape) []Offering {
	onDemand, priced := m.OnDemand[shape.Name]
	offerings := make([]Offering, 0, len(all))
	for _, out := range all {
		o, sold := out.Offering, slices.Contains(m.Zones[shape.Name], out.Zone)
		o.Price = onDemand
		if o.Labels[v1.LabelTenancy] == v1.TenancyDedicated {
			o.Price = m.dedicatedPrice(shape)
		}
		switch o.CapacityType {
		case v1.CapacityReserved:
			sold = out.onlyType == shape.Name
			o.ReservationSlots = m.ReservationSlots[o.ReservationID]
		case v1.CapacitySpot:
			o.Price = m.Spot[shape.Name][o.Zone]
			sold = sold && shape.Spot && o.Price > 0
		default:
			sold = sold && priced
		}
		if sold {
			offerings = append(offerings, o)
		}
	}
	return offerings
}

func discountReserved(offerings []Offering) {
	for i := range offerings {
		if offerings[i].CapacityType == v1.CapacityReserved {
			offerings[i].Price *= reservedShare
		}
	}
}

package catalog

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// reservedPriceFactor scales the price of a reserved offering. The reservation is paid for whether or
// not it is used, so it counts as free, while a smaller type still counts as cheaper than a larger.
const reservedPriceFactor = 1e-7

// offeringTemplate is an offering without its type and price. All types share its labels.
type offeringTemplate struct {
	offering Offering
	// onlyType is the one type that a reservation holds.
	onlyType string
}

type offeringTemplates []offeringTemplate

// newOfferingTemplates lists the ways in which the revision can buy an instance.
func newOfferingTemplates(region string, rev *v1.NodePoolRevisionSpec) offeringTemplates {
	zoneIDs := map[string]string{}
	for _, subnet := range rev.Resolved.Subnets {
		zoneIDs[subnet.Zone] = subnet.ZoneID
	}
	var all offeringTemplates
	for _, zone := range slices.Sorted(maps.Keys(zoneIDs)) {
		for _, location := range placementLabels(rev) {
			location[corev1.LabelTopologyRegion] = region
			location[corev1.LabelTopologyZone] = zone
			location[v1.LabelZoneID] = zoneIDs[zone]
			all = append(all, offeringTemplatesAt(location, rev)...)
		}
	}
	return all
}

func offeringTemplatesAt(location map[string]string, rev *v1.NodePoolRevisionSpec) offeringTemplates {
	zone := location[corev1.LabelTopologyZone]
	newTemplate := func(capacityType, tenancy string) offeringTemplate {
		labels := maps.Clone(location)
		labels[v1.LabelCapacityType] = capacityType
		labels[v1.LabelTenancy] = tenancy
		return offeringTemplate{offering: Offering{Zone: zone, CapacityType: capacityType, Labels: labels}}
	}
	var all offeringTemplates
	for _, r := range rev.Resolved.CapacityReservations {
		if r.Zone != zone {
			continue
		}
		o := newTemplate(v1.CapacityReserved, r.Tenancy)
		o.onlyType = r.InstanceType
		o.offering.ReservationID = r.ID
		o.offering.Labels[v1.LabelReservationID] = r.ID
		o.offering.Labels[v1.LabelReservationType] = "default"
		if r.Block {
			o.offering.Labels[v1.LabelReservationType] = string(ReservationBlock)
		}
		o.offering.Labels[v1.LabelReservationInterruptible] = strconv.FormatBool(r.Interruptible)
		all = append(all, o)
	}
	for _, tenancy := range tenancies(rev) {
		if tenancy == v1.TenancyDefault {
			all = append(all, newTemplate(v1.CapacitySpot, tenancy))
		}
		all = append(all, newTemplate(v1.CapacityOnDemand, tenancy))
	}
	return all
}

// tenancies returns the default tenancy first. Dedicated instances carry a fee for the whole
// region, so they are offered only where the pool or its launch template mentions tenancy.
func tenancies(rev *v1.NodePoolRevisionSpec) []string {
	base := rev.Resolved.LaunchTemplate
	switch {
	case usesLabel(&rev.Template, v1.LabelTenancy):
		return []string{v1.TenancyDefault, v1.TenancyDedicated}
	case base != nil && base.Tenancy == v1.TenancyDedicated:
		return []string{v1.TenancyDedicated}
	}
	return []string{v1.TenancyDefault}
}

// placementLabels returns one label set for each partition of the class's placement group that a node can ask for. EC2
// spreads instances over partitions by itself, so there is only one set unless the pool uses the partition label.
func placementLabels(rev *v1.NodePoolRevisionSpec) []map[string]string {
	group := rev.Resolved.PlacementGroup
	if group == nil {
		return []map[string]string{{}}
	}
	if group.Partitions == 0 || !usesLabel(&rev.Template, v1.LabelPlacementGroupPartition) {
		return []map[string]string{{v1.LabelPlacementGroupID: group.ID}}
	}
	partitions := make([]map[string]string, group.Partitions)
	for i := range partitions {
		partitions[i] = map[string]string{v1.LabelPlacementGroupID: group.ID, v1.LabelPlacementGroupPartition: strconv.Itoa(i + 1)}
	}
	return partitions
}

func usesLabel(t *v1.NodeTemplate, key string) bool {
	_, labelled := t.Metadata.Labels[key]
	return labelled || slices.ContainsFunc(t.Spec.Requirements, func(r v1.Requirement) bool { return r.Key == key })
}

// offerings returns the offerings in which the market sells the shape, with their prices.
func (templates offeringTemplates) offerings(m *Market, shape *Shape) []Offering {
	onDemand, priced := m.OnDemand[shape.Name]
	offerings := make([]Offering, 0, len(templates))
	for _, template := range templates {
		o := template.offering
		sold := slices.Contains(m.Zones[shape.Name], o.Zone)
		o.Price = onDemand
		if o.Labels[v1.LabelTenancy] == v1.TenancyDedicated {
			o.Price = m.dedicatedPrice(shape)
		}
		switch o.CapacityType {
		case v1.CapacityReserved:
			sold = template.onlyType == shape.Name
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
			offerings[i].Price *= reservedPriceFactor
		}
	}
}

package catalog

import (
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Market is what one region sells, where, and at what price. It is never changed once shared.
type Market struct {
	Region string
	Shapes []Shape
	// Zones lists the zones that sell each type.
	Zones map[string][]string
	// OnDemand is the price of an hour by type. A type without one is not launched.
	OnDemand map[string]float64
	// Dedicated is the same for dedicated tenancy, where it is known.
	Dedicated map[string]float64
	// Spot is the price of an hour by type and zone.
	Spot map[string]map[string]float64
	// ReservationSlots counts the free places in each capacity reservation, by ID.
	ReservationSlots map[string]int
	// BlockDeadlines holds, by ID, when EC2 starts to terminate the instances of each Capacity Block.
	BlockDeadlines map[string]time.Time
	Sources        v1.PriceSources
}

// BlockNotice is how long before its deadline a Capacity Block stops taking nodes and has its nodes drained, so that
// pods can leave before EC2 terminates the instances.
const BlockNotice = 10 * time.Minute

// dedicatedPremium is the assumed ratio of the dedicated price to the shared one, where the dedicated price is
// unknown.
const dedicatedPremium = 1.1

func (m *Market) dedicatedPrice(shape *Shape) float64 {
	if price, ok := m.Dedicated[shape.Name]; ok {
		return price
	}
	// A metal instance has its host to itself anyway.
	if shape.BareMetal {
		return m.OnDemand[shape.Name]
	}
	return m.OnDemand[shape.Name] * dedicatedPremium
}

// spotPriceFactor is the assumed ratio of the spot price to the on-demand one, where the spot price is unknown. It is
// on the high side of what is usual.
const spotPriceFactor = 0.5

// EstimateSpot returns spot prices for every zone that sells a type, from the on-demand prices.
func (m *Market) EstimateSpot() map[string]map[string]float64 {
	spot := make(map[string]map[string]float64, len(m.Shapes))
	for i := range m.Shapes {
		name := m.Shapes[i].Name
		price, ok := m.OnDemand[name]
		if !ok || !m.Shapes[i].Spot {
			continue
		}
		spot[name] = make(map[string]float64, len(m.Zones[name]))
		for _, zone := range m.Zones[name] {
			spot[name][zone] = price * spotPriceFactor
		}
	}
	return spot
}

package catalog

import v1 "github.com/tenon-sh/tenon/api/v1"

// Market is what one region sells, where, and at what price. It is never changed once shared.
type Market struct {
	Region string
	Shapes []Shape
	// Zones lists the zones that sell each type.
	Zones map[string][]string
	// OnDemand is the price of an hour by type. A type without one is not launched.
	OnDemand map[string]float64
	// Spot is the price of an hour by type and zone.
	Spot map[string]map[string]float64
	// ReservationSlots counts the free places in each capacity reservation, by ID.
	ReservationSlots map[string]int
	Sources          v1.PriceSources
}

// spotShare is the part of the on-demand price that spot capacity is taken to cost
// where its price is unknown. It is on the high side of what is usual.
const spotShare = 0.5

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
			spot[name][zone] = price * spotShare
		}
	}
	return spot
}

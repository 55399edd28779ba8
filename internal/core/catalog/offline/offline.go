// Package offline builds markets without asking AWS.
package offline

import (
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/catalog/builtin"
)

// Builtin returns the built-in catalogue as sold in every one of the zones, with estimated spot prices.
func Builtin(zones []string) *catalog.Market {
	m := OnDemand(builtin.Shapes(), builtin.Prices(), zones)
	m.Spot = m.EstimateSpot()
	m.Sources.Spot = v1.PricesBuiltIn
	return m
}

// OnDemand returns a market that sells every shape in every one of the zones, on demand only.
func OnDemand(shapes []catalog.Shape, prices map[string]float64, zones []string) *catalog.Market {
	m := &catalog.Market{
		Shapes:   shapes,
		Zones:    make(map[string][]string, len(shapes)),
		OnDemand: prices,
		Sources:  v1.PriceSources{OnDemand: v1.PricesBuiltIn},
	}
	if len(zones) > 0 {
		m.Region = strings.TrimRight(zones[0], "abcdefghijklmnopqrstuvwxyz")
	}
	for i := range shapes {
		m.Zones[shapes[i].Name] = zones
	}
	return m
}

// Package builtin is the catalogue that Tenon ships with: real instance shapes
// and dated list prices, for offline commands, the sandbox, and accounts that
// cannot reach the Pricing API. The program in ./generate writes its data.
package builtin

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// PriceList is the form in which prices are stored, in dollars an hour.
type PriceList struct {
	// Date is the day on which these were AWS's Linux on-demand list prices in Region.
	Date   string `json:"date"`
	Region string `json:"region"`
	// PerVCPU is the rate of each family, such as m5.
	PerVCPU map[string]float64 `json:"perVCPU"`
	// Exceptions are the types that their family's rate does not describe.
	Exceptions map[string]float64 `json:"exceptions"`
}

// Price works out one type's price. It reports false if the list does not know its family.
func (l PriceList) Price(name string, vcpus int64) (float64, bool) {
	if price, ok := l.Exceptions[name]; ok {
		return price, true
	}
	family, _, _ := strings.Cut(name, ".")
	rate, ok := l.PerVCPU[family]
	return math.Round(rate*float64(vcpus)*1e6) / 1e6, ok
}

var (
	//go:embed shapes.json
	shapesJSON string
	//go:embed prices.json
	pricesJSON string

	shapes = sync.OnceValue(func() []catalog.Shape { return decode[[]catalog.Shape](shapesJSON) })
	prices = sync.OnceValue(func() PriceList { return decode[PriceList](pricesJSON) })
)

// Shapes returns every instance type, sorted by name.
func Shapes() []catalog.Shape { return slices.Clone(shapes()) }

// Shape returns one instance type.
func Shape(name string) (catalog.Shape, bool) {
	all := shapes()
	i, ok := slices.BinarySearchFunc(all, name, func(s catalog.Shape, name string) int { return strings.Compare(s.Name, name) })
	if !ok {
		return catalog.Shape{}, false
	}
	return all[i], true
}

// Price returns a type's Linux on-demand list price in us-east-1 on the list's Date,
// in dollars an hour. A few types have none.
func Price(name string) (float64, bool) {
	s, ok := Shape(name)
	if !ok {
		return 0, false
	}
	return prices().Price(name, s.VCPUs)
}

// Prices returns the Price of every type that has one.
func Prices() map[string]float64 {
	all := map[string]float64{}
	for _, s := range shapes() {
		if price, ok := prices().Price(s.Name, s.VCPUs); ok {
			all[s.Name] = price
		}
	}
	return all
}

func decode[T any](data string) T {
	var v T
	if err := json.Unmarshal([]byte(data), &v); err != nil {
		panic(fmt.Sprintf("the embedded catalogue is damaged: %v", err))
	}
	return v
}

// Package lp solves the linear relaxation of buying nodes: the cheapest fractional
// mix of offers that covers a demand.
package lp

import "math"

// Dimensions is the most resources that a problem may have.
const Dimensions = 8

// Vector holds an amount of each resource.
type Vector [Dimensions]float64

// Dot returns the sum of the products.
func (v *Vector) Dot(o *Vector) float64 {
	var sum float64
	for d := range v {
		sum += v[d] * o[d]
	}
	return sum
}

// Covers reports whether v has at least as much of every resource.
func (v *Vector) Covers(o *Vector) bool {
	for d := range v {
		if v[d] < o[d] {
			return false
		}
	}
	return true
}

// Offer is a supply at a price.
type Offer struct {
	Supply Vector
	Price  float64
}

const (
	// tolerance is the rounding error below which a share of the demand counts as zero.
	tolerance = 1e-9
	// maxPivots ends the search if rounding makes it cycle. It commonly needs a few pivots for each resource.
	maxPivots = 16 * Dimensions
)

// ShadowPrices returns what one unit of each resource is worth in the cheapest mix. No offer's
// supply is worth more than its price, and the demand is worth exactly the cost of that mix.
// A resource that nothing supplies is worth nothing.
//
// It is the dual simplex method, starting from the basis that buys nothing.
func ShadowPrices(offers []Offer, demand Vector) Vector {
	// inverse is the basis' inverse. Scaling its rows by the demand makes each shortfall start at 1.
	var inverse [Dimensions]Vector
	var shortfall, prices Vector
	for d, amount := range demand {
		if amount > 0 {
			inverse[d][d] = 1 / amount
			shortfall[d] = 1
		}
	}
	for range maxPivots {
		row := 0
		for d := range shortfall {
			if shortfall[d] > shortfall[row] {
				row = d
			}
		}
		if shortfall[row] < tolerance {
			break
		}
		column, step := entering(offers, &inverse[row], &prices, &demand)
		if math.IsInf(step, 1) {
			shortfall[row] = 0
			continue
		}
		for d := range prices {
			prices[d] = max(0, prices[d]+step*inverse[row][d])
		}
		pivot(&inverse, &shortfall, row, &column)
	}
	return prices
}

// entering returns the column that first becomes worth its price as prices move in a direction,
// and how far they can move. A surplus is a column that costs nothing.
func entering(offers []Offer, direction, prices, demand *Vector) (column Vector, step float64) {
	step = math.Inf(1)
	for i := range offers {
		o := &offers[i]
		if rate := direction.Dot(&o.Supply); rate > tolerance {
			if s := max(0, o.Price-prices.Dot(&o.Supply)) / rate; s < step {
				column, step = o.Supply, s
			}
		}
	}
	for d, rate := range direction {
		if rate*demand[d] < -tolerance && prices[d]/-rate < step {
			column, step = Vector{}, prices[d]/-rate
			column[d] = -demand[d]
		}
	}
	return column, step
}

func pivot(inverse *[Dimensions]Vector, shortfall *Vector, row int, column *Vector) {
	rate := inverse[row].Dot(column)
	for r := range inverse {
		if r == row {
			continue
		}
		factor := inverse[r].Dot(column) / rate
		shortfall[r] -= factor * shortfall[row]
		for d := range inverse[r] {
			inverse[r][d] -= factor * inverse[row][d]
		}
	}
	shortfall[row] /= -rate
	for d := range inverse[row] {
		inverse[row][d] /= -rate
	}
}

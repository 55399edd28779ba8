package lp_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-sh/tenon/internal/core/scheduler/lp"
)

// In two dimensions the cheapest mix has at most two offers, so every pair can be tried.
func cheapestPair(offers []lp.Offer, d lp.Vector) float64 {
	best := math.Inf(1)
	for _, a := range offers {
		best = min(best, a.Price*max(d[0]/a.Supply[0], d[1]/a.Supply[1]))
		for _, b := range offers {
			det := a.Supply[0]*b.Supply[1] - a.Supply[1]*b.Supply[0]
			x, y := (d[0]*b.Supply[1]-d[1]*b.Supply[0])/det, (a.Supply[0]*d[1]-a.Supply[1]*d[0])/det
			if a != b && x >= 0 && y >= 0 {
				best = min(best, x*a.Price+y*b.Price)
			}
		}
	}
	return best
}

func TestDemandIsWorthTheCheapestMix(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	vector := func() lp.Vector { return lp.Vector{1 + 1e3*random.Float64(), 1 + 1e12*random.Float64()} }
	for range 500 {
		offers := make([]lp.Offer, 1+random.IntN(12))
		for i := range offers {
			offers[i] = lp.Offer{Supply: vector(), Price: 0.1 + random.Float64()}
		}
		demand := vector()
		demand[2] = 1 // Nothing supplies it.
		prices := lp.ShadowPrices(offers, demand)
		assert.InEpsilon(t, cheapestPair(offers, demand), prices.Dot(&demand), 1e-6)
		for _, o := range offers {
			assert.LessOrEqual(t, prices.Dot(&o.Supply), o.Price*(1+1e-6))
		}
	}
}

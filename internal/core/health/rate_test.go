package health

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRates(t *testing.T) {
	for name, tc := range map[string]struct {
		rate, other          Rate
		exceeds, far, always bool
	}{
		"no pods show nothing":                 {},
		"nothing to compare with":              {rate: Rate{50, 50}},
		"equal shares":                         {rate: Rate{10, 100}, other: Rate{1, 10}},
		"a lower share":                        {rate: Rate{0, 100}, other: Rate{90, 100}},
		"all fail on both sides":               {rate: Rate{50, 50}, other: Rate{50, 50}},
		"one failure may be luck":              {rate: Rate{1, 1}, other: Rate{0, 5}, exceeds: true},
		"a slightly higher share may be luck":  {rate: Rate{12, 100}, other: Rate{10, 100}, exceeds: true},
		"half against none is no luck":         {rate: Rate{10, 20}, other: Rate{0, 100}, exceeds: true, far: true},
		"a long run of failures is no luck":    {rate: Rate{10, 10}, other: Rate{0, 10}, exceeds: true, far: true, always: true},
		"a long run outweighs a single sample": {rate: Rate{7, 7}, other: Rate{0, 1}, exceeds: true, always: true},
		"large fleets do not overflow":         {rate: Rate{3000, 15000}, other: Rate{1500, 15000}, exceeds: true, far: true},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, tc.exceeds, tc.rate.Exceeds(tc.other), "Exceeds")
			assert.Equal(t, tc.far, tc.rate.FarExceeds(tc.other), "FarExceeds")
			assert.Equal(t, tc.always, tc.rate.FailsAlways(tc.other), "FailsAlways")
		})
	}
}

func TestFarExceedsAgreesWithExactArithmetic(t *testing.T) {
	choose := func(n, k int) *big.Int { return new(big.Int).Binomial(int64(n), int64(k)) }
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		draw := func() Rate {
			pods := 1 + random.IntN(40)
			return Rate{Failed: random.IntN(pods + 1), Of: pods}
		}
		a, b := draw(), draw()
		// Of all the ways to spread the failures over the pods, these put at least as many among a's.
		failures, ways := a.Failed+b.Failed, new(big.Int)
		for here := a.Failed; here <= failures; here++ {
			ways.Add(ways, new(big.Int).Mul(choose(a.Of, here), choose(b.Of, failures-here)))
		}
		unlikely := new(big.Rat).SetFrac(ways, choose(a.Of+b.Of, failures)).Cmp(big.NewRat(1, 1000)) < 0
		require.Equal(t, unlikely, a.FarExceeds(b), "seed %d: %v against %v", seed, a, b)
	}
}

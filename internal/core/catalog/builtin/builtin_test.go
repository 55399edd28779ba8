package builtin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/core/catalog/builtin"
)

func TestEveryShapeCanBeANode(t *testing.T) {
	all := builtin.Shapes()
	require.Greater(t, len(all), 1000)
	for _, s := range all {
		found, ok := builtin.Shape(s.Name)
		require.True(t, ok, s.Name)
		assert.Equal(t, s, found)
		assert.Contains(t, []string{"amd64", "arm64"}, s.Arch, s.Name)
		assert.Positive(t, min(s.VCPUs, s.MemoryMiB, s.Interfaces, s.IPv4PerInterface), s.Name)
	}
}

func TestPrices(t *testing.T) {
	all := builtin.Prices()
	for name, want := range map[string]float64{"m5.large": 0.096, "m6a.xlarge": 0.1728, "t3.medium": 0.0416, "p5.48xlarge": 55.04} {
		got, ok := builtin.Price(name)
		assert.True(t, ok, name)
		assert.InDelta(t, want, got, 1e-9, name)
		assert.InDelta(t, want, all[name], 1e-9, name)
	}
	_, ok := builtin.Price("m5.enormous")
	assert.False(t, ok)
}

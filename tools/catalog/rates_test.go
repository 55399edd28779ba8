package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/core/catalog"
)

func TestFamilyRatesAreFittedToListPrices(t *testing.T) {
	path := filepath.Join(t.TempDir(), "prices.csv")
	require.NoError(t, os.WriteFile(path, []byte("name,on_demand_usd_per_hour\ng.s,0.2\ng.m,0.4\ng.l,2\n"), 0o600))
	listed, err := readPrices(path)
	require.NoError(t, err)

	list := fitRates([]catalog.Shape{{Name: "g.s", VCPUs: 2}, {Name: "g.m", VCPUs: 4}, {Name: "g.l", VCPUs: 8}, {Name: "new.s", VCPUs: 2}}, listed)

	assert.Equal(t, map[string]float64{"g": 0.1}, list.PerVCPU)
	assert.Equal(t, map[string]float64{"g.l": 2}, list.Exceptions)
}

package catalog_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/catalog/builtin"
	"github.com/tenon-sh/tenon/internal/core/catalog/offline"
	"github.com/tenon-sh/tenon/internal/core/resolve"
)

var zones = []string{"us-east-1a", "us-east-1b"}

type revision = v1.NodePoolRevisionSpec

func revisionOf(alias v1.AMIAlias, edits ...func(*revision)) *revision {
	rev := &revision{NodePool: "default", Class: v1.EC2NodeClassSpec{AMISelectorTerms: []v1.AMISelectorTerm{{Alias: alias}}}}
	rev.Resolved = resolve.Offline(&rev.Class, zones, "1.37", nil)
	for _, edit := range edits {
		if edit != nil {
			edit(rev)
		}
	}
	return rev
}

func marketOf(t testing.TB, names ...string) *catalog.Market {
	t.Helper()
	var shapes []catalog.Shape
	prices := map[string]float64{}
	for _, name := range names {
		shape, ok := builtin.Shape(name)
		require.True(t, ok, name)
		shapes, prices[name] = append(shapes, shape), 1
	}
	m := offline.OnDemand(shapes, prices, zones)
	m.Spot = m.EstimateSpot()
	return m
}

func typeOf(t testing.TB, name string, rev *revision) *catalog.InstanceType {
	t.Helper()
	return named(t, catalog.Types(marketOf(t, name), rev, nil, nil), name)
}

func named(t testing.TB, types []*catalog.InstanceType, name string) *catalog.InstanceType {
	t.Helper()
	i := slices.IndexFunc(types, func(it *catalog.InstanceType) bool { return it.Shape.Name == name })
	require.GreaterOrEqual(t, i, 0, "%s cannot be launched", name)
	return types[i]
}

func memoryMiB(it *catalog.InstanceType) int64 { return it.Allocatable.Memory().Value() >> 20 }

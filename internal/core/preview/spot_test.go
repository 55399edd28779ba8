package preview_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/preview"
)

func TestSpotWithoutAQueueShowsInThePlan(t *testing.T) {
	const warning = "no interruption queue"
	f, pool, _ := general(t)
	change := preview.Change{Pools: []*v1.NodePool{pool}}
	assert.NotContains(t, text(f.preview(change)), warning)
	assert.Empty(t, preview.UnknownDeclared(pool, nil, preview.Update, "no cluster").Warnings)

	pool.Spec.Template.Spec.Requirements = []v1.Requirement{clustertest.Require(v1.LabelCapacityType, v1.OpIn, v1.CapacitySpot, v1.CapacityOnDemand)}
	assert.Contains(t, text(f.preview(change)), warning)
	assert.NotContains(t, text(f.preview(preview.Change{Deleted: []string{pool.Name}})), warning)
	assert.Equal(t, []string{preview.UnknownQueueWarning}, preview.UnknownDeclared(pool, nil, preview.Update, "no cluster").Warnings)

	change.Settings = &v1.ClusterSettings{}
	assert.Contains(t, text([]preview.Pool{preview.UnknownDeclared(pool, change.Settings, preview.Update, "no cluster")}), warning)
	change.Settings.Spec.Interruption = &v1.Interruption{Queue: "q"}
	assert.NotContains(t, text(f.preview(change)), warning)
	assert.Empty(t, preview.UnknownDeclared(pool, change.Settings, preview.Update, "no cluster").Warnings)
}

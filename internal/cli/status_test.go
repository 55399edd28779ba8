package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func TestStatusTellsOfSpotWithoutAQueue(t *testing.T) {
	c := ct.New()
	c.Pool("steady")
	c.Pool("cheap", ct.Require(v1.LabelCapacityType, v1.OpIn, v1.CapacitySpot))
	var out strings.Builder
	require.NoError(t, summarize(c.Snapshot(), ct.Now()).write(&out))
	assert.Contains(t, out.String(), "cheap: the pool uses spot and the cluster has no interruption queue")
	assert.NotContains(t, out.String(), "steady:")
}

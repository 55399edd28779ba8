package previews_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

func TestSpotThatIsAddedToAnOnDemandPoolIsPreviewed(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Settings(), sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 3, "1500m"))
		c.Settle()
		var nodes []string
		for _, node := range c.Nodes("main") {
			nodes = append(nodes, node.Name)
		}

		a := beginApply(c)
		a.editPool("main", func(pool *v1.NodePool) { sim.Require(pool, v1.LabelCapacityType, v1.CapacityOnDemand, v1.CapacitySpot) })
		p := a.preview().Pool("main")
		assert.Equal(c.T, `Pool "main": 3 of 3 nodes will be replaced or removed by consolidation.`, p.Summary())
		assert.ElementsMatch(c.T, nodes, p.ConsolidatedNodes)

		require.True(c.T, rest(c))
		for _, node := range c.Nodes("main") {
			assert.NotContains(c.T, nodes, node.Name)
		}
		assert.InEpsilon(c.T, c.Cost(), *p.CostPerHourSettled, costTolerance)
	})
}

// These lie beyond the seeds that are run by default.
func TestRareEditsDoWhatTheirPreviewsSay(t *testing.T) {
	for name, seed := range map[string]uint64{
		"a pool is deleted while its canary takes pods":       777,
		"a pending pod takes a replacement's room at a limit": 906,
	} {
		t.Run(name, func(t *testing.T) {
			sim.Run(t, seed, func(c *sim.Cluster) {
				result := play(c)
				assert.Empty(c.T, result.wrong, result.String())
			})
		})
	}
}

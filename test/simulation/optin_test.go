package simulation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// kindsOfNodes counts a pool's nodes by capacity type and architecture.
func kindsOfNodes(c *sim.Cluster, pool string) map[string]int {
	kinds := map[string]int{}
	for _, node := range c.Nodes(pool) {
		kinds[node.Labels[v1.LabelCapacityType]+" "+node.Labels[corev1.LabelArchStable]]++
	}
	return kinds
}

func TestOptInNodesStayUntilSomethingElseReplacesThem(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		pool := sim.Pool("main", "m6g.large")
		sim.Require(pool, v1.LabelCapacityType, v1.CapacitySpot)
		c.Create(sim.Class("main"), pool, sim.Deployment("web", 3, "1500m", sim.Memory("5Gi"), sim.OnePerNode))
		c.Settle()
		before, ready := c.Instances("main"), c.TrackReady("web")

		sim.Edit(c, "main", func(pool *v1.NodePool) { pool.Spec.Template.Spec.Requirements = nil })
		c.Advance(2 * time.Hour)
		assert.Equal(c.T, before, c.Instances("main"))
		assert.EqualValues(c.T, 3, c.Pool("main").Status.UpToDate)

		c.Scale("web", 4)
		c.Settle()
		assert.Equal(c.T, map[string]int{"spot arm64": 3, "on-demand amd64": 1}, kindsOfNodes(c, "main"))

		c.UseImage("main", c.NewRelease())
		c.Await(6*time.Hour, "the rollout", func() bool { return kindsOfNodes(c, "main")["spot arm64"] == 0 })
		c.Settle()
		assert.Equal(c.T, map[string]int{"on-demand amd64": 4}, kindsOfNodes(c, "main"))
		assert.Equal(c.T, 4, c.Ready("web"))
		assert.Equal(c.T, 3, ready.Min)
	})
}

func TestAPoolOfOnlyOptInCapacitySaysWhatToName(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		pool := sim.Pool("main")
		pool.Spec.Template.Spec.Requirements = []v1.Requirement{{Key: corev1.LabelArchStable, Operator: v1.OpNotIn, Values: []string{"amd64"}}}
		c.Create(sim.Class("main"), pool, sim.Deployment("web", 1, "500m"))
		c.Await(time.Hour, "the pool to stall", func() bool { return c.Stalled("main") != nil })
		assert.Contains(c.T, c.Stalled("main").Message, "name kubernetes.io/arch=arm64")
		require.Empty(c.T, c.Instances("main"))

		sim.Edit(c, "main", func(pool *v1.NodePool) { sim.Require(pool, corev1.LabelArchStable, "arm64") })
		c.Settle()
		assert.Equal(c.T, map[string]int{"on-demand arm64": 1}, kindsOfNodes(c, "main"))
		assert.Equal(c.T, 1, c.Ready("web"))
	})
}

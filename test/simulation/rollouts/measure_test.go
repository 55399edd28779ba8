package rollouts_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

var measure = flag.Bool("measure", false, "run the fleets of 100 and 1,000 nodes in place of small ones")

// TestTimeOfAHealthyRollout logs the virtual time from the edit to RolledOut, with default settings and no PDB.
func TestTimeOfAHealthyRollout(t *testing.T) {
	const (
		podsPerNode = 10
		// tenthOfANode is a request of which an m5.large has room for ten.
		tenthOfANode = "190m"
		replicas     = 100
	)
	nodes := 20
	if *measure {
		nodes = 1000
	}
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("main"), sim.Pool("main"))
		for i := range nodes * podsPerNode / replicas {
			c.Create(sim.Deployment(fmt.Sprint("app-", i), replicas, tenthOfANode))
		}
		c.Advance(30 * time.Minute)
		require.True(c.T, c.Settled())
		require.Len(c.T, c.Instances("main"), nodes)

		rolledOut := func() bool {
			return meta.IsStatusConditionTrue(c.Pool("main").Status.Conditions, v1.ConditionRolledOut)
		}
		image := c.NewImage()
		start := time.Now()
		c.UseImage("main", image)
		c.Await(time.Minute, "the rollout to start", func() bool { return !rolledOut() })
		c.Await(24*time.Hour, "the rollout to finish", rolledOut)
		c.T.Logf("%d nodes: %s from the edit to RolledOut, with %d launches", nodes, time.Since(start).Round(time.Second), c.AWS.Launched()-nodes)
		assert.Equal(c.T, c.Instances("main"), c.InstancesOf(image))
		assert.True(c.T, c.AllReady())
	})
}

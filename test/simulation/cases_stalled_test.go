package simulation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

func TestAnEditThatLaunchesNothingDifferentDoesNotRetryAFailedImage(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		start(c, sim.Pool("main"), sim.Deployment("web", 2, wholeNode))
		bad := c.NewImage(sim.CrashesPods)
		c.UseImage("main", bad)
		c.Advance(time.Hour)
		assertRolledBack(c, "main", bad)
		ready := c.TrackReady("web")
		tries := c.Track(func() int { return len(c.InstancesOf(bad)) })

		sim.Edit(c, "main", func(class *v1.EC2NodeClass) { class.Spec.Tags = map[string]string{"team": "a"} })
		c.Advance(time.Hour)
		sim.Edit(c, "main", func(pool *v1.NodePool) {
			pool.Spec.Template.Metadata.Labels = map[string]v1.LabelValue{"team": "a"}
			pool.Spec.Template.Spec.ExpireAfter = "2000h"
		})
		c.Advance(time.Hour)
		assert.Zero(c.T, tries.Max, "instances of the failed image")
		assert.Equal(c.T, 2, ready.Min, "the fewest Ready pods")
		assert.NotNil(c.T, c.Stalled("main"))

		c.UseImage("main", c.NewImage())
		c.Advance(longEnough)
		assert.Nil(c.T, c.Stalled("main"))
		for _, node := range c.Nodes("main") {
			assert.Equal(c.T, "a", node.Labels["team"])
		}
	})
}

func TestANewPoolOnTheSameBadImageDoesNotExcuseIt(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		pool := sim.Pool("main")
		pool.Spec.MinNodes = 3
		start(c, pool, sim.DaemonSet("agent", "10m"))
		bad := c.NewImage(sim.CrashesPods)
		c.UseImage("main", bad)
		second := sim.Pool("second")
		second.Spec.Template.Spec.NodeClassRef.Name = "main"
		second.Spec.MinNodes = 1
		c.Create(second)
		c.Advance(time.Hour)

		assert.Equal(c.T, v1.PhaseRolledBack, c.Pool("main").Status.Rollout.Phase, c.Pool("main").Status.Rollout.NextStep)
		assert.Equal(c.T, c.Instances("second"), c.InstancesOf(bad))
	})
}

package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

func TestAGoodImageReplacesEveryNode(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 6, "1500m"), sim.MaxUnavailable("web", "1"))
		c.Settle()
		ready := c.TrackReady("web")
		image := c.NewImage()
		c.UseImage("main", image)
		c.Advance(3 * time.Hour)
		assert.True(c.T, c.Settled())
		assert.Len(c.T, c.InstancesOf(image), 6)
		assert.Len(c.T, c.Instances(""), 6)
		assert.GreaterOrEqual(c.T, ready.Min, 5)
	})
}

func TestAControllerThatIsKilledAtAnyWriteStillGivesEachPodOneNode(t *testing.T) {
	for writes := range 25 {
		sim.Run(t, uint64(writes), func(c *sim.Cluster) {
			c.CrashAfterWrites(writes)
			c.Create(sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 3, "1500m"))
			c.Advance(20 * time.Minute)
			assert.Contains(c.T, c.Timeline(), "the controller is down")
			assert.Equal(c.T, 3, c.Ready("web"))
			assert.Len(c.T, c.Instances(""), 3)
		})
	}
}

func TestAReclaimedNodeIsDrainedBeforeItEnds(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Settings(), sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 2, "1500m"))
		c.Settle()
		c.Advance(time.Hour)
		node := c.Nodes("main")[0].Name
		c.Reclaim(node)
		c.Advance(time.Minute + 55*time.Second)
		assert.Empty(c.T, c.Store.PodsOn(node))
		c.Settle()
	})
}

func eventfulRun(t *testing.T, seed uint64) (timeline []string) {
	sim.Run(t, seed, func(c *sim.Cluster) {
		batch := sim.Pool("batch", "c5.large", "c5.xlarge")
		batch.Spec.Template.Spec.NodeClassRef.Name = "main"
		c.Create(
			sim.Settings(), sim.Class("main"), sim.Pool("main", "m5.large", "m5.xlarge"), batch, sim.DaemonSet("agent", "50m"),
			sim.Deployment("web", 8, "700m", sim.ReadyAfter(20*time.Second)), sim.MaxUnavailable("web", "1"),
			sim.StatefulSet("db", 3, "1", sim.OnePerNode, sim.InPool("main")), sim.CronJob("report", 10, "500m", time.Minute),
		)
		c.Settle()
		c.AWS.Inject(awssim.Fault{Kind: awssim.LostReply, Action: "ec2:CreateFleet", Times: 1})
		c.AWS.Inject(awssim.Fault{Kind: awssim.ServerError, Action: "ec2:TerminateInstances", Rate: 0.7})
		c.CrashAfterWrites(40)
		c.UseImage("main", c.NewImage())
		c.Advance(time.Hour)
		c.Reclaim(c.Nodes("main")[0].Name)
		c.Scale("web", 3)
		c.UseImage("main", c.NewImage(sim.CrashesPods))
		c.Advance(time.Hour)
		assert.NotEmpty(c.T, c.Events(string(v1.RolloutFailed)))
		timeline = strings.Split(c.Timeline(), "\n")
	})
	return timeline
}

func TestTheSameSeedGivesTheSameTimeline(t *testing.T) {
	var previous []string
	for seed := range uint64(4) {
		first := eventfulRun(t, seed)
		second := eventfulRun(t, seed)
		require.Equal(t, first, second, "seed %d", seed)
		assert.NotEqual(t, previous, first, "another seed gives another run")
		previous = first
	}
}

package simulation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

func TestABadImageIsRolledBackUnderAPDB(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		start(c, sim.Pool("main"), sim.Deployment("web", 2, halfNode), sim.MaxUnavailable("web", "1"))
		old := c.Instances("main")
		require.Len(c.T, old, 1)
		ready := c.TrackReady("web")
		bad := c.NewImage(sim.CrashesPods)
		c.UseImage("main", bad)
		c.Advance(longEnough)
		assertRolledBack(c, "main", bad)
		assert.Equal(c.T, 1, ready.Min, "the fewest Ready pods")
		assert.Equal(c.T, 2, c.Ready("web"), "Ready pods at the end")
		assert.Equal(c.T, old, c.Instances("main"), "the instances at the end")
	})
}

func TestABadFirstImageIsNeverListedAndItsCorrectionGoesThrough(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		bad := c.NewImage(sim.CrashesPods)
		class := sim.Class("main")
		sim.SetImage(class, bad)
		c.Create(class, sim.Pool("main"), sim.Deployment("web", 3, wholeNode), sim.MaxUnavailable("web", "1"))
		assert.False(c.T, c.Until(time.Hour, func() bool { return baked(c, "main", bad) }), "the bad image is listed as baked")
		launched := c.InstancesOf(bad)
		c.UseImage("main", c.NewImage())
		c.Advance(time.Minute)
		c.Scale("web", 4)
		c.Advance(2 * time.Minute)
		assert.Subset(c.T, launched, c.InstancesOf(bad), "a scale-up launched the bad image")
		c.Advance(longEnough)
		assert.Empty(c.T, c.InstancesOf(bad), "instances of the bad image")
		assert.Equal(c.T, 4, c.Ready("web"), "Ready pods at the end")
	})
}

func TestTakingARolloutBackUnderAPDBEndsWithAllPodsReady(t *testing.T) {
	ways := map[string]func(*sim.Cluster){
		"undo":   func(c *sim.Cluster) { c.Undo("main") },
		"revert": func(c *sim.Cluster) { c.UseImage("main", sim.FirstRelease) },
	}
	images := map[string][]sim.ImageFault{"a good image": nil, "a bad image": {sim.CrashesPods}}
	for way, takeBack := range ways {
		for kind, faults := range images {
			t.Run(way+" of "+kind, func(t *testing.T) {
				sim.Run(t, 1, func(c *sim.Cluster) {
					start(c, sim.Pool("main"), sim.Deployment("web", 4, halfNode, sim.ReadyAfter(time.Minute)), sim.MaxUnavailable("web", "1"))
					ready := c.TrackReady("web")
					image := c.NewImage(faults...)
					c.UseImage("main", image)
					awaitPodOn(c, "web", image)
					c.Advance(30 * time.Second)
					takeBack(c)
					c.Advance(longEnough)
					assert.Empty(c.T, c.InstancesOf(image), "instances of the image")
					assert.Equal(c.T, 3, ready.Min, "the fewest Ready pods")
					assert.Equal(c.T, 4, c.Ready("web"), "Ready pods at the end")
				})
			})
		}
	}
}

func TestAPoolAtItsLimitWhoseReplacementWasTakenFinishesOrIsStalled(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		pool := sim.Pool("main")
		pool.Spec.Limits = corev1.ResourceList{v1.ResourceNodes: resource.MustParse("3")}
		start(c, pool, sim.Deployment("web", 3, wholeNode), sim.MaxUnavailable("web", "1"))
		// It waits for room, and tolerates the taints that keep a replacement for the pods that it is meant for.
		c.Create(sim.Deployment("greedy", 1, wholeNode, sim.Tolerating("")))
		c.UseImage("main", c.NewImage())
		c.Await(time.Hour, "the other workload to take the replacement", func() bool { return c.Ready("greedy") == 1 })
		c.Advance(longEnough)
		if stalled := c.Stalled("main"); stalled != nil {
			assert.Contains(c.T, stalled.Message, "limit", "the remedy")
			sim.Edit(c, "main", func(pool *v1.NodePool) { pool.Spec.Limits = nil })
			c.Advance(longEnough)
		}
		assert.Equal(c.T, v1.PhaseComplete, c.Pool("main").Status.Rollout.Phase, "the phase of a pool that is not Stalled")
		assert.Equal(c.T, 3, c.Ready("web"), "Ready pods at the end")
	})
}

func TestTheNodesOfAVanishedPoolWaitForRoom(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		// The other pool is large enough that the brake on clean-up does not hold the three nodes.
		start(c, sim.Pool("main"), sim.Class("other"), sim.Pool("other"),
			sim.Deployment("web", 3, wholeNode, sim.InPool("main")), sim.Deployment("api", 15, wholeNode, sim.InPool("other")))
		old := c.Instances("main")
		ready := c.TrackReady("web")
		c.Vanish(c.Pool("main"))
		c.Advance(longEnough)
		assert.Equal(c.T, 3, ready.Min, "the fewest Ready pods")
		assert.Equal(c.T, old, c.Instances("main"), "the pool's instances")
	})
}

func TestACanaryThatFailsMinutesAfterItsStartCostsAFewPodsAndNoNode(t *testing.T) {
	const small = "200m"
	for _, after := range []time.Duration{time.Minute, 4 * time.Minute} {
		sim.Run(t, 1, func(c *sim.Cluster) {
			start(c, sim.Pool("main"), sim.Deployment("web", 3, small), sim.Deployment("single", 1, small),
				sim.Deployment("guarded", 3, small), sim.MaxUnavailable("guarded", "1"))
			old := c.Instances("main")
			require.Len(c.T, old, 1)
			web, single, guarded := c.TrackReady("web"), c.TrackReady("single"), c.TrackReady("guarded")
			bad := c.NewImage(sim.FailsAfter(after))
			c.UseImage("main", bad)
			c.Advance(longEnough)
			assertRolledBack(c, "main", bad)
			assert.Equal(c.T, []int{2, 1, 2}, []int{web.Min, single.Min, guarded.Min}, "the fewest Ready pods")
			assert.True(c.T, c.AllReady())
			assert.Equal(c.T, old, c.Instances("main"), "the instances at the end")
		})
	}
}

package simulation_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

func TestOneSickPodDoesNotSwitchTheGatesOff(t *testing.T) {
	for seed := range uint64(3) {
		sim.Run(t, seed, func(c *sim.Cluster) {
			start(c, sim.Pool("main"), sim.Deployment("web", 6, wholeNode))
			c.Break(sim.Crashes, sim.ThePod(c.Pods("web")[0]))
			c.Advance(10 * time.Minute)
			ready := c.TrackReady("web")
			bad := c.NewImage(sim.CrashesPods)
			c.UseImage("main", bad)
			c.Advance(longEnough)
			assertRolledBack(c, "main", bad)
			assert.Len(c.T, c.Events(string(v1.WaveReleased)), 1, "waves released")
			assert.GreaterOrEqual(c.T, ready.Min, 4, "the fewest Ready pods")
			assert.GreaterOrEqual(c.T, c.Ready("web"), 5, "Ready pods at the end")
		})
	}
}

func TestASingleReplicaThatCrashesInTheLastWaveFailsTheRollout(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		start(c, sim.Pool("main"), sim.Deployment("web", 10, wholeNode), sim.StatefulSet("db", 1, wholeNode))
		protect := func(value string) {
			sim.Edit(c, "db-0", func(pod *corev1.Pod) { pod.Annotations = map[string]string{v1.AnnotationDoNotDisrupt: value} })
		}
		protect("true")
		bad := c.NewImage()
		c.Break(sim.Crashes, sim.App("db"), sim.OnImage(bad))
		c.UseImage("main", bad)
		c.Await(longEnough, "all other nodes to be replaced", func() bool { return len(c.InstancesOf(bad)) >= 10 && c.Pool("main").Status.Drifted == 1 })
		protect("false")
		c.Advance(longEnough)
		assertRolledBack(c, "main", bad)
		assert.Equal(c.T, 1, c.Ready("db"), "Ready pods of db")
		assert.Equal(c.T, 10, c.Ready("web"), "Ready pods of web")
	})
}

func TestJobsThatFailOnTheNewImageFailTheRollout(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		pool := sim.Pool("main")
		pool.Spec.MinNodes = 2
		jobs := sim.CronJob("report", 1, "500m", 20*time.Second)
		jobs.Spec.JobTemplate.Spec.BackoffLimit = new(int32(0))
		start(c, pool, jobs)
		bad := c.NewImage(sim.CrashesPods)
		c.UseImage("main", bad)
		c.Advance(time.Hour)
		assertRolledBack(c, "main", bad)
	})
}

func TestDiskPressureOnNewNodesFailsTheRollout(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		start(c, sim.Pool("main"), sim.Deployment("web", 3, wholeNode))
		nodes := c.Track(func() int { return len(c.Claims("main")) })
		bad := c.NewImage()
		c.SetConditionOnImage(bad, time.Minute, corev1.NodeDiskPressure, corev1.ConditionTrue)
		c.UseImage("main", bad)
		c.Advance(time.Hour)
		assertRolledBack(c, "main", bad)
		assert.Empty(c.T, c.Events(string(v1.WaveBaked)), "waves that baked")
		assert.LessOrEqual(c.T, nodes.Max, 6, "the most nodes")
		assert.Equal(c.T, 3, c.Ready("web"), "Ready pods at the end")
	})
}

func TestDeletingTheRevisionsOpensNoGate(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		start(c, sim.Pool("main"), sim.Deployment("web", 6, wholeNode))
		old := c.Instances("main")
		ready := c.TrackReady("web")
		bad := c.NewImage(sim.CrashesPods)
		c.UseImage("main", bad)
		awaitPodOn(c, "web", bad)
		target := c.Pool("main").Status.Rollout.TargetRevision
		for _, revision := range sim.List[*v1.NodePoolRevision](c) {
			c.Delete(revision)
		}
		c.Advance(longEnough)
		assert.NotEqual(c.T, target, c.Pool("main").Status.Rollout.StableRevision, "the bad revision is stable")
		assert.False(c.T, baked(c, "main", bad), "the bad image is listed as baked")
		assert.GreaterOrEqual(c.T, ready.Min, 5, "the fewest Ready pods")
		assert.Equal(c.T, 6, c.Ready("web"), "Ready pods at the end")
		assert.Subset(c.T, c.Instances("main"), old, "the old instances")
	})
}

func TestAnOutageOnAllNodesInTheLastBakeHoldsTheRollout(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		start(c, sim.Pool("main"), sim.Deployment("web", 4, wholeNode))
		good := c.NewImage()
		c.UseImage("main", good)
		c.Await(longEnough, "the last bake", func() bool { return c.InPhase("main", v1.PhaseBaking)() && c.Pool("main").Status.Drifted == 0 })
		mend := c.Break(sim.Crashes, sim.App("web"))
		c.Advance(25 * time.Minute)
		assert.NotEqual(c.T, v1.PhaseComplete, c.Pool("main").Status.Rollout.Phase, "the phase during the outage")
		mend()
		c.Advance(longEnough)
		assert.Empty(c.T, c.Events(string(v1.RolloutFailed)), "failures")
		assert.Equal(c.T, v1.PhaseComplete, c.Pool("main").Status.Rollout.Phase, "the phase at the end")
		assert.Equal(c.T, c.Instances("main"), c.InstancesOf(good), "instances of the good image")
		assert.Equal(c.T, 4, c.Ready("web"), "Ready pods at the end")
	})
}

func TestASlowStarterGetsTheTimeThatItsProbeDeclares(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		start(c, sim.Pool("main"), sim.Deployment("model", 3, wholeNode, sim.ReadyAfter(20*time.Minute), sim.StartupProbe(30*time.Minute)))
		ready := c.TrackReady("model")
		good := c.NewImage()
		c.UseImage("main", good)
		c.Advance(longEnough)
		assert.Empty(c.T, c.Events(string(v1.RolloutFailed)), "failures")
		assert.Len(c.T, c.InstancesOf(good), 3, "instances of the good image")
		assert.GreaterOrEqual(c.T, ready.Min, 2, "the fewest Ready pods")
		assert.Equal(c.T, 3, c.Ready("model"), "Ready pods at the end")
	})
}

func TestAnImageThatFailedInOnePoolHoldsAPoolOfAnotherClass(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		start(c, sim.Pool("main"), sim.Class("other"), sim.Pool("other"),
			sim.Deployment("web", 2, wholeNode, sim.InPool("main")), sim.Deployment("api", 8, wholeNode, sim.InPool("other")))
		release := c.NewRelease()
		c.Break(sim.Crashes, sim.App("web"), sim.OnImage(release))
		c.UseImage("main", release)
		c.UseImage("other", release)
		c.Await(time.Hour, "the failure", func() bool { return c.Pool("main").Status.Rollout.Failure != nil })
		// A node that is already on its way may finish.
		c.Advance(5 * time.Minute)
		drifted := c.Pool("other").Status.Drifted
		require.Positive(c.T, drifted)
		c.Advance(longEnough)
		other := c.Pool("other").Status
		assert.Equal(c.T, drifted, other.Drifted, "old nodes of the other pool")
		assert.Nil(c.T, other.Rollout.Failure, "the other pool's failure")
		said := []string{other.Rollout.NextStep}
		for _, condition := range other.Conditions {
			said = append(said, condition.Message)
		}
		assert.Regexp(c.T, `\bmain\b`, slices.Compact(said), "the other pool names where the image failed")
	})
}

func TestConsolidationPutsNoMorePodsOnACanary(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		pool := sim.Pool("main")
		pool.Spec.Rollout.BakeTime = "1h"
		start(c, pool, sim.Deployment("web", 2, halfNode), sim.Deployment("batch", 2, halfNode, sim.OnePerNode))
		image := c.NewImage()
		c.UseImage("main", image)
		c.Await(time.Hour, "the bake", c.InPhase("main", v1.PhaseBaking))
		nodes := c.Nodes("main")
		require.Len(c.T, nodes, 2)
		c.Scale("batch", 0)
		c.Advance(30 * time.Minute)
		for _, node := range nodes {
			assert.Len(c.T, c.Store.PodsOn(node.Name), 1, "pods on %s", node.Name)
		}
	})
}

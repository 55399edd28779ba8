package launches_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
	"github.com/tenon-sh/tenon/test/simulation/sim/standin"
)

func TestAFamilyWhoseNodesFailToStartIsAvoided(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.KeepFromJoining(sim.OfFamily("c5"))
		launched := c.TrackLaunches()
		c.Create(sim.Class("main"), sim.Pool("main", "c5.large", "m5.large"), sim.Deployment("web", 1, wholeNode))
		c.Await(20*time.Minute, "the pod to be Ready", c.AllReady)
		for replicas := range int32(4) {
			c.Advance(2 * time.Hour)
			c.Scale("web", replicas+2)
		}
		c.Settle()
		failed := slices.DeleteFunc(*launched, func(name string) bool { return name != "c5.large" })
		assert.Len(c.T, failed, 2)
		assert.Nil(c.T, c.Stalled("main"))
	})
}

func TestAZoneWhoseNodesFailToStartIsAvoided(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 1, wholeNode))
		c.Settle()
		good := c.Nodes("")[0].Labels[corev1.LabelTopologyZone]
		c.KeepFromJoining(func(m *standin.Machine) bool { return m.Instance.Zone != good })
		c.Scale("web", 3)
		c.Await(40*time.Minute, "the pods to be Ready", c.AllReady)
	})
}

func TestTheImageIsNotBlamedForAFamily(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.KeepFromJoining(sim.OfFamily("c5"))
		pool := sim.Pool("main")
		pool.Spec.Disruption.ConsolidateAfter = v1.Never
		c.Create(sim.Class("main"), pool, sim.Deployment("web", 3, wholeNode))
		c.Settle()
		sim.Edit(c, "main", func(p *v1.NodePool) { sim.Require(p, corev1.LabelInstanceTypeStable, "c5.large", "m5.large") })
		image := c.NewImage()
		c.UseImage("main", image)
		c.Advance(longEnough)
		assert.Equal(c.T, v1.PhaseComplete, c.Pool("main").Status.Rollout.Phase)
		assert.Len(c.T, c.InstancesOf(image), 3)
		assert.Empty(c.T, c.Pool("main").Status.FailedImages)
		assert.True(c.T, c.AllReady())
	})
}

func TestNominationsOutlastAStartupTaint(t *testing.T) {
	for seed := range uint64(5) {
		sim.Run(t, seed+1, func(c *sim.Cluster) {
			c.Create(sim.Deployment("small", 10, "600m"))
			c.Advance(time.Second)
			c.Create(sim.Deployment("big", 5, "2600m"))
			c.Advance(time.Minute)
			pool := sim.Pool("main", "c5.xlarge")
			pool.Spec.Template.Spec.StartupTaints = []v1.Taint{{Key: taint, Effect: corev1.TaintEffectNoSchedule}}
			c.LiftTaintAfter(taint, func() time.Duration { return time.Duration(20+c.Rand.IntN(60)) * time.Second })
			launched := c.TrackLaunches()
			c.Create(sim.Class("main"), pool)
			c.Settle()
			assert.Len(c.T, *launched, 5)
		})
	}
}

func TestADaemonSetsPodIsBoundBeforeTheOthers(t *testing.T) {
	for seed := range uint64(5) {
		sim.Run(t, seed+1, func(c *sim.Cluster) {
			agent := sim.DaemonSet("agent", "600m")
			agent.Spec.Template.Spec.Tolerations = nil
			launched := c.TrackLaunches()
			c.Create(agent, sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 6, "600m"))
			c.Settle()
			c.Advance(time.Minute)
			assert.Len(c.T, *launched, 3)
			assert.Equal(c.T, 3, c.Ready("agent"))
		})
	}
}

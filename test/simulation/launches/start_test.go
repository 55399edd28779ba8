package launches_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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

// neverStarting are the ways in which no node becomes usable, with the words that say so.
func neverStarting() map[string]func(*sim.Cluster, *v1.NodePool) {
	return map[string]func(*sim.Cluster, *v1.NodePool){
		"did not join": func(c *sim.Cluster, _ *v1.NodePool) { c.KeepFromJoining(sim.AnyMachine) },
		"still has the taint": func(_ *sim.Cluster, pool *v1.NodePool) {
			pool.Spec.Template.Spec.StartupTaints = []v1.Taint{{Key: taint, Effect: corev1.TaintEffectNoSchedule}}
		},
	}
}

func TestNodesThatNeverStartAreLaunchedTwice(t *testing.T) {
	for evidence, fault := range neverStarting() {
		t.Run(evidence, func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				pool := sim.Pool("main", "c5.large", "m5.large")
				fault(c, pool)
				launched := c.TrackLaunches()
				c.Create(sim.Class("main"), pool, sim.Deployment("web", 10, wholeNode))
				c.Advance(55 * time.Minute)
				assert.Len(c.T, *launched, 10+1, "the second launch is one node")
				assert.Empty(c.T, c.Instances("main"))
				assert.Contains(c.T, c.Reason(c.Pods("web")[0]), evidence)

				// The count outlives the controller, and the pool stays Stalled through each later try.
				c.RestartController()
				for range 24 * 6 {
					c.Advance(10 * time.Minute)
					stalled := c.Stalled("main")
					require.NotNil(c.T, stalled)
					require.Equal(c.T, v1.ReasonLaunchesFailing, stalled.Reason)
					require.Contains(c.T, stalled.Message, evidence)
					require.LessOrEqual(c.T, len(c.Instances("main")), 1)
				}
				assert.LessOrEqual(c.T, len(*launched), 10+1+6, "a day of it")
			})
		})
	}
}

func TestPodsRunAfterAnOutageWithoutAPerson(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		mend := c.KeepFromJoining(sim.AnyMachine)
		c.Create(sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 10, wholeNode))
		c.Advance(45 * time.Minute)
		mend()
		c.Await(30*time.Minute, "the pods to be Ready", c.AllReady)
		c.Advance(time.Minute)
		assert.Nil(c.T, c.Stalled("main"))
	})
}

func TestARetryEndsThePauseAfterFailedStarts(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		mend := c.KeepFromJoining(sim.AnyMachine)
		c.Create(sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 3, wholeNode))
		c.Advance(35 * time.Minute)
		mend()
		c.Retry("main")
		c.Await(5*time.Minute, "the pods to be Ready", c.AllReady)
	})
}

func TestOneNodeThatNeverJoinsHoldsUpNoLaterLaunch(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		booted := 0
		c.KeepFromJoining(func(*standin.Machine) bool {
			booted++
			return booted == 1
		})
		c.Create(sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 5, wholeNode))
		c.Await(20*time.Minute, "the pods to be Ready", c.AllReady)
		c.Scale("web", 10)
		c.Advance(time.Second)
		c.Await(3*time.Minute, "the new pods to be Ready", c.AllReady)
	})
}

func TestOneNodeThatWorksDoesNotVouchForLaterOnes(t *testing.T) {
	for name, spoil := range map[string]func(*sim.Cluster, sim.Machines){
		"they never join":   func(c *sim.Cluster, on sim.Machines) { c.KeepFromJoining(on) },
		"they have a taint": func(c *sim.Cluster, on sim.Machines) { c.TaintNodes(on, taint) },
	} {
		t.Run(name, func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				booted := 0
				spoil(c, func(*standin.Machine) bool {
					booted++
					return booted > 1
				})
				launched := c.TrackLaunches()
				c.Create(sim.Class("main"), sim.Pool("main", "c5.large", "m5.large"), sim.Deployment("web", 5, wholeNode))
				c.Advance(55 * time.Minute)
				assert.Equal(c.T, 1, c.Ready("web"))
				assert.LessOrEqual(c.T, len(*launched), 5+4, "two launches")
				assert.NotNil(c.T, c.Stalled("main"))
			})
		})
	}
}

func TestPodsGetTheirNodesWhileSomeOfEachLaunchStart(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		booted := 0
		c.KeepFromJoining(func(*standin.Machine) bool {
			booted++
			return slices.Contains([]int{1, 2, 3, 9}, booted)
		})
		c.Create(sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 6, wholeNode))
		c.Await(40*time.Minute, "the pods to be Ready", c.AllReady)
	})
}

func TestMinNodesAvoidAFamilyThatFailsToStart(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.KeepFromJoining(sim.OfFamily("c5"))
		pool := sim.Pool("main", "c5.large", "m5.large")
		pool.Spec.MinNodes = 2
		c.Create(sim.Class("main"), pool)
		c.Advance(20 * time.Minute)
		assert.EqualValues(c.T, 2, c.Pool("main").Status.Ready)
	})
}

// An old image often fails on every family that is newer than it.
func TestTheSecondLaunchIsOfAFamilyThatHasStarted(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.KeepFromJoining(func(m *standin.Machine) bool { return !sim.OfFamily("r5")(m) })
		pool := sim.Pool("main", "c5.large", "m5.large", "r5.large")
		pool.Spec.Disruption.ConsolidateAfter = v1.Never
		c.Create(sim.Class("main"), pool, sim.Deployment("cache", 1, wholeNode, selecting(v1.LabelInstanceFamily, "r5")))
		c.Settle()
		launched := c.TrackLaunches()
		c.Create(sim.Deployment("web", 1, wholeNode))
		c.Await(20*time.Minute, "the pod to be Ready", c.AllReady)
		assert.Equal(c.T, []string{"c5.large", "r5.large"}, *launched)
	})
}

func TestALaterTryRepeatsNoFamilyThatHasFailed(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.KeepFromJoining(func(m *standin.Machine) bool { return !sim.OfFamily("r5")(m) })
		launched := c.TrackLaunches()
		c.Create(sim.Class("main"), sim.Pool("main", "c5.large", "m5.large", "m6i.large", "r5.large"), sim.Deployment("web", 1, wholeNode))
		c.Await(8*time.Hour, "the pod to be Ready", c.AllReady)
		assert.ElementsMatch(c.T, []string{"c5.large", "m5.large", "m6i.large", "r5.large"}, *launched)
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

func TestPodsThatAnUnfinishedRolloutTurnsAwayGetOldNodes(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("main"), sim.Pool("main"), sim.Deployment("agent", 4, wholeNode, sim.Tolerating(taint)))
		c.Settle()
		// The last node stays, and so keeps the rollout from ending.
		sim.Edit(c, c.Nodes("main")[0].Name, func(node *corev1.Node) { node.Annotations = map[string]string{v1.AnnotationDoNotDisrupt: "true"} })
		image := c.NewImage()
		c.TaintNodes(sim.OfImage(image), taint)
		c.UseImage("main", image)
		c.Await(time.Hour, "a wave to bake", func() bool { return c.Pool("main").Status.Rollout.BakedWaves > 0 })

		c.Create(sim.Deployment("web", 3, wholeNode))
		c.Await(20*time.Minute, "the pods to be Ready", func() bool { return c.Ready("web") == 3 })
	})
}

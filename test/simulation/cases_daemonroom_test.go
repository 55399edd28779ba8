package simulation_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// unconsolidated returns the pool "main" with consolidation off.
func unconsolidated(instanceTypes ...string) *v1.NodePool {
	pool := sim.Pool("main", instanceTypes...)
	pool.Spec.Disruption.ConsolidateAfter = v1.Never
	return pool
}

func assertAgentEverywhere(c *sim.Cluster) {
	c.T.Helper()
	assert.Equal(c.T, len(c.Nodes("")), c.Ready("agent"), "nodes that run the DaemonSet")
	assert.True(c.T, c.Settled(), c.Summary())
}

// lastToldAgent returns the latest event of the reason on a pod of the DaemonSet.
func lastToldAgent(c *sim.Cluster, reason string) string {
	c.T.Helper()
	events := slices.DeleteFunc(c.Events(reason), func(e sim.Event) bool {
		return !slices.ContainsFunc(c.Pods("agent"), func(pod *corev1.Pod) bool { return pod.Name == e.Name })
	})
	require.NotEmpty(c.T, events)
	return events[len(events)-1].Message
}

func onHostPort(t *corev1.PodTemplateSpec) {
	t.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 9100, HostPort: 9100}}
}

func TestADaemonSetThatIsAddedToFullNodesRunsOnEveryNode(t *testing.T) {
	for name, tc := range map[string]struct {
		types []string
		web   *appsv1.Deployment
		agent *appsv1.DaemonSet
		// price is the most that the fleet may cost in the end, counted in m5.large.
		price float64
	}{
		"CPU, by a larger node": {[]string{"m5.large", "m5.xlarge", "m5.2xlarge"}, sim.Deployment("web", 1, "1800m"), sim.DaemonSet("agent", "500m"), 2},
		"CPU, by more nodes":    {nil, sim.Deployment("web", 6, "600m"), sim.DaemonSet("agent", "600m"), 4},
		"memory":                {[]string{"m5.large", "r5.large"}, sim.Deployment("web", 1, "10m", sim.Memory("6Gi")), sim.DaemonSet("agent", "10m", sim.Memory("2Gi")), 1.4},
		"pod slots":             {nil, sim.Deployment("web", 29, "10m"), sim.DaemonSet("agent", "10m"), 2},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				pool := unconsolidated(tc.types...)
				start(c, pool, tc.web)
				ready := c.TrackReady("web")
				leaving := c.Track(func() int {
					return len(slices.DeleteFunc(c.Claims(""), func(claim *v1.NodeClaim) bool {
						d := claim.Status.Departure
						return d == nil || d.Phase == v1.PhaseTerminating
					}))
				})
				c.Create(tc.agent)
				c.Advance(5 * time.Second)
				require.Zero(c.T, c.Ready("agent"), "the nodes are full")
				c.Advance(time.Hour)
				assertAgentEverywhere(c)
				assert.LessOrEqual(c.T, c.Cost(), tc.price*m5Large+1e-9)
				assert.GreaterOrEqual(c.T, ready.Min, max(1, int(*tc.web.Spec.Replicas)*2/3), "the fewest Ready pods")
				assert.Equal(c.T, 1, leaving.Max, "nodes that left at once under the default budget")

				launched := c.AWS.Launched()
				c.Advance(longEnough)
				assert.Equal(c.T, launched, c.AWS.Launched(), "instances ever launched")
			})
		})
	}
}

func TestAPodThatHoldsADaemonSetsPortMovesToAnotherPool(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		start(c, unconsolidated(), sim.Deployment("web", 1, "100m", onHostPort), sim.Deployment("api", 1, "100m", sim.InPool("main")))
		c.Create(sim.DaemonSet("agent", "10m", onHostPort, sim.InPool("main")))
		c.Advance(time.Hour)
		assert.Equal(c.T, 1, c.AWS.Launched(), "instances ever launched while the pod has nowhere to go")
		assert.Contains(c.T, lastToldAgent(c, "FailedProvisioning"), "has given a host port to pod default/web")

		c.Create(sim.Class("other"), sim.Pool("other"))
		c.Advance(time.Hour)
		assert.Len(c.T, c.Nodes("main"), 1)
		assert.Equal(c.T, 1, c.Ready("agent"))
		assert.True(c.T, c.Settled(), c.Summary())
	})
}

func TestADaemonSetThatGrowsInAnUpdateRunsOnEveryNode(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		start(c, unconsolidated("m5.large", "m5.xlarge"), sim.DaemonSet("agent", "100m"), sim.Deployment("web", 3, wholeNode, sim.OnePerNode))
		sim.Edit(c, "agent", func(set *appsv1.DaemonSet) { set.Spec.Template = sim.DaemonSet("agent", "700m").Spec.Template })
		// A rolling update goes on to the next node once the DaemonSet is available everywhere.
		for _, pod := range c.Pods("agent") {
			c.Delete(pod)
			c.Advance(30 * time.Minute)
			assertAgentEverywhere(c)
		}
		assert.InDelta(c.T, 6*m5Large, c.Cost(), 1e-9)
		assert.Equal(c.T, 6, c.AWS.Launched(), "instances ever launched")
	})
}

// The DaemonSet tolerates no taint, so its pod is made only when a node opens to all.
func TestADaemonSetThatIsLateForNewNodesRunsOnEveryNode(t *testing.T) {
	for seed := range uint64(5) {
		sim.Run(t, seed, func(c *sim.Cluster) {
			pool, agent := sim.Pool("main"), sim.DaemonSet("agent", "600m")
			pool.Spec.Disruption.ConsolidateAfter = "10s"
			pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "100%"}}
			agent.Spec.Template.Spec.Tolerations = nil
			c.Create(sim.Class("main"), pool, agent, sim.Deployment("web", 6, "600m"))
			c.Advance(time.Hour)
			assertAgentEverywhere(c)
			assert.Len(c.T, c.Nodes(""), 3, "seed %d", seed)
		})
	}
}

func TestRoomForADaemonSetWaitsForTheBudget(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		pool := unconsolidated("m5.large", "m5.xlarge")
		pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "0"}}
		start(c, pool, sim.Deployment("web", 1, "1800m"))
		c.Create(sim.DaemonSet("agent", "500m"))
		c.Advance(longEnough)
		assert.Equal(c.T, 1, c.AWS.Launched(), "instances ever launched")
		assert.Contains(c.T, lastToldAgent(c, "FailedProvisioning"), c.Claims("")[0].Status.Blocker.Message)

		sim.Edit(c, "main", func(pool *v1.NodePool) { pool.Spec.Disruption.Budgets = nil })
		c.Advance(time.Hour)
		assertAgentEverywhere(c)
	})
}

func TestADaemonSetThatFitsNoTypeReplacesNothing(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		start(c, unconsolidated("m5.large", "m5.xlarge"), sim.Deployment("web", 2, "1800m"))
		old := c.Instances("")
		c.Create(sim.DaemonSet("agent", "5"))
		c.Advance(longEnough)
		assert.Equal(c.T, old, c.Instances(""))
		assert.Equal(c.T, len(old), c.AWS.Launched(), "instances ever launched")
		assert.Contains(c.T, lastToldAgent(c, "FailedProvisioning"), "no instance type of pool main holds it")
	})
}

package simulation_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

const (
	zoneA = "us-east-1a"
	zoneB = "us-east-1b"
	zoneC = "us-east-1c"
	// m5Large is the type's on-demand price.
	m5Large = 0.096
)

// readyByZone counts a workload's Ready pods.
func readyByZone(c *sim.Cluster, app string) map[string]int {
	counts := map[string]int{}
	for _, pod := range c.Pods(app) {
		if c.Serving(pod) {
			counts[c.Machine(pod.Spec.NodeName).Instance.Zone]++
		}
	}
	return counts
}

func inEachZone(n int) map[string]int { return map[string]int{zoneA: n, zoneB: n, zoneC: n} }

// readPrices has the controller learn of changed prices and offerings at once.
func readPrices(c *sim.Cluster) {
	c.StopController()
	c.StartController()
}

// withEachCapacityType runs a test on a pool of on-demand nodes, and on one of spot nodes.
func withEachCapacityType(t *testing.T, test func(*sim.Cluster, *v1.NodePool)) {
	t.Helper()
	for _, capacityType := range []string{v1.CapacityOnDemand, v1.CapacitySpot} {
		t.Run(capacityType, func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				pool := sim.Pool("main")
				sim.Require(pool, v1.LabelCapacityType, capacityType)
				test(c, pool)
			})
		})
	}
}

func TestReplicasWithoutASpreadRuleAreBalancedAndStaySo(t *testing.T) {
	withEachCapacityType(t, func(c *sim.Cluster, pool *v1.NodePool) {
		start(c, pool, sim.Deployment("web", 6, wholeNode))
		assert.Equal(c.T, inEachZone(2), readyByZone(c, "web"))
		assert.Equal(c.T, 3, c.AWS.CallCounts()["ec2:CreateFleet"], "launches")
		c.Advance(longEnough)
		assert.Equal(c.T, 6, c.AWS.Launched(), "instances ever launched")
	})
}

func TestReplicasThatArriveOneAtATimeAreBalanced(t *testing.T) {
	for _, gap := range []time.Duration{2 * time.Second, 5 * time.Minute} {
		withEachCapacityType(t, func(c *sim.Cluster, pool *v1.NodePool) {
			start(c, pool, sim.Deployment("web", 0, wholeNode))
			for replicas := range int32(6) {
				c.Scale("web", replicas+1)
				c.Advance(gap)
			}
			c.Settle()
			assert.Equal(c.T, inEachZone(2), readyByZone(c, "web"))
		})
	}
}

func TestWorkloadsThatGrowInTurnDoNotEachGetOneZone(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		apps := []string{"web", "api", "db"}
		start(c, sim.Pool("main"))
		for _, app := range apps {
			c.Create(sim.Deployment(app, 1, wholeNode))
			c.Settle()
		}
		for _, app := range apps {
			c.Scale(app, 2)
			c.Settle()
		}
		for _, app := range apps {
			assert.Len(c.T, readyByZone(c, app), 2, app)
		}
	})
}

func TestASoldOutZoneIsPassedOverAndARolloutBalancesThePoolAgain(t *testing.T) {
	withEachCapacityType(t, func(c *sim.Cluster, pool *v1.NodePool) {
		restockB := c.AWS.SellOut(awssim.Shortage{Launches: awssim.Launches{Zone: zoneB}})
		restockC := c.AWS.SellOut(awssim.Shortage{Launches: awssim.Launches{Zone: zoneC}})
		start(c, pool, sim.Deployment("web", 6, wholeNode))
		require.Equal(c.T, map[string]int{zoneA: 6}, readyByZone(c, "web"))
		restockB()
		restockC()
		c.Advance(10 * time.Minute)
		for range 2 {
			image := c.NewImage()
			c.UseImage("main", image)
			c.Advance(longEnough)
			require.Len(c.T, c.InstancesOf(image), 6)
			assert.Equal(c.T, inEachZone(2), readyByZone(c, "web"))
		}
	})
}

func TestAZoneThatAnswersWithErrorsHoldsUpNoPod(t *testing.T) {
	withEachCapacityType(t, func(c *sim.Cluster, pool *v1.NodePool) {
		c.AWS.SellOut(awssim.Shortage{Code: "InternalError", Launches: awssim.Launches{Zone: zoneB}})
		c.Create(sim.Class("main"), pool, sim.Deployment("web", 6, wholeNode))
		c.Advance(2 * time.Minute)
		assert.Equal(c.T, 6, c.Ready("web"))
	})
}

func TestAZoneBeyondTheMarginGetsNoNode(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		for zone, price := range map[string]float64{zoneA: 0.030, zoneB: 0.040, zoneC: 0.041} {
			c.AWS.SetSpotPrice("m5.large", zone, price)
		}
		readPrices(c)
		pool := sim.Pool("main")
		sim.Require(pool, v1.LabelCapacityType, v1.CapacitySpot)
		start(c, pool, sim.Deployment("web", 6, wholeNode))
		assert.Equal(c.T, map[string]int{zoneA: 3, zoneB: 3}, readyByZone(c, "web"))
		assert.InDelta(c.T, 3*0.030+3*0.040, c.Cost(), 1e-9)
	})
}

func TestANodeThatCostsALittleMoreForItsZoneIsNotConsolidatedAway(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.AWS.SetPrice("m6i.large", 1.08*m5Large)
		c.AWS.Withdraw("m5.large", zoneC)
		readPrices(c)
		start(c, sim.Pool("main", "m5.large", "m6i.large"), sim.Deployment("web", 6, wholeNode))
		c.Advance(longEnough)
		assert.Equal(c.T, inEachZone(2), readyByZone(c, "web"))
		assert.InDelta(c.T, (4+2*1.08)*m5Large, c.Cost(), 1e-6)
		assert.Equal(c.T, 6, c.AWS.Launched(), "instances ever launched")
	})
}

// Each of web's two replicas shares a node with a pod that then ends, so one node would hold both.
func TestConsolidationKeepsAWorkloadInTwoZonesWithinTheMargin(t *testing.T) {
	for _, tc := range []struct{ others, zones int }{{others: 12, zones: 2}, {others: 2, zones: 1}} {
		t.Run(fmt.Sprint(tc.others, " other nodes"), func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				start(c, sim.Pool("main"), sim.Deployment("others", int32(tc.others), wholeNode), sim.Deployment("ballast", 2, "1000m"))
				c.Create(sim.Deployment("web", 2, halfNode))
				c.Settle()
				require.Len(c.T, readyByZone(c, "web"), 2)
				launched := c.AWS.Launched()
				c.Scale("ballast", 0)
				c.Advance(longEnough)
				assert.Len(c.T, readyByZone(c, "web"), tc.zones)
				assert.InDelta(c.T, float64(tc.others+tc.zones)*m5Large, c.Cost(), 1e-9)
				assert.Equal(c.T, launched, c.AWS.Launched(), "instances ever launched")
			})
		})
	}
}

func TestRepackingKeepsAWorkloadInTwoZonesForASmallSaving(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		// One m5.xlarge holds both replicas, for 7% less than two m5.large.
		c.AWS.SetPrice("m5.xlarge", 1.86*m5Large)
		readPrices(c)
		pool := sim.Pool("main", "m5.large", "m5.xlarge")
		pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "100%"}}
		start(c, pool, sim.Deployment("web", 1, wholeNode))
		c.Scale("web", 2)
		c.Advance(longEnough)
		assert.Equal(c.T, []int{1, 1}, slices.Collect(maps.Values(readyByZone(c, "web"))))
		assert.Equal(c.T, 2, c.AWS.Launched(), "instances ever launched")
	})
}

func TestAShrinkingFleetKeepsItsWorkloadsInSeveralZones(t *testing.T) {
	for seed := range uint64(3) {
		sim.Run(t, seed, func(c *sim.Cluster) {
			start(c, sim.Pool("main"), sim.Deployment("others", 12, "1800m"), sim.Deployment("ballast", 9, "1000m"))
			var apps []string
			for i := range 6 {
				apps = append(apps, fmt.Sprint("web", i))
				c.Create(sim.Deployment(apps[i], 2, "400m"))
			}
			c.Settle()
			spread := slices.DeleteFunc(apps, func(app string) bool { return len(readyByZone(c, app)) < 2 })
			require.GreaterOrEqual(c.T, len(spread), 5)
			c.Scale("ballast", 0)
			c.Advance(longEnough)
			for _, app := range spread {
				assert.Len(c.T, readyByZone(c, app), 2, "seed %d, %s", seed, app)
			}
			// Twelve nodes are the others', and three would hold all replicas.
			assert.LessOrEqual(c.T, c.Cost(), 1.1*15*m5Large, "seed %d", seed)
		})
	}
}

package disruptions_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/workload"
	"github.com/tenon-sh/tenon/test/simulation/sim"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

// settling is what became of a fleet that lost half of its pods.
type settling struct {
	overBound, evictionsPerDollar float64
	mostMoves, laterDepartures    int
}

// settleAfterHalving removes half of the pods at random, lets the fleet settle, and then watches it for a day.
func settleAfterHalving(t *testing.T, s size, seed uint64) settling {
	var result settling
	sim.RunWith(t, sim.Config{Seed: seed, AllInstanceTypes: true}, func(c *sim.Cluster) {
		pool := s.pool()
		f := deploy(c, pool, workload.Generate(workload.Deployments, s.pods, seed))
		before := c.Cost()
		scaleIn(c, f.shuffledPods()[:s.pods/2])
		f.rest()
		departures := f.departures
		c.Advance(24 * time.Hour)
		require.True(c.T, c.AllReady())

		var left workload.Workload
		for _, pod := range sim.List[*corev1.Pod](c) {
			requests := pod.Spec.Containers[0].Resources.Requests
			left = append(left, workload.Deployment{Replicas: 1, MilliCPU: requests.Cpu().MilliValue(), MemoryMiB: requests.Memory().Value() >> 20})
		}
		require.Len(c.T, left, s.pods/2)
		result = settling{
			overBound:          c.Cost() / left.Bound(workload.Types(nil), pool.Spec.Template.Spec.Requirements, cluster.Resources{}),
			evictionsPerDollar: float64(f.evictions) / (before - c.Cost()),
			mostMoves:          f.mostMoves,
			laterDepartures:    f.departures - departures,
		}
	})
	t.Logf("%.3f cost/bound, %d most moves, %.1f evictions/($/h), %d later departures",
		result.overBound, result.mostMoves, result.evictionsPerDollar, result.laterDepartures)
	return result
}

// With -measure, it also logs the figures of other fleets, some of which are known to miss the target.
func TestAHalvedFleetSettlesNearTheBoundAndStaysPut(t *testing.T) {
	s := settleAfterHalving(t, size{pods: 1000}, 1)
	assert.LessOrEqual(t, s.overBound, 1.10)
	assert.LessOrEqual(t, s.mostMoves, 2)
	assert.Zero(t, s.laterDepartures)
	if !*measure {
		return
	}
	for _, size := range measuredSizes() {
		for seed := uint64(1); seed <= 8; seed++ {
			t.Run(fmt.Sprintf("%s,seed=%d", size, seed), func(t *testing.T) {
				assert.Zero(t, settleAfterHalving(t, size, seed).laterDepartures)
			})
		}
	}
}

func TestAfterAPeakEveryActionLowersCostAndThenNoneIsTaken(t *testing.T) {
	load := workload.Workload{{Replicas: 60, MilliCPU: 700}, {Replicas: 30, MilliCPU: 1300}, {Replicas: 6, MilliCPU: 3000}}
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			sim.Run(t, seed, func(c *sim.Cluster) {
				f := deploy(c, sim.Pool("main", "m5.large", "m5.xlarge", "m5.2xlarge", "m5.4xlarge"), load)
				c.Store.Watch(func(change apiserver.Change) {
					if claim := startsToDrain(change); claim != nil {
						assert.Positive(c.T, saving(c, claim.Status.Departure), "the action that removes %s", claim.Name)
					}
				})
				peak := c.Cost()
				pods := f.shuffledPods()
				scaleIn(c, pods[:len(pods)*2/3])
				f.rest()
				assert.Less(c.T, c.Cost(), peak/2)

				departures, launched := f.departures, c.AWS.Launched()
				c.Advance(24 * time.Hour)
				assert.Equal(c.T, departures, f.departures)
				assert.Equal(c.T, launched, c.AWS.Launched())
			})
		})
	}
}

// saving returns what the nodes of a departure's action cost, less their replacements.
func saving(c *sim.Cluster, departure *v1.Departure) float64 {
	var saved float64
	for _, claim := range c.Claims("") {
		if d := claim.Status.Departure; d != nil && d.Action == departure.Action {
			saved += claim.Status.Instance.Price()
		}
	}
	for _, name := range departure.Replacements {
		saved -= sim.Get[*v1.NodeClaim](c, name).Status.Instance.Price()
	}
	return saved
}

package disruptions_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/scheduler/workload"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// growth compares a fleet after a rollout with what it was.
type growth struct{ nodes, cost, movesPerPod float64 }

// rollOut restarts every node of a freshly packed fleet, as fast as the budget allows. Consolidation is off, so it repairs nothing.
func rollOut(t *testing.T, config sim.Config, pool *v1.NodePool, budget string, load workload.Workload) growth {
	var g growth
	sim.RunWith(t, config, func(c *sim.Cluster) {
		pool.Spec.Disruption = v1.Disruption{ConsolidateAfter: v1.Never, Budgets: []v1.Budget{{Nodes: budget}}}
		pool.Spec.Rollout.Strategy = v1.StrategyImmediate
		f := deploy(c, pool, load)
		nodes, cost, pods := len(c.Nodes("main")), c.Cost(), len(sim.List[*corev1.Pod](c))
		old := sets.New(c.Instances("main")...)
		sim.Edit(c, "main", func(pool *v1.NodePool) { pool.Spec.Rollout.RestartAt = time.Now().UTC().Format(time.RFC3339) })
		c.Advance(time.Minute)
		f.rest()
		require.False(c.T, old.HasAny(c.Instances("main")...), "an old instance still runs")
		for _, node := range c.Nodes("main") {
			require.Empty(c.T, node.Spec.Taints)
			require.False(c.T, node.Spec.Unschedulable)
		}
		g = growth{float64(len(c.Nodes("main"))) / float64(nodes), c.Cost() / cost, float64(f.evictions) / float64(pods)}
	})
	t.Logf("%.3f nodes/before, %.3f cost/before, %.3f moves/pod", g.nodes, g.cost, g.movesPerPod)
	return g
}

func (g growth) assertNone(t *testing.T) {
	t.Helper()
	// Sums of the same prices differ in their last digits with the order.
	const rounding = 1e-9
	assert.LessOrEqual(t, g.nodes, 1.0, "nodes")
	assert.LessOrEqual(t, g.cost, 1+rounding, "cost")
	assert.InDelta(t, 1, g.movesPerPod, 0, "each pod moves once")
}

// With -measure, it also replaces larger fleets of any instance type, a tenth at a time.
func TestARolloutNeitherGrowsNorFragmentsTheFleet(t *testing.T) {
	equal := workload.Workload{{Replicas: 100, MilliCPU: 700}}
	unequal := workload.Workload{{Replicas: 40, MilliCPU: 700}, {Replicas: 20, MilliCPU: 1300}, {Replicas: 5, MilliCPU: 3000}}
	threeSizes := func() *v1.NodePool { return sim.Pool("main", "m5.large", "m5.xlarge", "m5.2xlarge") }
	for _, budget := range []string{"1", "25%", "100%"} {
		for seed := uint64(1); seed <= *seeds; seed++ {
			about := fmt.Sprintf(",budget=%s,seed=%d", budget, seed)
			config := sim.Config{Seed: seed}
			t.Run("equal pods"+about, func(t *testing.T) { rollOut(t, config, threeSizes(), budget, equal).assertNone(t) })
			t.Run("unequal pods"+about, func(t *testing.T) { rollOut(t, config, threeSizes(), budget, unequal).assertNone(t) })
			t.Run("deployments"+about, func(t *testing.T) {
				rollOut(t, sim.Config{Seed: seed, AllInstanceTypes: true}, size{maxCPUs: 16}.pool(), budget, workload.Generate(workload.Deployments, 200, seed)).assertNone(t)
			})
		}
	}
	if !*measure {
		return
	}
	for _, size := range measuredSizes() {
		for seed := uint64(1); seed <= 3; seed++ {
			t.Run(fmt.Sprintf("%s,seed=%d", size, seed), func(t *testing.T) {
				config := sim.Config{Seed: seed, AllInstanceTypes: true}
				rollOut(t, config, size.pool(), "10%", workload.Generate(workload.Deployments, size.pods, seed)).assertNone(t)
			})
		}
	}
}

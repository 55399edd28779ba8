package scheduler_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/cluster"
	ct "github.com/tenon-sh/tenon/internal/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/scheduler"
	"github.com/tenon-sh/tenon/internal/scheduler/workload"
)

// BenchmarkProvision is for profiling. The comparison with Karpenter is in the bench module.
func BenchmarkProvision(b *testing.B) {
	types := workload.Types(nil)
	for _, kind := range []workload.Kind{workload.Deployments, workload.Constrained, workload.Unique} {
		for _, pods := range []int{1000, 10_000, 100_000} {
			b.Run(fmt.Sprintf("%s-%d", kind, pods), func(b *testing.B) {
				w, c := workload.Generate(kind, pods, 1), ct.New(types...)
				c.Pool("default", workload.Requirements()...)
				c.Pending(w.Pods()...)
				snapshot := c.Snapshot()
				var plan scheduler.Plan
				b.ReportAllocs()
				for b.Loop() {
					plan = scheduler.Provision(snapshot, ct.Now())
				}
				require.Empty(b, plan.Obstacle())
				b.ReportMetric(plan.Price()/w.Bound(types, workload.Requirements(), cluster.Resources{}), "cost/bound")
				b.ReportMetric(float64(len(plan.Nodes)), "nodes")
			})
		}
	}
}

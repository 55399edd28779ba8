package scheduler_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/scheduler/schedulertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler/workload"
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
				require.Empty(b, plan.WhyIncomplete())
				b.ReportMetric(plan.Price()/w.Bound(types, workload.Requirements(), cluster.Resources{}), "cost/bound")
				b.ReportMetric(float64(len(plan.Nodes)), "nodes")
			})
		}
	}
}

// BenchmarkAwkward holds the inputs that defeat grouping or leave many pods pending.
func BenchmarkAwkward(b *testing.B) {
	types := workload.Types(nil)
	unique := func(c *ct.Cluster) { c.Pending(workload.Generate(workload.Unique, 10_000, 1).Pods()...) }
	for name, given := range map[string]func(*ct.Cluster, *v1.NodePool){
		"cpu-limit":  func(c *ct.Cluster, pool *v1.NodePool) { pool.Spec.Limits = ct.List("cpu", "1001"); unique(c) },
		"node-limit": func(c *ct.Cluster, pool *v1.NodePool) { pool.Spec.Limits = ct.List("nodes", "20"); unique(c) },
		"spot": func(c *ct.Cluster, _ *v1.NodePool) {
			c.Pending(workload.Generate(workload.Constrained, 10_000, 1).Pods()...)
		},
		"two-spreads": func(c *ct.Cluster, _ *v1.NodePool) {
			c.Pending(ct.Pods("web", 2000, "500m", ct.Spread(zone), ct.Spread(v1.LabelCapacityType))...)
		},
		"one-a-node": func(c *ct.Cluster, _ *v1.NodePool) {
			c.Pending(ct.Pods("web", 5000, "1", ct.Apart(hostname, "web"))...)
		},
		"many-selectors": func(c *ct.Cluster, _ *v1.NodePool) {
			for i := range 200 {
				c.Pending(ct.Pods(fmt.Sprint("app", i), 50, "500m", anyOf(match(instanceType, "NotIn", types[i*5].Shape.Name)))...)
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			c := ct.New(types...)
			given(c, c.Pool("default", schedulertest.OptIns()...))
			snapshot := c.Snapshot()
			var plan scheduler.Plan
			for b.Loop() {
				plan = scheduler.Provision(snapshot, ct.Now())
			}
			b.ReportMetric(plan.Price(), "$/h")
			b.ReportMetric(float64(len(plan.Nodes)), "nodes")
			b.ReportMetric(float64(len(plan.Pending)), "pending")
		})
	}
}

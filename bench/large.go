package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/scheduler/workload"
)

// onePending returns a solver for one pod, with zone spread and host anti-affinity, that fits on none of
// 5,000 nodes with 150,000 constrained pods. Each run sees the pod arrive, takes a snapshot and decides.
func onePending(types []*catalog.InstanceType, seed uint64) solver {
	const nodes, podsPerNode = 5000, 30
	c := clustertest.New(types...)
	pool := c.Pool("default", workload.Requirements()...)
	c.Add(clustertest.Revision(pool, 1))
	for i := range nodes {
		c.Node(fmt.Sprintf("node-%d", i), pool, "m5.12xlarge", workload.Zones()[i%3])
	}
	for i, pod := range workload.Generate(workload.Constrained, nodes*podsPerNode, seed).Pods() {
		c.Add(clustertest.Bind(pod, fmt.Sprintf("node-%d", i%nodes)))
	}
	cache := cluster.NewCache()
	snapshot := func(changed ...runtime.Object) *cluster.Snapshot {
		for _, obj := range changed {
			cache.Set(obj)
		}
		return cache.Snapshot(func(*v1.NodePool, *v1.NodePoolRevision) []*catalog.InstanceType { return types })
	}
	snapshot(c.Objects...)
	pod := clustertest.Pod("app-7", "47", clustertest.Spread(corev1.LabelTopologyZone), clustertest.Apart(corev1.LabelHostname, "app-7"))
	return func() (fleet, error) { return sum(scheduler.Provision(snapshot(pod), clustertest.Now())), nil }
}

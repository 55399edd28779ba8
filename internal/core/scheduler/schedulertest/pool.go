package schedulertest

import (
	"iter"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// Pool returns the cluster's first pool as the scheduler sees it, with the daemons on each of its new nodes.
func Pool(c *ct.Cluster, daemons ...*corev1.Pod) *offering.Pool {
	return offering.NewPool(c.Snapshot().Pools[0], nil, &offering.Overhead{
		Allocatable: func(it *catalog.InstanceType) cluster.Resources { return cluster.NewResources(it.Allocatable) },
		Daemons: func(t *offering.Target) []offering.Daemon {
			var all []offering.Daemon
			for _, p := range daemons {
				all = append(all, offering.Daemon{Pod: cluster.NewPod(p), Types: t.All()})
			}
			return all
		},
	})
}

// TypeNames returns the names of some of a target's types.
func TypeNames(t *offering.Target, types iter.Seq[int]) []string {
	var names []string
	for i := range types {
		names = append(names, t.Template.Types[i].Catalog.Shape.Name)
	}
	return names
}

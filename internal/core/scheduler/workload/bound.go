package workload

import (
	"math"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/catalog/offline"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/resolve"
	"github.com/tenon-sh/tenon/internal/core/scheduler/lp"

	corev1 "k8s.io/api/core/v1"
)

// Requirements are those of the benchmarks' pool: on-demand amd64 types of categories c, m and r, after generation 2.
func Requirements() []v1.Requirement {
	return []v1.Requirement{
		clustertest.Require(corev1.LabelArchStable, v1.OpIn, "amd64"),
		clustertest.Require(v1.LabelCapacityType, v1.OpIn, v1.CapacityOnDemand),
		clustertest.Require(v1.LabelInstanceCategory, v1.OpIn, "c", "m", "r"),
		clustertest.Require(v1.LabelInstanceGeneration, v1.OpGt, "2"),
	}
}

// Zones are those of the benchmarks.
func Zones() []string { return []string{clustertest.ZoneA, clustertest.ZoneB, clustertest.ZoneC} }

// Types returns what a class with default settings can launch from a market, or from the built-in one if that is nil.
func Types(market *catalog.Market) []*catalog.InstanceType {
	if market == nil {
		market = offline.Builtin(Zones())
	}
	rev := &v1.NodePoolRevisionSpec{Class: v1.EC2NodeClassSpec{AMISelectorTerms: []v1.AMISelectorTerm{{Alias: "al2023@latest"}}}}
	rev.Resolved = resolve.Offline(&rev.Class, Zones(), "1.37", nil)
	return catalog.Types(market, rev, nil, nil)
}

// Bound returns the dollars an hour below which no fleet that meets the requirements can run the workload,
// with overhead taken from each node. It is the linear relaxation over CPU, memory, pod slots and the
// largest anti-affinity group.
func (w Workload) Bound(types []*catalog.InstanceType, requirements []v1.Requirement, overhead cluster.Resources) float64 {
	const cpu, memory, pods, nodes = 0, 1, 2, 3
	var demand lp.Vector
	for _, d := range w {
		n := float64(d.Replicas)
		demand[cpu] += n * float64(d.MilliCPU)
		demand[memory] += n * float64(d.MemoryMiB<<20)
		demand[pods] += n
		if d.Rule == HostAnti {
			demand[nodes] = max(demand[nodes], n)
		}
	}
	set := requirement.New(requirements...)
	ofType, ofOffering := set.Filter(requirement.OfType), set.Filter(requirement.OfOffering)
	var offers []lp.Offer
	for _, t := range types {
		price := math.Inf(1)
		for _, o := range t.Offerings {
			if ofOffering.Matches(o.Labels) {
				price = min(price, o.Price)
			}
		}
		room := cluster.NewResources(t.Allocatable)
		room.Add(&overhead, -1)
		supply := lp.Vector{cpu: float64(room.CPU), memory: float64(room.Memory), pods: float64(room.Pods), nodes: 1}
		if ofType.Matches(t.Labels) && !math.IsInf(price, 1) && min(room.CPU, room.Memory, room.Pods) > 0 {
			offers = append(offers, lp.Offer{Supply: supply, Price: price})
		}
	}
	prices := lp.ShadowPrices(offers, demand)
	return prices.Dot(&demand)
}

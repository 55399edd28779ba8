// Package workload generates the seeded workloads of the benchmarks, and bounds what they must cost.
package workload

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

// Kind names a family of workloads.
type Kind string

// The kinds.
const (
	// Deployments have 2 to 100 replicas of common sizes.
	Deployments Kind = "deployments"
	// Constrained is Deployments, two thirds of which have a Rule.
	Constrained Kind = "constrained"
	// Unique pods each have a size of their own.
	Unique Kind = "unique"
)

// Rule is what a Deployment asks of its own replicas.
type Rule string

// The rules. Spreads are hard, with a maxSkew of 1.
const (
	ZoneSpread Rule = "zone-spread"
	HostSpread Rule = "host-spread"
	HostAnti   Rule = "host-anti"
)

// Deployment is some equal pods.
type Deployment struct {
	Replicas            int
	MilliCPU, MemoryMiB int64
	Rule                Rule
}

// Workload is what one benchmark schedules.
type Workload []Deployment

// Generate returns a workload of exactly that many pods. With one seed, Deployments and
// Constrained have the same sizes.
func Generate(kind Kind, pods int, seed uint64) Workload {
	random := rand.New(rand.NewPCG(seed, 0))
	cpus := []int64{100, 100, 250, 250, 250, 500, 500, 1000, 2000, 4000}
	rules := []Rule{ZoneSpread, ZoneSpread, HostSpread, HostAnti, "", ""}
	var w Workload
	for pods > 0 {
		d := Deployment{Replicas: 1, MilliCPU: 50 + random.Int64N(1951), MemoryMiB: 64 + random.Int64N(8129)}
		if kind != Unique {
			d.Replicas = min(pods, 2+random.IntN(99))
			d.MilliCPU = cpus[random.IntN(len(cpus))]
			gibPerCPU := []int64{1, 2, 2, 4, 4, 8}[random.IntN(6)]
			d.MemoryMiB = d.MilliCPU * gibPerCPU * 1024 / 1000
		}
		// A rule is drawn for every kind, so that the sizes that follow are the same.
		rule := rules[random.IntN(len(rules))]
		if kind == Constrained {
			d.Rule = rule
		}
		w = append(w, d)
		pods -= d.Replicas
	}
	return w
}

// Pods returns the workload's pods, all unschedulable. Those of Deployment i are labelled app=app-<i>.
func (w Workload) Pods() []*corev1.Pod {
	var pods []*corev1.Pod
	for i, d := range w {
		app := fmt.Sprintf("app-%d", i)
		options := []clustertest.PodOption{clustertest.Request("memory", fmt.Sprintf("%dMi", d.MemoryMiB))}
		switch d.Rule {
		case ZoneSpread:
			options = append(options, clustertest.Spread(corev1.LabelTopologyZone))
		case HostSpread:
			options = append(options, clustertest.Spread(corev1.LabelHostname))
		case HostAnti:
			options = append(options, clustertest.Apart(corev1.LabelHostname, app))
		}
		pods = append(pods, clustertest.Pods(app, d.Replicas, fmt.Sprintf("%dm", d.MilliCPU), options...)...)
	}
	return pods
}

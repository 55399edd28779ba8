//go:build unix

package disruption

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/scheduler/workload"
)

// packedFleet returns the nodes that the scheduler plans for a workload, with only so many of its pods, chosen at random, left on them.
func packedFleet(pods, maxCPUs, left int) *cluster.Snapshot {
	requirements := append(workload.Requirements(), ct.Require(v1.LabelInstanceCPU, v1.OpLte, fmt.Sprint(maxCPUs)))
	types := workload.Types(nil)
	pending := ct.New(types...)
	pending.Pool("default", requirements...)
	pending.Pending(workload.Generate(workload.Deployments, pods, 1).Pods()...)

	fleet := ct.New(types...)
	pool := fleet.Pool("default", requirements...)
	var placed []*corev1.Pod
	for i, planned := range scheduler.Provision(pending.Snapshot(), ct.Now()).Nodes {
		claim := fleet.Claim(fmt.Sprintf("n%05d", i), planned.Spec)
		typeName, offering := cheapestChoice(types, &planned.Spec)
		fleet.Launch(claim, typeName, offering.Zone, offering.CapacityType)
		node := fleet.Join(claim, pool).Node
		for _, p := range planned.Pods {
			placed = append(placed, ct.Bind(p.DeepCopy(), node.Name))
		}
	}
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(len(placed))[:left] {
		fleet.Add(placed[i])
	}
	return fleet.Snapshot()
}

func cheapestChoice(types []*catalog.InstanceType, spec *v1.NodeClaimSpec) (typeName string, offering catalog.Offering) {
	offering.Price = math.Inf(1)
	for _, t := range types {
		if !slices.Contains(spec.InstanceTypes, t.Shape.Name) {
			continue
		}
		for _, o := range t.Offerings {
			if o.Price < offering.Price && slices.Contains(spec.Zones, o.Zone) && slices.Contains(spec.CapacityTypes, o.CapacityType) {
				typeName = t.Shape.Name
				offering = o
			}
		}
	}
	return typeName, offering
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkPass times one decision over at least 1,000 nodes and 30,000 pods. In a packed fleet
// every node is tried in every way and nothing is found. In a half-empty one, much is.
func BenchmarkPass(b *testing.B) {
	for _, fleet := range []struct {
		name          string
		pods, maxCPUs int
	}{{"packed", 30_000, 32}, {"half-empty", 60_000, 64}} {
		b.Run(fleet.name, func(b *testing.B) {
			s := packedFleet(fleet.pods, fleet.maxCPUs, 30_000)
			start := cpuTime()
			var d Decision
			b.ReportAllocs()
			for b.Loop() {
				d = Decide(s, Input{}, ct.Now().Add(time.Hour))
			}
			b.ReportMetric((cpuTime()-start).Seconds()/float64(b.N), "cpu-s/op")
			b.ReportMetric(float64(len(s.Nodes)), "nodes")
			b.ReportMetric(float64(len(going(d))), "going")
			require.Len(b, d.Verdicts, len(s.Nodes))
			require.GreaterOrEqual(b, len(s.Nodes), 1000)
		})
	}
}

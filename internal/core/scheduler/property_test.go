package scheduler_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/scheduler/schedulertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler/workload"
)

var seeds = flag.Uint64("seeds", 150, "how many random clusters each property is tried on")

func forRandomClusters(t *testing.T, check func(t *testing.T, c *ct.Cluster, seed uint64)) {
	t.Helper()
	try := func(seed uint64) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { check(t, schedulertest.Random(seed), seed) })
	}
	for seed := range *seeds {
		try(seed)
	}
	// In these, a pod can go to an existing node only once the pods that it wants to be beside are placed.
	for _, seed := range []uint64{399, 1517, 1632} {
		try(seed)
	}
}

// describe writes all of a plan that must not vary.
func describe(plan scheduler.Plan) (lines []string) {
	for _, n := range plan.Nodes {
		s := n.Spec
		lines = append(lines, fmt.Sprint(s.Revision, s.InstanceTypes, s.Zones, s.CapacityTypes, s.Labels, s.Pods))
	}
	for _, p := range plan.Placed {
		lines = append(lines, p.Pod.Name+" on "+p.Node.Name())
	}
	for _, p := range plan.Pending {
		lines = append(lines, p.Pod.Name+" "+p.Reason)
	}
	return append(lines, fmt.Sprint(plan.Shortfalls))
}

func podsOf(plan scheduler.Plan) (pods []*cluster.Pod) {
	for _, n := range plan.Nodes {
		pods = append(pods, n.Pods...)
	}
	for _, p := range plan.Placed {
		pods = append(pods, p.Pod)
	}
	for _, p := range plan.Pending {
		pods = append(pods, p.Pod)
	}
	return pods
}

func keysOf(pods []*cluster.Pod) (keys []string) {
	for _, p := range pods {
		keys = append(keys, p.Key())
	}
	slices.Sort(keys)
	return keys
}

func TestPlansBreakNoRuleWhateverEC2Chooses(t *testing.T) {
	var all, pending int
	forRandomClusters(t, func(t *testing.T, c *ct.Cluster, seed uint64) {
		snapshot := c.Snapshot()
		plan := scheduler.Provision(snapshot, ct.Now())
		require.Equal(t, keysOf(snapshot.Pending), keysOf(podsOf(plan)), "each pod is accounted for once")
		for choice := range uint64(3) {
			_, err := schedulertest.Judge(c, plan, seed+choice)
			require.NoError(t, err)
		}
		all, pending = all+len(snapshot.Pending), pending+len(plan.Pending)
	})
	assert.Less(t, pending, all/2, "most pods must be placed for the property to say much")
}

// Planned nodes may add topology domains, and room on them depends on EC2's choice, so only existing nodes are asked.
func TestPendingPodsFitOnNoExistingNode(t *testing.T) {
	forRandomClusters(t, func(t *testing.T, c *ct.Cluster, seed uint64) {
		snapshot := c.Snapshot()
		plan := scheduler.Provision(snapshot, ct.Now())
		world, err := schedulertest.Judge(c, plan, seed)
		require.NoError(t, err)
		for _, p := range plan.Pending {
			assert.NotEmpty(t, p.Reason)
			if len(plan.Nodes) == 0 || len(p.Pod.Spec.TopologySpreadConstraints) == 0 {
				assert.True(t, world.Refuses(p.Pod.Pod, world.Nodes[:len(snapshot.Nodes)]...), "%s: %s", p.Pod.Name, p.Reason)
			}
		}
	})
}

func TestEqualInputGivesAnEqualPlan(t *testing.T) {
	forRandomClusters(t, func(t *testing.T, c *ct.Cluster, seed uint64) {
		first := describe(provision(c))
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(c.Objects), func(a, b int) { c.Objects[a], c.Objects[b] = c.Objects[b], c.Objects[a] })
		require.Equal(t, first, describe(provision(c)))
	})
}

func TestClaimedPodsGetNoSecondNode(t *testing.T) {
	forRandomClusters(t, func(t *testing.T, c *ct.Cluster, seed uint64) {
		first := provision(c)
		random := rand.New(rand.NewPCG(seed, 0))
		var claimed []string
		for i, n := range first.Nodes {
			claimed = append(claimed, n.Spec.Pods...)
			if claim := c.Claim(fmt.Sprint("claim", i), n.Spec); random.IntN(2) == 0 {
				c.Launch(claim, n.Type.Shape.Name, n.Zone, n.CapacityType)
			}
		}
		for _, p := range first.Placed {
			ct.Bind(p.Pod.Pod, p.Node.Name())
		}
		second := provision(c)
		for _, n := range second.Nodes {
			assert.False(t, slices.ContainsFunc(n.Spec.Pods, func(key string) bool { return slices.Contains(claimed, key) }), "%v", n.Spec)
		}
		if first.Complete() {
			assert.Empty(t, summarize(second))
		}
	})
}

func TestSimulationsBreakNoRuleAndLeaveNoTrace(t *testing.T) {
	forRandomClusters(t, func(t *testing.T, c *ct.Cluster, seed uint64) {
		// The checker knows only of the plan's own nodes and pods, so nothing else may be under way.
		c.Objects = slices.DeleteFunc(c.Objects, func(obj runtime.Object) bool {
			p, isPod := obj.(*corev1.Pod)
			return isPod && p.Spec.NodeName == ""
		})
		if len(provision(c).Nodes) > 0 {
			return
		}
		snapshot := c.Snapshot()
		shared := scheduler.New(snapshot, ct.Now())
		for i, n := range snapshot.Nodes {
			request := scheduler.Request{Remove: []*cluster.Node{n}, NoLaunch: i%2 == 0, MaxNodes: i % 3}
			plan := shared.Simulate(request)
			require.Equal(t, describe(scheduler.New(snapshot, ct.Now()).Simulate(request)), describe(plan))
			require.Equal(t, keysOf(n.MovablePods()), keysOf(podsOf(plan)))
			_, err := schedulertest.Judge(c, plan, seed, n.Name())
			require.NoError(t, err)
		}
	})
}

func TestPlansCostLittleMoreThanTheBound(t *testing.T) {
	types := workload.Types(nil)
	for kind, most := range map[workload.Kind]float64{workload.Deployments: 1.03, workload.Constrained: 1.03, workload.Unique: 1.05} {
		for seed, pods := range []int{10_000, 30_000} {
			w, c := workload.Generate(kind, pods, uint64(seed)), ct.New(types...)
			c.Pool("default", workload.Requirements()...)
			c.Pending(w.Pods()...)
			plan := provision(c)
			require.Empty(t, plan.WhyIncomplete())
			ratio := plan.Price() / w.Bound(types, workload.Requirements(), cluster.Resources{})
			assert.True(t, ratio >= 1 && ratio <= most, "%s, %d pods: %.3f times the bound", kind, pods, ratio)
		}
	}
}

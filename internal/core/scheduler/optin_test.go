package scheduler_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/catalog/builtin"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/scheduler/schedulertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler/workload"
)

const (
	arch         = corev1.LabelArchStable
	capacityType = v1.LabelCapacityType
	family       = v1.LabelInstanceFamily
	category     = v1.LabelInstanceCategory
)

// podAsking returns a pending pod with the requests, given as pairs of name and quantity.
func podAsking(name string, requests []string, options ...ct.PodOption) *corev1.Pod {
	p := ct.Pod(name, "100m", options...)
	if requests != nil {
		p.Spec.Containers[0].Resources.Requests = ct.List(requests...)
	}
	return p
}

// spotOrOnDemand asks for spot, with on-demand as its fallback.
func spotOrOnDemand() v1.Requirement {
	return ct.Require(capacityType, v1.OpIn, v1.CapacitySpot, v1.CapacityOnDemand)
}

// optInsOf lists the opt-in capacity among all that a claim leaves EC2 to choose from.
func optInsOf(spec v1.NodeClaimSpec) []string {
	var found []string
	note := func(kind string, is bool) {
		if is && !slices.Contains(found, kind) {
			found = append(found, kind)
		}
	}
	note("spot", slices.Contains(spec.CapacityTypes, v1.CapacitySpot))
	for _, name := range spec.InstanceTypes {
		shape, _ := builtin.Shape(name)
		note("arm64", shape.Arch == "arm64")
		note("burstable", shape.Burstable)
		note("tiny", shape.MemoryMiB < 2048)
		note("slice", shape.Family() == "g6f" || shape.Family() == "gr6f")
		note("giant", name[0] == 'u' || shape.MemoryMiB > 3<<20)
	}
	return found
}

func TestOptInCapacityIsBoughtOnlyByName(t *testing.T) {
	types := workload.Types(nil)
	in := func(key string, values ...string) []v1.Requirement {
		return []v1.Requirement{ct.Require(key, v1.OpIn, values...)}
	}
	oneGPU := []string{"cpu", "1", "nvidia.com/gpu", "1"}
	for name, tc := range map[string]struct {
		pool     []v1.Requirement
		labels   map[string]v1.LabelValue
		requests []string
		pod      ct.PodOption
		// Either the pod gets a claim with these opt-ins, and this cheapest type if one is given, or it stays pending.
		optIns          []string
		cheapest, waits string
	}{
		"nobody asks": {},
		"broad requirements do not ask": {pool: []v1.Requirement{
			ct.Require(capacityType, v1.OpNotIn, v1.CapacityReserved), ct.Require(arch, v1.OpExists),
			ct.Require(category, v1.OpIn, "t", "m"), ct.Require(v1.LabelInstanceCPU, v1.OpGt, "0"),
		}},
		"the pool names spot":                 {pool: in(capacityType, "spot", "on-demand"), optIns: []string{"spot"}},
		"the pool names both architectures":   {pool: in(arch, "amd64", "arm64"), optIns: []string{"arm64"}},
		"a label of the pool names arm64":     {labels: map[string]v1.LabelValue{"beta.kubernetes.io/arch": "arm64"}, optIns: []string{"arm64"}},
		"the pool names an arm64 family":      {pool: in(family, "m7g"), optIns: []string{"arm64"}, cheapest: "m7g.medium"},
		"the pool names a burstable family":   {pool: in(family, "t3", "m5"), optIns: []string{"burstable", "tiny"}},
		"the pool names a type":               {pool: in(instanceType, "t4g.micro"), optIns: []string{"arm64", "burstable", "tiny"}},
		"the pod selects spot":                {pod: ct.Select(capacityType, "spot"), optIns: []string{"spot"}},
		"the pod selects arm64":               {pod: ct.Select(arch, "arm64"), optIns: []string{"arm64"}},
		"the pod prefers spot":                {pod: prefer(1, match(capacityType, "In", "spot")), optIns: []string{"spot"}},
		"the pod's affinity names a type":     {pod: anyOf(match(instanceType, "In", "t3.large")), optIns: []string{"burstable"}},
		"the pod runs on either architecture": {pod: anyOf(match(arch, "In", "amd64", "arm64"))},
		"the pod only rules out on-demand":    {pod: anyOf(match(capacityType, "NotIn", "on-demand")), waits: "name karpenter.sh/capacity-type=spot"},
		"the pod only rules out amd64":        {pod: anyOf(match(arch, "NotIn", "amd64")), waits: "name kubernetes.io/arch=arm64"},
		"the pod selects category t":          {pod: ct.Select(category, "t"), waits: "(burstable); name karpenter.k8s.aws/instance-family=t3a"},
		"the pod asks for what the pool bars": {pool: in(capacityType, "on-demand"), pod: ct.Select(capacityType, "spot"), waits: "widen the pool's requirements"},
		"a GPU is a whole one":                {pool: in(v1.LabelInstanceGPUName, "l4"), requests: oneGPU, cheapest: "g6.xlarge"},
		"the pod names a family of slices":    {requests: oneGPU, pod: ct.Select(family, "g6f"), optIns: []string{"slice"}, cheapest: "g6f.large"},
		"500 CPUs for 500m": {
			requests: []string{"cpu", "500"},
			waits:    "needs 500 CPUs; in pool default only opt-in capacity would do, such as u7i-12tb.224xlarge (a high-memory giant); request less, or name karpenter.k8s.aws/instance-family=u7i-12tb",
		},
		"3072Gi for 3072Mi":       {requests: []string{"memory", "3072Gi"}, waits: "a high-memory giant"},
		"the pool names a giant":  {pool: in(family, "u7i-12tb"), requests: []string{"cpu", "500"}, optIns: []string{"giant"}},
		"a giant is had for GPUs": {pool: in(category, "p"), requests: []string{"nvidia.com/gpu", "8", "memory", "3000Gi"}, optIns: []string{"giant"}, cheapest: "p6-b300.48xlarge"},
	} {
		t.Run(name, func(t *testing.T) {
			c := ct.New(types...)
			c.Pool("default", tc.pool...).Spec.Template.Metadata.Labels = tc.labels
			pod := podAsking("web", tc.requests)
			if tc.pod != nil {
				tc.pod(pod)
			}
			c.Pending(pod)
			plan := provision(c)
			if tc.waits != "" {
				assert.Empty(t, plan.Nodes)
				require.Len(t, plan.Pending, 1)
				assert.Contains(t, plan.Pending[0].Reason, tc.waits)
				assert.False(t, plan.Pending[0].Temporary)
				return
			}
			require.Len(t, plan.Nodes, 1, plan.WhyIncomplete())
			assert.ElementsMatch(t, tc.optIns, optInsOf(plan.Nodes[0].Spec))
			if tc.cheapest != "" {
				assert.Equal(t, tc.cheapest, plan.Nodes[0].Type.Shape.Name)
			}
		})
	}
}

func TestNodesAheadOfDemandAreNotOptIn(t *testing.T) {
	c := ct.New(workload.Types(nil)...)
	pool := c.Pool("default")
	pool.Spec.MinNodes = 2
	c.Pool("spare").Spec.Headroom = &v1.Headroom{Slots: 20, Requests: ct.List("cpu", "1")}
	plan := provision(c)
	require.Greater(t, len(plan.Nodes), 2)
	for _, n := range plan.Nodes {
		assert.Empty(t, optInsOf(n.Spec))
	}
}

func TestOnePodDoesNotAskForAnother(t *testing.T) {
	c := ct.New(workload.Types(nil)...)
	c.Pool("default")
	c.Pending(podAsking("batch", nil, ct.Select(capacityType, "spot")), podAsking("graviton", nil, ct.Select(arch, "arm64")), podAsking("web", nil))
	bought := map[string][]string{}
	for _, n := range provision(c).Nodes {
		for _, p := range n.Pods {
			bought[p.Name] = optInsOf(n.Spec)
		}
	}
	assert.Equal(t, map[string][]string{"batch": {"spot"}, "graviton": {"arm64"}, "web": nil}, bought)
}

func TestARunningOptInNodeKeepsItsUseAndIsReplacedByDefault(t *testing.T) {
	c := ct.New(workload.Types(nil)...)
	c.Node("old", c.Pool("default"), "t4g.large", ct.ZoneA, podAsking("web", nil))
	c.Pending(podAsking("new", nil))
	snapshot := c.Snapshot()
	plan := scheduler.Provision(snapshot, ct.Now())
	assert.Empty(t, plan.Nodes)
	assert.Len(t, plan.Placed, 1)

	plan = scheduler.New(snapshot, ct.Now()).Simulate(scheduler.Request{Remove: []*cluster.Node{snapshot.Node("old")}})
	require.Len(t, plan.Nodes, 1)
	assert.Empty(t, optInsOf(plan.Nodes[0].Spec))
}

func TestAPoolThatLeavesOnlyOptInCapacity(t *testing.T) {
	plan := func(edit func(c *ct.Cluster, pool *v1.NodePool), requirements ...v1.Requirement) scheduler.Plan {
		c := ct.New(workload.Types(nil)...)
		edit(c, c.Pool("default", requirements...))
		c.Pending(podAsking("web", nil))
		return provision(c)
	}
	burstable := ct.Require(category, v1.OpIn, "t")

	fresh := plan(func(*ct.Cluster, *v1.NodePool) {}, burstable)
	assert.Contains(t, fresh.WhyIncomplete(), "name karpenter.k8s.aws/instance-family=t3a")

	refused := plan(func(_ *ct.Cluster, pool *v1.NodePool) {
		pool.Status.LaunchRevisions = nil
		pool.Status.Conditions = []metav1.Condition{{Type: v1.ConditionReady, Reason: v1.ReasonNoInstanceTypes, Message: "name the family"}}
	}, burstable)
	assert.Contains(t, refused.WhyIncomplete(), "pool default cannot launch: name the family")

	stored := plan(func(_ *ct.Cluster, pool *v1.NodePool) { pool.Status.Rollout.TargetRevision = "default-1" }, burstable)
	require.Len(t, stored.Nodes, 1)
	assert.Equal(t, []string{"burstable"}, optInsOf(stored.Nodes[0].Spec), "a stored pool goes on buying the least that it needs")

	armImage := plan(func(c *ct.Cluster, pool *v1.NodePool) {
		revision := ct.Revision(pool, 1)
		revision.Spec.Resolved.AMIs = []v1.AMI{{ID: "ami-1", Architecture: "arm64", Variant: v1.VariantStandard}}
		c.Add(revision)
		c.Types = slices.DeleteFunc(c.Types, func(t *catalog.InstanceType) bool { return t.Shape.Arch != "arm64" })
	})
	require.Len(t, armImage.Nodes, 1)
	assert.Equal(t, []string{"arm64"}, optInsOf(armImage.Nodes[0].Spec), "a class with only arm64 images names the architecture")
}

func TestASpreadOverCapacityTypesDoesNotAskForSpot(t *testing.T) {
	c := ct.New(workload.Types(nil)...)
	c.Pool("default")
	c.Pending(ct.Pods("web", 4, "100m", ct.Spread(capacityType))...)
	plan := provision(c)
	assert.Empty(t, plan.Pending)
	require.Len(t, plan.Nodes, 1)
	assert.Empty(t, optInsOf(plan.Nodes[0].Spec))
}

func TestRandomPlansHoldNoOptInCapacityThatAPodDidNotName(t *testing.T) {
	var asked int
	forRandomClusters(t, func(t *testing.T, c *ct.Cluster, seed uint64) {
		for _, obj := range c.Objects {
			if pool, ok := obj.(*v1.NodePool); ok {
				spec := &pool.Spec.Template.Spec
				spec.Requirements = spec.Requirements[:len(spec.Requirements)-len(schedulertest.OptIns())]
			}
		}
		snapshot := c.Snapshot()
		plan := scheduler.Provision(snapshot, ct.Now())
		_, err := schedulertest.Judge(c, plan, seed)
		require.NoError(t, err)
		for _, n := range plan.Nodes {
			// named reports whether the pool, or else every pod of the node, has the value under the operator In.
			named := func(value string) bool {
				asked++
				mentions := func(v any) bool {
					text, err := json.Marshal(v)
					require.NoError(t, err)
					return strings.Contains(string(text), `"operator":"In","values":["`+value+`"]`)
				}
				silent := func(p *cluster.Pod) bool {
					return p.Spec.NodeSelector[arch] != value && p.Spec.NodeSelector[capacityType] != value && !mentions(p.Spec.Affinity)
				}
				return mentions(snapshot.Pool(n.Spec.NodePool).Spec.Template.Spec.Requirements) || len(n.Pods) > 0 && !slices.ContainsFunc(n.Pods, silent)
			}
			if slices.Contains(n.Spec.CapacityTypes, v1.CapacitySpot) {
				assert.True(t, named("spot"), "%+v", n.Spec)
			}
			listedARM := func(t *catalog.InstanceType) bool {
				return t.Labels[arch] == "arm64" && slices.Contains(n.Spec.InstanceTypes, t.Shape.Name)
			}
			if slices.ContainsFunc(c.Types, listedARM) {
				assert.True(t, named("arm64"), "%+v", n.Spec)
			}
		}
	})
	assert.Positive(t, asked)
}

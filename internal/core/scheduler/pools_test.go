package scheduler_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/scheduler/workload"
)

func TestChoiceOfPool(t *testing.T) {
	provisions(t, map[string]scenario{
		"weight beats price": {nodes: "heavy/L:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Pool("heavy", ct.Require(instanceType, v1.OpIn, "L")).Spec.Weight = 5
			onePod()(c, pool)
		}},
		"price decides between equals": {nodes: "other/S:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			demand(pool, instanceType, v1.OpIn, "L")
			c.Pool("other")
			onePod()(c, pool)
		}},
		"a full pool spills over": {nodes: "S:2 heavy/S:2", given: func(c *ct.Cluster, pool *v1.NodePool) {
			heavy := c.Pool("heavy")
			heavy.Spec.Weight, heavy.Spec.Limits = 5, ct.List("cpu", "2")
			replicas(4, "1")(c, pool)
		}},
		"a deleted pool": {pending: 1, reason: "pool default is being deleted", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.DeletionTimestamp, pool.Spec.MinNodes = &metav1.Time{}, 2
			onePod()(c, pool)
		}},
		"a pool that is not ready": {pending: 1, reason: "its Ready condition says why", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Status.LaunchRevisions = nil
			onePod()(c, pool)
		}},
		"an avoided zone": {nodes: "S@bc:1", pending: 1, reason: "avoids every zone that would do (us-east-1a)", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Annotations = map[string]string{v1.AnnotationAvoidZones: ct.ZoneA}
			c.Pending(ct.Pod("a", "1"), ct.Pod("b", "1", ct.Select(zone, ct.ZoneA)))
		}},
	})
}

func TestFailingPoolIsSkipped(t *testing.T) {
	c := ct.New()
	c.Pool("heavy").Spec.Weight = 5
	c.Pool("light")
	c.Pending(ct.Pod("any", "1"), ct.Pod("picky", "1", ct.Select(v1.LabelNodePool, "heavy")))
	snapshot := c.Snapshot()
	snapshot.Pool("heavy").BackedOff = "3 launches failed"
	plan := scheduler.Provision(snapshot, ct.Now())
	assert.Equal(t, "light/S:1", summarize(plan))
	require.Len(t, plan.Pending, 1)
	assert.Contains(t, plan.Pending[0].Reason, "3 launches failed")
	assert.True(t, plan.Pending[0].Temporary)
}

func TestLaterRevisionServesOnlyWhatTheFirstCannot(t *testing.T) {
	c := ct.New()
	pool := c.Pool("default")
	next := ct.Revision(pool, 2)
	next.Spec.Template.Metadata.Labels = map[string]v1.LabelValue{"new": "yes"}
	c.Add(next)
	pool.Status.LaunchRevisions = append(pool.Status.LaunchRevisions, next.Name)
	c.Pending(ct.Pod("old", "2"), ct.Pod("new", "2", ct.Select("new", "yes")))
	got := map[string]string{}
	for _, n := range provision(c).Nodes {
		got[n.Pods[0].Name] = n.Spec.Revision
	}
	assert.Equal(t, map[string]string{"old": "default-1", "new": "default-2"}, got)
}

func TestLimits(t *testing.T) {
	provisions(t, map[string]scenario{
		"nodes": {nodes: "S:1", pending: 2, reason: "pool default has a limit of 3 for nodes", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Limits = ct.List("nodes", "3")
			c.Node("a", pool, "S", ct.ZoneA, ct.Pod("a", "2"))
			c.Node("b", pool, "S", ct.ZoneB, ct.Pod("b", "2"))
			replicas(3, "1", ct.Apart(hostname, "web"))(c, pool)
		}},
		"a node that has lost its claim counts": {pending: 1, reason: "limit of 1 for nodes", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Limits = ct.List("nodes", "1")
			lost := c.Node("n", pool, "S", ct.ZoneA, ct.Pod("full", "2")).Claim
			c.Objects = slices.DeleteFunc(c.Objects, func(o runtime.Object) bool { return o == lost })
			onePod()(c, pool)
		}},
		"few nodes are made large": {nodes: "L:8 L:8", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Limits = ct.List("nodes", "2")
			replicas(16, "1")(c, pool)
		}},
		"the cluster's, over all pools": {nodes: "S:2", pending: 2, reason: "the cluster has a limit of 6 for cpu", given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Add(&v1.ClusterSettings{ObjectMeta: metav1.ObjectMeta{Name: v1.ClusterSettingsName}, Spec: v1.ClusterSettingsSpec{Limits: ct.List("cpu", "6")}})
			c.Node("a", c.Pool("other"), "M", ct.ZoneA, ct.Pod("a", "4"))
			replicas(4, "1")(c, pool)
		}},
		"a limit on devices spares other types": {nodes: "S:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Limits = ct.List("nvidia.com/gpu", "0")
			onePod()(c, pool)
		}},
		"an unlaunched claim counts as its largest type": {pending: 1, reason: "limit of 9 for cpu, and 8 is in use", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Limits = ct.List("cpu", "9")
			c.Claim("c", claimFor("default/web-0"))
			replicas(2, "2")(c, pool)
		}},
	})
}

func TestClaimLeavesNoChoiceThatOvershoots(t *testing.T) {
	c := ct.New()
	c.Pool("default").Spec.Limits = ct.List("cpu", "7")
	c.Pending(ct.Pod("a", "1"))
	assert.Equal(t, []string{"S", "M"}, provision(c).Nodes[0].Spec.InstanceTypes)
}

func TestMinValues(t *testing.T) {
	atLeast := func(n int32, pods ...*corev1.Pod) func(*ct.Cluster, *v1.NodePool) {
		return func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Template.Spec.Requirements = []v1.Requirement{{Key: instanceType, Operator: v1.OpExists, MinValues: &n}}
			c.Pending(pods...)
		}
	}
	provisions(t, map[string]scenario{
		"keeps nodes small enough for two types": {given: atLeast(2, ct.Pods("web", 5, "1600m")...), nodes: "S:1 S:1 S:1 S:1 S:1"},
		"cannot be met":                          {given: atLeast(2, ct.Pod("big", "6")), pending: 1, reason: "asks for 2 values of node.kubernetes.io/instance-type, and the 1 instance type that could hold it span 1"},
		"cannot be met within a limit": {pending: 1, reason: "limit of 3 for cpu", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Limits = ct.List("cpu", "3")
			atLeast(2, ct.Pod("a", "1"))(c, pool)
		}},
	})
}

func TestCapacityTypes(t *testing.T) {
	describe := func(c *ct.Cluster) (got []string) {
		for _, n := range provision(c).Nodes {
			got = append(got, fmt.Sprint(n.Spec.InstanceTypes, n.Spec.CapacityTypes))
		}
		return got
	}
	c := ct.New()
	c.Pool("default")
	c.Pending(ct.Pods("web", 2, "4", anyOf(match(capacityType, "In", v1.CapacitySpot), match(zone, "Exists")))...)
	m := ct.Offer(c.Types[1], v1.CapacitySpot, 0.1)
	assert.Equal(t, []string{"[M] [spot on-demand]", "[M] [spot on-demand]"}, describe(c))

	for i := range m.Offerings {
		m.Offerings[i].Unavailable = m.Offerings[i].CapacityType == v1.CapacitySpot
	}
	m.Offerings = append(m.Offerings, catalog.Offering{
		Zone: ct.ZoneB, CapacityType: v1.CapacityReserved, ReservationID: "cr-1", ReservationSlots: 1, Labels: map[string]string{zone: ct.ZoneB},
	})
	assert.Equal(t, []string{"[M] [reserved]", "[M L] [on-demand]"}, describe(c), "one slot is reserved and spot is out")

	c.Claim("c", provision(c).Nodes[0].Spec)
	assert.Equal(t, []string{"[M L] [on-demand]"}, describe(c), "an unlaunched claim holds the slot")
}

func TestSoldOutIsTemporary(t *testing.T) {
	c := ct.New(ct.Type("S", 2, 8, 0.1))
	for i := range c.Types[0].Offerings {
		c.Types[0].Offerings[i].Unavailable = true
	}
	c.Pool("default")
	c.Pending(ct.Pod("a", "1"), ct.Pod("b", "3"))
	pending := provision(c).Pending
	require.Len(t, pending, 2)
	assert.Contains(t, pending[0].Reason, "EC2 is out of")
	assert.Equal(t, []bool{true, false}, []bool{pending[0].Temporary, pending[1].Temporary})
}

func TestSpotLaunchesKeepTenPlainTypes(t *testing.T) {
	c := ct.New(workload.Types(nil)...)
	c.Pool("default", ct.Require(v1.LabelCapacityType, v1.OpIn, v1.CapacitySpot))
	c.Pending(workload.Generate(workload.Constrained, 2000, 1).Pods()...)
	exotic := map[string]bool{}
	for _, it := range c.Types {
		exotic[it.Shape.Name] = it.Shape.BareMetal || it.Shape.GPU.Count > 0
	}
	plan := provision(c)
	require.Empty(t, plan.WhyIncomplete())
	for _, n := range plan.Nodes {
		assert.GreaterOrEqual(t, len(n.Spec.InstanceTypes), 10)
		for _, name := range n.Spec.InstanceTypes {
			assert.False(t, exotic[name], name)
		}
	}
}

func TestCapacityAheadOfDemand(t *testing.T) {
	provisions(t, map[string]scenario{
		"minNodes spreads":     {nodes: "S@a:0 S@b:0 S@c:0", given: func(_ *ct.Cluster, pool *v1.NodePool) { pool.Spec.MinNodes = 3 }},
		"nodes for pods count": {nodes: "M@a:1 S@b:0", given: func(c *ct.Cluster, pool *v1.NodePool) { pool.Spec.MinNodes = 2; c.Pending(ct.Pod("a", "3")) }},
		"a leaving node does not": {nodes: "S@b:0", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.MinNodes = 2
			c.Node("stays", pool, "S", ct.ZoneA)
			c.Node("goes", pool, "S", ct.ZoneB).Claim.DeletionTimestamp = &metav1.Time{}
		}},
		"slots use the room that there is": {nodes: "S:0", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Headroom = &v1.Headroom{Slots: 3, Requests: ct.List("cpu", "1")}
			taint(pool, "team", "NoSchedule")
			c.Node("n", pool, "S", ct.ZoneA, ct.Pod("a", "1"))
		}},
		"a starting claim is room": {given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Headroom = &v1.Headroom{Slots: 2, Requests: ct.List("cpu", "1")}
			c.Claim("c", claimFor())
		}},
		"a percentage counts running and planned pods": {nodes: "S:0 S:2", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Headroom = &v1.Headroom{Percent: 50}
			c.Node("n", pool, "S", ct.ZoneA, ct.Pods("old", 2, "1")...)
			replicas(2, "1")(c, pool)
		}},
	})
}

func TestShortfallNamesItsCause(t *testing.T) {
	c := ct.New()
	pool := c.Pool("default")
	pool.Spec.MinNodes, pool.Spec.Limits = 2, ct.List("cpu", "2")
	pool.Spec.Headroom = &v1.Headroom{Slots: 1, Requests: ct.List("cpu", "64")}
	short := provision(c).Shortfalls
	require.Len(t, short, 2)
	assert.Contains(t, short[0].Reason, "pool default has 1 of its minNodes of 2: pool default has a limit of 2 for cpu")
	assert.Contains(t, short[1].Reason, "has room for 0 of the 1 pods of its headroom: needs 64 CPUs")
}

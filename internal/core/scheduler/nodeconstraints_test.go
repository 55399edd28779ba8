package scheduler_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func onePod(options ...ct.PodOption) func(*ct.Cluster, *v1.NodePool) {
	return func(c *ct.Cluster, _ *v1.NodePool) { c.Pending(ct.Pod("a", "1", options...)) }
}

func TestNodeAffinity(t *testing.T) {
	provisions(t, map[string]scenario{
		"selector":       {given: onePod(ct.Select(zone, ct.ZoneB), ct.Select(instanceType, "M")), nodes: "M@b:1"},
		"aliases":        {given: onePod(ct.Select(corev1.LabelFailureDomainBetaZone, ct.ZoneC), ct.Select(corev1.LabelInstanceType, "L")), nodes: "L@c:1"},
		"NotIn":          {given: onePod(anyOf(match(zone, "NotIn", ct.ZoneA))), nodes: "S@bc:1"},
		"Gt":             {given: onePod(anyOf(match(v1.LabelInstanceCPU, "Gt", "4"))), nodes: "L:1"},
		"Lt":             {given: onePod(anyOf(match(v1.LabelInstanceCPU, "Lt", "2"))), pending: 1, reason: "instance-cpu Lt [2], which none of 3 instance types in pool default has"},
		"DoesNotExist":   {given: onePod(anyOf(match("team", "DoesNotExist"))), nodes: "S:1"},
		"Exists":         {given: onePod(anyOf(match("team", "Exists"))), pending: 1, reason: "give the pool the label"},
		"cheapest term":  {given: onePod(anyOf(match(instanceType, "In", "L"), match(instanceType, "In", "M"))), nodes: "M:1"},
		"an empty term":  {given: onePod(anyOf(corev1.NodeSelectorTerm{})), pending: 1, reason: "empty terms"},
		"a missing host": {given: onePod(ct.Select(hostname, "gone")), pending: 1, reason: "kubernetes.io/hostname In [gone]"},
		"a node by name": {given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Node("n", pool, "S", ct.ZoneA)
			c.Pending(ct.Pod("a", "1", anyOf(corev1.NodeSelectorTerm{MatchFields: match("metadata.name", "In", "n").MatchExpressions})))
		}},
		"pool bounds": {nodes: "M:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			demand(pool, v1.LabelInstanceCPU, v1.OpGte, "4")
			demand(pool, v1.LabelInstanceCPU, v1.OpLte, "4")
			onePod()(c, pool)
		}},
		"a well-known label of the pool narrows it": {nodes: "S@b:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Template.Metadata.Labels = map[string]v1.LabelValue{zone: ct.ZoneB}
			onePod()(c, pool)
		}},
		"an impossible pool": {pending: 1, reason: "the requirements of pool default match no offering", given: func(c *ct.Cluster, pool *v1.NodePool) {
			demand(pool, corev1.LabelArchStable, v1.OpIn, "riscv")
			onePod()(c, pool)
		}},
	})
}

func TestOpenLabelsTakeThePodsValues(t *testing.T) {
	c := ct.New()
	c.Pool("default", ct.Require("team", v1.OpExists), ct.Require("tier", v1.OpIn, "gold", "iron"), ct.Require("rank", v1.OpGt, "3"))
	c.Pending(ct.Pod("a", "1", ct.Select("team", "red")), ct.Pod("b", "1", ct.Select("team", "blue"), anyOf(match("tier", "NotIn", "gold"))))
	plan := provision(c)
	require.Len(t, plan.Nodes, 2)
	assert.ElementsMatch(t,
		[]map[string]string{{"team": "red", "tier": "gold", "rank": "4"}, {"team": "blue", "tier": "iron", "rank": "4"}},
		[]map[string]string{plan.Nodes[0].Spec.Labels, plan.Nodes[1].Spec.Labels})
}

func TestTaints(t *testing.T) {
	tainted := func(effect corev1.TaintEffect, options ...ct.PodOption) func(*ct.Cluster, *v1.NodePool) {
		return func(c *ct.Cluster, pool *v1.NodePool) {
			taint(pool, "team", effect)
			onePod(options...)(c, pool)
		}
	}
	provisions(t, map[string]scenario{
		"not tolerated":                     {given: tainted("NoExecute"), pending: 1, reason: "pool default has the taint team:NoExecute; add a toleration"},
		"tolerated":                         {given: tainted("NoSchedule", ct.Tolerate("team")), nodes: "S:1"},
		"PreferNoSchedule is a last resort": {given: tainted("PreferNoSchedule"), nodes: "S:1"},
		"PreferNoSchedule outranks weight": {nodes: "other/S:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Weight = 10
			c.Pool("other")
			tainted("PreferNoSchedule")(c, pool)
		}},
		"startup taints need no toleration": {nodes: "S:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Template.Spec.StartupTaints = []v1.Taint{{Key: "cni", Effect: "NoExecute"}}
			onePod()(c, pool)
		}},
		"a cordoned node is no room": {nodes: "S:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Node("n", pool, "L", ct.ZoneA).Node.Spec.Unschedulable = true
			onePod()(c, pool)
		}},
	})
}

func TestPreferences(t *testing.T) {
	inZone := func(z string) corev1.NodeSelectorTerm { return match(zone, "In", z) }
	provisions(t, map[string]scenario{
		"met":                    {given: onePod(prefer(1, inZone(ct.ZoneB))), nodes: "S@b:1"},
		"the heavier of two":     {given: onePod(prefer(1, inZone(ct.ZoneB)), prefer(9, inZone(ct.ZoneC))), nodes: "S@c:1"},
		"an impossible one goes": {given: onePod(prefer(9, inZone("moon")), prefer(1, inZone(ct.ZoneB))), nodes: "S@b:1"},
		"many impossible ones go": {nodes: "S:1", given: onePod(func(p *corev1.Pod) {
			for range 40 {
				prefer(1, inZone("moon"))(p)
			}
		})},
		"anti-affinity is met": {nodes: "S:1 S:1 S:1", given: func(c *ct.Cluster, _ *v1.NodePool) { c.Pending(ct.Pods("web", 3, "100m", preferApart)...) }},
		"anti-affinity gives way to a limit": {nodes: "S:1 S:2", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Limits = ct.List("nodes", "2")
			c.Pending(ct.Pods("web", 3, "100m", preferApart)...)
		}},
		"ScheduleAnyway gives way": {nodes: "S:2", given: func(c *ct.Cluster, _ *v1.NodePool) {
			c.Pending(ct.Pods("web", 2, "1", spread("rack", func(s *corev1.TopologySpreadConstraint) { s.WhenUnsatisfiable = corev1.ScheduleAnyway }))...)
		}},
	})
}

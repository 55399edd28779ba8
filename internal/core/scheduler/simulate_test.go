package scheduler_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

func TestSimulate(t *testing.T) {
	type request = scheduler.Request
	// Node old runs four pods of 1 CPU.
	for name, tc := range map[string]struct {
		given    func(c *ct.Cluster, pool *v1.NodePool)
		options  []ct.PodOption
		request  request
		nodes    string
		obstacle string
		over     bool
	}{
		"moves pods to spare room": {given: spare("M")},
		"launches for the rest":    {given: spare("S"), nodes: "S:2"},
		"may not launch":           {given: spare("S"), request: request{NoLaunch: true}, obstacle: "no other node has room"},
		"may launch one":           {request: request{MaxNodes: 1}, nodes: "M:4"},
		"may not spend enough":     {request: request{MaxPrice: 0.19}, obstacle: "would cost $0.2000"},
		"leaves out a pool":        {request: request{ExcludePools: []string{"default"}}, obstacle: "pool default is left out"},
		"avoids a node":            {given: spare("M"), request: request{Avoid: func(*cluster.Node) bool { return true }}, nodes: "S:2 S:2"},
		"does not count on a starting node": {nodes: "S:2 S:2", given: func(c *ct.Cluster, pool *v1.NodePool) {
			starting(c, pool, "n")
		}},
		"pending pods have taken their room": {nodes: "S:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			spare("M")(c, pool)
			onePod(ct.Select(hostname, "spare"))(c, pool)
		}},
		"stays within a limit": {obstacle: "limit of 1 for nodes", given: func(_ *ct.Cluster, pool *v1.NodePool) { pool.Spec.Limits = ct.List("nodes", "1") }},
		"or surges": {request: request{Surge: true}, nodes: "M:4", over: true, given: func(_ *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Limits = ct.List("nodes", "1")
		}},
		"keeps minNodes": {nodes: "S@a:0", given: func(c *ct.Cluster, pool *v1.NodePool) { pool.Spec.MinNodes = 2; spare("M")(c, pool) }},
		"keeps the zones of minNodes": {request: request{NoLaunch: true}, obstacle: "spreads its minNodes over 2 zones", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.MinNodes = 2
			spare("M")(c, pool)
			c.Node("more", pool, "S", ct.ZoneB)
		}},
		"keeps headroom": {request: request{NoLaunch: true}, obstacle: "headroom", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Headroom = &v1.Headroom{Slots: 1, Requests: ct.List("cpu", "1")}
			spare("M")(c, pool)
		}},
		"a resource claim pins its node": {given: spare("M"), obstacle: "not supported", options: []ct.PodOption{func(p *corev1.Pod) {
			p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu"}}
		}}},
		"a preference is not given up to save a node": {given: spare("M"), request: request{NoLaunch: true}, obstacle: "no other node",
			options: []ct.PodOption{prefer(1, match(zone, "In", ct.ZoneA))}},
		"unless no node could meet it": {given: spare("M"), request: request{NoLaunch: true}, options: []ct.PodOption{prefer(1, match(zone, "In", "moon"))}},
		"or it is broken already":      {given: spare("M"), request: request{NoLaunch: true}, options: []ct.PodOption{preferApart}},
	} {
		t.Run(name, func(t *testing.T) {
			c := ct.New()
			pool := c.Pool("default")
			c.Node("old", pool, "L", ct.ZoneA, ct.Pods("web", 4, "1", tc.options...)...)
			if tc.given != nil {
				tc.given(c, pool)
			}
			snapshot := c.Snapshot()
			tc.request.Remove = []*cluster.Node{snapshot.Node("old")}
			plan := scheduler.New(snapshot, ct.Now()).Simulate(tc.request)
			if tc.obstacle != "" {
				assert.False(t, plan.Complete())
				assert.Contains(t, plan.WhyIncomplete(), tc.obstacle)
				return
			}
			assert.Empty(t, plan.WhyIncomplete())
			assert.Equal(t, tc.nodes, summarize(plan))
			assert.Equal(t, tc.over, plan.OverLimit)
		})
	}
}

func spare(typeName string) func(*ct.Cluster, *v1.NodePool) {
	return func(c *ct.Cluster, pool *v1.NodePool) { c.Node("spare", pool, typeName, ct.ZoneB) }
}

func TestMaxPriceHoldsForEveryChoice(t *testing.T) {
	c := ct.New()
	for _, it := range c.Types {
		ct.Offer(it, v1.CapacitySpot, it.Offerings[0].Price/2)
	}
	c.Node("old", c.Pool("default", spotOrOnDemand()), "L", ct.ZoneA, ct.Pod("a", "1"))
	snapshot := c.Snapshot()
	plan := scheduler.New(snapshot, ct.Now()).Simulate(scheduler.Request{Remove: snapshot.Nodes, MaxPrice: 0.15})
	require.Len(t, plan.Nodes, 1)
	spec := plan.Nodes[0].Spec
	assert.Equal(t, []string{"S", "M"}, spec.InstanceTypes)
	assert.Equal(t, []string{v1.CapacitySpot}, spec.CapacityTypes)
	assert.Equal(t, []string{"old"}, spec.Replaces)
}

func TestApplyCarriesOver(t *testing.T) {
	c := ct.New()
	pool := c.Pool("default")
	c.Node("a", pool, "S", ct.ZoneA, running("x", "100m", ct.Apart(hostname, "web")))
	c.Node("b", pool, "S", ct.ZoneA, running("y", "100m"))
	c.Node("c", pool, "S", ct.ZoneA)
	snapshot := c.Snapshot()
	s := scheduler.New(snapshot, ct.Now())
	remove := func(name string) scheduler.Plan {
		return s.Simulate(scheduler.Request{Remove: []*cluster.Node{snapshot.Node(name)}})
	}
	assert.Empty(t, remove("b").Nodes)
	assert.False(t, s.Receives(snapshot.Node("c")))

	s.Apply(remove("a"))
	assert.True(t, s.Receives(snapshot.Node("c")))
	assert.Equal(t, "S:1", summarize(remove("b")), "x has gone to c and repels y")
	assert.Equal(t, "S:1", summarize(remove("c")), "x must move again")
}

func TestPriceIsTodays(t *testing.T) {
	c := ct.New()
	c.Node("n", c.Pool("default"), "S", ct.ZoneA)
	c.Types[0].Offerings[0].Price = 0.5
	snapshot := c.Snapshot()
	assert.InDelta(t, 0.5, scheduler.New(snapshot, ct.Now()).Price(snapshot.Nodes[0]), 1e-9)

	c.Types = c.Types[1:]
	snapshot = c.Snapshot()
	assert.InDelta(t, 0.1, scheduler.New(snapshot, ct.Now()).Price(snapshot.Nodes[0]), 1e-9, "the type is no longer listed")
}

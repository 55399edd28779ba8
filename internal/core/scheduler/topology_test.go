package scheduler_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

type constraint = corev1.TopologySpreadConstraint

func replicas(n int, cpu string, options ...ct.PodOption) func(*ct.Cluster, *v1.NodePool) {
	return func(c *ct.Cluster, _ *v1.NodePool) { c.Pending(ct.Pods("web", n, cpu, options...)...) }
}

// running returns a pod of the app web under another name.
func running(name, cpu string, options ...ct.PodOption) *corev1.Pod {
	p := ct.Pod("web", cpu, options...)
	p.Name = name
	return p
}

func TestSpread(t *testing.T) {
	minDomains := func(n int32) ct.PodOption { return spread(zone, func(s *constraint) { s.MinDomains = &n }) }
	// A full node in zone c that runs no pod of web and that no pool could add to.
	stranded := func(edit func(*constraint)) func(*ct.Cluster, *v1.NodePool) {
		return func(c *ct.Cluster, pool *v1.NodePool) {
			demand(pool, zone, v1.OpIn, ct.ZoneA)
			c.Node("n", pool, "S", ct.ZoneC).Node.Spec.Taints = []corev1.Taint{{Key: "other", Effect: "NoSchedule"}}
			replicas(2, "1", spread(zone, edit), anyOf(match(zone, "In", ct.ZoneA)))(c, pool)
		}
	}
	ignore, honor := new(corev1.NodeInclusionPolicyIgnore), new(corev1.NodeInclusionPolicyHonor)
	provisions(t, map[string]scenario{
		"zones":                        {given: replicas(3, "100m", ct.Spread(zone)), nodes: "S@a:1 S@b:1 S@c:1"},
		"a node takes its zone's part": {given: replicas(60, "100m", ct.Spread(zone)), nodes: "S@a:20 S@b:20 S@c:20"},
		"over hostnames":               {given: replicas(3, "100m", ct.Spread(hostname)), nodes: "S:1 S:1 S:1"},
		"maxSkew":                      {given: replicas(4, "100m", spread(hostname, func(s *constraint) { s.MaxSkew = 2 })), nodes: "S:2 S:2"},
		"no selector":                  {given: replicas(3, "100m", spread(hostname, func(s *constraint) { s.LabelSelector = nil })), nodes: "S:3"},
		"an empty selector":            {given: replicas(3, "100m", spread(hostname, func(s *constraint) { s.LabelSelector = &metav1.LabelSelector{} })), nodes: "S:3"},
		"an unknown key":               {given: replicas(1, "1", ct.Spread("rack")), pending: 1, reason: "its topology key rack is on no node of pool default"},
		"instance types":               {given: replicas(3, "1", ct.Spread(instanceType)), nodes: "L:1 M:1 S:1"},
		"too few domains": {given: replicas(4, "1", minDomains(4)), nodes: "S@a:1 S@b:1 S@c:1",
			pending: 1, reason: "(us-east-1a has 1, us-east-1b has 1, us-east-1c has 1, minDomains is 4)"},
		"an empty tainted pool": {nodes: "S@a:1 S@b:1 S@c:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			taint(pool, "team", "NoSchedule")
			replicas(3, "1", minDomains(3), ct.Tolerate("team"), ct.Select(v1.LabelKarpenterNodePool, "default"))(c, pool)
		}},
		"running pods count": {nodes: "S@b:1 S@c:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Node("n", pool, "L", ct.ZoneA, running("x", "1"))
			replicas(2, "1", ct.Spread(zone))(c, pool)
		}},
		"terminating pods do not": {given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Node("n", pool, "L", ct.ZoneA, running("x", "1", func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} }))
			replicas(1, "1", ct.Spread(zone))(c, pool)
		}},
		"nor those of another version": {given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Node("n", pool, "L", ct.ZoneA, running("x", "1"))
			replicas(1, "1", func(p *corev1.Pod) { p.Labels["version"] = "2" }, spread(zone, func(s *constraint) { s.MatchLabelKeys = []string{"version"} }))(c, pool)
		}},
		"node affinity is honoured": {given: stranded(func(*constraint) {}), nodes: "S@a:2"},
		"or ignored":                {given: stranded(func(s *constraint) { s.NodeAffinityPolicy = ignore }), nodes: "S@a:1", pending: 1, reason: "would exceed maxSkew 1"},
		"taints are honoured":       {given: stranded(func(s *constraint) { s.NodeAffinityPolicy, s.NodeTaintsPolicy = ignore, honor }), nodes: "S@a:2"},
		"a zone that only another pool reaches is no obstacle": {nodes: "S@a:10 S@b:10", given: func(c *ct.Cluster, pool *v1.NodePool) {
			demand(pool, zone, v1.OpIn, ct.ZoneA, ct.ZoneB)
			taint(c.Pool("other"), "team", "NoSchedule")
			replicas(20, "100m", ct.Spread(zone))(c, pool)
		}},
		"pods share nodes when a limit leaves no more": {nodes: "M:3 M:3", given: func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Limits = ct.List("nodes", "2")
			replicas(6, "1", ct.Spread(hostname))(c, pool)
		}},
		"a label that the pool leaves open": {nodes: "S:2 S:2", given: func(c *ct.Cluster, pool *v1.NodePool) {
			demand(pool, "rack", v1.OpIn, "1", "2")
			replicas(4, "100m", ct.Spread("rack"))(c, pool)
		}},
	})
}

func TestSpreadOverZonesAndCapacityTypesPacksWell(t *testing.T) {
	c := ct.New()
	for _, it := range c.Types {
		ct.Offer(it, v1.CapacitySpot, it.Offerings[0].Price/2)
	}
	c.Pool("default", spotOrOnDemand())
	c.Pending(ct.Pods("web", 240, "100m", ct.Spread(zone), ct.Spread(v1.LabelCapacityType))...)
	plan := provision(c)
	assert.Empty(t, plan.WhyIncomplete())
	// 12 CPUs on demand and 12 on spot cost $0.90.
	assert.LessOrEqual(t, plan.Price(), 1.2, summarize(plan))
}

func TestPodAffinity(t *testing.T) {
	elsewhere := func(p *corev1.Pod) { p.Namespace = "other" }
	apartFrom := func(edit func(*corev1.PodAffinityTerm)) ct.PodOption {
		return func(p *corev1.Pod) {
			ct.Apart(hostname, "db")(p)
			edit(&p.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0])
		}
	}
	besideForeignDB := func(option ct.PodOption) func(*ct.Cluster, *v1.NodePool) {
		return func(c *ct.Cluster, pool *v1.NodePool) {
			c.Add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "other", Labels: map[string]string{"app": "data"}}})
			c.Node("n", pool, "L", ct.ZoneA, ct.Pod("db", "1", elsewhere))
			replicas(1, "1", option)(c, pool)
		}
	}
	provisions(t, map[string]scenario{
		"apart by hostname": {given: replicas(3, "100m", ct.Apart(hostname, "web")), nodes: "S:1 S:1 S:1"},
		"apart by zone": {given: replicas(4, "100m", ct.Apart(zone, "web")), nodes: "S@a:1 S@b:1 S@c:1",
			pending: 1, reason: "its anti-affinity over topology.kubernetes.io/zone matches 3 pods"},
		"no selector":               {given: replicas(3, "100m", apartFrom(func(t *corev1.PodAffinityTerm) { t.LabelSelector = nil })), nodes: "S:3"},
		"own namespace by default":  {given: besideForeignDB(ct.Apart(hostname, "db"))},
		"a listed namespace":        {given: besideForeignDB(apartFrom(func(t *corev1.PodAffinityTerm) { t.Namespaces = []string{"other"} })), nodes: "S:1"},
		"a selected namespace":      {given: besideForeignDB(apartFrom(func(t *corev1.PodAffinityTerm) { t.NamespaceSelector = ct.App("data") })), nodes: "S:1"},
		"a namespace not selected":  {given: besideForeignDB(apartFrom(func(t *corev1.PodAffinityTerm) { t.NamespaceSelector = ct.App("web") }))},
		"all namespaces":            {given: besideForeignDB(apartFrom(func(t *corev1.PodAffinityTerm) { t.NamespaceSelector = &metav1.LabelSelector{} })), nodes: "S:1"},
		"together in one zone":      {given: replicas(4, "1", ct.Beside(zone, "web")), nodes: "S@a:2 S@a:2"},
		"together on one node":      {given: replicas(7, "1", ct.Beside(hostname, "web")), nodes: "L:7"},
		"beside a pod that is gone": {given: replicas(1, "1", ct.Beside(zone, "db")), pending: 1, reason: "matches 0 pods"},
		"a running pod repels": {nodes: "S@b:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Node("n", pool, "L", ct.ZoneA, ct.Pod("db", "1", ct.Apart(zone, "web")))
			replicas(1, "1")(c, pool)
		}},
		"a pending pod repels": {nodes: "S:1 S:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Pending(ct.Pod("db", "1", ct.Apart(hostname, "web")))
			replicas(1, "500m")(c, pool)
		}},
		"follows a running pod": {nodes: "S@c:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Node("n", pool, "S", ct.ZoneC, ct.Pod("db", "2"))
			replicas(1, "1", ct.Beside(zone, "db"))(c, pool)
		}},
		"follows a smaller pending pod": {nodes: "L:2", given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Pending(ct.Pod("db", "1"))
			replicas(1, "5", ct.Beside(hostname, "db"))(c, pool)
		}},
	})
}

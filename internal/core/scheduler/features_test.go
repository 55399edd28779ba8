package scheduler_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/scheduler/schedulertest"

	corev1 "k8s.io/api/core/v1"
)

const restartAll = "RestartAllContainersOnContainerExits"

func TestDeclaredFeatures(t *testing.T) {
	type gates = map[string]bool
	fromZero := func(kubelet string, class v1.EC2NodeClassSpec, need ct.PodOption) func(*ct.Cluster, *v1.NodePool) {
		return func(c *ct.Cluster, pool *v1.NodePool) {
			for _, it := range c.Types {
				it.KubeletVersion = kubelet
			}
			rev := ct.Revision(pool, 1)
			rev.Spec.Class = class
			c.Add(rev, ct.Pod("a", "1", need))
		}
	}
	gated := func(g gates) v1.EC2NodeClassSpec {
		return v1.EC2NodeClassSpec{Kubelet: &v1.KubeletConfiguration{FeatureGates: g}}
	}
	restart, plain := schedulertest.RestartAllContainers, v1.EC2NodeClassSpec{}
	const userNamespaces = "UserNamespacesHostNetworkSupport"
	hostNetwork := func(p *corev1.Pod) { p.Spec.HostNetwork, p.Spec.HostUsers = true, new(false) }
	provisions(t, map[string]scenario{
		"on by default":          {given: fromZero("1.36", plain, restart), nodes: "S:1"},
		"an older kubelet":       {given: fromZero("1.35", plain, restart), pending: 1, reason: "needs the node feature " + restartAll},
		"an unknown kubelet":     {given: fromZero("", plain, restart), pending: 1, reason: restartAll},
		"switched on":            {given: fromZero("1.35", gated(gates{restartAll: true, "NodeDeclaredFeatures": true}), restart), nodes: "S:1"},
		"on, and not declared":   {given: fromZero("1.35", gated(gates{restartAll: true}), restart), pending: 1, reason: restartAll},
		"switched off":           {given: fromZero("1.37", gated(gates{restartAll: false}), restart), pending: 1, reason: restartAll},
		"the runtime is unknown": {given: fromZero("1.37", gated(gates{userNamespaces: true}), hostNetwork), pending: 1, reason: userNamespaces},
		"the class vouches":      {given: fromZero("1.37", v1.EC2NodeClassSpec{DeclaredFeatures: []string{userNamespaces}}, hostNetwork), nodes: "S:1"},
		"a real node disproves the prediction": {pending: 1, reason: restartAll, given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Node("n", pool, "L", ct.ZoneA)
			fromZero("1.37", plain, restart)(c, pool)
		}},
		"a real node proves more": {nodes: "S:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Node("n", pool, "S", ct.ZoneA, ct.Pod("full", "2")).Node.Status.DeclaredFeatures = []string{restartAll}
			fromZero("", plain, restart)(c, pool)
		}},
		"a claim is expected to declare it": {given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Claim("c", claimFor())
			fromZero("1.37", plain, restart)(c, pool)
		}},
	})
}

func TestPodsMoveOnlyToNodesThatDeclareTheirFeatures(t *testing.T) {
	for _, declared := range [][]string{nil, {restartAll}} {
		c := ct.New()
		c.Node("from", c.Pool("new"), "S", ct.ZoneA, ct.Pod("a", "1", schedulertest.RestartAllContainers)).Node.Status.DeclaredFeatures = []string{restartAll}
		c.Node("to", c.Pool("old"), "L", ct.ZoneA).Node.Status.DeclaredFeatures = declared
		snapshot := c.Snapshot()
		plan := scheduler.New(snapshot, ct.Now()).Simulate(scheduler.Request{Remove: []*cluster.Node{snapshot.Node("from")}, NoLaunch: true})
		assert.Equal(t, declared != nil, plan.Complete())
	}
}

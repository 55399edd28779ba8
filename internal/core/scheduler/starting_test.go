package scheduler_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

// claimFor returns a claim of pool default that leaves every choice to EC2.
func claimFor(pods ...string) v1.NodeClaimSpec {
	return v1.NodeClaimSpec{
		NodePool: "default", Revision: "default-1", Pods: pods, InstanceTypes: []string{"S", "M", "L"},
		Zones: []string{ct.ZoneA, ct.ZoneB, ct.ZoneC}, CapacityTypes: []string{v1.CapacityOnDemand},
	}
}

// starting adds a node of type S that has registered and is not initialized.
func starting(c *ct.Cluster, pool *v1.NodePool, name string, pods ...string) ct.Machine {
	m := c.Node(name, pool, "S", ct.ZoneA)
	m.Claim.Spec.Pods, m.Claim.Status.Conditions = pods, m.Claim.Status.Conditions[:2]
	return m
}

func TestStartingNodes(t *testing.T) {
	nominate := func(node string) ct.PodOption { return func(p *corev1.Pod) { p.Status.NominatedNodeName = node } }
	withClaim := func(options ...ct.PodOption) func(*ct.Cluster, *v1.NodePool) {
		return func(c *ct.Cluster, pool *v1.NodePool) {
			c.Claim("c", claimFor())
			onePod(options...)(c, pool)
		}
	}
	tainted := func(key string) func(*ct.Cluster, *v1.NodePool) {
		return func(c *ct.Cluster, pool *v1.NodePool) {
			pool.Spec.Template.Spec.StartupTaints = []v1.Taint{{Key: "cni", Effect: "NoExecute"}}
			starting(c, pool, "n", "default/a").Node.Spec.Taints = []corev1.Taint{{Key: key, Effect: "NoExecute"}}
			onePod()(c, pool)
		}
	}
	provisions(t, map[string]scenario{
		"an unlaunched claim is room":      {given: withClaim()},
		"if all its choices suit":          {given: withClaim(anyOf(match(instanceType, "In", "S", "M", "L")))},
		"but not if one does not":          {given: withClaim(anyOf(match(zone, "NotIn", ct.ZoneC))), nodes: "S@ab:1"},
		"the unregistered taint will pass": {given: tainted(v1.TaintUnregistered)},
		"the not-ready taint will pass":    {given: tainted(corev1.TaintNodeNotReady)},
		"a startup taint will pass":        {given: tainted("cni")},
		"an undeclared taint may pass too": {given: tainted("agent")},
		"an undeclared taint counts once the node is initialized": {nodes: "S:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Node("n", pool, "S", ct.ZoneA).Node.Spec.Taints = []corev1.Taint{{Key: "broken", Effect: "NoExecute"}}
			onePod()(c, pool)
		}},
		"a node that was ready and is not any more is no room": {nodes: "S:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Node("n", pool, "S", ct.ZoneA).Node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeNotReady, Effect: "NoSchedule"}}
			onePod()(c, pool)
		}},
		"nor is a claim whose Node has vanished": {nodes: "S:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Node("n", pool, "S", ct.ZoneA)
			c.Objects = c.Objects[:len(c.Objects)-1]
			onePod()(c, pool)
		}},
		"a device plugin will report": {given: func(c *ct.Cluster, pool *v1.NodePool) {
			starting(c, pool, "n").Claim.Status.Instance.Allocatable = ct.List("nvidia.com/gpu", "1")
			onePod(ct.Request("nvidia.com/gpu", "1"))(c, pool)
		}},
		"a tight plan is not reshuffled": {given: func(c *ct.Cluster, pool *v1.NodePool) {
			starting(c, pool, "n1", "default/big-0", "default/mid-0", "default/small-0")
			starting(c, pool, "n2", "default/big-1", "default/mid-1", "default/small-1")
			c.Pending(ct.Pods("big", 2, "800m")...)
			c.Pending(ct.Pods("mid", 2, "700m")...)
			c.Pending(ct.Pods("small", 2, "500m")...)
		}},
		"a node that turns out too small gives a pod up": {nodes: "S:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			starting(c, pool, "n", "default/web-0", "default/web-1").Node.Status.Allocatable["cpu"] = ct.List("cpu", "1900m")["cpu"]
			replicas(2, "1", nominate("n"))(c, pool)
		}},
		"a pod that waits for its victims needs no node": {given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Node("n", pool, "S", ct.ZoneA, ct.Pod("victim", "2", func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} }))
			onePod(nominate("n"))(c, pool)
		}},
		"a nomination to a full node is no help": {nodes: "S:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Node("n", pool, "S", ct.ZoneA, ct.Pod("other", "2"))
			onePod(nominate("n"))(c, pool)
		}},
	})
}

func TestLeavingNodes(t *testing.T) {
	leaving := func(d v1.Departure) func(*ct.Cluster, *v1.NodePool) {
		return func(c *ct.Cluster, pool *v1.NodePool) {
			pods := []*corev1.Pod{running("x", "1", ct.Apart(zone, "web"), ct.Select(zone, ct.ZoneA)), ct.Pod("agent", "2", ct.OwnedBy("DaemonSet"))}
			c.Node("n", pool, "L", ct.ZoneA, pods...).Claim.Status.Departure = &d
		}
	}
	web := v1.Workload{Kind: "Deployment", Namespace: "default", Name: "web"}
	expired := v1.Departure{Reason: v1.ReasonExpired, Phase: v1.PhaseDraining, Moves: []v1.Move{{Workload: web}}}
	provisions(t, map[string]scenario{
		"a drain that has lost its room gets more":         {given: leaving(expired), nodes: "S@a:1"},
		"unless its rollout has ended, so that it reopens": {given: leaving(v1.Departure{Reason: v1.ReasonDrifted, Phase: v1.PhaseDraining})},
		"or its move has failed": {given: func(c *ct.Cluster, pool *v1.NodePool) {
			leaving(expired)(c, pool)
			pool.Status.FailedMoves = []v1.FailedMove{{Workload: web, State: v1.MoveTakingBack}}
		}},
		"its pods get a node, and do not repel themselves": {given: leaving(v1.Departure{Reason: v1.ReasonInterrupted}), nodes: "S@a:1"},
		"unless its replacements are claimed already":      {given: leaving(v1.Departure{Reason: v1.ReasonDrifted, Phase: v1.PhaseReplacing})},
	})
}

func TestPodsInKubeSchedulersBacklogArePlannedFor(t *testing.T) {
	for name, tc := range map[string]struct {
		age  time.Duration
		edit ct.PodOption
		want int
	}{
		"none while it keeps up":  {time.Second, func(*corev1.Pod) {}, 0},
		"all once one is overdue": {time.Minute, func(*corev1.Pod) {}, 2},
		"not another scheduler's": {time.Minute, func(p *corev1.Pod) { p.Spec.SchedulerName = "fargate-scheduler" }, 0},
		"not one behind a gate":   {time.Minute, func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "quota"}} }, 0},
		"not one that would make do": {time.Minute, func(p *corev1.Pod) {
			ct.Spread(corev1.LabelHostname)(p)
			p.Spec.TopologySpreadConstraints[0].WhenUnsatisfiable = corev1.ScheduleAnyway
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			c := ct.New(ct.SML()...)
			c.Pool("default")
			c.Pending(ct.Pod("first", "1", ct.Queued(tc.age), tc.edit), ct.Pod("latest", "1", ct.Queued(0)))
			assert.Len(t, podsOf(provision(c)), tc.want)
		})
	}
}

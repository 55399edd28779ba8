package scheduler_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func TestRequests(t *testing.T) {
	initContainer := func(cpu string, policy *corev1.ContainerRestartPolicy) ct.PodOption {
		return func(p *corev1.Pod) {
			p.Spec.InitContainers = append(p.Spec.InitContainers, corev1.Container{RestartPolicy: policy, Resources: corev1.ResourceRequirements{Requests: ct.List("cpu", cpu)}})
		}
	}
	pending := func(pods ...*corev1.Pod) func(*ct.Cluster, *v1.NodePool) {
		return func(c *ct.Cluster, _ *v1.NodePool) { c.Pending(pods...) }
	}
	withDevice := func(name, amount string, pods ...*corev1.Pod) func(*ct.Cluster, *v1.NodePool) {
		return func(c *ct.Cluster, _ *v1.NodePool) {
			c.Types[2].Allocatable[corev1.ResourceName(name)] = ct.List(name, amount)[corev1.ResourceName(name)]
			c.Pending(pods...)
		}
	}
	provisions(t, map[string]scenario{
		"nothing is pending":                {given: pending()},
		"small nodes win at equal cost":     {given: pending(ct.Pods("web", 8, "1")...), nodes: "S:2 S:2 S:2 S:2"},
		"one large node saves a ragged end": {given: pending(ct.Pods("web", 5, "1600m")...), nodes: "L:5"},
		"an init container runs alone":      {given: pending(ct.Pod("a", "2", initContainer("4", nil))), nodes: "M:1"},
		"a sidecar adds up":                 {given: pending(ct.Pod("a", "2", initContainer("3", new(corev1.ContainerRestartPolicyAlways)))), nodes: "L:1"},
		"overhead adds up":                  {given: pending(ct.Pod("a", "2", func(p *corev1.Pod) { p.Spec.Overhead = ct.List("cpu", "100m") })), nodes: "M:1"},
		"pod-level resources come first": {nodes: "L:1", given: pending(ct.Pod("a", "1", func(p *corev1.Pod) {
			p.Spec.Resources = &corev1.ResourceRequirements{Requests: ct.List("cpu", "6")}
		}))},
		"pod slots run out":          {given: pending(ct.Pods("tiny", 111, "0")...), nodes: "S:1 S:110"},
		"ephemeral storage runs out": {given: pending(ct.Pods("a", 2, "1m", ct.Request("ephemeral-storage", "15Gi"))...), nodes: "S:1 S:1"},
		"huge pages":                 {given: withDevice("hugepages-2Mi", "1Gi", ct.Pod("a", "1", ct.Request("hugepages-2Mi", "512Mi"))), nodes: "L:1"},
		"other pods fill the gaps of a GPU node": {nodes: "L:5",
			given: withDevice("nvidia.com/gpu", "1", append(ct.Pods("web", 4, "1"), ct.Pod("train", "1", ct.Request("nvidia.com/gpu", "1")))...)},
		"too large": {given: pending(ct.Pod("big", "300"), ct.Pod("fine", "1")), nodes: "S:1",
			pending: 1, reason: "needs 300 CPUs; the largest type in pool default has 8"},
		"absurdly large": {given: pending(ct.Pods("big", 3, "9E")...), pending: 3, reason: "the largest type in pool default has 8"},
		"a device that no type has": {given: pending(ct.Pod("a", "1", ct.Request("example.com/fpga", "1"))),
			pending: 1, reason: "needs 1 of example.com/fpga, which none of 3 instance types in pool default has"},
		"resource claims": {pending: 1, reason: "not supported",
			given: pending(ct.Pod("a", "1", func(p *corev1.Pod) { p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu"}} }))},
		"kube-scheduler has not tried it": {given: pending(ct.Pod("a", "1", func(p *corev1.Pod) { p.Status.Conditions = nil }))},
		"a DaemonSet's own pod":           {given: pending(ct.Pod("a", "1", ct.OwnedBy("DaemonSet")))},
	})
}

func TestDaemonSets(t *testing.T) {
	noRequest := func(limits corev1.ResourceList) ct.PodOption {
		return func(p *corev1.Pod) { p.Spec.Containers[0].Resources = corev1.ResourceRequirements{Limits: limits} }
	}
	provisions(t, map[string]scenario{
		"overhead differs by type": {nodes: "S:1", given: func(c *ct.Cluster, _ *v1.NodePool) {
			c.DaemonSet("light", "200m", ct.Select(instanceType, "S"))
			c.DaemonSet("heavy", "2", anyOf(match(instanceType, "In", "M", "L")))
			c.Pending(ct.Pod("a", "1500m"))
		}},
		"a limit stands in for the request": {nodes: "M:1", given: func(c *ct.Cluster, _ *v1.NodePool) {
			c.DaemonSet("agent", "0", noRequest(ct.List("cpu", "1")))
			c.Pending(ct.Pod("a", "1500m"))
		}},
		"a LimitRange supplies the request": {nodes: "M:1", given: func(c *ct.Cluster, _ *v1.NodePool) {
			c.DaemonSet("agent", "0", noRequest(nil))
			c.Add(&corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "defaults"}, Spec: corev1.LimitRangeSpec{
				Limits: []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, DefaultRequest: ct.List("cpu", "1")}},
			}})
			c.Pending(ct.Pod("a", "1500m"))
		}},
		"one that does not tolerate the pool costs nothing": {nodes: "S:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			taint(pool, "team", corev1.TaintEffectNoSchedule)
			c.DaemonSet("agent", "1")
			c.Pending(ct.Pod("a", "2", ct.Tolerate("team")))
		}},
		"one in a single zone rules that zone out": {nodes: "S@bc:1", given: func(c *ct.Cluster, _ *v1.NodePool) {
			c.DaemonSet("agent", "1", ct.Select(zone, ct.ZoneA))
			c.Pending(ct.Pod("a", "2"))
		}},
		"its host port is taken": {pending: 1, reason: "DaemonSet default/agent holds its host port", given: func(c *ct.Cluster, _ *v1.NodePool) {
			c.DaemonSet("agent", "0", hostPort("", 80, ""))
			c.Pending(ct.Pod("a", "1", hostPort("", 80, "")))
		}},
		"a pod may need to be beside it": {nodes: "M:1", given: func(c *ct.Cluster, _ *v1.NodePool) {
			c.DaemonSet("agent", "0", anyOf(match(instanceType, "NotIn", "S")))
			c.Pending(ct.Pod("a", "1", ct.Beside(hostname, "agent")))
		}},
		"room is kept for one that has yet to start": {nodes: "M:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.DaemonSet("agent", "1")
			c.Node("n", pool, "S", ct.ZoneA)
			c.Pending(ct.Pod("a", "1500m"))
		}},
		"one that runs counts once": {given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.DaemonSet("agent", "1")
			c.Node("n", pool, "S", ct.ZoneA, ct.Pod("agent", "1", ct.OwnedBy("DaemonSet")))
			c.Pending(ct.Pod("a", "1"))
		}},
	})
}

func TestHostPorts(t *testing.T) {
	two := func(a, b ct.PodOption) func(*ct.Cluster, *v1.NodePool) {
		return func(c *ct.Cluster, _ *v1.NodePool) { c.Pending(ct.Pod("a", "1", a), ct.Pod("b", "1", b)) }
	}
	provisions(t, map[string]scenario{
		"equal":                   {given: two(hostPort("", 80, ""), hostPort("", 80, "TCP")), nodes: "S:1 S:1"},
		"other protocol":          {given: two(hostPort("", 80, "UDP"), hostPort("", 80, "")), nodes: "S:2"},
		"other address":           {given: two(hostPort("10.0.0.1", 80, ""), hostPort("10.0.0.2", 80, "")), nodes: "S:2"},
		"an address and them all": {given: two(hostPort("10.0.0.1", 80, ""), hostPort("0.0.0.0", 80, "")), nodes: "S:1 S:1"},
		"host network": {nodes: "S:1 S:1", given: two(hostPort("", 80, ""), func(p *corev1.Pod) {
			p.Spec.HostNetwork, p.Spec.Containers[0].Ports = true, []corev1.ContainerPort{{ContainerPort: 80}}
		})},
		"held on an existing node": {nodes: "S:1", given: func(c *ct.Cluster, pool *v1.NodePool) {
			c.Node("n", pool, "L", ct.ZoneA, ct.Pod("a", "1", hostPort("", 80, "")))
			c.Pending(ct.Pod("b", "1", hostPort("", 80, "")))
		}},
	})
}

// Package schedulertest makes random clusters, and judges plans for them without any of the scheduler's own logic.
package schedulertest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

const (
	zoneKey   = corev1.LabelTopologyZone
	ebsDriver = "ebs.csi.aws.com"
	gpu       = "nvidia.com/gpu"
	// restartAll is a declared feature that kubelets have from 1.36.
	restartAll = "RestartAllContainersOnContainerExits"
)

type generator struct {
	*rand.Rand
	*ct.Cluster
	// prefix starts every name, so that many clusters can pass through one API server.
	prefix     string
	namespaces []string
	apps       int
}

// Random returns a cluster with a few pools, nodes and DaemonSets, and pending pods with every kind of constraint.
// Its objects are valid for an API server, and its running pods break no rule.
func Random(seed uint64) *ct.Cluster {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), prefix: fmt.Sprintf("s%d-", seed)}
	g.Cluster = ct.New(g.types()...)
	for _, team := range []string{"red", "blue"} {
		name := g.prefix + team
		g.namespaces = append(g.namespaces, name)
		g.Add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": team, corev1.LabelMetadataName: name}}})
	}
	if g.chance(15) {
		g.Add(&v1.ClusterSettings{ObjectMeta: metav1.ObjectMeta{Name: v1.ClusterSettingsName}, Spec: v1.ClusterSettingsSpec{Limits: g.limits()}})
	}
	for i := range g.IntN(3) {
		ds := g.DaemonSet(fmt.Sprintf("daemon%d", i), pick(g, "50m", "300m"), g.nodeAffinity(), g.tolerations(), g.port(10))
		ds.Namespace = g.namespaces[0]
	}
	var nodes []*corev1.Node
	for i := range 1 + g.IntN(3) {
		nodes = append(nodes, g.nodes(g.pool(fmt.Sprintf("%spool%d", g.prefix, i)))...)
	}
	world := newWorld(g.Cluster)
	for _, node := range nodes {
		for _, p := range world.startDaemons(node) {
			g.Add(p)
		}
	}
	g.apps = 3 + g.IntN(6)
	for i := range g.apps {
		for _, p := range g.app(i) {
			g.Add(p)
			world.index(g.Cluster)
			if len(nodes) > 0 && g.chance(40) {
				if node := pick(g, nodes...); world.admits(p, node) == nil {
					world.Running = append(world.Running, ct.Bind(p, node.Name))
				}
			}
		}
	}
	return g.Cluster
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) zone() string { return pick(g, ct.ZoneA, ct.ZoneB, ct.ZoneC) }

func (g *generator) types() []*catalog.InstanceType {
	var types []*catalog.InstanceType
	for i := range 4 + g.IntN(12) {
		cpus, gibPerCPU := int64(2)<<g.IntN(4), int64(2)<<g.IntN(3)
		price := float64(cpus) * (0.03 + 0.003*float64(gibPerCPU) + 0.01*g.Float64())
		t := ct.Type(fmt.Sprintf("type%d", i), cpus, cpus*gibPerCPU, price)
		t.Labels[v1.LabelInstanceFamily] = fmt.Sprintf("f%d", gibPerCPU)
		t.Labels[corev1.LabelArchStable] = pick(g, "amd64", "amd64", "arm64")
		t.Allocatable["pods"] = ct.List("pods", pick(g, "6", "20", "110"))["pods"]
		if g.chance(30) {
			t.ImageID, t.KubeletVersion = "ami-old", "1.35"
		}
		if g.chance(20) {
			t.Shape.GPU.Count = 2
			t.Capacity[gpu] = ct.List(gpu, "2")[gpu]
			t.Allocatable[gpu] = t.Capacity[gpu]
		}
		if g.chance(80) {
			ct.Offer(t, v1.CapacitySpot, price/2)
		}
		for j := range t.Offerings {
			o := &t.Offerings[j]
			o.Unavailable = g.chance(10)
			if o.CapacityType == v1.CapacitySpot {
				o.Price *= 1 + g.Float64()/2
			}
		}
		if g.chance(20) {
			missing := g.zone()
			t.Offerings = slices.DeleteFunc(t.Offerings, func(o catalog.Offering) bool { return o.Zone == missing })
		}
		types = append(types, t)
	}
	return types
}

func (g *generator) limits() corev1.ResourceList {
	return pick(g, ct.List("cpu", fmt.Sprint(8+g.IntN(60))), ct.List("nodes", fmt.Sprint(2+g.IntN(6))), ct.List("memory", "200Gi", gpu, "2"))
}

// OptIns are the requirements with which every random pool asks for spot and arm64. They come last.
func OptIns() []v1.Requirement {
	return []v1.Requirement{
		ct.Require(v1.LabelCapacityType, v1.OpIn, v1.CapacitySpot, v1.CapacityOnDemand),
		ct.Require(corev1.LabelArchStable, v1.OpIn, "amd64", "arm64"),
	}
}

func (g *generator) pool(name string) *v1.NodePool {
	var requirements []v1.Requirement
	for _, r := range []v1.Requirement{
		ct.Require(zoneKey, v1.OpNotIn, g.zone()),
		ct.Require(v1.LabelCapacityType, v1.OpIn, pick(g, v1.CapacitySpot, v1.CapacityOnDemand)),
		ct.Require(v1.LabelInstanceCPU, pick(g, v1.OpGte, v1.OpLte), "8"),
		ct.Require("rack", v1.OpIn, "r1", "r2"),
		{Key: v1.LabelInstanceFamily, Operator: v1.OpExists, MinValues: new(int32(2))},
	} {
		if g.chance(25) {
			requirements = append(requirements, r)
		}
	}
	pool := g.Pool(name, append(requirements, OptIns()...)...)
	pool.Spec.Weight = int32(g.IntN(3))
	pool.Spec.Template.Metadata.Labels = map[string]v1.LabelValue{"tier": pick[v1.LabelValue](g, "gold", "iron")}
	if g.chance(30) {
		pool.Spec.Template.Spec.Taints = []v1.Taint{{Key: "dedicated", Effect: pick[corev1.TaintEffect](g, "NoSchedule", "PreferNoSchedule")}}
	}
	if g.chance(25) {
		pool.Spec.Limits = g.limits()
	}
	if g.chance(15) {
		pool.Spec.MinNodes = 2
	}
	if g.chance(15) {
		pool.Spec.Headroom = pick(g, &v1.Headroom{Percent: 30}, &v1.Headroom{Slots: 3, Requests: ct.List("cpu", "1")})
	}
	return pool
}

func (g *generator) nodes(pool *v1.NodePool) []*corev1.Node {
	var nodes []*corev1.Node
	for i := range g.IntN(4) {
		t := pick(g, g.Types...)
		node := g.Node(fmt.Sprintf("%s-old%d", pool.Name, i), pool, t.Shape.Name, pick(g, t.Offerings...).Zone).Node
		node.Status.DeclaredFeatures = declared(t)
		node.Spec.Unschedulable = g.chance(10)
		if g.chance(40) {
			g.Add(&storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: node.Name}, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
				{Name: ebsDriver, NodeID: node.Name, Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(1))}},
			}}})
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func declared(t *catalog.InstanceType) []string {
	if t.KubeletVersion == "1.35" {
		return nil
	}
	return []string{restartAll}
}

func (g *generator) appName(i int) string { return fmt.Sprintf("%sapp%d", g.prefix, i) }

func (g *generator) app(i int) []*corev1.Pod {
	name, namespace := g.appName(i), pick(g, g.namespaces[0], g.namespaces[0], g.namespaces[1])
	options := []ct.PodOption{
		func(p *corev1.Pod) { p.Namespace = namespace },
		ct.Request("memory", pick(g, "128Mi", "1Gi", "5Gi")),
		g.nodeAffinity(), g.tolerations(), g.port(10), g.extras(),
	}
	keys := []string{zoneKey, zoneKey, corev1.LabelHostname, corev1.LabelHostname, v1.LabelCapacityType, "rack", corev1.LabelArchStable}
	g.Shuffle(len(keys), func(a, b int) { keys[a], keys[b] = keys[b], keys[a] })
	for _, key := range slices.Compact(keys[:pick(g, 0, 0, 1, 1, 2)]) {
		options = append(options, g.spread(key))
	}
	for range pick(g, 0, 0, 0, 1, 1, 2) {
		options = append(options, g.podAffinity(pick(g, keys...), name))
	}
	pods := ct.Pods(name, pick(g, 1, 2, 3, 5, 9), pick(g, "100m", "500m", "1", "3"), options...)
	if g.chance(15) {
		for _, p := range pods {
			g.mountVolume(p)
		}
	}
	return pods
}

func (g *generator) nodeTerm() corev1.NodeSelectorTerm {
	type r = corev1.NodeSelectorRequirement
	var term corev1.NodeSelectorTerm
	for range 1 + g.IntN(2) {
		term.MatchExpressions = append(term.MatchExpressions, pick(g,
			r{Key: zoneKey, Operator: pick[corev1.NodeSelectorOperator](g, "In", "NotIn"), Values: []string{g.zone()}},
			r{Key: corev1.LabelArchStable, Operator: "In", Values: []string{pick(g, "amd64", "arm64")}},
			r{Key: v1.LabelInstanceCPU, Operator: pick[corev1.NodeSelectorOperator](g, "Gt", "Lt"), Values: []string{"5"}},
			r{Key: v1.LabelCapacityType, Operator: "NotIn", Values: []string{pick(g, v1.CapacitySpot, v1.CapacityOnDemand)}},
			r{Key: "rack", Operator: pick[corev1.NodeSelectorOperator](g, "Exists", "DoesNotExist")},
			r{Key: "rack", Operator: "NotIn", Values: []string{"r1"}},
			r{Key: "tier", Operator: "In", Values: []string{pick(g, "gold", "iron")}},
		))
	}
	return term
}

func (g *generator) nodeAffinity() ct.PodOption {
	var affinity corev1.NodeAffinity
	if g.chance(35) {
		terms := []corev1.NodeSelectorTerm{g.nodeTerm(), g.nodeTerm()}
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: terms[g.IntN(2):]}
	}
	for range pick(g, 0, 0, 0, 1, 2) {
		affinity.PreferredDuringSchedulingIgnoredDuringExecution = append(affinity.PreferredDuringSchedulingIgnoredDuringExecution,
			corev1.PreferredSchedulingTerm{Weight: 1 + g.Int32N(100), Preference: g.nodeTerm()})
	}
	return func(p *corev1.Pod) { ct.Affinity(p).NodeAffinity = &affinity }
}

func (g *generator) maybe(percent int, option ct.PodOption) ct.PodOption {
	if g.chance(percent) {
		return option
	}
	return func(*corev1.Pod) {}
}

func (g *generator) tolerations() ct.PodOption { return g.maybe(50, ct.Tolerate("dedicated")) }

func (g *generator) port(percent int) ct.PodOption {
	port := corev1.ContainerPort{ContainerPort: 80, HostPort: 80, Protocol: pick[corev1.Protocol](g, "TCP", "TCP", "UDP"), HostIP: pick(g, "", "10.0.0.1", "10.0.0.2")}
	return g.maybe(percent, func(p *corev1.Pod) { p.Spec.Containers[0].Ports = []corev1.ContainerPort{port} })
}

func (g *generator) extras() ct.PodOption {
	initContainer := func(policy *corev1.ContainerRestartPolicy) ct.PodOption {
		return func(p *corev1.Pod) {
			p.Spec.InitContainers = []corev1.Container{{Name: "init", Image: "app", RestartPolicy: policy, Resources: corev1.ResourceRequirements{Requests: ct.List("cpu", "700m")}}}
		}
	}
	return g.maybe(40, pick(g,
		initContainer(nil),
		initContainer(new(corev1.ContainerRestartPolicyAlways)),
		RestartAllContainers,
		ct.Request("ephemeral-storage", "8Gi"),
		func(p *corev1.Pod) {
			p.Spec.Resources = &corev1.ResourceRequirements{Requests: ct.List("cpu", "3500m")}
		},
		func(p *corev1.Pod) {
			ct.Request(gpu, "1")(p)
			p.Spec.Containers[0].Resources.Limits = ct.List(gpu, "1")
		},
	))
}

// RestartAllContainers gives a pod a restart rule that needs a declared feature.
func RestartAllContainers(p *corev1.Pod) {
	c := &p.Spec.Containers[0]
	c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	c.RestartPolicyRules = []corev1.ContainerRestartRule{{
		Action:    corev1.ContainerRestartRuleActionRestartAllContainers,
		ExitCodes: &corev1.ContainerRestartRuleOnExitCodes{Operator: corev1.ContainerRestartRuleOnExitCodesOpIn, Values: []int32{42}},
	}}
}

func (g *generator) spread(key string) ct.PodOption {
	policy := func() *corev1.NodeInclusionPolicy {
		return pick(g, nil, nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore))
	}
	c := corev1.TopologySpreadConstraint{
		TopologyKey: key, MaxSkew: pick[int32](g, 1, 1, 2), WhenUnsatisfiable: corev1.DoNotSchedule, NodeAffinityPolicy: policy(), NodeTaintsPolicy: policy(),
	}
	if g.chance(25) {
		c.WhenUnsatisfiable = corev1.ScheduleAnyway
	} else if g.chance(20) {
		c.MinDomains = new(2 + g.Int32N(3))
	}
	return func(p *corev1.Pod) {
		c.LabelSelector = ct.App(p.Labels["app"])
		p.Spec.TopologySpreadConstraints = append(p.Spec.TopologySpreadConstraints, c)
	}
}

func (g *generator) podAffinity(key, own string) ct.PodOption {
	term := corev1.PodAffinityTerm{TopologyKey: key, LabelSelector: ct.App(pick(g, own, g.appName(g.IntN(g.apps))))}
	switch g.IntN(5) {
	case 0:
		term.Namespaces = g.namespaces
	case 1:
		term.NamespaceSelector = ct.App(pick(g, "red", "blue"))
	}
	anti, preferred := g.chance(60), g.chance(25)
	return func(p *corev1.Pod) {
		a := ct.Affinity(p)
		required, weighted := &a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, &a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		if anti {
			required, weighted = &a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, &a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		}
		if preferred {
			*weighted = append(*weighted, corev1.WeightedPodAffinityTerm{Weight: 10, PodAffinityTerm: term})
		} else {
			*required = append(*required, term)
		}
	}
}

func (g *generator) mountVolume(p *corev1.Pod) {
	claim, volume := BoundVolume(p, p.Name, g.zone())
	g.Add(volume, claim)
}

// BoundVolume mounts a new EBS volume, which is in one of the zones, in the pod.
func BoundVolume(p *corev1.Pod, name string, zones ...string) (*corev1.PersistentVolumeClaim, *corev1.PersistentVolume) {
	p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
	}})
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	size := ct.List("storage", "1Gi")
	where := &corev1.NodeSelector{}
	for _, zone := range zones {
		where.NodeSelectorTerms = append(where.NodeSelectorTerms, corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: zoneKey, Operator: "In", Values: []string{zone}}},
		})
	}
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: name},
		Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: modes, VolumeName: name, Resources: corev1.VolumeResourceRequirements{Requests: size}},
	}
	return claim, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: modes, Capacity: size, NodeAffinity: &corev1.VolumeNodeAffinity{Required: where},
		ClaimRef:               &corev1.ObjectReference{Namespace: p.Namespace, Name: name},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: ebsDriver, VolumeHandle: name}},
	}}
}

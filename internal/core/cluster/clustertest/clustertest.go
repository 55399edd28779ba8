// Package clustertest builds small clusters for table tests. Each builder returns plain API
// objects, which a test may edit before it takes a snapshot.
package clustertest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// The zones in which every type is offered, and the image of every type.
const (
	ZoneA = "us-east-1a"
	ZoneB = "us-east-1b"
	ZoneC = "us-east-1c"
	Image = "ami-1"
)

// Now is the moment that fixtures describe: noon UTC on a Monday. Their objects are a day old.
func Now() time.Time { return time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC) }

func created() metav1.Time { return metav1.NewTime(Now().Add(-24 * time.Hour)) }

// List parses pairs of resource name and quantity.
func List(pairs ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for pair := range slices.Chunk(pairs, 2) {
		list[corev1.ResourceName(pair[0])] = resource.MustParse(pair[1])
	}
	return list
}

// Type returns an amd64 type, offered on demand in three zones, all of whose capacity is allocatable.
func Type(name string, cpus, memoryGiB int64, price float64) *catalog.InstanceType {
	size := func() corev1.ResourceList {
		return List("cpu", strconv.FormatInt(cpus, 10), "memory", fmt.Sprintf("%dGi", memoryGiB), "pods", "110", "ephemeral-storage", "20Gi")
	}
	return Offer(&catalog.InstanceType{
		Shape: &catalog.Shape{Name: name, Arch: "amd64", VCPUs: cpus, MemoryMiB: memoryGiB << 10, Hypervisor: "nitro", Interfaces: 3},
		Labels: map[string]string{
			corev1.LabelInstanceTypeStable: name, corev1.LabelArchStable: "amd64", corev1.LabelOSStable: "linux",
			v1.LabelInstanceCPU: strconv.FormatInt(cpus, 10),
		},
		Capacity: size(), Allocatable: size(), ImageID: Image, KubeletVersion: "1.37",
	}, v1.CapacityOnDemand, price)
}

// Offer adds offerings in three zones to the type, and returns it.
func Offer(t *catalog.InstanceType, capacityType string, price float64) *catalog.InstanceType {
	for _, zone := range []string{ZoneA, ZoneB, ZoneC} {
		t.Offerings = append(t.Offerings, catalog.Offering{Zone: zone, CapacityType: capacityType, Price: price, Labels: map[string]string{
			corev1.LabelTopologyZone: zone, corev1.LabelTopologyRegion: "us-east-1", v1.LabelCapacityType: capacityType,
		}})
	}
	return t
}

// SML returns types S, M and L, with 2, 4 and 8 CPUs and 4 GiB for each, at $0.10, $0.20 and $0.40.
func SML() []*catalog.InstanceType {
	return []*catalog.InstanceType{Type("S", 2, 8, 0.10), Type("M", 4, 16, 0.20), Type("L", 8, 32, 0.40)}
}

// Cluster collects the objects of a test.
type Cluster struct {
	// Types is what every pool's class can launch.
	Types   []*catalog.InstanceType
	Objects []runtime.Object
}

// New returns an empty cluster with the types, or with SML if none are given.
func New(types ...*catalog.InstanceType) *Cluster {
	if len(types) == 0 {
		types = SML()
	}
	return &Cluster{Types: types}
}

// Add adds objects of any kind that snapshots hold.
func (c *Cluster) Add(objects ...runtime.Object) { c.Objects = append(c.Objects, objects...) }

// Pool adds a pool of class default. Unless the test adds revision <name>-1 itself,
// Snapshot makes it from the pool's template.
func (c *Cluster) Pool(name string, requirements ...v1.Requirement) *v1.NodePool {
	pool := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: created()}}
	pool.Spec.Template.Spec = v1.NodeTemplateSpec{NodeClassRef: v1.NodeClassReference{Name: "default"}, Requirements: requirements}
	pool.Status.LaunchRevisions = []string{name + "-1"}
	c.Add(pool)
	return pool
}

// Revision returns revision <pool>-<number> of the pool's template as it now stands. It does not add it.
func Revision(pool *v1.NodePool, number int64) *v1.NodePoolRevision {
	return &v1.NodePoolRevision{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-%d", pool.Name, number), Labels: map[string]string{v1.LabelNodePool: pool.Name}, CreationTimestamp: created()},
		Spec:       v1.NodePoolRevisionSpec{NodePool: pool.Name, Number: number, Template: *pool.Spec.Template.DeepCopy()},
	}
}

// Require returns a requirement.
func Require(key string, op v1.Operator, values ...string) v1.Requirement {
	return v1.Requirement{Key: key, Operator: op, Values: values}
}

// Claim adds a claim that is not launched yet.
func (c *Cluster) Claim(name string, spec v1.NodeClaimSpec) *v1.NodeClaim {
	claim := &v1.NodeClaim{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{v1.LabelNodePool: spec.NodePool}, Finalizers: []string{v1.Finalizer}, CreationTimestamp: created(),
	}}
	c.Add(claim)
	return claim
}

// Machine is a Node with its claim.
type Machine struct {
	Node  *corev1.Node
	Claim *v1.NodeClaim
}

// Node adds a Ready, initialized node of the pool's first revision, bought through the type's first
// offering in the zone. Node and claim share the name. The pods are bound to it and added.
func (c *Cluster) Node(name string, pool *v1.NodePool, typeName, zone string, pods ...*corev1.Pod) Machine {
	claim := c.Claim(name, v1.NodeClaimSpec{NodePool: pool.Name, Revision: pool.Name + "-1", InstanceTypes: []string{typeName}, Zones: []string{zone}})
	for _, o := range c.typeNamed(typeName).Offerings {
		if o.Zone == zone && claim.Spec.CapacityTypes == nil {
			claim.Spec.CapacityTypes = []string{o.CapacityType}
		}
	}
	c.Launch(claim, typeName, zone, claim.Spec.CapacityTypes[0])
	m := c.Join(claim, pool)
	for _, p := range pods {
		c.Add(Bind(p, name))
	}
	return m
}

func (c *Cluster) typeNamed(name string) *catalog.InstanceType {
	return c.Types[slices.IndexFunc(c.Types, func(t *catalog.InstanceType) bool { return t.Shape.Name == name })]
}

// Launch gives the claim an instance.
func (c *Cluster) Launch(claim *v1.NodeClaim, typeName, zone, capacityType string) {
	t := c.typeNamed(typeName)
	o := t.Offerings[slices.IndexFunc(t.Offerings, func(o catalog.Offering) bool { return o.Zone == zone && o.CapacityType == capacityType })]
	labels := maps.Clone(t.Labels)
	maps.Copy(labels, o.Labels)
	claim.Status.Instance = &v1.Instance{
		ID: "i-" + claim.Name, LaunchedAt: claim.CreationTimestamp, Type: typeName, Zone: zone, CapacityType: capacityType, ImageID: t.ImageID,
		PricePerHour: strconv.FormatFloat(o.Price, 'f', -1, 64), Labels: labels, Capacity: t.Capacity, Allocatable: t.Allocatable,
	}
	setConditionTrue(claim, v1.ConditionLaunched)
}

// Join adds the Ready Node of a launched claim, and marks the claim initialized.
func (c *Cluster) Join(claim *v1.NodeClaim, pool *v1.NodePool) Machine {
	instance := claim.Status.Instance
	labels := pool.Spec.Template.Metadata.LabelSet()
	maps.Copy(labels, claim.Spec.Labels)
	maps.Copy(labels, instance.Labels)
	maps.Copy(labels, map[string]string{corev1.LabelHostname: claim.Name, v1.LabelNodePool: pool.Name, v1.LabelKarpenterNodePool: pool.Name})
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: claim.Name, Labels: labels, CreationTimestamp: claim.CreationTimestamp},
		Spec:       corev1.NodeSpec{ProviderID: "aws:///" + instance.Zone + "/" + instance.ID, Taints: v1.CoreTaints(pool.Spec.Template.Spec.Taints)},
		Status: corev1.NodeStatus{
			Capacity: instance.Capacity.DeepCopy(), Allocatable: instance.Allocatable.DeepCopy(),
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: claim.CreationTimestamp}},
		},
	}
	claim.Status.NodeName = node.Name
	setConditionTrue(claim, v1.ConditionRegistered)
	setConditionTrue(claim, v1.ConditionInitialized)
	c.Add(node)
	return Machine{node, claim}
}

func setConditionTrue(claim *v1.NodeClaim, condition string) {
	claim.Status.Conditions = append(claim.Status.Conditions, metav1.Condition{
		Type: condition, Status: metav1.ConditionTrue, Reason: condition, LastTransitionTime: claim.CreationTimestamp,
	})
}

// Snapshot returns the cluster as its objects now stand.
func (c *Cluster) Snapshot() *cluster.Snapshot {
	cache := cluster.NewCache()
	cache.Set(&v1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}})
	for _, obj := range c.Objects {
		if pool, ok := obj.(*v1.NodePool); ok {
			cache.Set(Revision(pool, 1))
		}
	}
	for _, obj := range c.Objects {
		cache.Set(obj)
	}
	s := cache.Snapshot(func(*v1.NodePool, *v1.NodePoolRevision) []*catalog.InstanceType { return c.Types })
	s.KubernetesVersion = "1.37"
	return s
}

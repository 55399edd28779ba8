// Package volume turns a pod's PersistentVolumeClaims into things that the scheduler already understands.
// Where a volume can be mounted becomes a node selector: see [Index.Selectors]. A CSI driver's attach
// limit becomes an extended resource: see [Index.Requests].
package volume

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
)

const (
	ebsDriver = "ebs.csi.aws.com"
	// AttachPrefix, followed by a driver's name, is the resource that stands for the driver's attach limit.
	AttachPrefix = "attachable-volumes-csi-"
	// Source is the source of the selectors that come from a bound volume.
	Source = "its volume"

	// nitroAttachLimit is what is left for pods of the 28 attachments that most Nitro instances share between volumes and network interfaces.
	nitroAttachLimit = 25
	// xenAttachLimit is the 40 volumes that AWS supports on Xen instances, less the root volume.
	xenAttachLimit = 39
)

// Index knows where volumes can be mounted, and how many a node takes.
type Index struct {
	snapshot *cluster.Snapshot
	// limited are the drivers that have an attach limit.
	limited []string
	// reported is the lowest limit that nodes of an instance type have reported.
	reported map[typeDriver]int64
	// registered holds the drivers that run on some node.
	registered sets.Set[string]
	// attachments counts the VolumeAttachments of each node and driver.
	attachments map[nodeDriver]int64
	// exclusive holds the pod that uses each ReadWriteOncePod claim. It is built on first need.
	exclusive map[types.NamespacedName]*cluster.Pod
}

type typeDriver struct{ instanceType, driver string }

type nodeDriver struct{ node, driver string }

// NewIndex indexes the snapshot's volumes and CSI drivers.
func NewIndex(s *cluster.Snapshot) *Index {
	x := &Index{snapshot: s, reported: map[typeDriver]int64{}, registered: sets.New[string](), attachments: map[nodeDriver]int64{}}
	if len(s.VolumeClaims) == 0 {
		return x
	}
	x.limited = []string{ebsDriver}
	for _, n := range s.Nodes {
		for _, d := range x.driversOf(n) {
			x.registered.Insert(d.Name)
			if d.Allocatable == nil || d.Allocatable.Count == nil {
				continue
			}
			if !slices.Contains(x.limited, d.Name) {
				x.limited = append(x.limited, d.Name)
			}
			key := typeDriver{n.Labels()[corev1.LabelInstanceTypeStable], d.Name}
			count := int64(*d.Allocatable.Count)
			if lowest, seen := x.reported[key]; !seen || count < lowest {
				x.reported[key] = count
			}
		}
	}
	for _, a := range s.Attachments {
		x.attachments[nodeDriver{a.Spec.NodeName, a.Spec.Attacher}]++
	}
	return x
}

func (x *Index) driversOf(n *cluster.Node) []storagev1.CSINodeDriver {
	if csi := x.snapshot.CSINodes[n.Name()]; csi != nil {
		return csi.Spec.Drivers
	}
	return nil
}

// RunsDriver reports whether the CSI driver is registered on the node.
func (x *Index) RunsDriver(n *cluster.Node, driver string) bool {
	return slices.ContainsFunc(x.driversOf(n), func(d storagev1.CSINodeDriver) bool { return d.Name == driver })
}

// IsAttachLimit reports whether the resource stands for a driver's attach limit.
func IsAttachLimit(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), AttachPrefix)
}

// expectedLimit returns the attach limit of a node whose driver has not reported.
func (x *Index) expectedLimit(instanceType, hypervisor, driver string) int64 {
	switch count, seen := x.reported[typeDriver{instanceType, driver}]; {
	case seen:
		return count
	case driver != ebsDriver:
		return cluster.MaxQuantity
	case hypervisor == "xen":
		return xenAttachLimit
	}
	return nitroAttachLimit
}

// NewNodeAllocatable returns what a new node of the type offers to pods, with its expected attach limits.
func (x *Index) NewNodeAllocatable(it *catalog.InstanceType) cluster.Resources {
	r := cluster.NewResources(it.Allocatable)
	for _, driver := range x.limited {
		r = r.With(corev1.ResourceName(AttachPrefix+driver), x.expectedLimit(it.Shape.Name, it.Shape.Hypervisor, driver))
	}
	return r
}

// DriversFor returns the CSI drivers that mount the pod's volumes, as far as they run on any node.
func (x *Index) DriversFor(p *cluster.Pod) []string {
	var drivers []string
	for _, name := range p.VolumeClaims {
		if claim := x.snapshot.VolumeClaims[types.NamespacedName{Namespace: p.Namespace, Name: name}]; claim != nil && x.registered.Has(x.driverOf(claim)) {
			drivers = append(drivers, x.driverOf(claim))
		}
	}
	return drivers
}

// attachLimit returns how many volumes of the driver a node can have.
func (x *Index) attachLimit(n *cluster.Node, driver string) int64 {
	if i := slices.IndexFunc(x.driversOf(n), func(d storagev1.CSINodeDriver) bool { return d.Name == driver }); i >= 0 {
		if a := x.driversOf(n)[i].Allocatable; a != nil && a.Count != nil {
			return int64(*a.Count)
		}
	} else if n.Claim != nil {
		return x.expectedLimit(n.Labels()[corev1.LabelInstanceTypeStable], n.Labels()[v1.LabelInstanceHypervisor], driver)
	}
	return cluster.MaxQuantity
}

// Allocatable returns what the node offers to pods, with its attach limits.
func (x *Index) Allocatable(n *cluster.Node) cluster.Resources {
	r := n.Allocatable()
	for _, driver := range x.limited {
		r = r.With(corev1.ResourceName(AttachPrefix+driver), x.attachLimit(n, driver))
	}
	return r
}

// WithFreeAttachments adds to r the attachments that the node has left. Like kube-scheduler, it also counts
// the volumes that are still attached after their pods have gone.
func (x *Index) WithFreeAttachments(r cluster.Resources, n *cluster.Node) cluster.Resources {
	for _, driver := range x.limited {
		used := max(x.attached(driver, n.Pods...), x.attachments[nodeDriver{n.Name(), driver}])
		r = r.With(corev1.ResourceName(AttachPrefix+driver), x.attachLimit(n, driver)-used)
	}
	return r
}

// attached counts the distinct volumes of a driver that the pods mount.
func (x *Index) attached(driver string, pods ...*cluster.Pod) int64 {
	var seen []*corev1.PersistentVolumeClaim
	for _, p := range pods {
		for _, name := range p.VolumeClaims {
			claim := x.snapshot.VolumeClaims[types.NamespacedName{Namespace: p.Namespace, Name: name}]
			if claim != nil && x.driverOf(claim) == driver && !slices.Contains(seen, claim) {
				seen = append(seen, claim)
			}
		}
	}
	return int64(len(seen))
}

func (x *Index) driverOf(claim *corev1.PersistentVolumeClaim) string {
	if pv := x.snapshot.Volumes[claim.Spec.VolumeName]; pv != nil {
		switch {
		case pv.Spec.CSI != nil:
			return pv.Spec.CSI.Driver
		case pv.Spec.AWSElasticBlockStore != nil:
			return ebsDriver
		}
		return ""
	}
	switch class := x.snapshot.StorageClasses[storageClassOf(claim)]; {
	case class == nil:
		return ""
	case class.Provisioner == "kubernetes.io/aws-ebs":
		return ebsDriver
	default:
		return class.Provisioner
	}
}

func storageClassOf(claim *corev1.PersistentVolumeClaim) string {
	return cmp.Or(claim.Annotations[corev1.BetaStorageClassAnnotation], ptr.Deref(claim.Spec.StorageClassName, ""))
}

// Requests returns the pod's requests with its attachments.
func (x *Index) Requests(p *cluster.Pod) cluster.Resources {
	r := p.Requests
	for _, driver := range x.limited {
		r = r.With(corev1.ResourceName(AttachPrefix+driver), x.attached(driver, p))
	}
	return r
}

// Selectors returns where the pod's volumes can be mounted, or else why no node would do.
// The first pod that asks for a free ReadWriteOncePod claim gets it, and later ones are refused.
func (x *Index) Selectors(p *cluster.Pod) (selectors []filter.Selector, problem string) {
	for _, name := range p.VolumeClaims {
		key := types.NamespacedName{Namespace: p.Namespace, Name: name}
		claim := x.snapshot.VolumeClaims[key]
		var found []filter.Selector
		switch {
		case claim == nil:
			problem = "does not exist; create it"
		case claim.DeletionTimestamp != nil:
			problem = "is being deleted; let it go and create it again"
		case slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) && !x.acquire(key, p):
			problem = "is ReadWriteOncePod and pod " + x.exclusive[key].Name + " has it; give each pod its own"
		case claim.Spec.VolumeName == "":
			found, problem = x.selectorsOfUnbound(claim)
		case claim.Status.Phase == corev1.ClaimLost || x.snapshot.Volumes[claim.Spec.VolumeName] == nil:
			problem = fmt.Sprintf("has lost its volume %s; restore the volume or recreate the claim", claim.Spec.VolumeName)
		default:
			found = x.selectorsOfVolume(x.snapshot.Volumes[claim.Spec.VolumeName])
		}
		if problem != "" {
			return nil, "PersistentVolumeClaim " + name + " " + problem
		}
		selectors = append(selectors, found...)
	}
	return selectors, ""
}

// acquire gives a ReadWriteOncePod claim to the pod unless another has it, and reports whether the pod has it.
func (x *Index) acquire(claim types.NamespacedName, p *cluster.Pod) bool {
	if x.exclusive == nil {
		x.exclusive = map[types.NamespacedName]*cluster.Pod{}
		for _, n := range x.snapshot.Nodes {
			for _, other := range n.Pods {
				for _, name := range other.VolumeClaims {
					if !other.Terminating() {
						x.exclusive[types.NamespacedName{Namespace: other.Namespace, Name: name}] = other
					}
				}
			}
		}
	}
	if x.exclusive[claim] == nil {
		x.exclusive[claim] = p
	}
	return x.exclusive[claim].Key() == p.Key()
}

func (x *Index) selectorsOfVolume(pv *corev1.PersistentVolume) []filter.Selector {
	var selectors []filter.Selector
	if a := pv.Spec.NodeAffinity; a != nil && a.Required != nil {
		c := filter.NewSelector(Source, a.Required.NodeSelectorTerms...)
		if node := c.NamedNode(); node != "" {
			c.Explanation = x.explainLocal(pv, node)
		}
		selectors = append(selectors, c)
	}
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone} {
		if zones := pv.Labels[key]; zones != "" {
			term := requirement.New(v1.Requirement{Key: key, Operator: v1.OpIn, Values: strings.Split(zones, "__")})
			selectors = append(selectors, filter.Selector{Source: Source, Terms: []requirement.Set{term}})
		}
	}
	return selectors
}

// explainLocal words the reason of a pod whose volume is on one node.
func (x *Index) explainLocal(pv *corev1.PersistentVolume, node string) string {
	hasHostname := func(n *cluster.Node) bool { return n.Labels()[corev1.LabelHostname] == node }
	if x.snapshot.Node(node) != nil || slices.ContainsFunc(x.snapshot.Nodes, hasHostname) {
		return fmt.Sprintf("its volume is on node %s, and no other node can reach it; stop the pod, or delete its claim to give the data up", node)
	}
	claim := "its claim"
	if ref := pv.Spec.ClaimRef; ref != nil {
		claim = "PersistentVolumeClaim " + ref.Namespace + "/" + ref.Name
	}
	return fmt.Sprintf("its volume is on node %s, which is gone, and no other node can reach %s; delete %s and then the pod, to start without the data", node, pv.Name, claim)
}

// selectorsOfUnbound returns where a volume could be made or found for an unbound claim, or else why none can.
func (x *Index) selectorsOfUnbound(claim *corev1.PersistentVolumeClaim) ([]filter.Selector, string) {
	class := x.snapshot.StorageClasses[storageClassOf(claim)]
	switch {
	case class == nil && storageClassOf(claim) != "":
		return nil, fmt.Sprintf("needs StorageClass %s, which does not exist; create it", storageClassOf(claim))
	case class == nil:
		return nil, "is not bound and has no storage class; give it one"
	case class.VolumeBindingMode == nil || *class.VolumeBindingMode == storagev1.VolumeBindingImmediate:
		return nil, fmt.Sprintf("is not bound yet, and StorageClass %s binds before scheduling; check its provisioner", class.Name)
	case class.Provisioner == "kubernetes.io/no-provisioner":
		return x.selectorsOfFreeVolumes(claim, class)
	case len(class.AllowedTopologies) == 0:
		return nil, ""
	}
	c := filter.Selector{Source: "StorageClass " + class.Name}
	for _, t := range class.AllowedTopologies {
		var term requirement.Set
		for _, e := range t.MatchLabelExpressions {
			term = append(term, v1.Requirement{Key: e.Key, Operator: v1.OpIn, Values: e.Values})
		}
		c.Terms = append(c.Terms, term)
	}
	return []filter.Selector{c}, ""
}

// selectorsOfFreeVolumes returns where the free volumes are that a claim of a class without a provisioner could take.
func (x *Index) selectorsOfFreeVolumes(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) ([]filter.Selector, string) {
	c := filter.Selector{Source: "the free volumes of StorageClass " + class.Name}
	for _, name := range slices.Sorted(maps.Keys(x.snapshot.Volumes)) {
		spec := &x.snapshot.Volumes[name].Spec
		ours := spec.ClaimRef != nil && spec.ClaimRef.Namespace == claim.Namespace && spec.ClaimRef.Name == claim.Name
		taken := spec.ClaimRef != nil && !ours
		if spec.StorageClassName != class.Name || taken || spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) < 0 {
			continue
		}
		if spec.NodeAffinity == nil || spec.NodeAffinity.Required == nil {
			return nil, ""
		}
		c.Terms = append(c.Terms, filter.NewSelector("", spec.NodeAffinity.Required.NodeSelectorTerms...).Terms...)
	}
	if len(c.Terms) == 0 {
		return nil, fmt.Sprintf("finds no free volume of StorageClass %s, which has no provisioner; create one", class.Name)
	}
	return []filter.Selector{c}, ""
}

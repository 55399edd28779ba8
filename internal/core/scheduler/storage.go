package scheduler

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

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

const (
	ebsDriver = "ebs.csi.aws.com"
	// attachPrefix makes a driver's attach limit a resource, so that it is packed like any other.
	attachPrefix = "attachable-volumes-csi-"
)

// storage knows where volumes can be mounted, and how many a node takes.
type storage struct {
	*cluster.Snapshot
	// limited are the drivers that have an attach limit.
	limited []string
	// reported is the lowest limit that nodes of an instance type have reported.
	reported map[attachKey]int64
	// registered holds the drivers that run on some node.
	registered sets.Set[string]
	// attachments counts the VolumeAttachments of each node and driver.
	attachments map[attachmentKey]int64
	// exclusive holds the pod that uses each ReadWriteOncePod claim. It is built on first need.
	exclusive map[types.NamespacedName]*cluster.Pod
}

type attachKey struct{ instanceType, driver string }

type attachmentKey struct{ node, driver string }

func newStorage(s *cluster.Snapshot) *storage {
	st := &storage{Snapshot: s, reported: map[attachKey]int64{}, registered: sets.New[string](), attachments: map[attachmentKey]int64{}}
	if len(s.VolumeClaims) == 0 {
		return st
	}
	st.limited = []string{ebsDriver}
	for _, n := range s.Nodes {
		for _, d := range st.driversOf(n) {
			st.registered.Insert(d.Name)
			if d.Allocatable == nil || d.Allocatable.Count == nil {
				continue
			}
			if !slices.Contains(st.limited, d.Name) {
				st.limited = append(st.limited, d.Name)
			}
			key, count := attachKey{n.Labels()[corev1.LabelInstanceTypeStable], d.Name}, int64(*d.Allocatable.Count)
			if lowest, seen := st.reported[key]; !seen || count < lowest {
				st.reported[key] = count
			}
		}
	}
	for _, a := range s.Attachments {
		st.attachments[attachmentKey{a.Spec.NodeName, a.Spec.Attacher}]++
	}
	return st
}

func (st *storage) driversOf(n *cluster.Node) []storagev1.CSINodeDriver {
	if csi := st.CSINodes[n.Name()]; csi != nil {
		return csi.Spec.Drivers
	}
	return nil
}

// expectedLimit returns the attach limit of a node whose driver has not reported. Most Nitro
// instances share 28 attachments between volumes and network interfaces.
func (st *storage) expectedLimit(instanceType, hypervisor, driver string) int64 {
	switch count, seen := st.reported[attachKey{instanceType, driver}]; {
	case seen:
		return count
	case driver != ebsDriver:
		return cluster.MaxQuantity
	case hypervisor == "xen":
		return 39
	}
	return 25
}

func (st *storage) withLimits(r cluster.Resources, shape *catalog.Shape) cluster.Resources {
	for _, driver := range st.limited {
		r = r.With(corev1.ResourceName(attachPrefix+driver), st.expectedLimit(shape.Name, shape.Hypervisor, driver))
	}
	return r
}

// driversFor returns the CSI drivers that mount the pod's volumes, as far as they run on any node.
func (st *storage) driversFor(p *cluster.Pod) []string {
	var drivers []string
	for _, name := range p.VolumeClaims {
		if claim := st.VolumeClaims[types.NamespacedName{Namespace: p.Namespace, Name: name}]; claim != nil && st.registered.Has(st.driverOf(claim)) {
			drivers = append(drivers, st.driverOf(claim))
		}
	}
	return drivers
}

// attachLimit returns how many volumes of the driver a node can have.
func (st *storage) attachLimit(n *cluster.Node, driver string) int64 {
	if i := slices.IndexFunc(st.driversOf(n), func(d storagev1.CSINodeDriver) bool { return d.Name == driver }); i >= 0 {
		if a := st.driversOf(n)[i].Allocatable; a != nil && a.Count != nil {
			return int64(*a.Count)
		}
	} else if n.Claim != nil {
		return st.expectedLimit(n.Labels()[corev1.LabelInstanceTypeStable], n.Labels()[v1.LabelInstanceHypervisor], driver)
	}
	return cluster.MaxQuantity
}

func (st *storage) withAttachLimits(r cluster.Resources, n *cluster.Node) cluster.Resources {
	for _, driver := range st.limited {
		r = r.With(corev1.ResourceName(attachPrefix+driver), st.attachLimit(n, driver))
	}
	return r
}

// withFreeAttachments counts, as kube-scheduler does, also the volumes that are still attached after their pods have gone.
func (st *storage) withFreeAttachments(r cluster.Resources, n *cluster.Node) cluster.Resources {
	for _, driver := range st.limited {
		used := max(st.attached(driver, n.Pods...), st.attachments[attachmentKey{n.Name(), driver}])
		r = r.With(corev1.ResourceName(attachPrefix+driver), st.attachLimit(n, driver)-used)
	}
	return r
}

// attached counts the distinct volumes of a driver that the pods mount.
func (st *storage) attached(driver string, pods ...*cluster.Pod) int64 {
	var seen []*corev1.PersistentVolumeClaim
	for _, p := range pods {
		for _, name := range p.VolumeClaims {
			claim := st.VolumeClaims[types.NamespacedName{Namespace: p.Namespace, Name: name}]
			if claim != nil && st.driverOf(claim) == driver && !slices.Contains(seen, claim) {
				seen = append(seen, claim)
			}
		}
	}
	return int64(len(seen))
}

func (st *storage) driverOf(claim *corev1.PersistentVolumeClaim) string {
	if volume := st.Volumes[claim.Spec.VolumeName]; volume != nil {
		switch {
		case volume.Spec.CSI != nil:
			return volume.Spec.CSI.Driver
		case volume.Spec.AWSElasticBlockStore != nil:
			return ebsDriver
		}
		return ""
	}
	switch class := st.StorageClasses[classOf(claim)]; {
	case class == nil:
		return ""
	case class.Provisioner == "kubernetes.io/aws-ebs":
		return ebsDriver
	default:
		return class.Provisioner
	}
}

func classOf(claim *corev1.PersistentVolumeClaim) string {
	name := claim.Annotations[corev1.BetaStorageClassAnnotation]
	if claim.Spec.StorageClassName != nil {
		name = cmp.Or(name, *claim.Spec.StorageClassName)
	}
	return name
}

// requests returns the pod's requests with its attachments.
func (st *storage) requests(p *cluster.Pod) cluster.Resources {
	r := p.Requests
	for _, driver := range st.limited {
		r = r.With(corev1.ResourceName(attachPrefix+driver), st.attached(driver, p))
	}
	return r
}

// clauses returns where the pod's volumes can be mounted, or else why no node would do.
func (st *storage) clauses(p *cluster.Pod) (clauses []clause, obstacle string) {
	for _, name := range p.VolumeClaims {
		key := types.NamespacedName{Namespace: p.Namespace, Name: name}
		claim := st.VolumeClaims[key]
		var found []clause
		switch {
		case claim == nil:
			obstacle = "does not exist; create it"
		case claim.DeletionTimestamp != nil:
			obstacle = "is being deleted; let it go and create it again"
		case slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) && st.holder(key, p).Key() != p.Key():
			obstacle = "is ReadWriteOncePod and pod " + st.holder(key, p).Name + " has it; give each pod its own"
		case claim.Spec.VolumeName == "":
			found, obstacle = st.unbound(claim)
		case claim.Status.Phase == corev1.ClaimLost || st.Volumes[claim.Spec.VolumeName] == nil:
			obstacle = fmt.Sprintf("has lost its volume %s; restore the volume or recreate the claim", claim.Spec.VolumeName)
		default:
			found = volumeClauses(st.Volumes[claim.Spec.VolumeName])
		}
		if obstacle != "" {
			return nil, "PersistentVolumeClaim " + name + " " + obstacle
		}
		clauses = append(clauses, found...)
	}
	return clauses, ""
}

// holder returns the pod that has an exclusive claim, which is p if no other has.
func (st *storage) holder(claim types.NamespacedName, p *cluster.Pod) *cluster.Pod {
	if st.exclusive == nil {
		st.exclusive = map[types.NamespacedName]*cluster.Pod{}
		for _, n := range st.Nodes {
			for _, other := range n.Pods {
				for _, name := range other.VolumeClaims {
					if !other.Terminating() {
						st.exclusive[types.NamespacedName{Namespace: other.Namespace, Name: name}] = other
					}
				}
			}
		}
	}
	if st.exclusive[claim] == nil {
		st.exclusive[claim] = p
	}
	return st.exclusive[claim]
}

const volumeSource = "its volume"

func volumeClauses(volume *corev1.PersistentVolume) []clause {
	var clauses []clause
	if a := volume.Spec.NodeAffinity; a != nil && a.Required != nil {
		c := newClause(volumeSource, a.Required.NodeSelectorTerms...)
		if node := namedNode(c.terms); node != "" {
			c.unmet = fmt.Sprintf("its volume is on node %s, and no other node can reach it; stop the pod, or delete its claim to give the data up", node)
		}
		clauses = append(clauses, c)
	}
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone} {
		if zones := volume.Labels[key]; zones != "" {
			term := requirement.New(v1.Requirement{Key: key, Operator: v1.OpIn, Values: strings.Split(zones, "__")})
			clauses = append(clauses, clause{source: volumeSource, terms: []requirement.Set{term}})
		}
	}
	return clauses
}

// namedNode returns the one node that the terms allow, or "".
func namedNode(terms []requirement.Set) string {
	if len(terms) != 1 {
		return ""
	}
	for _, r := range terms[0] {
		if (r.Key == corev1.LabelHostname || r.Key == nodeNameField) && r.Operator == v1.OpIn && len(r.Values) == 1 {
			return r.Values[0]
		}
	}
	return ""
}

func (st *storage) unbound(claim *corev1.PersistentVolumeClaim) ([]clause, string) {
	class := st.StorageClasses[classOf(claim)]
	switch {
	case class == nil && classOf(claim) != "":
		return nil, fmt.Sprintf("needs StorageClass %s, which does not exist; create it", classOf(claim))
	case class == nil:
		return nil, "is not bound and has no storage class; give it one"
	case class.VolumeBindingMode == nil || *class.VolumeBindingMode == storagev1.VolumeBindingImmediate:
		return nil, fmt.Sprintf("is not bound yet, and StorageClass %s binds before scheduling; check its provisioner", class.Name)
	case class.Provisioner == "kubernetes.io/no-provisioner":
		return st.static(claim, class)
	case len(class.AllowedTopologies) == 0:
		return nil, ""
	}
	c := clause{source: "StorageClass " + class.Name}
	for _, t := range class.AllowedTopologies {
		var term requirement.Set
		for _, e := range t.MatchLabelExpressions {
			term = append(term, v1.Requirement{Key: e.Key, Operator: v1.OpIn, Values: e.Values})
		}
		c.terms = append(c.terms, term)
	}
	return []clause{c}, ""
}

// static returns where the free volumes are that a claim of a class without a provisioner could take.
func (st *storage) static(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) ([]clause, string) {
	c := clause{source: "the free volumes of StorageClass " + class.Name}
	for _, name := range slices.Sorted(maps.Keys(st.Volumes)) {
		spec := &st.Volumes[name].Spec
		taken := spec.ClaimRef != nil && (spec.ClaimRef.Namespace != claim.Namespace || spec.ClaimRef.Name != claim.Name)
		if spec.StorageClassName != class.Name || taken || spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) < 0 {
			continue
		}
		if spec.NodeAffinity == nil || spec.NodeAffinity.Required == nil {
			return nil, ""
		}
		c.terms = append(c.terms, newClause("", spec.NodeAffinity.Required.NodeSelectorTerms...).terms...)
	}
	if len(c.terms) == 0 {
		return nil, fmt.Sprintf("finds no free volume of StorageClass %s, which has no provisioner; create one", class.Name)
	}
	return []clause{c}, ""
}

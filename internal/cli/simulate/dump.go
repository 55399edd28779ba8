package simulate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/format"
)

// This file deals with what a dump of a cluster has and manifests lack: real nodes, and pods that are bound to them.

// labelProvisioner names the pool of a node that Karpenter launched before it had NodePools.
const labelProvisioner = "karpenter.sh/provisioner-name"

func poolOf(node *corev1.Node) string {
	return cmp.Or(node.Labels[v1.LabelNodePool], node.Labels[v1.LabelKarpenterNodePool], node.Labels[labelProvisioner])
}

// isDumped tells a Node that comes from a cluster from one that was written to stand for existing room.
func isDumped(node *corev1.Node) bool {
	return node.UID != "" || node.Spec.ProviderID != "" || !node.CreationTimestamp.IsZero()
}

// isDump reports whether some of the nodes or pools come from a cluster.
func isDump(files *manifest.Files) bool {
	return slices.ContainsFunc(files.Declarations, func(d *source.Declaration) bool { return d.Origin.IsStored() }) ||
		slices.ContainsFunc(files.Workloads, func(obj runtime.Object) bool {
			node, ok := obj.(*corev1.Node)
			return ok && isDumped(node)
		})
}

// ZonesOf returns the zones of the Nodes that come from a cluster.
func ZonesOf(objects []runtime.Object) []string {
	zones := sets.New[string]()
	for _, obj := range objects {
		if node, ok := obj.(*corev1.Node); ok && isDumped(node) {
			zones.Insert(node.Labels[corev1.LabelTopologyZone])
		}
	}
	return sets.List(zones.Delete(""))
}

// fleet is the Nodes of the files, by what becomes of them.
type fleet struct {
	// kept are nodes of the pools that stay, and others the nodes of no pool in the files.
	kept, others sets.Set[string]
	// replanned are the pools' nodes whose pods are planned afresh.
	replanned sets.Set[string]
	warnings  []string
}

// addNodes puts the nodes that stay in the cache. The dumped nodes of the pools in keep are among them.
func addNodes(objects []runtime.Object, pools, keep sets.Set[string], cache *cluster.Cache) *fleet {
	f := &fleet{kept: sets.New[string](), others: sets.New[string](), replanned: sets.New[string]()}
	absentPools := sets.New[string]()
	for _, obj := range objects {
		node, ok := obj.(*corev1.Node)
		if !ok {
			continue
		}
		completeNode(node)
		switch pool := poolOf(node); {
		case !pools.Has(pool):
			f.others.Insert(node.Name)
			absentPools.Insert(pool)
		case isDumped(node) && !keep.Has(pool):
			f.replanned.Insert(node.Name)
			continue
		default:
			f.kept.Insert(node.Name)
			cache.Set(claimFor(node, pool))
		}
		cache.Set(node)
	}
	if absentPools.Delete("").Len() > 0 {
		f.warnings = append(f.warnings, "pods stay on the nodes of pools that are in none of the files: "+strings.Join(sets.List(absentPools), ", ")+
			"; to plan those pods, add the pools and their classes with -f")
	}
	return f
}

// onFargate reports whether the pod is bound to a node that exists for it alone.
func onFargate(p *corev1.Pod) bool { return strings.HasPrefix(p.Spec.NodeName, "fargate-") }

// release unbinds a pod whose node does not stay, as its successor would be.
func (e *expansion) release(p *corev1.Pod) {
	if !e.fleet.replanned.Has(p.Spec.NodeName) {
		e.withoutNode++
	}
	p.Spec.NodeName = ""
	p.Status = corev1.PodStatus{}
	for _, name := range cluster.NewPod(p).VolumeClaims {
		e.assumeVolume(p.Namespace, name)
	}
}

// assumeVolume stands in for the volume of a pod that has been running, if the dump has left it out.
func (e *expansion) assumeVolume(namespace, name string) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	listed := e.claims[nameOf(claim)]
	if listed != nil && (listed.Spec.VolumeName == "" || e.volumes.Has(listed.Spec.VolumeName)) {
		return
	}
	if listed != nil {
		claim.ResourceVersion, claim.UID, claim.Spec = listed.ResourceVersion, listed.UID, listed.Spec
		claim.Spec.VolumeName = ""
	}
	e.assumedVolumes++
	e.addClaim(claim)
}

func (e *expansion) warnOfGaps() {
	if e.withoutNode > 0 {
		e.warnings = append(e.warnings, fmt.Sprintf("the files lack the node of %s, so any pool may take them; dump the nodes too",
			format.Count(e.withoutNode, "pod")))
	}
	if e.assumedVolumes > 0 {
		e.warnings = append(e.warnings, fmt.Sprintf("the files lack %s of running pods, so those pods may go to any zone; dump pvc and pv too",
			format.Count(e.assumedVolumes, "volume")))
	}
}

// assumeDaemonSet stands in for the DaemonSet of a pod, if the dump has left it out, so that new nodes keep room for it.
func (e *expansion) assumeDaemonSet(p *cluster.Pod) {
	name, ok := p.DaemonSet()
	if !ok || e.daemonSets.Has(name) {
		return
	}
	e.daemonSets.Insert(name)
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(p.Labels)}, Spec: *p.Spec.DeepCopy()}
	template.Spec.NodeName = ""
	// The DaemonSet's controller has replaced any required node affinity with one for the pod's own node.
	if affinity := template.Spec.Affinity; affinity != nil {
		affinity.NodeAffinity = nil
	}
	e.cache.Set(&appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}, Spec: appsv1.DaemonSetSpec{Template: template}})
	e.warnings = append(e.warnings, fmt.Sprintf("DaemonSet %s is in none of the files; it is taken from one of its pods, without its node affinity", name))
}

// Pods counts every pod once. The other counts add up to Total.
type Pods struct {
	Total      int `json:"total"`
	OnNewNodes int `json:"onNewNodes"`
	// OnExistingNodes are planned on any of the files' nodes, or stay on a node of the pools.
	OnExistingNodes int `json:"onExistingNodes"`
	Pending         int `json:"pending"`
	// DaemonSet includes static pods, which also belong to their node.
	DaemonSet int `json:"daemonSet"`
	// Finished includes the pods that are being deleted.
	Finished int `json:"finished"`
	// OnOtherNodes stay on a node of no pool in the files.
	OnOtherNodes int `json:"onOtherNodes"`
}

func hasFinished(p *corev1.Pod) bool {
	return cluster.HasFinished(p) || p.DeletionTimestamp != nil
}

func belongsToNode(p *cluster.Pod) bool {
	return p.Daemon() || p.Static() || slices.ContainsFunc(p.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "Node" })
}

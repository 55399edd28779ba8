package drain

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// LocalVolumes returns, by node name, a bound PersistentVolume that would be lost with the node.
//
// Drivers name a node by labels of their own, so a volume is known by its node affinity: no other node
// that stays matches it, and no new one would. An EBS volume is not local to the only node of its zone.
func LocalVolumes(s *cluster.Snapshot) map[string]*Blocker {
	held := map[string]*Blocker{}
	if len(s.Volumes) == 0 {
		return held
	}
	topology := newTopology(s.Nodes)
	for _, name := range slices.Sorted(maps.Keys(s.Volumes)) {
		volume := s.Volumes[name]
		claim, kept := keepsData(s, volume)
		if !kept {
			continue
		}
		nodes := topology.holders(volume)
		if onDisk(volume) {
			nodes = mountersAmong(nodes, claim)
		}
		for _, n := range nodes {
			elsewhere := !onDisk(volume) && slices.ContainsFunc(nodes, func(other *cluster.Node) bool { return other != n && !other.Leaving() })
			if !elsewhere && held[n.Name()] == nil {
				held[n.Name()] = &Blocker{Kind: LocalVolume, Message: fmt.Sprintf(
					"the node holds local volume %s of PersistentVolumeClaim %s; delete that claim, or annotate either %s=true",
					name, claim, v1.AnnotationAllowEviction)}
			}
		}
	}
	return held
}

// onDisk reports whether the volume is a path on a node. Each node that it matches has other data under that path.
func onDisk(volume *corev1.PersistentVolume) bool {
	return volume.Spec.Local != nil || volume.Spec.HostPath != nil
}

// mountersAmong returns the nodes that run a pod of the claim. Where none does, any of them may have the data.
func mountersAmong(nodes []*cluster.Node, claim types.NamespacedName) []*cluster.Node {
	mounts := func(p *cluster.Pod) bool {
		return p.Namespace == claim.Namespace && slices.Contains(p.VolumeClaims, claim.Name)
	}
	mounters := slices.DeleteFunc(slices.Clone(nodes), func(n *cluster.Node) bool { return !slices.ContainsFunc(n.Pods, mounts) })
	if len(mounters) == 0 {
		return nodes
	}
	return mounters
}

// keepsData reports whether the volume is bound to a claim whose data is meant to last.
func keepsData(s *cluster.Snapshot, volume *corev1.PersistentVolume) (name types.NamespacedName, kept bool) {
	ref := volume.Spec.ClaimRef
	if ref == nil || volume.Annotations[v1.AnnotationAllowEviction] == "true" {
		return name, false
	}
	name = types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
	claim := s.VolumeClaims[name]
	if claim == nil || claim.Spec.VolumeName != volume.Name {
		return name, volume.Status.Phase == corev1.VolumeBound
	}
	// The claim of a generic ephemeral volume is deleted with its pod.
	owner := metav1.GetControllerOfNoCopy(claim)
	ephemeral := owner != nil && owner.Kind == cluster.KindPod
	// A deleted claim stays for as long as its pod does, which on an unreachable node is for ever.
	givenUp := claim.DeletionTimestamp != nil || claim.Annotations[v1.AnnotationAllowEviction] == "true"
	return name, !ephemeral && !givenUp
}

// topology finds the nodes that a volume is tied to, without trying each volume on each node.
type topology struct {
	nodes []*cluster.Node
	// places holds the names of the nodes' zones and regions.
	places sets.Set[string]
	// byLabel is filled for each key on first need.
	byLabel map[string]map[string][]*cluster.Node
}

func newTopology(all []*cluster.Node) *topology {
	t := &topology{places: sets.New[string](), byLabel: map[string]map[string][]*cluster.Node{}}
	for _, n := range all {
		if n.Node == nil {
			continue
		}
		t.nodes = append(t.nodes, n)
		for _, key := range [...]string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion, v1.LabelZoneID} {
			if place := n.Node.Labels[key]; place != "" {
				t.places.Insert(place)
			}
		}
	}
	return t
}

// holders returns the nodes that reach the volume, or none if a new node could reach it too.
func (t *topology) holders(volume *corev1.PersistentVolume) []*cluster.Node {
	affinity := volume.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil {
		return nil
	}
	var candidates []*cluster.Node
	for _, term := range affinity.Required.NodeSelectorTerms {
		i := slices.IndexFunc(term.MatchExpressions, t.singlesOut)
		switch {
		case i >= 0:
			candidates = append(candidates, t.labelled(term.MatchExpressions[i])...)
		case onDisk(volume) || len(term.MatchFields) > 0:
			candidates = append(candidates, t.nodes...)
		default:
			return nil
		}
	}
	selector := nodeaffinity.NewLazyErrorNodeSelector(affinity.Required)
	return slices.DeleteFunc(candidates, func(n *cluster.Node) bool {
		matches, err := selector.Match(n.Node)
		return err == nil && !matches
	})
}

// singlesOut reports whether the requirement asks for something other than a place or a kind of instance.
func (t *topology) singlesOut(r corev1.NodeSelectorRequirement) bool {
	return r.Operator == corev1.NodeSelectorOpIn && !requirement.WellKnown(requirement.Canonical(r.Key)) && !t.places.HasAny(r.Values...)
}

func (t *topology) labelled(r corev1.NodeSelectorRequirement) []*cluster.Node {
	byValue, indexed := t.byLabel[r.Key]
	if !indexed {
		byValue = map[string][]*cluster.Node{}
		for _, n := range t.nodes {
			if value, present := n.Node.Labels[r.Key]; present {
				byValue[value] = append(byValue[value], n)
			}
		}
		t.byLabel[r.Key] = byValue
	}
	var nodes []*cluster.Node
	for _, value := range r.Values {
		nodes = append(nodes, byValue[value]...)
	}
	return nodes
}

package drain

import (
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
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// LocalVolumes returns, by node name, a bound PersistentVolume that would be lost with the node.
//
// Drivers name a node by labels of their own, so a volume is known by its node affinity: no other node
// that stays matches it, and no new one would. An EBS volume is not local to the only node of its zone.
func LocalVolumes(s *cluster.Snapshot) map[string]*Blocker {
	blockers := map[string]*Blocker{}
	if len(s.Volumes) == 0 {
		return blockers
	}
	index := newNodeIndex(s.Nodes)
	for _, name := range slices.Sorted(maps.Keys(s.Volumes)) {
		volume := s.Volumes[name]
		claim, lasts := lastingClaim(s, volume)
		if !lasts {
			continue
		}
		nodes := index.nodesTiedTo(volume)
		if isNodePath(volume) {
			nodes = nodesMounting(nodes, claim)
		}
		for _, n := range nodes {
			reachableElsewhere := !isNodePath(volume) && slices.ContainsFunc(nodes, func(other *cluster.Node) bool { return other != n && !other.Leaving() })
			if !reachableElsewhere && blockers[n.Name()] == nil {
				blockers[n.Name()] = Blockerf(LocalVolume,
					"the node holds local volume %s of PersistentVolumeClaim %s; delete that claim, or annotate either %s=true",
					name, claim, v1.AnnotationAllowEviction)
			}
		}
	}
	return blockers
}

// isNodePath reports whether the volume is a path on a node. Each node that it matches has other data under that path.
func isNodePath(volume *corev1.PersistentVolume) bool {
	return volume.Spec.Local != nil || volume.Spec.HostPath != nil
}

// nodesMounting returns the nodes that run a pod of the claim. Where none does, any of them may have the data.
func nodesMounting(nodes []*cluster.Node, claim types.NamespacedName) []*cluster.Node {
	mounts := func(p *cluster.Pod) bool {
		return p.Namespace == claim.Namespace && slices.Contains(p.VolumeClaims, claim.Name)
	}
	mounting := sliceutil.Filter(nodes, func(n *cluster.Node) bool { return slices.ContainsFunc(n.Pods, mounts) })
	if len(mounting) == 0 {
		return nodes
	}
	return mounting
}

// lastingClaim returns the volume's PersistentVolumeClaim, and whether it is bound to it with data that is meant to last.
func lastingClaim(s *cluster.Snapshot, volume *corev1.PersistentVolume) (name types.NamespacedName, lasts bool) {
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

// nodeIndex finds the nodes that a volume is tied to, without trying each volume on each node.
type nodeIndex struct {
	nodes []*cluster.Node
	// locations holds the names of the nodes' zones and regions.
	locations sets.Set[string]
	// byLabel is filled for each key on first need.
	byLabel map[string]map[string][]*cluster.Node
}

func newNodeIndex(all []*cluster.Node) *nodeIndex {
	x := &nodeIndex{locations: sets.New[string](), byLabel: map[string]map[string][]*cluster.Node{}}
	for _, n := range all {
		if n.Node == nil {
			continue
		}
		x.nodes = append(x.nodes, n)
		for _, key := range [...]string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion, v1.LabelZoneID} {
			if location := n.Node.Labels[key]; location != "" {
				x.locations.Insert(location)
			}
		}
	}
	return x
}

// nodesTiedTo returns the nodes that reach the volume, or none if a new node could reach it too.
func (x *nodeIndex) nodesTiedTo(volume *corev1.PersistentVolume) []*cluster.Node {
	affinity := volume.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil {
		return nil
	}
	var candidates []*cluster.Node
	for _, term := range affinity.Required.NodeSelectorTerms {
		i := slices.IndexFunc(term.MatchExpressions, x.namesNodes)
		switch {
		case i >= 0:
			candidates = append(candidates, x.nodesMatching(term.MatchExpressions[i])...)
		case isNodePath(volume) || len(term.MatchFields) > 0:
			candidates = append(candidates, x.nodes...)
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

// namesNodes reports whether the requirement picks particular nodes, as opposed to a location or a kind of instance.
func (x *nodeIndex) namesNodes(r corev1.NodeSelectorRequirement) bool {
	return r.Operator == corev1.NodeSelectorOpIn && !requirement.WellKnown(r.Key) && !x.locations.HasAny(r.Values...)
}

func (x *nodeIndex) nodesMatching(r corev1.NodeSelectorRequirement) []*cluster.Node {
	byValue, indexed := x.byLabel[r.Key]
	if !indexed {
		byValue = map[string][]*cluster.Node{}
		for _, n := range x.nodes {
			if value, present := n.Node.Labels[r.Key]; present {
				byValue[value] = append(byValue[value], n)
			}
		}
		x.byLabel[r.Key] = byValue
	}
	var nodes []*cluster.Node
	for _, value := range r.Values {
		nodes = append(nodes, byValue[value]...)
	}
	return nodes
}

package cluster

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/catalog"
)

// joinKey identifies the parts of a Node. Each is replaced, never changed, so pointers tell.
type joinKey struct {
	node     *corev1.Node
	claim    *v1.NodeClaim
	revision *v1.NodePoolRevision
	pods     **Pod
	types    **catalog.InstanceType
}

// join pairs Nodes with claims.
func (m *Mirror) join(typesOf TypesFunc) []*Node {
	byInstance := make(map[string]*corev1.Node, len(m.nodes.rows))
	for _, node := range m.nodes.rows {
		id := v1.InstanceID(node.Spec.ProviderID)
		if other := byInstance[id]; id != "" && (other == nil || node.Name < other.Name) {
			byInstance[id] = node
		}
	}
	size := max(len(m.nodes.rows), len(m.claims.rows))
	nodes := make([]*Node, 0, size)
	joined := make(map[joinKey]*Node, size)
	claimed := make(map[*corev1.Node]bool, len(m.claims.rows))
	add := func(node *corev1.Node, claim *v1.NodeClaim) {
		key, n := m.joinOne(node, claim, typesOf)
		joined[key] = n
		nodes = append(nodes, n)
	}
	for _, claim := range m.claims.rows {
		var node *corev1.Node
		if claim.Status.Instance != nil {
			node = byInstance[claim.Status.Instance.ID]
			claimed[node] = true
		}
		add(node, claim)
	}
	for _, node := range m.nodes.rows {
		if !claimed[node] {
			add(node, nil)
		}
	}
	m.joined = joined
	slices.SortFunc(nodes, func(a, b *Node) int { return strings.Compare(a.name, b.name) })
	return nodes
}

func (m *Mirror) joinOne(node *corev1.Node, claim *v1.NodeClaim, typesOf TypesFunc) (joinKey, *Node) {
	key := joinKey{node: node, claim: claim}
	var pods []*Pod
	var types []*catalog.InstanceType
	if node != nil {
		if pods = m.podsOf(node.Name); len(pods) > 0 {
			key.pods = &pods[0]
		}
	}
	if claim != nil {
		key.revision = m.revisions.rows[claim.CurrentRevision()]
		if pool := m.pools.rows[claim.Spec.NodePool]; claim.Status.Instance == nil && pool != nil && key.revision != nil {
			if types = typesOf(pool, key.revision); len(types) > 0 {
				key.types = &types[0]
			}
		}
	}
	n := m.joined[key]
	if n == nil {
		n = NewNode(node, claim, pods, key.revision, types)
		m.learn(n)
	}
	return key, n
}

// learn records the features that a node declares for its revision and image.
// Where nodes differ, only what all of them declare counts.
func (m *Mirror) learn(n *Node) {
	if n.Node == nil || n.Revision == nil || !n.ready {
		return
	}
	revision, image := n.Revision.Name, n.Claim.Status.Instance.ImageID
	features := n.Node.Status.DeclaredFeatures
	if known, seen := m.declared[revision][image]; seen {
		features = slices.DeleteFunc(slices.Clone(known), func(f string) bool { return !slices.Contains(n.Node.Status.DeclaredFeatures, f) })
		if len(features) == len(known) {
			return
		}
	}
	images := map[string][]string{}
	maps.Copy(images, m.declared[revision])
	images[image] = features
	m.declared[revision] = images
}

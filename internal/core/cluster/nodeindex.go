package cluster

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// nodeInputs identifies what a Node was built from. The objects and slices are replaced and never changed, so equal
// pointers mean equal content. A slice is identified by the address of its first element.
type nodeInputs struct {
	node     *corev1.Node
	claim    *v1.NodeClaim
	revision *v1.NodePoolRevision
	pods     **Pod
	types    **catalog.InstanceType
}

// nodeIndex holds the nodes of the last snapshot, so that the next one rebuilds only those that have changed.
type nodeIndex struct {
	nodes []*Node
	// byNode and byClaim hold indexes into nodes.
	byNode, byClaim map[string]int
	// dirty holds the indexes of the nodes to rebuild.
	dirty sets.Set[int]
	// paired is true while every claim is still paired with the right Node. It turns false when a Node or claim is added,
	// is removed or changes its instance, or a revision changes. The whole index is then rebuilt.
	paired bool
}

func (x *nodeIndex) markDirty(byName map[string]int, name string) {
	if i, known := byName[name]; known {
		x.dirty.Insert(i)
	}
}

// lookup returns the node that has the name in byNode or byClaim, or nil.
func (x *nodeIndex) lookup(byName map[string]int, name string) *Node {
	if i, known := byName[name]; known {
		return x.nodes[i]
	}
	return nil
}

// revisionOf returns the revision that a Node was launched from, or "".
func (x *nodeIndex) revisionOf(node string) string {
	n := x.lookup(x.byNode, node)
	if n == nil || n.Claim == nil {
		return ""
	}
	return n.Claim.Spec.Revision
}

func instanceIDOf(claim *v1.NodeClaim) string {
	if claim.Status.Instance == nil {
		return ""
	}
	return claim.Status.Instance.ID
}

func (c *Cache) applyNode(node *corev1.Node, remove bool) {
	old := c.nodes.items[node.Name]
	changed := c.nodes.apply(node.Name, node, remove)
	if !changed {
		return
	}
	if remove || old == nil || old.Spec.ProviderID != node.Spec.ProviderID {
		c.index.paired = false
	}
	c.index.markDirty(c.index.byNode, node.Name)
}

func (c *Cache) applyClaim(claim *v1.NodeClaim, remove bool) {
	old := c.nodeClaims.items[claim.Name]
	changed := c.nodeClaims.apply(claim.Name, claim, remove)
	if !changed {
		return
	}
	if remove || old == nil || instanceIDOf(old) != instanceIDOf(claim) {
		c.index.paired = false
	}
	c.index.markDirty(c.index.byClaim, claim.Name)
	if remove || claim.Status.Instance != nil {
		c.unlaunched.Delete(claim.Name)
	} else {
		c.unlaunched.Insert(claim.Name)
	}
}

// joinNodes returns every Node and claim, paired and sorted by name.
func (c *Cache) joinNodes(typesOf TypesFunc) []*Node {
	x := &c.index
	if !x.paired {
		c.rebuildIndex(typesOf)
	}
	// An unlaunched claim depends on its instance types, and no event tells when those change.
	for name := range c.unlaunched {
		x.markDirty(x.byClaim, name)
	}
	for i := range x.dirty {
		node, claim := x.nodes[i].Node, x.nodes[i].Claim
		if node != nil {
			node = c.nodes.items[node.Name]
		}
		if claim != nil {
			claim = c.nodeClaims.items[claim.Name]
		}
		x.nodes[i] = c.buildNode(node, claim, x.nodes[i], typesOf)
	}
	x.dirty = sets.New[int]()
	return slices.Clone(x.nodes)
}

// rebuildIndex pairs every claim with the Node of its instance. It reuses the nodes that have not changed.
func (c *Cache) rebuildIndex(typesOf TypesFunc) {
	old := &c.index
	nodes := make([]*Node, 0, max(len(c.nodes.items), len(c.nodeClaims.items)))
	byInstance := c.nodesByInstance()
	claimed := make(map[*corev1.Node]bool, len(c.nodeClaims.items))
	for name, claim := range c.nodeClaims.items {
		node := byInstance[instanceIDOf(claim)]
		claimed[node] = true
		nodes = append(nodes, c.buildNode(node, claim, old.lookup(old.byClaim, name), typesOf))
	}
	for name, node := range c.nodes.items {
		if !claimed[node] {
			nodes = append(nodes, c.buildNode(node, nil, old.lookup(old.byNode, name), typesOf))
		}
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return strings.Compare(a.name, b.name) })

	x := nodeIndex{
		nodes: nodes, dirty: sets.New[int](), paired: true,
		byNode: make(map[string]int, len(c.nodes.items)), byClaim: make(map[string]int, len(c.nodeClaims.items)),
	}
	for i, n := range nodes {
		if n.Node != nil {
			x.byNode[n.Node.Name] = i
		}
		if n.Claim != nil {
			x.byClaim[n.Claim.Name] = i
		}
	}
	c.index = x
}

// nodesByInstance returns the Nodes by instance ID. Of two Nodes of one instance, the first by name wins.
func (c *Cache) nodesByInstance() map[string]*corev1.Node {
	byInstance := make(map[string]*corev1.Node, len(c.nodes.items))
	for _, node := range c.nodes.items {
		id := v1.InstanceID(node.Spec.ProviderID)
		if id == "" {
			continue
		}
		if other := byInstance[id]; other == nil || node.Name < other.Name {
			byInstance[id] = node
		}
	}
	return byInstance
}

// buildNode returns previous, which may be nil, if that was built from the same inputs, and otherwise a new node.
func (c *Cache) buildNode(node *corev1.Node, claim *v1.NodeClaim, previous *Node, typesOf TypesFunc) *Node {
	inputs := nodeInputs{node: node, claim: claim}
	var pods []*Pod
	var types []*catalog.InstanceType
	if node != nil {
		pods = c.podsOf(node.Name)
	}
	if claim != nil {
		inputs.revision = c.revisions.items[claim.CurrentRevision()]
		if pool := c.pools.items[claim.Spec.NodePool]; claim.Status.Instance == nil && pool != nil && inputs.revision != nil {
			types = typesOf(pool, inputs.revision)
		}
	}
	if len(pods) > 0 {
		inputs.pods = &pods[0]
	}
	if len(types) > 0 {
		inputs.types = &types[0]
	}
	if previous != nil && previous.inputs == inputs {
		return previous
	}
	n := NewNode(node, claim, pods, inputs.revision, types)
	n.inputs = inputs
	c.recordDeclaredFeatures(n)
	return n
}

// recordDeclaredFeatures records the features that a node declares for its revision and image.
// Where nodes differ, only what all of them declare counts.
func (c *Cache) recordDeclaredFeatures(n *Node) {
	if n.Node == nil || n.Revision == nil || !n.ready {
		return
	}
	revision, image := n.Revision.Name, n.Claim.Status.Instance.ImageID
	features := n.Node.Status.DeclaredFeatures
	if known, seen := c.declaredFeatures[revision][image]; seen {
		features = slices.DeleteFunc(slices.Clone(known), func(f string) bool { return !slices.Contains(n.Node.Status.DeclaredFeatures, f) })
		if len(features) == len(known) {
			return
		}
	}
	// Snapshots share the old map, so it is copied.
	images := map[string][]string{}
	maps.Copy(images, c.declaredFeatures[revision])
	images[image] = features
	c.declaredFeatures[revision] = images
}

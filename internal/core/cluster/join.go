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

// joinKey identifies the parts of a Node. Each is replaced, never changed, so pointers tell.
type joinKey struct {
	node     *corev1.Node
	claim    *v1.NodeClaim
	revision *v1.NodePoolRevision
	pods     **Pod
	types    **catalog.InstanceType
}

// joined is the last snapshot's nodes. Most changes leave the pairs as they are, and cost only the node that they touch.
type joined struct {
	nodes []*Node
	keys  []joinKey
	// byNode and byClaim hold indexes into nodes.
	byNode, byClaim map[string]int
	// touched holds the nodes to join again.
	touched sets.Set[int]
	// paired is false once a Node, claim or revision has come or gone, or a claim has found its instance.
	paired bool
}

func (j *joined) touch(index map[string]int, name string) {
	if i, known := index[name]; known {
		j.touched.Insert(i)
	}
}

// revisionOf returns the revision that a Node was launched from, or "".
func (j *joined) revisionOf(node string) string {
	i, known := j.byNode[node]
	if !known || j.nodes[i].Claim == nil {
		return ""
	}
	return j.nodes[i].Claim.Spec.Revision
}

func instanceOf(claim *v1.NodeClaim) string {
	if claim.Status.Instance == nil {
		return ""
	}
	return claim.Status.Instance.ID
}

func (m *Cache) applyNode(node *corev1.Node, remove bool) {
	old := m.nodes.rows[node.Name]
	if m.nodes.apply(node.Name, node, remove) {
		m.joined.paired = m.joined.paired && !remove && old != nil && old.Spec.ProviderID == node.Spec.ProviderID
		m.joined.touch(m.joined.byNode, node.Name)
	}
}

func (m *Cache) applyClaim(claim *v1.NodeClaim, remove bool) {
	old := m.claims.rows[claim.Name]
	if !m.claims.apply(claim.Name, claim, remove) {
		return
	}
	m.joined.paired = m.joined.paired && !remove && old != nil && instanceOf(old) == instanceOf(claim)
	m.joined.touch(m.joined.byClaim, claim.Name)
	if remove || claim.Status.Instance != nil {
		m.unlaunched.Delete(claim.Name)
	} else {
		m.unlaunched.Insert(claim.Name)
	}
}

// join returns every Node and claim, paired and sorted by name.
func (m *Cache) join(typesOf TypesFunc) []*Node {
	j := &m.joined
	if !j.paired {
		m.pairAll(typesOf)
	}
	// An unlaunched claim's instance types change unseen.
	for name := range m.unlaunched {
		j.touch(j.byClaim, name)
	}
	for i := range j.touched {
		node, claim := j.keys[i].node, j.keys[i].claim
		if node != nil {
			node = m.nodes.rows[node.Name]
		}
		if claim != nil {
			claim = m.claims.rows[claim.Name]
		}
		j.keys[i], j.nodes[i] = m.joinOne(node, claim, i, typesOf)
	}
	j.touched = sets.New[int]()
	return slices.Clone(j.nodes)
}

func (m *Cache) pairAll(typesOf TypesFunc) {
	type machine struct {
		key  joinKey
		node *Node
	}
	machines := make([]machine, 0, max(len(m.nodes.rows), len(m.claims.rows)))
	add := func(node *corev1.Node, claim *v1.NodeClaim, index map[string]int, name string) {
		was, known := index[name]
		if !known {
			was = -1
		}
		key, n := m.joinOne(node, claim, was, typesOf)
		machines = append(machines, machine{key, n})
	}
	byInstance, claimed := m.nodesByInstance(), make(map[*corev1.Node]bool, len(m.claims.rows))
	for name, claim := range m.claims.rows {
		node := byInstance[instanceOf(claim)]
		claimed[node] = true
		add(node, claim, m.joined.byClaim, name)
	}
	for name, node := range m.nodes.rows {
		if !claimed[node] {
			add(node, nil, m.joined.byNode, name)
		}
	}
	slices.SortFunc(machines, func(a, b machine) int { return strings.Compare(a.node.name, b.node.name) })

	j := joined{
		nodes: make([]*Node, len(machines)), keys: make([]joinKey, len(machines)), touched: sets.New[int](), paired: true,
		byNode: make(map[string]int, len(m.nodes.rows)), byClaim: make(map[string]int, len(m.claims.rows)),
	}
	for i, machine := range machines {
		j.nodes[i], j.keys[i] = machine.node, machine.key
		if node := machine.key.node; node != nil {
			j.byNode[node.Name] = i
		}
		if claim := machine.key.claim; claim != nil {
			j.byClaim[claim.Name] = i
		}
	}
	m.joined = j
}

func (m *Cache) nodesByInstance() map[string]*corev1.Node {
	byInstance := make(map[string]*corev1.Node, len(m.nodes.rows))
	for _, node := range m.nodes.rows {
		id := v1.InstanceID(node.Spec.ProviderID)
		if other := byInstance[id]; id != "" && (other == nil || node.Name < other.Name) {
			byInstance[id] = node
		}
	}
	return byInstance
}

// joinOne reuses the node at index was, unless that is negative or one of its parts has changed.
func (m *Cache) joinOne(node *corev1.Node, claim *v1.NodeClaim, was int, typesOf TypesFunc) (joinKey, *Node) {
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
	if was >= 0 && m.joined.keys[was] == key {
		return key, m.joined.nodes[was]
	}
	n := NewNode(node, claim, pods, key.revision, types)
	m.learn(n)
	return key, n
}

// learn records the features that a node declares for its revision and image.
// Where nodes differ, only what all of them declare counts.
func (m *Cache) learn(n *Node) {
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

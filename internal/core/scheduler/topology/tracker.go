package topology

import (
	"iter"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// Cluster is what a Tracker reads when it makes a counter.
type Cluster struct {
	// Namespaces holds the labels of each namespace.
	Namespaces map[string]map[string]string
	// Nodes yields the nodes that stay, planned ones included.
	Nodes iter.Seq[*Node]
	// Daemons yields every pod that comes with nodes.
	Daemons iter.Seq[*cluster.Pod]
	// Templates are those that can launch.
	Templates []*offering.Template
}

// Tracker owns the counters of one cluster. It makes each on first need, from the cluster as it is then.
// From there on its caller reports every node and pod that comes or goes.
type Tracker struct {
	cluster  Cluster
	keys     map[string]*key
	counters map[counterKey]*Counter
	// byLabel indexes the counters whose selector needs one of some labels, so that a pod is
	// matched only against those. unindexed holds the other counters.
	byLabel   map[label][]*Counter
	unindexed []*Counter
	inverse   map[unique.Handle[string]]*Counter
	// ofDaemons are the counters that count some daemon.
	ofDaemons  []*Counter
	spreads    []*spreadDomains
	spreadByID map[string]*spreadDomains
}

type counterKey struct {
	selectorID, topologyKey string
	inverse                 bool
	spread                  *spreadDomains
}

type label struct{ key, value string }

// NewTracker returns a tracker that has no counters yet.
func NewTracker(c Cluster) *Tracker {
	return &Tracker{
		cluster: c, keys: map[string]*key{}, counters: map[counterKey]*Counter{}, byLabel: map[label][]*Counter{},
		inverse: map[unique.Handle[string]]*Counter{}, spreadByID: map[string]*spreadDomains{},
	}
}

// ConstraintsOf returns a constraint for each of the pod's topology terms, in their order.
func (t *Tracker) ConstraintsOf(p *cluster.Pod) []Constraint {
	// kube-scheduler counts a pod towards required affinity only if it matches all of the terms.
	isRequiredAffinity := func(term *cluster.TopologyTerm) bool { return term.Kind == cluster.Affinity && !term.Preferred }
	var allAffinities []*cluster.PodSelector
	var allAffinitiesID string
	for i := range p.TopologyTerms {
		if term := &p.TopologyTerms[i]; isRequiredAffinity(term) {
			allAffinities = append(allAffinities, &term.Selector)
			allAffinitiesID += term.Selector.ID + "|"
		}
	}
	constraints := make([]Constraint, len(p.TopologyTerms))
	for i := range p.TopologyTerms {
		term := &p.TopologyTerms[i]
		c := Constraint{Kind: term.Kind}
		id := counterKey{selectorID: term.Selector.ID, topologyKey: term.TopologyKey}
		selectors := []*cluster.PodSelector{&term.Selector}
		switch {
		case isRequiredAffinity(term):
			id.selectorID = allAffinitiesID
			selectors = allAffinities
		case term.Kind == cluster.Spread:
			id.spread = t.spreadDomainsOf(p, term)
			c.MaxSkew = term.Constraint.MaxSkew
			c.MinDomains = ptr.Deref(term.Constraint.MinDomains, 0)
		}
		c.Counter = t.counter(id, selectors...)
		constraints[i] = c
	}
	t.RegisterAntiAffinities(p.InverseAntiAffinities)
	return constraints
}

// RegisterAntiAffinities makes the terms known, so that Match finds the pods that they repel.
func (t *Tracker) RegisterAntiAffinities(terms []cluster.InverseAntiAffinity) {
	for _, term := range terms {
		t.inverseCounter(term)
	}
}

// Matches are the counters that concern one pod, in a fixed order.
type Matches struct {
	// Counting are those that the pod adds to, and Repelling the inverse ones that keep it away.
	Counting, Repelling []*Counter
}

// Match fills m for a pod that needs a node, reusing m's memory. It sees only the counters that exist, so
// the constraints of all pods must be made first.
func (t *Tracker) Match(p *cluster.Pod, m *Matches) {
	t.match(p, m)
	for _, c := range m.Repelling {
		t.wake(c)
	}
}

func (t *Tracker) match(p *cluster.Pod, m *Matches) {
	m.Counting, m.Repelling = m.Counting[:0], m.Repelling[:0]
	if len(t.counters) == 0 {
		return
	}
	check := func(counters []*Counter) {
		for _, c := range counters {
			switch {
			case !t.selects(c, p):
			case c.inverse:
				m.Repelling = append(m.Repelling, c)
			default:
				m.Counting = append(m.Counting, c)
			}
		}
	}
	check(t.unindexed)
	for key, value := range p.Labels {
		check(t.byLabel[label{key, value}])
	}
	for _, term := range p.InverseAntiAffinities {
		m.Counting = append(m.Counting, t.inverseCounter(term))
	}
	byID := func(a, b *Counter) int { return a.id - b.id }
	slices.SortFunc(m.Counting, byID)
	slices.SortFunc(m.Repelling, byID)
}

// AddNode makes the node part of its domains and counts its awaited daemons. A sign of -1 undoes that.
func (t *Tracker) AddNode(n *Node, sign int) {
	for _, s := range t.spreads {
		s.addNode(n, int32(sign))
	}
	t.AddDaemons(n, sign)
}

// AddDaemons counts the node's awaited daemons alone. A sign of -1 undoes that.
func (t *Tracker) AddDaemons(n *Node, sign int) {
	for _, c := range t.ofDaemons {
		c.add(n, int32(sign)*c.awaitedOn(n))
	}
}

// AddPodsOf counts the pods that run or are planned on an existing node. A sign of -1 undoes that.
func (t *Tracker) AddPodsOf(n *Node, sign int) {
	if len(t.counters) == 0 {
		return
	}
	var m Matches
	for _, p := range slices.Concat(n.Existing.Pods, n.Info.PlannedPods()) {
		t.match(p, &m)
		for _, c := range m.Counting {
			c.add(n, int32(sign))
		}
	}
}

// DaemonCounters returns the counters that count some daemon, and that any new node may therefore change.
func (t *Tracker) DaemonCounters() []*Counter { return t.ofDaemons }

func (t *Tracker) key(name string) *key {
	k := t.keys[name]
	if k == nil {
		k = &key{name: name, index: len(t.keys), perNode: name == corev1.LabelHostname, domains: map[string]domain{}}
		t.keys[name] = k
	}
	return k
}

func (t *Tracker) counter(id counterKey, selectors ...*cluster.PodSelector) *Counter {
	if c := t.counters[id]; c != nil {
		return c
	}
	c := &Counter{id: len(t.counters), key: t.key(id.topologyKey), selectors: selectors, inverse: id.inverse, spread: id.spread}
	t.counters[id] = c
	if id.selectorID == "" {
		return c // It selects nothing.
	}
	needed := t.index(c)
	if !c.inverse {
		t.countExisting(c, needed)
	}
	return c
}

// index files the counter under the labels of which a pod needs one to match. It returns their hashes, or nil if any pod may match.
func (t *Tracker) index(c *Counter) []cluster.LabelHash {
	requirements := c.selectors[0].Labels
	i := slices.IndexFunc(requirements, func(r v1.Requirement) bool { return r.Operator == v1.OpIn })
	if i < 0 {
		t.unindexed = append(t.unindexed, c)
		return nil
	}
	var hashes []cluster.LabelHash
	for _, value := range slices.Compact(slices.Sorted(slices.Values(requirements[i].Values))) {
		l := label{requirements[i].Key, value}
		t.byLabel[l] = append(t.byLabel[l], c)
		hashes = append(hashes, cluster.HashLabel(l.key, l.value))
	}
	return hashes
}

// countExisting brings a new counter up to date. It skips the running pods of nodes on which no pod has one of the needed labels.
func (t *Tracker) countExisting(c *Counter, needed []cluster.LabelHash) {
	for p := range t.cluster.Daemons {
		if t.selects(c, p) {
			c.daemons = append(c.daemons, p)
		}
	}
	if len(c.daemons) > 0 {
		t.ofDaemons = append(t.ofDaemons, c)
	}
	for n := range t.cluster.Nodes {
		count := c.awaitedOn(n) + t.countSelected(c, n.Info.PlannedPods())
		if n.Existing != nil {
			if needed == nil || slices.ContainsFunc(needed, n.Existing.MayHavePodWith) {
				count += t.countSelected(c, n.Existing.Pods)
			}
		}
		c.add(n, count)
	}
}

func (t *Tracker) countSelected(c *Counter, pods []*cluster.Pod) int32 {
	var count int32
	for _, p := range pods {
		if t.selects(c, p) {
			count++
		}
	}
	return count
}

func (t *Tracker) selects(c *Counter, p *cluster.Pod) bool {
	for _, selector := range c.selectors {
		if !selector.Matches(p, t.cluster.Namespaces) {
			return false
		}
	}
	// kube-scheduler leaves terminating pods out of a spread, but not out of affinities.
	return c.spread == nil || !p.Terminating()
}

// inverseCounter returns the counter of the pods that have an anti-affinity term. It starts dormant.
func (t *Tracker) inverseCounter(a cluster.InverseAntiAffinity) *Counter {
	c := t.inverse[a.ID]
	if c == nil {
		c = t.counter(counterKey{selectorID: a.Term.Selector.ID, topologyKey: a.Term.TopologyKey, inverse: true}, &a.Term.Selector)
		c.dormantTerm = a.ID
		t.inverse[a.ID] = c
	}
	return c
}

// wake brings a dormant counter up to date, and lets it count from then on.
func (t *Tracker) wake(c *Counter) {
	if !c.dormant() {
		return
	}
	id := c.dormantTerm
	c.dormantTerm = unique.Handle[string]{}
	count := func(n *Node, terms []cluster.InverseAntiAffinity) {
		for _, term := range terms {
			if term.ID == id {
				c.add(n, 1)
			}
		}
	}
	for n := range t.cluster.Nodes {
		if n.Existing != nil {
			count(n, n.Existing.InverseAntiAffinities)
		}
		for _, p := range n.Info.PlannedPods() {
			count(n, p.InverseAntiAffinities)
		}
	}
}

package topology

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// spreadDomains says which nodes are eligible for a spread constraint, and which domains they make up.
type spreadDomains struct {
	key *key
	// otherKeys are those of the pod's other spreads that are equally required or preferred. An eligible node has them all.
	otherKeys []*key
	// nodeFilter applies nodeAffinityPolicy and nodeTaintsPolicy. It is nil if they let every node in.
	nodeFilter *filter.Constraints
	// dependsOnType is true if the filter or a key looks at the instance type.
	dependsOnType bool
	// nodes counts the eligible nodes.
	nodes counts
	// launchable are the domains in which some pool could start an eligible node.
	launchable []domain
}

// spreadDomainsOf returns the domains of one of the pod's spread constraints. Constraints that have the same eligible nodes share them.
func (t *Tracker) spreadDomainsOf(p *cluster.Pod, term *cluster.TopologyTerm) *spreadDomains {
	var keys []string
	for _, other := range p.TopologyTerms {
		if other.Kind == cluster.Spread && other.Preferred == term.Preferred {
			keys = append(keys, other.TopologyKey)
		}
	}
	spec := filter.Spec{Taints: filter.Taints{IgnoreAll: true}}
	if ptr.Deref(term.Constraint.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor {
		spec.Selectors = filter.SelectorsOf(&p.Spec)
	}
	id := filter.Key(term.TopologyKey + " " + strings.Join(keys, ",")).Selectors(spec.Selectors)
	if ptr.Deref(term.Constraint.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor {
		spec.Taints = filter.Taints{Tolerations: p.Spec.Tolerations}
		id = id.Tolerations(p.Spec.Tolerations)
	}
	s := t.spreadByID[string(id)]
	if s == nil {
		s = t.newSpreadDomains(term.TopologyKey, keys, spec)
		t.spreadByID[string(id)] = s
		t.spreads = append(t.spreads, s)
	}
	return s
}

func (t *Tracker) newSpreadDomains(topologyKey string, allKeys []string, spec filter.Spec) *spreadDomains {
	s := &spreadDomains{key: t.key(topologyKey)}
	for _, name := range allKeys {
		if k := t.key(name); !k.perNode && k != s.key {
			s.otherKeys = append(s.otherKeys, k)
		}
	}
	nodeFilter := filter.New(spec)
	if !spec.Taints.IgnoreAll || len(spec.Selectors) > 0 {
		s.nodeFilter = nodeFilter
	}
	s.dependsOnType = slices.ContainsFunc(allKeys, requirement.OfType) || slices.ContainsFunc(spec.Selectors, func(selector filter.Selector) bool {
		return len(slices.Concat(selector.Terms...).Filter(requirement.OfType)) > 0
	})
	for n := range t.cluster.Nodes {
		s.addNode(n, 1)
	}
	if s.key.perNode {
		return s
	}
	for _, template := range t.cluster.Templates {
		for _, target := range nodeFilter.Targets(template, allKeys) {
			// Opt-in capacity counts too, since another pod of the same plan may ask for it.
			s.addLaunchable(target, nodeFilter.PassingAt(target).And(target.Capacity.Available))
		}
	}
	return s
}

func (s *spreadDomains) addLaunchable(target *offering.Target, types offering.TypeSet) {
	for i := range types.All() {
		if d := s.key.domainNamed(target.Label(i, s.key.name)); d != noDomain && !slices.Contains(s.launchable, d) {
			s.launchable = append(s.launchable, d)
		}
		if target.FixesLabel(s.key.name) {
			return
		}
	}
}

func (s *spreadDomains) eligible(n *Node) bool {
	for _, k := range s.otherKeys {
		if k.domainOf(n) == noDomain {
			return false
		}
	}
	return s.nodeFilter == nil || n.Info.MayPass(s.nodeFilter)
}

func (s *spreadDomains) addNode(n *Node, sign int32) {
	d := s.key.domainOf(n)
	if d == noDomain || !s.eligible(n) {
		return
	}
	s.nodes.add(d, sign)
	if n.Option == nil || !s.dependsOnType || s.key.perNode {
		return
	}
	// EC2 may take any type that minValues keeps in the claim, and so bring its domain into being.
	for _, i := range n.Option.RequiredFallbacks() {
		if other := s.key.domainNamed(n.Option.Target.Label(i, s.key.name)); other != noDomain {
			s.nodes.add(other, sign)
		}
	}
}

// domains yields those that a spread constraint compares.
func (c *Constraint) domains(yield func(domain) bool) {
	s := c.Counter.spread
	for d := range s.nodes.all {
		if !yield(d) {
			return
		}
	}
	if c.countLaunchable {
		for _, d := range s.launchable {
			if s.nodes.at(d) == 0 && !yield(d) {
				return
			}
		}
	}
}

// globalMinimum returns the count that skew is measured from, if there were a node in d: that of the
// emptiest domain, or 0 while there are fewer than MinDomains.
func (c *Constraint) globalMinimum(d domain) int32 {
	counter := c.Counter
	if counter.key.perNode {
		someNodeIsEmpty := counter.pods.occupied < counter.spread.nodes.occupied
		if someNodeIsEmpty || c.countLaunchable {
			return 0
		}
	}
	lowest := counter.pods.at(d)
	domains := int32(1)
	for other := range c.domains {
		if other != d {
			lowest = min(lowest, counter.pods.at(other))
			domains++
		}
	}
	if domains < c.MinDomains {
		return 0
	}
	return lowest
}

// withinSkew reports whether a spread constraint lets one more pod into the domain.
func (c *Constraint) withinSkew(d domain) bool {
	count := c.Counter.pods.at(d)
	if a := &c.Counter.allowance; a.granted() {
		return a.admits(count, c.MaxSkew)
	}
	if c.countsSelf {
		count++
	}
	return count <= c.MaxSkew || count-c.globalMinimum(d) <= c.MaxSkew
}

// PodsByDomain returns a spread constraint's count in each domain that has an eligible node. It is empty under the hostname.
func (c *Constraint) PodsByDomain() map[string]int {
	pods := map[string]int{}
	for value, d := range c.Counter.key.domains {
		if c.Counter.spread.nodes.at(d) > 0 {
			pods[value] = int(c.Counter.pods.at(d))
		}
	}
	return pods
}

package scheduler

import (
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// topology is a label that divides nodes into domains.
type topology struct {
	key   string
	index int
	// perHost is true of the hostname, under which each host is a domain of its own.
	perHost bool
	domains map[string]domain
}

// domain numbers the values of one topology's label.
type domain int32

const (
	noDomain      domain = -1
	unknownDomain domain = -2
)

func (s *Scheduler) topology(key string) *topology {
	t := s.topologies[key]
	if t == nil {
		t = &topology{key: key, index: len(s.topologies), perHost: key == corev1.LabelHostname, domains: map[string]domain{}}
		s.topologies[key] = t
	}
	return t
}

func (t *topology) named(value string, present bool) domain {
	if !present {
		return noDomain
	}
	d, ok := t.domains[value]
	if !ok {
		d = domain(len(t.domains))
		t.domains[value] = d
	}
	return d
}

func (t *topology) of(h *host) domain {
	if t.perHost {
		return domain(h.id)
	}
	for len(h.domains) <= t.index {
		h.domains = append(h.domains, unknownDomain)
	}
	if h.domains[t.index] == unknownDomain {
		h.domains[t.index] = t.named(h.label(t.key))
	}
	return h.domains[t.index]
}

// counts holds a number for each domain. Zones fit the array; hosts spill into the map.
type counts struct {
	few  [8]int32
	many map[domain]int32
	// sum adds up all of them, and occupied counts those that are not zero.
	sum, occupied int32
}

func (c *counts) at(d domain) int32 {
	if int(d) < len(c.few) {
		return c.few[d]
	}
	return c.many[d]
}

func (c *counts) add(d domain, n int32) {
	before := c.at(d)
	c.sum += n
	switch {
	case before == 0:
		c.occupied++
	case before+n == 0:
		c.occupied--
	}
	switch {
	case int(d) < len(c.few):
		c.few[d] += n
	case before+n == 0:
		delete(c.many, d)
	case c.many == nil:
		c.many = map[domain]int32{d: n}
	default:
		c.many[d] = before + n
	}
}

// all yields the domains that are not zero, in no fixed order.
func (c *counts) all(yield func(domain, int32) bool) {
	for d, n := range c.few {
		if n != 0 && !yield(domain(d), n) {
			return
		}
	}
	for d, n := range c.many {
		if !yield(d, n) {
			return
		}
	}
}

// tally counts pods by domain: those that its selectors all match or, if it repels,
// those that have the anti-affinity term.
type tally struct {
	counts
	id        int
	topology  *topology
	selectors []*cluster.PodSelector
	repels    bool
	// dormant holds the ID of an anti-affinity term until it is needed. Most never are, and counting them takes time.
	dormant unique.Handle[string]
	// scope is set on the tallies of spread constraints, which count only on eligible nodes.
	scope *scope
	// daemons are the DaemonSets whose pods it counts.
	daemons []*daemon
	promise promise
}

// byType reports whether a node's instance type can change where or whether the tally counts its pods.
func (t *tally) byType() bool {
	return requirement.OfType(t.topology.key) || len(t.daemons) > 0 || t.scope != nil && t.scope.byType
}

type tallyKey struct {
	selector, topology string
	repels             bool
	scope              *scope
}

type label struct{ key, value string }

// tally returns the tally of the key, counting the cluster's pods if it is new.
func (s *Scheduler) tally(key tallyKey, selectors ...*cluster.PodSelector) *tally {
	if t := s.tallies[key]; t != nil {
		return t
	}
	t := &tally{id: len(s.tallies), topology: s.topology(key.topology), selectors: selectors, repels: key.repels, scope: key.scope}
	s.tallies[key] = t
	if key.selector == "" {
		return t // It selects nothing.
	}
	// A pod can match only if it has one of the labels that an In requirement lists.
	var hashes []cluster.LabelHash
	if i := slices.IndexFunc(selectors[0].Labels, func(r v1.Requirement) bool { return r.Operator == v1.OpIn }); i >= 0 {
		r := selectors[0].Labels[i]
		for _, value := range slices.Compact(slices.Sorted(slices.Values(r.Values))) {
			s.talliesByLabel[label{r.Key, value}] = append(s.talliesByLabel[label{r.Key, value}], t)
			hashes = append(hashes, cluster.HashLabel(r.Key, value))
		}
	} else {
		s.talliesOfAll = append(s.talliesOfAll, t)
	}
	if !t.repels {
		s.countExisting(t, hashes)
	}
	return t
}

func (s *Scheduler) countExisting(t *tally, hashes []cluster.LabelHash) {
	for _, d := range s.daemons() {
		if s.selects(t, d.Pod) {
			t.daemons = append(t.daemons, d)
		}
	}
	if len(t.daemons) > 0 {
		s.daemonTallies = append(s.daemonTallies, t)
	}
	for _, h := range s.hosts {
		if h.gone {
			continue
		}
		n := s.awaitedIn(t, h)
		if h.node != nil && (hashes == nil || slices.ContainsFunc(hashes, h.node.MayHavePodWith)) {
			n += s.selected(t, h.node.Pods)
		}
		for _, g := range h.guests {
			n += s.selected(t, g.pods())
		}
		t.count(h, n)
	}
}

func (s *Scheduler) awaitedIn(t *tally, h *host) (n int32) {
	if len(t.daemons) > 0 {
		for _, d := range s.awaited(h) {
			if slices.Contains(t.daemons, d) {
				n++
			}
		}
	}
	return n
}

func (s *Scheduler) selected(t *tally, pods []*cluster.Pod) (n int32) {
	for _, p := range pods {
		if s.selects(t, p) {
			n++
		}
	}
	return n
}

func (s *Scheduler) selects(t *tally, p *cluster.Pod) bool {
	for _, selector := range t.selectors {
		if !selector.Matches(p, s.snapshot.Namespaces) {
			return false
		}
	}
	return t.scope == nil || !p.Terminating()
}

// count adds pods on a host.
func (t *tally) count(h *host, n int32) {
	if n == 0 || t.dormant != (unique.Handle[string]{}) {
		return
	}
	d := t.topology.of(h)
	if d == noDomain || t.scope != nil && !t.scope.covers(h) {
		return
	}
	t.promise.note(t.at(d), n)
	t.add(d, n)
}

// talliesOf appends the tallies that select the pod or count its anti-affinity, in a fixed order.
// Those that repel it come second.
func (s *Scheduler) talliesOf(p *cluster.Pod, counted, repelling []*tally) (_, _ []*tally) {
	if len(s.tallies) == 0 {
		return counted, repelling
	}
	check := func(tallies []*tally) {
		for _, t := range tallies {
			switch {
			case !s.selects(t, p):
			case t.repels:
				repelling = append(repelling, t)
			default:
				counted = append(counted, t)
			}
		}
	}
	check(s.talliesOfAll)
	for key, value := range p.Labels {
		check(s.talliesByLabel[label{key, value}])
	}
	for _, r := range p.InverseAntiAffinities {
		counted = append(counted, s.repeller(r))
	}
	byID := func(a, b *tally) int { return a.id - b.id }
	slices.SortFunc(counted, byID)
	slices.SortFunc(repelling, byID)
	return counted, repelling
}

// repeller returns the tally of the pods that have an anti-affinity term. It starts dormant.
func (s *Scheduler) repeller(r cluster.InverseAntiAffinity) *tally {
	t := s.repellers[r.ID]
	if t == nil {
		t = s.tally(tallyKey{selector: r.Term.Selector.ID, topology: r.Term.TopologyKey, repels: true}, &r.Term.Selector)
		t.dormant, s.repellers[r.ID] = r.ID, t
	}
	return t
}

// wake starts counting a term that has turned out to repel a pod in need of a node.
func (s *Scheduler) wake(t *tally) {
	id := t.dormant
	if id == (unique.Handle[string]{}) {
		return
	}
	t.dormant = unique.Handle[string]{}
	count := func(h *host, repellers []cluster.InverseAntiAffinity) {
		for _, r := range repellers {
			if r.ID == id && !h.gone {
				t.count(h, 1)
			}
		}
	}
	for _, h := range s.hosts {
		if h.node != nil {
			count(h, h.node.InverseAntiAffinities)
		}
		for _, p := range h.planned() {
			count(h, p.InverseAntiAffinities)
		}
	}
}

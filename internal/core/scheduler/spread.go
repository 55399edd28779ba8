package scheduler

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// scope is the nodes that a spread constraint looks at, and the domains that they make up.
type scope struct {
	topology *topology
	// keys are those of all the pod's constraints of the same kind. A node must have each.
	keys []*topology
	// filter applies nodeAffinityPolicy and nodeTaintsPolicy. Nil lets every node in.
	filter *placement
	// byType is true if the filter or a key looks at the instance type.
	byType bool
	// members counts nodes by domain.
	members counts
	// launchable are the domains in which some pool could start an eligible node.
	launchable []domain
}

// scopeOf returns the scope of one of the pod's spread constraints.
func (s *Scheduler) scopeOf(p *cluster.Pod, term *cluster.TopologyTerm) *scope {
	var keys []string
	for _, other := range p.TopologyTerms {
		if other.Kind == cluster.Spread && other.Preferred == term.Preferred {
			keys = append(keys, other.TopologyKey)
		}
	}
	filter := &placement{tolerant: true}
	if policy := term.Constraint.NodeAffinityPolicy; policy == nil || *policy == corev1.NodeInclusionPolicyHonor {
		filter.clauses = nodeClauses(&p.Spec)
	}
	id := appendClauses([]byte(term.TopologyKey+" "+strings.Join(keys, ",")), filter.clauses)
	if policy := term.Constraint.NodeTaintsPolicy; policy != nil && *policy == corev1.NodeInclusionPolicyHonor {
		filter.tolerant, filter.tolerations = false, p.Spec.Tolerations
		id = appendTolerations(append(id, '!'), filter.tolerations)
	}
	if sc := s.scopeByID[string(id)]; sc != nil {
		return sc
	}
	sc := &scope{topology: s.topology(term.TopologyKey)}
	for _, key := range keys {
		if t := s.topology(key); !t.perHost && t != sc.topology {
			sc.keys = append(sc.keys, t)
		}
	}
	if !filter.tolerant || len(filter.clauses) > 0 {
		sc.filter = filter
	}
	sc.byType = slices.ContainsFunc(keys, requirement.OfType) || slices.ContainsFunc(filter.clauses, func(c clause) bool {
		return len(slices.Concat(c.terms...).Filter(requirement.OfType)) > 0
	})
	for _, h := range s.hosts {
		if !h.gone {
			sc.enrol(h, 1)
		}
	}
	if !sc.topology.perHost {
		s.findLaunchable(sc, filter, keys)
	}
	s.scopeByID[string(id)] = sc
	s.scopes = append(s.scopes, sc)
	return sc
}

func (s *Scheduler) findLaunchable(sc *scope, filter *placement, keys []string) {
	add := func(st *site, machine int) {
		if d := sc.topology.named(st.label(machine, sc.topology.key)); d != noDomain && !slices.Contains(sc.launchable, d) {
			sc.launchable = append(sc.launchable, d)
		}
	}
	for _, tier := range s.tiers {
		for _, t := range tier {
			for _, st := range s.sitesFor(t, filter, keys) {
				_, sameForAll := st.labels[sc.topology.key]
				// Opt-in capacity counts too, since another pod of the same plan may ask for it.
				for i := range filter.matchingAt(st).and(st.outlet.available).all() {
					if add(st, i); sameForAll {
						break
					}
				}
			}
		}
	}
}

func (sc *scope) covers(h *host) bool {
	for _, key := range sc.keys {
		if key.of(h) == noDomain {
			return false
		}
	}
	switch {
	case sc.filter == nil:
		return true
	case h.site != nil:
		// minValues leaves EC2 no fewer choices than these, so any of them may make the node eligible.
		eligible := sc.filter.matchingAt(h.site)
		return eligible.has(h.machine) || slices.ContainsFunc(h.kept[:h.owed], eligible.has)
	}
	return sc.filter.matches(h, true)
}

func (sc *scope) enrol(h *host, n int32) {
	d := sc.topology.of(h)
	if d == noDomain || !sc.covers(h) {
		return
	}
	sc.members.add(d, n)
	if sc.byType && !sc.topology.perHost {
		for _, i := range h.kept[:h.owed] {
			if other := sc.topology.named(h.site.label(i, sc.topology.key)); other != noDomain {
				sc.members.add(other, n)
			}
		}
	}
}

// domains yields those that a rule compares: the ones that have nodes and, with foresight, the ones that could.
func (r *rule) domains(yield func(domain) bool) {
	sc := r.tally.scope
	for d := range sc.members.all {
		if !yield(d) {
			return
		}
	}
	if r.foresight {
		for _, d := range sc.launchable {
			if sc.members.at(d) == 0 && !yield(d) {
				return
			}
		}
	}
}

// lowest returns the least count of any domain, were there a node in d.
func (r *rule) lowest(d domain) int32 {
	t := r.tally
	if t.topology.perHost && (r.foresight || t.occupied < t.scope.members.occupied) {
		return 0
	}
	lowest, others := t.at(d), int32(0)
	for other := range r.domains {
		if other != d {
			lowest = min(lowest, t.at(other))
			others++
		}
	}
	if others+1 < r.minDomains {
		return 0
	}
	return lowest
}

func (r *rule) spreads(d domain) bool {
	count := r.tally.at(d)
	if p := &r.tally.promise; p.level > 0 {
		return count < p.level || count < p.level+r.maxSkew && p.waiting > p.owed
	}
	if r.self {
		count++
	}
	return count <= r.maxSkew || count-r.lowest(d) <= r.maxSkew
}

// promise lets one domain run ahead while a node is filled, on the word that the pods still
// waiting will bring every domain up to level. Without it a node could take only maxSkew pods
// of a spread workload. A promise that is broken is undone and made again, lower.
type promise struct {
	level int32
	// owed is how many pods the domains lack to reach level.
	waiting, owed int32
}

// note records that n pods join a domain that had before.
func (p *promise) note(before, n int32) {
	if p.level > 0 {
		p.waiting -= n
		p.owed += max(0, p.level-before-n) - max(0, p.level-before)
	}
}

// promisable returns a rule for each tally whose waiting pods are all held by that spread rule
// and by no other, and how many they are. Only then is there sure to be an order in which
// kube-scheduler accepts them.
func promisable(groups []*group) (rules []*rule, waiting map[*tally]int32) {
	for _, g := range groups {
		var own *rule
		spreads := 0
		for i := range g.rules {
			if r := &g.rules[i]; r.kind == cluster.Spread && (!r.tally.topology.perHost || !r.foresight) {
				own = r
				spreads++
			}
		}
		for _, t := range g.counted {
			if t.scope == nil || t.topology.perHost {
				continue
			}
			if waiting == nil {
				waiting = map[*tally]int32{}
			}
			if spreads != 1 || own.tally != t {
				waiting[t] = math.MinInt32
			} else if waiting[t] == 0 {
				rules = append(rules, own)
			}
			waiting[t] += int32(g.left())
		}
	}
	// A rule that counts other pods than its own is judged on the counts as they are.
	for _, g := range groups {
		for i := range g.rules {
			if r := &g.rules[i]; r.kind == cluster.Spread && waiting[r.tally] > 0 && (!r.self || !slices.ContainsFunc(rules, r.sameDomains)) {
				waiting[r.tally] = math.MinInt32
			}
		}
	}
	return slices.DeleteFunc(rules, func(r *rule) bool { return waiting[r.tally] <= 0 }), waiting
}

func (r *rule) sameDomains(o *rule) bool {
	return r.tally == o.tally && r.foresight == o.foresight && r.minDomains == o.minDomains
}

// promiseUpTo promises the highest level, up to most, that the waiting pods can fill.
func (r *rule) promiseUpTo(most, waiting int32) {
	var counts []int32
	for d := range r.domains {
		counts = append(counts, r.tally.at(d))
	}
	if len(counts) == 0 || int32(len(counts)) < r.minDomains {
		return
	}
	slices.Sort(counts)
	p := promise{level: counts[0], waiting: waiting}
	for p.level < most {
		below, _ := slices.BinarySearch(counts, p.level+1)
		if p.owed+int32(below) > waiting {
			break
		}
		p.level, p.owed = p.level+1, p.owed+int32(below)
	}
	if p.owed > 0 {
		r.tally.promise = p
	}
}

// reached returns the least count of any domain.
func (r *rule) reached() int32 {
	lowest := int32(math.MaxInt32)
	for d := range r.domains {
		lowest = min(lowest, r.tally.at(d))
	}
	return lowest
}

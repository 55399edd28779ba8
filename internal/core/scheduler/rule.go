package scheduler

import (
	"math"
	"slices"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// rule is one thing that a pod asks of the pods around it.
type rule struct {
	kind  cluster.TopologyTermKind
	tally *tally
	// self is true if the tally counts the pod itself.
	self bool
	// preference is the bit that stands for the rule among its class's preferences; 0 if it is required.
	preference preferences

	maxSkew, minDomains int32
	// foresight spreads over the domains that could be launched into as well as those that
	// have nodes. Under the hostname that allows maxSkew pods a node.
	foresight bool
}

// rulesOf returns a rule for each of the pod's terms, in their order.
func (s *Scheduler) rulesOf(p *cluster.Pod) []rule {
	// kube-scheduler counts a pod towards required affinity only if it matches all of the terms.
	var together []*cluster.PodSelector
	var togetherID string
	for i := range p.TopologyTerms {
		if term := &p.TopologyTerms[i]; term.Kind == cluster.Affinity && !term.Preferred {
			together = append(together, &term.Selector)
			togetherID += term.Selector.ID + "|"
		}
	}
	rules := make([]rule, len(p.TopologyTerms))
	for i := range p.TopologyTerms {
		term, r := &p.TopologyTerms[i], &rules[i]
		key, selectors := tallyKey{selector: term.Selector.ID, topology: term.TopologyKey}, []*cluster.PodSelector{&term.Selector}
		switch r.kind = term.Kind; {
		case term.Kind == cluster.Affinity && !term.Preferred:
			key.selector, selectors = togetherID, together
		case term.Kind == cluster.Spread:
			key.scope, r.maxSkew = s.scopeOf(p, term), term.Constraint.MaxSkew
			if term.Constraint.MinDomains != nil {
				r.minDomains = *term.Constraint.MinDomains
			}
		}
		r.tally = s.tally(key, selectors...)
	}
	for _, r := range p.InverseAntiAffinities {
		s.repeller(r)
	}
	return rules
}

// broken returns the first rule that keeps one more of the group's pods off the host, or nil.
func (g *group) broken(h *host) *rule {
	for i := range g.rules {
		if r := &g.rules[i]; !g.obeys(r, h) {
			return r
		}
	}
	return nil
}

func (g *group) obeys(r *rule, h *host) bool {
	d := r.tally.topology.of(h)
	switch {
	case d == noDomain:
		// A domain that EC2 has yet to choose may turn out to be an occupied one.
		return r.kind == cluster.AntiAffinity && (h.node == nil || h.node.Undecided[r.tally.topology.key] == nil)
	case r.kind == cluster.AntiAffinity:
		return r.tally.at(d) == 0
	case r.kind == cluster.Spread:
		return r.spreads(d)
	}
	return r.tally.at(d) > 0 || g.isFirst(r)
}

// isFirst reports whether the pod would be the first of a set of pods that have affinity for each other.
func (g *group) isFirst(r *rule) bool {
	return !slices.ContainsFunc(g.rules, func(o rule) bool {
		return o.kind == cluster.Affinity && o.preference == r.preference && (!o.self || o.tally.sum > 0)
	})
}

// admits reports whether the pods on the host and around it let one more of the group's in.
func (g *group) admits(h *host) bool {
	return (len(g.rules) == 0 || g.broken(h) == nil) && !portsClash(g.class.pod.Ports, h.ports) && g.countsAlikeOn(h)
}

// countsAlikeOn reports whether the group's pods would count the same on each machine that a new host keeps open.
func (g *group) countsAlikeOn(h *host) bool {
	if len(h.kept) == 0 || len(g.byType) == 0 {
		return true
	}
	machines := newBitset(len(h.site.room))
	for _, i := range h.kept {
		machines.add(i)
	}
	return alike(h.site, h.machine, machines, g.byType).count() == len(h.kept)
}

// free reports whether only room limits how many of the group's pods a host takes.
func (g *group) free() bool { return len(g.rules) == 0 && g.perHost > 1 && len(g.byType) == 0 }

// mostPerHost returns how many of the group's pods one new node can take, room aside.
func (g *group) mostPerHost() int {
	most := math.MaxInt32
	if len(g.class.pod.Ports) > 0 {
		return 1
	}
	for _, r := range g.rules {
		switch {
		case !r.self:
		case r.kind == cluster.AntiAffinity:
			return 1
		case r.kind == cluster.Spread && r.tally.topology.perHost && r.foresight:
			most = min(most, int(max(r.maxSkew, 1)))
		}
	}
	return most
}

// waits reports whether placing other pods, or its own elsewhere, can open a host to the group.
func (g *group) waits() bool {
	for i := range g.rules {
		r := &g.rules[i]
		if r.kind == cluster.Affinity || r.kind == cluster.Spread && r.tally.promise.level == 0 && (!r.foresight || !r.tally.topology.perHost) {
			return true
		}
	}
	return false
}

// follows reports whether the group's pods must share a host with others.
func (g *group) follows() bool {
	return slices.ContainsFunc(g.rules, func(r rule) bool { return r.kind == cluster.Affinity && r.tally.topology.perHost })
}

// crowded reports whether some host already has more of the pods than the rule, with foresight, would put there.
func (r *rule) crowded() bool {
	if r.kind == cluster.Affinity || !r.tally.topology.perHost || r.tally.sum == r.tally.occupied {
		return false
	}
	for _, n := range r.tally.all {
		if n > max(r.maxSkew, 1) {
			return true
		}
	}
	return false
}

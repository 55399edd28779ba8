package topology

import (
	"math"
	"slices"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// Constraint is one spread constraint, affinity term or anti-affinity term.
type Constraint struct {
	Kind    cluster.TopologyTermKind
	Counter *Counter
	// Preference is the bit that stands for the constraint among its pod's preferences, or 0 if it is required.
	Preference          uint32
	MaxSkew, MinDomains int32

	// countsSelf is true if the counter counts the constraint's own pod.
	countsSelf bool
	// countLaunchable spreads over the domains in which a node could be launched, as well as those that have one.
	// Under the hostname there is always another such domain, so each node gets at most MaxSkew pods.
	countLaunchable bool
}

// capsPodsPerNode reports whether it is a spread that comes down to a fixed number of pods on each node.
func (c *Constraint) capsPodsPerNode() bool {
	return c.Kind == cluster.Spread && c.Counter.key.perNode && c.countLaunchable
}

// AlreadyCrowded reports whether the constraint keeps pods apart by hostname, and some node has more of them than it would put there.
func (c *Constraint) AlreadyCrowded() bool {
	pods := &c.Counter.pods
	if c.Kind == cluster.Affinity || !c.Counter.key.perNode || pods.total == pods.occupied {
		return false
	}
	for _, n := range pods.all {
		if n > max(c.MaxSkew, 1) {
			return true
		}
	}
	return false
}

// Profile is the part that some like pods play in topology: the constraints that bind them, and the counters that count them.
// The zero value is that of pods which play none.
type Profile struct {
	// Enforced are the constraints in force, with other pods' anti-affinity against these at the end.
	Enforced []Constraint

	declared []Constraint
	matches  Matches
	// typeDependent are those of its counters to which a node's instance type can matter.
	typeDependent []*Counter
}

// NewProfile returns the profile of pods that have the constraints and the matches. Enforce must be called before it is used.
func NewProfile(declared []Constraint, m Matches) Profile {
	return Profile{declared: declared, matches: Matches{slices.Clone(m.Counting), slices.Clone(m.Repelling)}}
}

// Enforce puts in force the required constraints, and the preferred ones whose bit is in preferences.
// Preferred spreads always count the domains that have no node yet. Required ones do so with countLaunchable.
func (p *Profile) Enforce(preferences uint32, countLaunchable bool) {
	p.Enforced = nil
	for _, c := range p.declared {
		preferred := c.Preference != 0
		if preferred && preferences&c.Preference == 0 {
			continue
		}
		c.countsSelf = slices.Contains(p.matches.Counting, c.Counter)
		if c.Kind == cluster.Spread {
			c.countLaunchable = preferred || countLaunchable
		}
		p.Enforced = append(p.Enforced, c)
	}
	for _, counter := range p.matches.Repelling {
		p.Enforced = append(p.Enforced, Constraint{Kind: cluster.AntiAffinity, Counter: counter})
	}
	p.typeDependent = slices.DeleteFunc(p.AppendCounters(nil), func(c *Counter) bool { return !c.DependsOnType() })
}

// EnforceOnlyAntiAffinity lifts spread and affinity until the next call of Enforce.
func (p *Profile) EnforceOnlyAntiAffinity() {
	p.Enforced = slices.DeleteFunc(p.Enforced, func(c Constraint) bool { return c.Kind != cluster.AntiAffinity })
}

// AddPods counts some of the pods on the node. A negative count takes them away.
func (p *Profile) AddPods(n *Node, count int) {
	for _, c := range p.matches.Counting {
		c.add(n, int32(count))
	}
}

// Admits reports whether one more of the pods may go on the node.
func (p *Profile) Admits(n *Node) bool {
	for i := range p.Enforced {
		if !p.Satisfies(&p.Enforced[i], n) {
			return false
		}
	}
	return p.countsAlikeOnFallbacks(n.Option)
}

// Satisfies reports whether one of the enforced constraints lets one more of the pods on the node.
func (p *Profile) Satisfies(c *Constraint, n *Node) bool {
	d := c.Counter.key.domainOf(n)
	switch {
	case d == noDomain:
		// A domain that EC2 has yet to choose may turn out to be an occupied one.
		undecided := n.Existing != nil && n.Existing.UndecidedLabels[c.Counter.key.name] != nil
		return c.Kind == cluster.AntiAffinity && !undecided
	case c.Kind == cluster.AntiAffinity:
		return c.Counter.pods.at(d) == 0
	case c.Kind == cluster.Spread:
		return c.withinSkew(d)
	}
	return c.Counter.pods.at(d) > 0 || p.isFirstOfItsKind(c)
}

// isFirstOfItsKind reports whether the pod would be the first of some that have affinity for each other. kube-scheduler lets that one go anywhere.
func (p *Profile) isFirstOfItsKind(c *Constraint) bool {
	for i := range p.Enforced {
		other := &p.Enforced[i]
		if other.Kind != cluster.Affinity || other.Preference != c.Preference {
			continue
		}
		if !other.countsSelf || other.Counter.pods.total > 0 {
			return false
		}
	}
	return true
}

// countsAlikeOnFallbacks reports whether the pods count the same whichever of a new node's types EC2 takes.
func (p *Profile) countsAlikeOnFallbacks(o *offering.Option) bool {
	if len(p.typeDependent) == 0 || o == nil || len(o.Fallbacks) == 0 {
		return true
	}
	return Equivalent(o, o.Target, o.Target.Template.SetOf(o.Fallbacks), p.typeDependent).HasAll(o.Fallbacks)
}

// Unconstrained reports whether Admits is true of every node.
func (p *Profile) Unconstrained() bool { return len(p.Enforced) == 0 && len(p.typeDependent) == 0 }

// MaxPerNode returns how many of the pods the constraints allow on one new node, or math.MaxInt32.
func (p *Profile) MaxPerNode() int {
	most := math.MaxInt32
	for _, c := range p.Enforced {
		switch {
		case !c.countsSelf:
		case c.Kind == cluster.AntiAffinity:
			return 1
		case c.capsPodsPerNode():
			most = min(most, int(max(c.MaxSkew, 1)))
		}
	}
	return most
}

// DependsOnOrder reports whether a node that refuses the pods now may admit them once more pods are placed.
func (p *Profile) DependsOnOrder() bool {
	for i := range p.Enforced {
		c := &p.Enforced[i]
		waitsForOtherDomains := c.Kind == cluster.Spread && !c.Counter.allowance.granted() && !c.capsPodsPerNode()
		if waitsForOtherDomains || c.Kind == cluster.Affinity {
			return true
		}
	}
	return false
}

// HasHostnameAffinity reports whether the pods must share a node with certain others.
func (p *Profile) HasHostnameAffinity() bool {
	return slices.ContainsFunc(p.Enforced, func(c Constraint) bool { return c.Kind == cluster.Affinity && c.Counter.key.perNode })
}

// DependsOnLocation reports whether a constraint has another key than the hostname, so that it matters where a new node is.
func (p *Profile) DependsOnLocation() bool {
	return slices.ContainsFunc(p.Enforced, func(c Constraint) bool { return !c.Counter.key.perNode })
}

// ExceedsSkew reports whether the domain of a node that has some of the pods is further ahead than a spread allows.
func (p *Profile) ExceedsSkew(n *Node) bool {
	return slices.ContainsFunc(p.Enforced, func(c Constraint) bool {
		d := c.Counter.key.domainOf(n)
		return c.Kind == cluster.Spread && c.countsSelf && c.Counter.pods.at(d)-c.globalMinimum(d) > c.MaxSkew
	})
}

// AppendCounters adds, if they are not in the list yet, the counters that count or judge the pods and that can tell one new node from another.
func (p *Profile) AppendCounters(list []*Counter) []*Counter {
	add := func(c *Counter) {
		tellsNodesApart := !c.key.perNode || len(c.daemons) > 0 || c.nodeFilter() != nil
		if tellsNodesApart && !slices.Contains(list, c) {
			list = append(list, c)
		}
	}
	for _, c := range p.matches.Counting {
		add(c)
	}
	for _, c := range p.matches.Repelling {
		add(c)
	}
	for i := range p.declared {
		add(p.declared[i].Counter)
	}
	return list
}

// AppendExistingDomainSpreads adds, if they are not in the list yet, the counters of the spreads that count only the domains that have a node.
func (p *Profile) AppendExistingDomainSpreads(list []*Counter) []*Counter {
	for _, c := range p.Enforced {
		if c.Kind == cluster.Spread && !c.countLaunchable && !slices.Contains(list, c.Counter) {
			list = append(list, c.Counter)
		}
	}
	return list
}

package scheduler

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// placement is what a pod asks of a node, whatever other pods run there.
type placement struct {
	clauses     []clause
	tolerations []corev1.Toleration
	// tolerant pods ignore every taint. wary pods keep off PreferNoSchedule taints as well.
	tolerant, wary bool
	features       []string
	// ports must not be held by a DaemonSet.
	ports []corev1.ContainerPort
	// extended are the extended resources that it requests.
	extended []corev1.ResourceName

	// bySite caches machinesAt, and matchingBySite matchingAt.
	bySite, matchingBySite map[*site]bitset
}

// clause holds if any of its terms does.
type clause struct {
	// source says where it comes from, such as "node selector".
	source string
	terms  []requirement.Set
	// unmet, if set, explains a pool that has no such node better than the terms would.
	unmet string
	// declared is true if the user wrote it. One that Tenon has derived asks for no opt-in capacity.
	declared bool
}

// nodeNameField is the one field that node affinity can match. It is treated as a label.
const nodeNameField = "metadata.name"

// nodeClauses returns a pod's node selector and required node affinity.
func nodeClauses(spec *corev1.PodSpec) []clause {
	var clauses []clause
	if len(spec.NodeSelector) > 0 {
		var term requirement.Set
		for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
			term = append(term, v1.Requirement{Key: key, Operator: v1.OpIn, Values: []string{spec.NodeSelector[key]}})
		}
		clauses = append(clauses, clause{source: "its node selector", terms: []requirement.Set{term}, declared: true})
	}
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		clauses = append(clauses, newClause("its node affinity", a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms...))
	}
	return clauses
}

// nodeNameClauses tie a pod to the node that its template names, unless its owner accepts losing it with that node.
func nodeNameClauses(p *cluster.Pod) []clause {
	if !p.PinnedByTemplate() || p.Annotations[v1.AnnotationAllowEviction] == "true" {
		return nil
	}
	here := requirement.Set{{Key: nodeNameField, Operator: v1.OpIn, Values: []string{p.Spec.NodeName}}}
	const source = "the nodeName of its template"
	return []clause{{source: source, terms: []requirement.Set{here}, unmet: "is tied to its node by " + source}}
}

func newClause(source string, terms ...corev1.NodeSelectorTerm) clause {
	c := clause{source: source, declared: true}
	for _, t := range terms {
		var term requirement.Set
		for _, e := range slices.Concat(t.MatchExpressions, t.MatchFields) {
			term = append(term, v1.Requirement{Key: e.Key, Operator: v1.Operator(e.Operator), Values: e.Values})
		}
		if len(term) > 0 { // An empty term matches no node.
			c.terms = append(c.terms, term)
		}
	}
	return c
}

// untolerated returns the first taint that keeps the pod away, or nil.
func (p *placement) untolerated(taints []corev1.Taint) *corev1.Taint {
	if p.tolerant {
		return nil
	}
	for i := range taints {
		if (p.wary || taints[i].Effect != corev1.TaintEffectPreferNoSchedule) &&
			!corev1helpers.TolerationsTolerateTaint(klog.Logger{}, p.tolerations, &taints[i], true) {
			return &taints[i]
		}
	}
	return nil
}

// permits reports whether the clauses leave room for a label to have the value.
func (p *placement) permits(key, value string) bool {
	for _, c := range p.clauses {
		if !slices.ContainsFunc(c.terms, func(term requirement.Set) bool { return term.Allows(key, value) }) {
			return false
		}
	}
	return true
}

// machinesAt returns the machines that may be bought at the site for the pod. Every choice of a new node
// comes through here, so none is opt-in capacity that neither the pool nor the pod asks for.
func (p *placement) machinesAt(st *site) bitset {
	set, known := p.bySite[st]
	if known {
		return set
	}
	set = p.askedAmong(st, p.matchingAt(st))
	if p.bySite == nil {
		p.bySite = map[*site]bitset{}
	}
	p.bySite[st] = set
	return set
}

// matchingAt returns the machines whose new nodes at the site would take the pod, whoever they were bought for.
func (p *placement) matchingAt(st *site) bitset {
	set, known := p.matchingBySite[st]
	if known {
		return set
	}
	if p.untolerated(st.template.taints) == nil {
		set = st.template.every
		for _, c := range p.clauses {
			set = set.and(c.machinesAt(st))
		}
		for _, feature := range p.features {
			set = set.and(st.template.machinesDeclaring(feature))
		}
		for _, d := range st.daemons {
			if portsClash(p.ports, d.Ports) {
				set = set.without(d.machines)
			}
		}
	}
	if p.matchingBySite == nil {
		p.matchingBySite = map[*site]bitset{}
	}
	p.matchingBySite[st] = set
	return set
}

func (c clause) machinesAt(st *site) bitset {
	var either bitset
	for _, term := range c.terms {
		set := st.template.every
		for _, r := range term {
			set = set.and(st.machinesWith(r))
		}
		either = either.or(set)
	}
	return either
}

// accepts reports whether the host is sure to take the pod, whatever EC2 has yet to choose for it.
func (p *placement) accepts(h *host) bool {
	if h.site != nil {
		set := p.machinesAt(h.site)
		return set.has(h.machine) && !slices.ContainsFunc(h.kept, func(i int) bool { return !set.has(i) })
	}
	return p.matches(h, false)
}

// matches reports whether an existing host takes the pod. Where EC2 has yet to choose a label,
// every choice must do, or with hopeful any.
func (p *placement) matches(h *host, hopeful bool) bool {
	if p.untolerated(h.taints) != nil {
		return false
	}
	for _, c := range p.clauses {
		if !slices.ContainsFunc(c.terms, func(term requirement.Set) bool { return h.meets(term, hopeful) }) {
			return false
		}
	}
	return !slices.ContainsFunc(p.features, func(feature string) bool { return !h.declares(feature) })
}

func (h *host) meets(term requirement.Set, hopeful bool) bool {
	for _, r := range term {
		value, present := h.label(r.Key)
		holds := requirement.Holds(r, value, present)
		if len(h.node.Undecided) > 0 {
			if choices := h.node.Undecided[requirement.Canonical(r.Key)]; choices != nil {
				holds = hopeful == slices.ContainsFunc(choices, func(c cluster.PossibleValue) bool { return requirement.Holds(r, c.Value, c.Present) == hopeful })
			}
		}
		if !holds {
			return false
		}
	}
	return true
}

func portsClash(want, held []corev1.ContainerPort) bool {
	for _, a := range want {
		for _, b := range held {
			if a.HostPort == b.HostPort && a.Protocol == b.Protocol &&
				(a.HostIP == b.HostIP || a.HostIP == cluster.AnyAddress || b.HostIP == cluster.AnyAddress) {
				return true
			}
		}
	}
	return false
}

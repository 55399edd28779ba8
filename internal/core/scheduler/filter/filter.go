// Package filter checks what a pod asks of a node: taints, labels, declared features and host ports.
// Constraints that count other pods are in package topology.
//
// Each [Filter] is written once, against [Nodes], which is either one existing node or all the
// new nodes of a target. Plans run the filters through [Constraints]. Explanations walk the
// same list, and describe the filter that left no node.
package filter

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// Nodes are nodes that differ only in their instance type: the new nodes of an [offering.Target],
// or one existing node, which answers with [offering.SingleIf].
type Nodes interface {
	All() offering.TypeSet
	Taints() []corev1.Taint
	// Meeting returns those whose labels meet the requirement.
	Meeting(v1.Requirement) offering.TypeSet
	// Declaring returns those that declare the feature.
	Declaring(feature string) offering.TypeSet
	// Daemons returns the pods that come with the nodes.
	Daemons() []offering.Daemon
}

// Filter is one thing that a pod asks of a node.
type Filter interface {
	// Passing returns those of the nodes that would take the pod.
	Passing(Nodes) offering.TypeSet
}

// Taints passes the nodes whose taints the pod tolerates.
type Taints struct {
	Tolerations []corev1.Toleration
	// IgnoreAll passes every node.
	IgnoreAll bool
	// AvoidSoft treats PreferNoSchedule like NoSchedule.
	AvoidSoft bool
}

// Passing implements Filter.
func (f *Taints) Passing(nodes Nodes) offering.TypeSet {
	if f.Untolerated(nodes.Taints()) != nil {
		return nil
	}
	return nodes.All()
}

// Untolerated returns the first taint that keeps the pod away, or nil.
func (f *Taints) Untolerated(taints []corev1.Taint) *corev1.Taint {
	for i := range taints {
		if f.Refuses(&taints[i]) {
			return &taints[i]
		}
	}
	return nil
}

// Refuses reports whether the taint keeps the pod away.
func (f *Taints) Refuses(taint *corev1.Taint) bool {
	binding := f.AvoidSoft || taint.Effect != corev1.TaintEffectPreferNoSchedule
	return binding && !f.IgnoreAll && !corev1helpers.TolerationsTolerateTaint(klog.Logger{}, f.Tolerations, taint, true)
}

// Selector passes the nodes whose labels meet any one of its terms, like a corev1.NodeSelector.
// Node affinity, volumes and what earlier launches have taught all become selectors.
type Selector struct {
	// Source says where it comes from, such as "its node selector". It begins a sentence in explanations.
	Source string
	Terms  []requirement.Set
	// Explanation, if set, is shown in place of the terms when no node passes.
	Explanation string
	// Declared is true if the user wrote it. Only such a selector can ask for opt-in capacity.
	Declared bool
}

// Passing implements Filter.
func (f *Selector) Passing(nodes Nodes) offering.TypeSet {
	var passing offering.TypeSet
	for _, term := range f.Terms {
		meeting := nodes.All()
		for _, r := range term {
			meeting = meeting.And(nodes.Meeting(r))
		}
		passing = passing.Or(meeting)
	}
	return passing
}

// NamedNode returns the one node that the selector allows, or "".
func (f *Selector) NamedNode() string {
	if len(f.Terms) != 1 {
		return ""
	}
	for _, r := range f.Terms[0] {
		namesNode := r.Key == corev1.LabelHostname || r.Key == offering.NodeNameField
		if namesNode && r.Operator == v1.OpIn && len(r.Values) == 1 {
			return r.Values[0]
		}
	}
	return ""
}

// NewSelector converts node selector terms that a user wrote.
func NewSelector(source string, terms ...corev1.NodeSelectorTerm) Selector {
	s := Selector{Source: source, Declared: true}
	for _, t := range terms {
		var term requirement.Set
		for _, e := range slices.Concat(t.MatchExpressions, t.MatchFields) {
			term = append(term, v1.Requirement{Key: e.Key, Operator: v1.Operator(e.Operator), Values: e.Values})
		}
		if len(term) > 0 { // An empty term matches no node.
			s.Terms = append(s.Terms, term)
		}
	}
	return s
}

// SelectorsOf returns a pod's node selector and required node affinity.
func SelectorsOf(spec *corev1.PodSpec) []Selector {
	var selectors []Selector
	if len(spec.NodeSelector) > 0 {
		var term requirement.Set
		for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
			term = append(term, v1.Requirement{Key: key, Operator: v1.OpIn, Values: []string{spec.NodeSelector[key]}})
		}
		selectors = append(selectors, Selector{Source: "its node selector", Terms: []requirement.Set{term}, Declared: true})
	}
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		selectors = append(selectors, NewSelector("its node affinity", a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms...))
	}
	return selectors
}

// Feature passes the nodes that declare the named feature.
type Feature string

// Passing implements Filter.
func (f Feature) Passing(nodes Nodes) offering.TypeSet { return nodes.Declaring(string(f)) }

// HostPorts passes the nodes on which no daemon holds one of the ports.
type HostPorts []corev1.ContainerPort

// Passing implements Filter.
func (f HostPorts) Passing(nodes Nodes) offering.TypeSet {
	passing := nodes.All()
	for _, d := range nodes.Daemons() {
		if f.Conflict(d.Pod.Ports) {
			passing = passing.Without(d.Types)
		}
	}
	return passing
}

// Conflict reports whether one of the ports is held already.
func (f HostPorts) Conflict(held []corev1.ContainerPort) bool {
	for _, a := range f {
		for _, b := range held {
			sameAddress := a.HostIP == b.HostIP || a.HostIP == cluster.AnyAddress || b.HostIP == cluster.AnyAddress
			if sameAddress && a.HostPort == b.HostPort && a.Protocol == b.Protocol {
				return true
			}
		}
	}
	return false
}

package cluster

import (
	"maps"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// TopologyTermKind says whether a TopologyTerm attracts, repels or spreads the pods that it selects.
type TopologyTermKind uint8

// The kinds of TopologyTerm.
const (
	Affinity TopologyTermKind = iota
	AntiAffinity
	Spread
)

// TopologyTerm is one pod affinity term, anti-affinity term or spread constraint.
type TopologyTerm struct {
	Kind TopologyTermKind
	// Preferred is true if the scheduler may violate it. Weight ranks the preferred ones.
	Preferred   bool
	Weight      int32
	TopologyKey string
	Selector    PodSelector
	// Constraint is set if Kind is Spread.
	Constraint *corev1.TopologySpreadConstraint
}

// InverseAntiAffinity is a required anti-affinity term, with an ID that equal terms share.
type InverseAntiAffinity struct {
	ID   unique.Handle[string]
	Term *TopologyTerm
}

// PodSelector selects pods by namespace and label.
type PodSelector struct {
	// ID is equal for selectors that are written alike.
	ID     string
	Labels requirement.Set

	namespaces      []string
	namespaceLabels *requirement.Set
}

// Matches reports whether the pod is selected. namespaces holds the labels of each namespace.
func (s *PodSelector) Matches(p *Pod, namespaces map[string]map[string]string) bool {
	if !slices.Contains(s.namespaces, p.Namespace) {
		if s.namespaceLabels == nil {
			return false
		}
		labels, known := namespaces[p.Namespace]
		if !known {
			labels = map[string]string{corev1.LabelMetadataName: p.Namespace}
		}
		if !s.namespaceLabels.Matches(labels) {
			return false
		}
	}
	return s.Labels.Matches(p.Labels)
}

func topologyTermsOf(pod *corev1.Pod) []TopologyTerm {
	var terms []TopologyTerm
	add := func(kind TopologyTermKind, required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for i := range required {
			terms = append(terms, TopologyTerm{Kind: kind, TopologyKey: required[i].TopologyKey, Selector: selectorOf(pod, &required[i])})
		}
		for i := range preferred {
			t := &preferred[i].PodAffinityTerm
			terms = append(terms, TopologyTerm{Kind: kind, Preferred: true, Weight: preferred[i].Weight, TopologyKey: t.TopologyKey, Selector: selectorOf(pod, t)})
		}
	}
	if a := pod.Spec.Affinity; a != nil && a.PodAffinity != nil {
		add(Affinity, a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		add(AntiAffinity, a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	for i := range pod.Spec.TopologySpreadConstraints {
		c := &pod.Spec.TopologySpreadConstraints[i]
		selector := selectorOf(pod, &corev1.PodAffinityTerm{LabelSelector: c.LabelSelector, MatchLabelKeys: c.MatchLabelKeys})
		if len(selector.Labels) == 0 {
			selector = PodSelector{} // For spreading, kube-scheduler counts no pod under an empty selector.
		}
		terms = append(terms, TopologyTerm{Kind: Spread, Preferred: c.WhenUnsatisfiable == corev1.ScheduleAnyway, TopologyKey: c.TopologyKey, Selector: selector, Constraint: c})
	}
	return terms
}

func selectorOf(pod *corev1.Pod, t *corev1.PodAffinityTerm) PodSelector {
	if t.LabelSelector == nil {
		return PodSelector{}
	}
	s := PodSelector{Labels: labelRequirements(t.LabelSelector), namespaces: t.Namespaces}
	addOwnValues := func(keys []string, op v1.Operator) {
		for _, key := range keys {
			if value, ok := pod.Labels[key]; ok {
				s.Labels = append(s.Labels, v1.Requirement{Key: key, Operator: op, Values: []string{value}})
			}
		}
	}
	addOwnValues(t.MatchLabelKeys, v1.OpIn)
	addOwnValues(t.MismatchLabelKeys, v1.OpNotIn)

	var id strings.Builder
	id.Grow(64) // Room for a usual selector in one allocation.
	writeRequirements(&id, s.Labels)
	if t.NamespaceSelector != nil {
		s.namespaceLabels = new(labelRequirements(t.NamespaceSelector))
		id.WriteByte('&')
		writeRequirements(&id, *s.namespaceLabels)
	} else if len(s.namespaces) == 0 {
		s.namespaces = []string{pod.Namespace}
	}
	for _, ns := range s.namespaces {
		id.WriteByte('@')
		id.WriteString(ns)
	}
	s.ID = id.String()
	return s
}

func labelRequirements(s *metav1.LabelSelector) requirement.Set {
	set := make(requirement.Set, 0, len(s.MatchLabels)+len(s.MatchExpressions))
	for _, key := range slices.Sorted(maps.Keys(s.MatchLabels)) {
		set = append(set, v1.Requirement{Key: key, Operator: v1.OpIn, Values: []string{s.MatchLabels[key]}})
	}
	for _, e := range s.MatchExpressions {
		set = append(set, v1.Requirement{Key: e.Key, Operator: v1.Operator(e.Operator), Values: e.Values})
	}
	return set
}

func writeRequirements(id *strings.Builder, set requirement.Set) {
	for _, r := range set {
		id.WriteString(r.Key)
		id.WriteByte(' ')
		id.WriteString(string(r.Operator))
		for _, value := range r.Values {
			id.WriteByte(' ')
			id.WriteString(value)
		}
		id.WriteByte(';')
	}
}

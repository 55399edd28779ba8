package explain

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// idlePool returns the reason of a pool that launches nothing. It has the given step only if the pool is declared for such pods.
func idlePool(p *offering.Pool, pod *Pod, step Step, text string) Reason {
	template := &p.Spec.Template
	nodes := declaredNodes{taints: v1.CoreTaints(template.Spec.Taints), labels: cluster.OwnLabels(p.Name), requirements: requirement.ForTemplate(template)}
	maps.Copy(nodes.labels, template.Metadata.LabelSet())
	if pod.Constraints.Passing(nodes).Empty() {
		step = AtPool
	}
	return Reason{Step: step, Text: text}
}

// declaredNodes implements filter.Nodes from a pool's spec alone. They pass whatever the spec leaves open.
type declaredNodes struct {
	taints       []corev1.Taint
	labels       map[string]string
	requirements requirement.Set
}

func (declaredNodes) All() offering.TypeSet             { return offering.SingleIf(true) }
func (declaredNodes) Declaring(string) offering.TypeSet { return offering.SingleIf(true) }
func (declaredNodes) Daemons() []offering.Daemon        { return nil }
func (n declaredNodes) Taints() []corev1.Taint          { return n.taints }

func (n declaredNodes) Meeting(r v1.Requirement) offering.TypeSet {
	key := requirement.Canonical(r.Key)
	value, fixed := n.labels[key]
	required := slices.ContainsFunc(n.requirements, func(own v1.Requirement) bool { return own.Key == key })
	switch open := required || requirement.WellKnown(key) || key == offering.RevisionField; {
	case fixed || !open:
		return offering.SingleIf(requirement.Satisfies(r, value, fixed))
	case r.Operator == v1.OpIn:
		return offering.SingleIf(slices.ContainsFunc(r.Values, func(v string) bool { return n.requirements.Allows(key, v) }))
	}
	return offering.SingleIf(true)
}

package filter

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// Spec is what a pod asks of a node, whatever other pods are planned there.
type Spec struct {
	Taints    Taints
	Selectors []Selector
	Features  []string
	Ports     HostPorts
	// Devices is true if the pod requests an extended resource, and so asks for the opt-in types that have one.
	Devices bool
}

// Constraints runs the filters of a Spec, and remembers the answer for each target.
type Constraints struct {
	spec                 Spec
	filters              []Filter
	passing, purchasable typesByTarget
}

type typesByTarget map[*offering.Target]offering.TypeSet

// New returns the constraints of a spec. This is the one list of filters, in the order in which explanations try them.
func New(spec Spec) *Constraints {
	c := &Constraints{spec: spec, passing: typesByTarget{}, purchasable: typesByTarget{}}
	c.filters = append(c.filters, &c.spec.Taints)
	for i := range spec.Selectors {
		c.filters = append(c.filters, &spec.Selectors[i])
	}
	for _, name := range spec.Features {
		c.filters = append(c.filters, Feature(name))
	}
	if len(spec.Ports) > 0 {
		c.filters = append(c.filters, spec.Ports)
	}
	return c
}

// Filters returns the filters that a node must all pass.
func (c *Constraints) Filters() []Filter { return c.filters }

// Untolerated returns the first taint that keeps the pod away, or nil.
func (c *Constraints) Untolerated(taints []corev1.Taint) *corev1.Taint {
	return c.spec.Taints.Untolerated(taints)
}

// Passing returns those of the nodes that pass every filter.
func (c *Constraints) Passing(nodes Nodes) offering.TypeSet {
	passing := nodes.All()
	for _, f := range c.filters {
		passing = passing.And(f.Passing(nodes))
		if passing.Empty() {
			return nil
		}
	}
	return passing
}

// PassingAt is Passing for a target, from a cache.
func (c *Constraints) PassingAt(t *offering.Target) offering.TypeSet {
	types, known := c.passing[t]
	if !known {
		types = c.Passing(t)
		c.passing[t] = types
	}
	return types
}

// Purchasable returns the types that may be bought at the target for the pod. Every choice of a new node
// comes through here, so none is opt-in capacity that neither the pool nor the pod asks for.
func (c *Constraints) Purchasable(t *offering.Target) offering.TypeSet {
	types, known := c.purchasable[t]
	if !known {
		types = t.WithoutUnasked(c.PassingAt(t), c.Asked())
		c.purchasable[t] = types
	}
	return types
}

// Asked returns the opt-in capacity that the pod asks for.
func (c *Constraints) Asked() *catalog.OptedIn {
	var named requirement.Set
	for _, s := range c.spec.Selectors {
		if s.Declared {
			named = append(named, slices.Concat(s.Terms...).Filter(requirement.WellKnown)...)
		}
	}
	asked := catalog.OptedInByPod(named)
	asked.Devices = asked.Devices || c.spec.Devices
	return &asked
}

// RulesOut reports whether the template's taints or fixed labels alone refuse the pod. It is far cheaper than listing the template's targets.
func (c *Constraints) RulesOut(t *offering.Template) bool {
	for key, value := range t.Labels {
		if !c.permits(key, value) {
			return true
		}
	}
	return c.Untolerated(t.Taints) != nil
}

// permits reports whether a node that has the label could pass the selectors.
func (c *Constraints) permits(key, value string) bool {
	for _, s := range c.spec.Selectors {
		if !slices.ContainsFunc(s.Terms, func(term requirement.Set) bool { return term.Allows(key, value) }) {
			return false
		}
	}
	return true
}

// Targets returns the template's targets that are worth trying for the pod, which has topology constraints over the keys.
func (c *Constraints) Targets(t *offering.Template, topologyKeys []string) []*offering.Target {
	return t.Targets(func(key string) []cluster.PossibleValue {
		return c.valuesToTry(t, key, slices.Contains(topologyKeys, key))
	})
}

// valuesToTry returns values that the pool allows for a label that it leaves open: the one that it
// would take by itself, and those that the pod may need.
func (c *Constraints) valuesToTry(t *offering.Template, key string, isTopologyKey bool) []cluster.PossibleValue {
	onKey := func(k string) bool { return k == key }
	byPool := t.Requirements.Filter(onKey)
	var values []cluster.PossibleValue
	addIf := func(value string, ok bool) {
		v := cluster.PossibleValue{Value: value, Present: true}
		if ok && byPool.Allows(key, value) && !slices.Contains(values, v) {
			values = append(values, v)
		}
	}
	if byPool.Matches(nil) {
		values = append(values, cluster.PossibleValue{})
	} else {
		addIf(byPool.Pick(key))
	}
	all := byPool
	for _, s := range c.spec.Selectors {
		for _, term := range s.Terms {
			if byPod := term.Filter(onKey); len(byPod) > 0 {
				all = slices.Concat(all, byPod)
				addIf(slices.Concat(byPool, byPod).Pick(key))
			}
		}
	}
	if len(all) == len(byPool) && !isTopologyKey {
		return values
	}
	addIf(all.Pick(key))
	for _, r := range all {
		for _, value := range r.Values {
			useful := isTopologyKey || c.permits(key, value)
			addIf(value, useful && r.Operator == v1.OpIn)
		}
	}
	return values
}

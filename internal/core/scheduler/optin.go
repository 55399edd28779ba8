package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// findAsked notes what the pool buys for pods that ask for nothing themselves.
func (t *template) findAsked() {
	asked := catalog.AskedByPool(&t.Revision.Spec)
	// The controller refuses requirements that leave only opt-in capacity. Where it has a target all the same,
	// the pool was stored before that rule, and goes on buying the least that it needs.
	if t.pool.Status.Rollout.TargetRevision != "" {
		needed, _ := catalog.LeftToAsk(&t.Revision.Spec, t.Types)
		asked.Kinds |= needed
	}
	t.asked = asked
	t.askedTypes = t.every.filter(func(i int) bool { return asked.Unasked(t.machines[i].InstanceType, "") == 0 })
}

// askedByPool returns the machines that the pool buys at the site for any pod.
func (st *site) askedByPool() bitset {
	if st.outlet.capacityType == v1.CapacitySpot && st.template.asked.Kinds&catalog.Spot == 0 {
		return nil
	}
	return st.template.askedTypes
}

// asked returns what the pod asks for.
func (p *placement) asked() *catalog.Asked {
	var terms requirement.Set
	for _, c := range p.clauses {
		if c.declared {
			terms = append(terms, slices.Concat(c.terms...).Filter(requirement.WellKnown)...)
		}
	}
	devices := slices.ContainsFunc(p.extended, func(name corev1.ResourceName) bool { return !strings.HasPrefix(string(name), attachPrefix) })
	asked := catalog.AskedByPod(terms)
	asked.Devices = asked.Devices || devices
	return &asked
}

// unasked returns the kinds of a machine at the site that neither its pool nor the pod asks for.
func (st *site) unasked(machine int, byPod *catalog.Asked) catalog.OptIn {
	t, capacityType := st.template.machines[machine].InstanceType, st.outlet.capacityType
	return st.template.asked.Unasked(t, capacityType) & byPod.Unasked(t, capacityType)
}

// askedAmong returns those of the machines that may be bought at the site for the pod.
func (p *placement) askedAmong(st *site, machines bitset) bitset {
	byPool, byPod := machines.and(st.askedByPool()), p.asked()
	if byPod.Nothing() {
		return byPool
	}
	return byPool.or(machines.without(byPool).filter(func(i int) bool { return st.unasked(i, byPod) == 0 }))
}

// optIn says what to name where only opt-in capacity would take the pod.
func (q *inquiry) optIn() verdict {
	p, all := q.group.variant.placement, q.options
	if q.narrow(func(o option) bitset { return p.askedAmong(o.site, o.machines) }) {
		return q.variety()
	}
	type choice struct {
		kinds catalog.OptIn
		price float64
		*catalog.InstanceType
	}
	var choices []choice
	byPod := p.asked()
	for _, o := range all {
		for i := range o.machines.all() {
			choices = append(choices, choice{o.site.unasked(i, byPod), o.site.outlet.price[i], q.template.machines[i].InstanceType})
		}
	}
	nearest := slices.MinFunc(choices, func(a, b choice) int { return cmp.Or(a.kinds.Compare(b.kinds), cmp.Compare(a.price, b.price)) })
	var needs []string
	for _, a := range q.group.requests.Amounts() {
		if a.Name != corev1.ResourcePods && a.Value > 0 {
			needs = append(needs, describeAmount(a))
		}
	}
	text := fmt.Sprintf("in %s only opt-in capacity would do, such as %s (%s); ", q.pool, nearest.Shape.Name, nearest.kinds)
	if nearest.kinds&catalog.HighMemory != 0 && len(needs) > 0 {
		text = "needs " + strings.Join(needs, " and ") + "; " + text + "request less, or "
	}
	return verdict{atOptIn, text + "name " + nearest.kinds.Advice(nearest.InstanceType) + " in the pool's requirements or the pod's node selector"}
}

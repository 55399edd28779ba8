package scheduler

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// inquiry narrows a template's choices constraint by constraint, to find the one that leaves none.
type inquiry struct {
	*run
	template *template
	group    *group
	pool     string
	options  []option
}

func (q *inquiry) verdict() verdict {
	p := q.group.variant.placement
	if taint := p.untolerated(q.template.taints); taint != nil {
		return verdict{atTaint, fmt.Sprintf("%s has the taint %s; add a toleration", q.pool, taint.ToString())}
	}
	for _, st := range q.sitesFor(q.template, p, q.group.class.topologyKeys()) {
		q.options = append(q.options, option{st, st.outlet.sold})
	}
	if len(q.options) == 0 {
		return verdict{atTaint, fmt.Sprintf("the requirements of %s match no offering of its class's %s; loosen them, and check that the class's image runs on such types", q.pool, format.Count(len(q.template.Types), "instance type"))}
	}
	for _, check := range []func() verdict{q.labels, q.features, q.size, q.optIn, q.rules, q.supply} {
		if v := check(); v.text != "" {
			return v
		}
	}
	return verdict{atRule, fmt.Sprintf("%s cannot take it together with the other pods that its topology rules count; loosen those rules", q.pool)}
}

// narrow keeps the choices that keep returns, unless that is none. It reports whether any were.
func (q *inquiry) narrow(keep func(option) bitset) bool {
	var left []option
	for _, o := range q.options {
		if machines := keep(o).and(o.machines); !machines.empty() {
			left = append(left, option{o.site, machines})
		}
	}
	if len(left) > 0 {
		q.options = left
	}
	return len(left) > 0
}

// types counts the instance types that are left.
func (q *inquiry) types() string {
	var all bitset
	for _, o := range q.options {
		all = all.or(o.machines)
	}
	return format.Count(all.count(), "instance type")
}

func (q *inquiry) labels() verdict {
	for _, c := range q.group.variant.placement.clauses {
		if q.narrow(func(o option) bitset { return c.machinesAt(o.site) }) {
			continue
		}
		if c.unmet != "" {
			return verdict{atFailedMove, c.unmet}
		}
		if len(c.terms) == 0 {
			return verdict{atLabel, c.source + " has only empty terms, which match no node; fill them in"}
		}
		for _, req := range c.terms[0] {
			if q.narrow(func(o option) bitset { return o.site.machinesWith(req) }) {
				continue
			}
			text := fmt.Sprintf("%s needs %s, which none of %s in %s has", c.source, requirement.Describe(req), q.types(), q.pool)
			if len(c.terms) > 1 {
				text += fmt.Sprintf(", and %s fail too", format.Count(len(c.terms)-1, "alternative term"))
			}
			if requirement.WellKnown(req.Key) {
				return verdict{atLabel, text + "; widen the pool's requirements or change the pod"}
			}
			return verdict{atLabel, text + "; give the pool the label or change the pod"}
		}
	}
	return verdict{}
}

func (q *inquiry) features() verdict {
	for _, feature := range q.group.variant.placement.features {
		if !q.narrow(func(option) bitset { return q.template.machinesDeclaring(feature) }) {
			return verdict{atFeature, fmt.Sprintf("needs the node feature %s, which none of %s in %s declares; use an image with a newer kubelet, "+
				"or set kubelet.featureGates or declaredFeatures in its class", feature, q.types(), q.pool)}
		}
	}
	for i, d := range q.daemons() {
		if portsClash(q.group.class.pod.Ports, d.Ports) && !q.narrow(func(o option) bitset { return o.machines.without(o.site.daemons[i].machines) }) {
			return verdict{atFeature, fmt.Sprintf("DaemonSet %s holds its host port on all %s in %s; use another port", d.Key(), q.types(), q.pool)}
		}
	}
	return verdict{}
}

func (q *inquiry) size() verdict {
	if !q.narrow(func(o option) bitset { return o.site.viable }) {
		return verdict{atSize, fmt.Sprintf("DaemonSets alone overfill all %s in %s; allow larger types", q.types(), q.pool)}
	}
	requests := &q.group.requests
	if q.narrow(func(o option) bitset {
		return o.machines.filter(func(i int) bool { return o.site.room[i].Fits(requests) })
	}) {
		return q.variety()
	}
	var room, capacity cluster.Resources
	for _, o := range q.options {
		for i := range o.machines.all() {
			room, capacity = room.Max(o.site.room[i]), capacity.Max(q.template.machines[i].capacity)
		}
	}
	var all []string
	for _, a := range requests.Amounts() {
		most, has := room.Get(a.Name), capacity.Get(a.Name)
		switch need := "needs " + describeAmount(a); {
		case a.Value <= most && a.Name != corev1.ResourcePods:
			all = append(all, describeAmount(a))
		case a.Value <= most:
		case has == 0 && most == 0:
			return verdict{atSize, fmt.Sprintf("%s, which none of %s in %s has; allow types that do", need, q.types(), q.pool)}
		case has > 0 && a.Value > has:
			return verdict{atSize, fmt.Sprintf("%s; the largest type in %s has %s; request less or allow larger types", need, q.pool, roughly(a.Name, has))}
		default:
			return verdict{atSize, fmt.Sprintf("%s; the largest type in %s has %s left after system reserves and DaemonSets; request less or allow larger types", need, q.pool, roughly(a.Name, most))}
		}
	}
	return verdict{atSize, fmt.Sprintf("needs %s, which none of %s in %s has together; request less or allow larger types", strings.Join(all, " and "), q.types(), q.pool)}
}

func describeAmount(a cluster.Amount) string {
	amount := cluster.Quantity(a.Name, a.Value).String()
	switch driver, attach := strings.CutPrefix(string(a.Name), attachPrefix); {
	case attach:
		return amount + " volumes of " + driver
	case a.Name == corev1.ResourceCPU && a.Value == 1000:
		return "1 CPU"
	case a.Name == corev1.ResourceCPU:
		return amount + " CPUs"
	}
	return amount + " of " + string(a.Name)
}

// roughly writes an amount, rounding bytes down to whole MiB.
func roughly(name corev1.ResourceName, value int64) string {
	if name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage {
		value &^= 1<<20 - 1
	}
	return cluster.Quantity(name, value).String()
}

func (q *inquiry) variety() verdict {
	for _, m := range q.template.minimums {
		most := 0
		for _, o := range q.options {
			values := map[string]bool{}
			for i := range o.machines.all() {
				if value, ok := q.template.machines[i].Labels[m.key]; ok {
					values[value] = true
				}
			}
			most = max(most, len(values))
		}
		if most < m.values {
			return verdict{atSize, fmt.Sprintf("%s asks for %d values of %s, and the %s that could hold it span %d; lower minValues or allow more types", q.pool, m.values, m.key, q.types(), most)}
		}
	}
	return verdict{}
}

func (q *inquiry) rules() verdict {
	g := q.group
	for i := range g.rules {
		rule := &g.rules[i]
		if q.narrow(func(o option) bitset { return q.obeying(rule, o) }) {
			continue
		}
		key := rule.tally.topology.key
		o := q.options[0]
		_, labelled := o.site.label(slices.Collect(o.machines.all())[0], key)
		var text string
		switch {
		case !labelled:
			text = fmt.Sprintf("its topology key %s is on no node of %s; give the pool that label", key, q.pool)
		case rule.kind == cluster.Spread:
			text = fmt.Sprintf("its spread over %s would exceed maxSkew %d in every domain that %s offers it (%s); allow more domains, or use ScheduleAnyway",
				key, rule.maxSkew, q.pool, rule.describeCounts())
		case rule.kind == cluster.Affinity:
			text = fmt.Sprintf("its pod affinity over %s matches %s, and a new node of %s would be beside none; start such a pod or make room beside one",
				key, format.Count(int(rule.tally.sum), "pod"), q.pool)
		case rule.tally.repels:
			text = fmt.Sprintf("the anti-affinity of %s over %s keeps it out of every domain that %s offers it; allow more domains", format.Count(int(rule.tally.sum), "other pod"), key, q.pool)
		default:
			text = fmt.Sprintf("its anti-affinity over %s matches %s, in every domain that %s offers it; allow more domains, or make the rule preferred",
				key, format.Count(int(rule.tally.sum), "pod"), q.pool)
		}
		return verdict{atRule, text}
	}
	return verdict{}
}

func (q *inquiry) obeying(rule *rule, o option) bitset {
	asked, obeys := false, false
	byType := rule.tally.byType()
	return o.machines.filter(func(i int) bool {
		if byType || !asked {
			h := q.draft(offer{site: o.site, machine: i})
			q.countDaemons(h, 1)
			asked, obeys = true, q.group.obeys(rule, h)
			q.countDaemons(h, -1)
		}
		return obeys
	})
}

func (r *rule) describeCounts() string {
	const shown = 6
	var parts []string
	for value, d := range r.tally.topology.domains {
		if r.tally.scope.members.at(d) > 0 {
			parts = append(parts, fmt.Sprintf("%s has %d", value, r.tally.at(d)))
		}
	}
	slices.Sort(parts)
	if len(parts) > shown {
		parts = append(parts[:shown], fmt.Sprintf("%d more", len(parts)-shown))
	}
	if int32(len(parts)) < r.minDomains {
		parts = append(parts, fmt.Sprintf("minDomains is %d", r.minDomains))
	}
	return strings.Join(parts, ", ")
}

// supply finds what keeps a pool from launching a node that would do.
func (q *inquiry) supply() verdict {
	p := q.template.pool
	if p.BackedOff != "" {
		return verdict{atLaunch, fmt.Sprintf("launches of %s are paused after failures (%s); they are tried again by themselves", q.pool, p.BackedOff)}
	}
	where := func(keep func(*site) bool) func(option) bitset {
		return func(o option) bitset { return o.machines.filter(func(int) bool { return keep(o.site) }) }
	}
	if !q.narrow(where(func(st *site) bool { return !slices.Contains(p.avoided, st.outlet.zone) })) {
		return verdict{atOffering, fmt.Sprintf("%s avoids every zone that would do (%s); stop avoiding one", q.pool, strings.Join(p.avoided, ", "))}
	}
	if !q.narrow(func(o option) bitset { return o.site.outlet.available }) || !q.narrow(where(func(st *site) bool { return q.hasSlot(st.outlet) })) {
		return verdict{atOffering, fmt.Sprintf("EC2 is out of all %s of %s that would do; it is asked again shortly, and more types or zones would help", q.types(), q.pool)}
	}
	if v := q.variety(); v.text != "" {
		return verdict{atOffering, v.text}
	}
	if v := q.limit(p.limits, q.pool); v.text != "" {
		return v
	}
	return q.limit(q.limits, "the cluster")
}

func (q *inquiry) limit(ls limits, owner string) verdict {
	for i, l := range ls {
		within := func(o option) bitset {
			return o.machines.filter(func(m int) bool { return ls[i:i+1].exceeded(&q.template.machines[m].capacity, q.Surge) == nil })
		}
		if !q.narrow(within) || q.variety().text != "" {
			return verdict{atLimit, fmt.Sprintf("%s has a limit of %s for %s, and %s is in use or planned; raise limits.%s",
				owner, roughly(l.name, l.max), l.name, roughly(l.name, l.used), l.name)}
		}
	}
	return verdict{}
}

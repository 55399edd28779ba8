package scheduler

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// site is everything about a new node but its instance type: a template, an outlet, and
// values for the labels that the pool leaves open.
type site struct {
	id       int
	template *template
	outlet   *outlet
	chosen   choice
	labels   map[string]string
	daemons  []siteDaemon
	// room is what each machine has left after its DaemonSets, and viable those that hold them.
	room   []cluster.Resources
	viable bitset
}

type siteDaemon struct {
	*daemon
	machines bitset
}

// choice holds values for a template's open labels.
type choice struct {
	id     string
	labels map[string]string
}

type siteKey struct {
	outlet *outlet
	choice string
}

// unnamed stands for the name of a node that does not exist yet. No selector can hold it.
const unnamed = "(new node)"

func (s *Scheduler) site(t *template, o *outlet, c choice) *site {
	key := siteKey{o, c.id}
	if st := t.sites[key]; st != nil {
		return st
	}
	s.siteCount++
	st := &site{id: s.siteCount, template: t, outlet: o, chosen: c, labels: maps.Clone(t.labels), room: make([]cluster.Resources, len(t.machines))}
	maps.Copy(st.labels, o.labels)
	maps.Copy(st.labels, c.labels)
	st.labels[corev1.LabelHostname], st.labels[nodeNameField] = unnamed, unnamed
	st.labels[revisionField] = t.Revision.Name
	for i := range t.machines {
		st.room[i] = t.machines[i].allocatable
	}
	for _, d := range s.daemons() {
		// A DaemonSet that asks for a device cannot run where there is none, and reserves nothing there.
		machines := d.placement.matchingAt(st).filter(func(i int) bool {
			return !slices.ContainsFunc(d.Requests.Extended, func(a cluster.Amount) bool { return t.machines[i].allocatable.Get(a.Name) == 0 })
		})
		st.daemons = append(st.daemons, siteDaemon{d, machines})
		for i := range machines.all() {
			st.room[i].Add(&d.Requests, -1)
		}
	}
	st.viable = o.sold.filter(func(i int) bool {
		room := &st.room[i]
		return min(room.CPU, room.Memory, room.Pods, room.Storage) >= 0
	})
	t.sites[key] = st
	return st
}

// label returns a label of a new node of the machine.
func (st *site) label(machine int, key string) (string, bool) {
	key = requirement.Canonical(key)
	if value, ok := st.labels[key]; ok {
		return value, true
	}
	value, ok := st.template.machines[machine].Labels[key]
	return value, ok
}

// machinesWith returns the machines whose nodes would meet the requirement here.
func (st *site) machinesWith(r v1.Requirement) bitset {
	if requirement.OfType(r.Key) {
		return st.template.machinesWith(r)
	}
	if value, present := st.labels[requirement.Canonical(r.Key)]; requirement.Holds(r, value, present) {
		return st.template.every
	}
	return nil
}

// sitesFor returns the sites of a template that are worth trying for pods with the placement
// and with rules over the topology keys.
func (s *Scheduler) sitesFor(t *template, p *placement, topologyKeys []string) []*site {
	const mostChoices = 64
	s.build(t)
	choices := []choice{{}}
	for _, key := range t.open {
		var grown []choice
		for _, v := range openValues(t, key, p, slices.Contains(topologyKeys, key)) {
			for _, c := range choices {
				if v.Present {
					labels := map[string]string{key: v.Value}
					maps.Copy(labels, c.labels)
					c = choice{c.id + key + "=" + v.Value + ",", labels}
				}
				grown = append(grown, c)
			}
		}
		choices = grown[:min(len(grown), mostChoices)]
	}
	var sites []*site
	for _, c := range choices {
		for _, o := range t.outlets {
			sites = append(sites, s.site(t, o, c))
		}
	}
	return sites
}

// openValues returns values that the pool allows for an open label: the one it would take by
// itself, and those that the pod may need.
func openValues(t *template, key string, p *placement, isTopology bool) []cluster.PossibleValue {
	onKey := func(k string) bool { return k == key }
	pool := t.requirements.Filter(onKey)
	var values []cluster.PossibleValue
	add := func(value string, present bool) {
		if v := (cluster.PossibleValue{Value: value, Present: present}); present && pool.Allows(key, value) && !slices.Contains(values, v) {
			values = append(values, v)
		}
	}
	if pool.Matches(nil) {
		values = append(values, cluster.PossibleValue{})
	} else {
		add(pool.Pick(key))
	}
	all := pool
	for _, c := range p.clauses {
		for _, term := range c.terms {
			if term = term.Filter(onKey); len(term) > 0 {
				all = slices.Concat(all, term)
				add(slices.Concat(pool, term).Pick(key))
			}
		}
	}
	if len(all) > len(pool) || isTopology {
		add(all.Pick(key))
		for _, r := range all {
			for _, value := range r.Values {
				add(value, r.Operator == v1.OpIn && (isTopology || p.permits(key, value)))
			}
		}
	}
	return values
}

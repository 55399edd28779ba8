package scheduler

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// standIns returns a group that holds room in a pool for pods that do not exist.
func (s *Scheduler) standIns(p *pool, count int, requests cluster.Resources) *group {
	requests.Pods = 1
	var names []corev1.ResourceName
	for _, a := range requests.Extended {
		names = append(names, a.Name)
	}
	c := p.spare[fmt.Sprint(names)]
	if c == nil {
		pod := &corev1.Pod{Spec: corev1.PodSpec{NodeSelector: map[string]string{v1.LabelNodePool: p.Name}}}
		for _, t := range p.templates {
			for _, taint := range slices.Concat(t.taints, p.undeclaredTaints()) {
				pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists})
			}
		}
		c = &class{
			pod: cluster.NewPod(pod), extended: names, ladder: []preferences{0}, variants: map[preferences]*variant{},
			required: placement{clauses: s.standInClauses(pod), tolerations: pod.Spec.Tolerations},
		}
		p.spare[fmt.Sprint(names)] = c
	}
	g := &group{class: c, requests: requests, size: count, spare: true}
	g.insistOn(0)
	return g
}

// keepMinimum opens nodes until the pool has enough, and as many zones as asked.
func (r *run) keepMinimum(p *pool, nodes, zones int) {
	for p.nodes < nodes {
		if !r.openEmpty(p, false) {
			r.fallShort(p, fmt.Sprintf("has %d of its minNodes of %d", p.nodes, p.Spec.MinNodes), r.standIns(p, 1, cluster.Resources{}))
			return
		}
	}
	for p.zonesInUse() < zones {
		mark := r.mark()
		if !r.openEmpty(p, true) {
			return // Spreading is an aim, and no reason to keep a node that nothing could replace.
		}
		if r.NoLaunch {
			r.rollback(mark)
			r.shortfalls = append(r.shortfalls, Shortfall{p.Name, fmt.Sprintf("pool %s spreads its minNodes over %d zones", p.Name, zones)})
			return
		}
	}
}

func (p *pool) zonesInUse() int {
	n := 0
	for zone, nodes := range p.anchored {
		if nodes > 0 && zone != "" {
			n++
		}
	}
	return n
}

// spreadsTo reports whether a node in the zone would add one that the pool's minNodes should span.
func (p *pool) spreadsTo(zone string) bool {
	return p.anchored[zone] == 0 && p.zonesInUse() < int(p.Spec.MinNodes)
}

// openEmpty opens the pool's cheapest node in its emptiest zone. With newZone, only in one that adds to its spread.
func (r *run) openEmpty(p *pool, newZone bool) bool {
	if r.NoLaunch && !newZone {
		return false
	}
	g := r.standIns(p, 1, cluster.Resources{})
	for _, in := range r.stages {
		l := r.laneOf(g, in)
		if l == nil {
			continue
		}
		var best offer
		crowd := func(o offer) int { return p.zones[o.site.outlet.zone] }
		for _, option := range l.options {
			o, ok := cheapest(option.site, r.holding(option.site, option.machines, &g.requests))
			if ok && r.usable(o.site) && (!newZone || p.spreadsTo(o.site.outlet.zone)) &&
				(best.site == nil || crowd(o) < crowd(best) || crowd(o) == crowd(best) && o.price < best.price) {
				best = o
			}
		}
		if best.site != nil {
			h := r.open(best)
			h.standIn = g.variant.placement
			return true
		}
	}
	return false
}

// keepHeadroom finds room for the pool's stand-ins, on any of its nodes that stay.
func (r *run) keepHeadroom(p *pool) {
	headroom := p.Spec.Headroom
	if headroom == nil {
		return
	}
	var hosts []*host
	for _, h := range r.hosts {
		if h.pool == p && !h.gone {
			hosts = append(hosts, h)
		}
	}
	groups := []*group{r.standIns(p, int(headroom.Slots), cluster.NewResources(headroom.Requests))}
	if headroom.Percent > 0 {
		if d := demandOn(hosts); d.Pods > 0 {
			count := (d.Pods*int64(headroom.Percent) + 99) / 100
			groups = append(groups, r.standIns(p, int(count), cluster.Resources{CPU: d.CPU / d.Pods, Memory: d.Memory / d.Pods}))
		}
	}
	groups = largestFirst(groups)
	r.place(groups, hosts)
	if i := slices.IndexFunc(groups, func(g *group) bool { return g.left() > 0 }); i >= 0 {
		r.fallShort(p, fmt.Sprintf("has room for %d of the %d pods of its headroom", groups[i].placed, groups[i].size), groups[i])
	}
}

// demandOn returns what the movable pods on the hosts request, those planned included.
func demandOn(hosts []*host) cluster.Resources {
	var demand cluster.Resources
	for _, h := range hosts {
		if h.node != nil {
			if h.movable == nil {
				h.movable = &cluster.Resources{}
				for _, p := range h.node.Movable() {
					h.movable.Add(&p.Requests, 1)
				}
			}
			demand.Add(h.movable, 1)
		}
		demand.Add(&h.load, 1)
	}
	return demand
}

func (r *run) fallShort(p *pool, lack string, g *group) {
	reason := "pool " + p.Name + " " + lack
	if !r.NoLaunch {
		reason += ": " + r.verdictOn(p, g).text
	}
	r.shortfalls = append(r.shortfalls, Shortfall{p.Name, reason})
}

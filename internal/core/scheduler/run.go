package scheduler

import (
	"cmp"
	"math"
	"slices"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// run is one question put to the scheduler.
type run struct {
	*Scheduler
	Request
	groups []*group
	// firstNew indexes the first host that the run opened.
	firstNew int
	// receivers are the existing hosts that may take pods.
	receivers []*host
	// exact holds the tallies of spread rules that were judged without foresight. A new node
	// must not bring them a domain that they did not count on.
	exact []*tally
	// probing lifts MaxNodes, to learn whether it alone stands in a pod's way.
	probing    bool
	overLimit  bool
	shortfalls []Shortfall
	stopped    map[*class][]stoppage
}

func (r *run) opened() []*host { return r.hosts[r.firstNew:] }

// placeAll gives each group a place, dropping its preferences rung by rung until one is found.
// Foresight goes only after that, when most of the new nodes are known. Last, keepAhead sees to minNodes and headroom.
func (r *run) placeAll(keepAhead func()) {
	for rung := 0; ; rung++ {
		active := r.active(func(c *class) (preferences, bool) {
			if rung >= len(c.ladder) || c.ladder[rung]&c.foresight != c.foresight {
				return 0, false
			}
			return c.ladder[rung], true
		})
		if len(active) == 0 {
			break
		}
		r.placeWithPromises(active)
	}
	r.placeExactly(keepAhead)
	r.fitStragglers()
}

// fitStragglers gives existing hosts a last try with the pods that wait for others, which may have been placed since.
func (r *run) fitStragglers() {
	stragglers := r.active(func(*class) (preferences, bool) { return 0, true })
	r.fit(slices.DeleteFunc(stragglers, func(g *group) bool { return !g.waits() }), r.receivers)
}

// active returns the groups that are waiting and have a rung, set to it.
func (r *run) active(rung func(*class) (preferences, bool)) []*group {
	var active []*group
	for _, g := range r.groups {
		if kept, ok := rung(g.class); ok && g.left() > 0 && g.class.obstacle == "" && !g.refused {
			g.insistOn(kept)
			active = append(active, g)
		}
	}
	return active
}

// placeExactly spreads over the domains that have nodes, as kube-scheduler does. If a node that is
// opened later adds a domain and so breaks a skew, those pods wait for the next pass.
func (r *run) placeExactly(keepAhead func()) {
	active := r.active(func(c *class) (preferences, bool) { return 0, c.foresight != 0 })
	for mark := r.mark(); ; r.shortfalls = nil {
		r.placeWithPromises(active)
		if keepAhead(); len(active) == 0 {
			return
		}
		var skewed []*group
		for _, h := range r.hosts {
			for _, guest := range h.guests {
				if guest.step >= mark && slices.Contains(active, guest.group) && guest.group.skewed(h) {
					skewed = append(skewed, guest.group)
				}
			}
		}
		if len(skewed) == 0 {
			return
		}
		r.rollback(mark)
		active = slices.DeleteFunc(active, func(g *group) bool { return slices.Contains(skewed, g) })
	}
}

func (g *group) skewed(h *host) bool {
	return slices.ContainsFunc(g.rules, func(r rule) bool {
		d := r.tally.topology.of(h)
		return r.kind == cluster.Spread && r.self && r.tally.at(d)-r.lowest(d) > r.maxSkew
	})
}

// placeWithPromises places the groups, and starts again with lower promises where one was broken.
func (r *run) placeWithPromises(groups []*group) {
	const attempts = 3
	for _, g := range groups {
		for _, rule := range g.rules {
			if rule.kind == cluster.Spread && !rule.foresight && !slices.Contains(r.exact, rule.tally) {
				r.exact = append(r.exact, rule.tally)
			}
		}
	}
	rules, waiting := promisable(groups)
	most := make([]int32, len(rules))
	for i := range most {
		most[i] = math.MaxInt32
	}
	for attempt, mark := 1, r.mark(); ; attempt++ {
		levels := make([]int32, len(rules))
		for i, rule := range rules {
			rule.promiseUpTo(most[i], waiting[rule.tally])
			levels[i] = rule.tally.promise.level
		}
		r.place(groups, r.receivers)
		kept := true
		for i, rule := range rules {
			if rule.tally.promise = (promise{}); rule.reached() < levels[i] {
				most[i], kept = rule.reached(), false
			}
		}
		if kept {
			break
		}
		r.rollback(mark)
		if attempt == attempts {
			rules = nil
		}
	}
	r.refuse(groups)
}

// place tries existing hosts, and then new nodes stage by stage.
func (r *run) place(groups []*group, hosts []*host) {
	r.fit(groups, hosts)
	if r.NoLaunch {
		return
	}
	for i := 0; i < len(r.stages) && anyLeft(groups); i++ {
		if r.packStage(groups, r.stages[i]) && slices.ContainsFunc(groups, func(g *group) bool { return g.left() > 0 && g.waits() }) {
			r.fit(groups, hosts)
			i = -1
		}
	}
	for anyLeft(groups) && r.squeeze(groups) {
		r.fit(groups, hosts)
	}
}

func anyLeft(groups []*group) bool {
	return slices.ContainsFunc(groups, func(g *group) bool { return g.left() > 0 })
}

// packStage packs lane after lane, the narrowest first, since the others can fill its gaps.
// It reports whether it placed any pod.
func (r *run) packStage(groups []*group, in stage) bool {
	var lanes []*lane
	var byLane map[*lane][]*group
	var last *variant
	var l *lane
	for _, g := range groups {
		if g.left() == 0 || g.roomOnly {
			continue
		}
		if g.variant != last {
			last, l = g.variant, r.laneOf(g, in)
		}
		if l == nil {
			continue
		}
		if byLane == nil {
			byLane = map[*lane][]*group{}
		}
		if byLane[l] == nil {
			lanes = append(lanes, l)
		}
		byLane[l] = append(byLane[l], g)
	}
	slices.SortStableFunc(lanes, func(a, b *lane) int {
		return cmp.Or(cmp.Compare(len(b.extended), len(a.extended)), cmp.Compare(a.breadth, b.breadth))
	})
	before := r.mark()
	for _, l := range lanes {
		r.pack(l, byLane[l])
	}
	return r.mark() > before
}

// fit puts pods on hosts that have room for them, first come first served.
func (r *run) fit(groups []*group, hosts []*host) {
	if len(groups) == 0 || len(hosts) == 0 {
		return
	}
	// Most hosts are too full for even the smallest pod.
	cpu, memory := int64(math.MaxInt64), int64(math.MaxInt64)
	for _, g := range groups {
		cpu, memory = min(cpu, g.requests.CPU), min(memory, g.requests.Memory)
	}
	roomy := r.roomy[:0]
	for _, h := range hosts {
		if cpu <= max(h.free.CPU, 0) && memory <= max(h.free.Memory, 0) {
			roomy = append(roomy, h)
		}
	}
	r.roomy = roomy
	for again := len(roomy) > 0; again; {
		before, waiting := r.mark(), false
		for _, g := range groups {
			r.fitGroup(g, roomy)
			waiting = waiting || g.left() > 0 && g.waits()
		}
		again = waiting && r.mark() > before
	}
}

func (r *run) fitGroup(g *group, hosts []*host) {
	for _, h := range hosts {
		if g.left() == 0 {
			return
		}
		if g.requests.CPU > max(h.free.CPU, 0) || g.requests.Memory > max(h.free.Memory, 0) || g.roomOnly && h.node == nil {
			continue
		}
		if r.settle(h); h.free.Fits(&g.requests) && g.admits(h) && g.variant.placement.accepts(h) {
			r.take(g, h, g.left())
		}
	}
}

// refuse ends the search for groups that a launch would serve, where the request rules it out.
// Their preferences are not given up to save a node.
func (r *run) refuse(groups []*group) {
	if !r.NoLaunch && (r.MaxNodes <= 0 || len(r.opened()) < r.MaxNodes) {
		return
	}
	r.probing = true
	for _, g := range groups {
		g.refused = g.left() > 0 && (r.NoLaunch && len(g.class.ladder) == 1 || r.launchable(g))
	}
	r.probing = false
}

func (r *run) launchable(g *group) bool {
	return slices.ContainsFunc(r.stages, func(in stage) bool {
		l := r.laneOf(g, in)
		if l == nil {
			return false
		}
		l.survey()
		return slices.ContainsFunc(l.frontier, func(c *candidate) bool {
			return c.room.Fits(&g.requests) && r.usable(c.site) && r.affords(c.site.template.pool, &c.charge) && r.welcomes(c.offer, g)
		})
	})
}

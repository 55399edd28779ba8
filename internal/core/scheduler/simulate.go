package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// New returns a scheduler in which what Provision would place already has its room.
func New(snapshot *cluster.Snapshot, now time.Time) *Scheduler {
	s := newScheduler(snapshot, now)
	s.provision(nil)
	s.commit()
	s.simulated = map[*cluster.Pod]*class{}
	return s
}

// commit makes the journal final. Stand-ins leave, since each simulation finds room for them anew.
func (s *Scheduler) commit() {
	s.committed.add(s.journal)
	for _, step := range s.journal {
		h := step.host
		h.guests = slices.DeleteFunc(h.guests, func(g guest) bool {
			if g.group.spare {
				g.group.occupy(h, -g.count)
			}
			return g.group.spare
		})
		for i := range h.guests {
			h.guests[i].step = -1
		}
	}
	s.journal = s.journal[:0]
}

// Simulate plans for the removal of some nodes, and leaves the scheduler as it was.
// The plan holds only their pods, and only the new nodes that those pods, minNodes and headroom need.
func (s *Scheduler) Simulate(req Request) Plan {
	defer s.rollback(0)
	r := &run{Scheduler: s, Request: req, firstNew: len(s.hosts)}
	var removed []*host
	var entries []entry
	for _, n := range req.Remove {
		if h := s.hostOf[n]; h != nil && !h.gone && !slices.Contains(removed, h) {
			removed = append(removed, h)
			for _, p := range append(n.Movable(), h.planned()...) {
				entries = append(entries, entry{p, task{running: true}})
			}
		}
	}
	r.groups = s.groupsOf(entries)
	for _, g := range r.groups {
		g.waiveBroken(req.NoLaunch)
	}
	had := s.minimums()
	for _, h := range removed {
		s.remove(h)
	}
	s.landing = s.landing[:0]
	for _, h := range s.fullestFirst {
		if len(entries) > 0 && h.landing && !h.gone && (req.Avoid == nil || !req.Avoid(h.node)) {
			s.landing = append(s.landing, h)
		}
	}
	r.receivers = s.landing
	r.placeAll(func() { r.keepAhead(had) })
	return r.simulated(removed)
}

// extent is a number of nodes and of the zones that they are in.
type extent struct{ nodes, zones int }

// minimums returns, for each pool, as much of its minNodes as it has.
func (s *Scheduler) minimums() []extent {
	had := make([]extent, len(s.pools))
	for i, p := range s.pools {
		if least := int(p.Spec.MinNodes); least > 0 {
			had[i] = extent{min(least, p.nodes), min(least, p.zonesInUse())}
		}
	}
	return had
}

// keepAhead restores minNodes and headroom in the pools that lost a node or took a pod.
func (r *run) keepAhead(had []extent) {
	changed := r.mark()
	for i, p := range r.pools {
		idle := !p.KeepsSpareCapacity() || p.Closing()
		if !idle && slices.ContainsFunc(r.journal[:changed], func(s step) bool { return s.host.pool == p }) {
			r.keepMinimum(p, had[i].nodes, had[i].zones)
			r.keepHeadroom(p)
		}
	}
}

// outcome is what Apply needs to repeat a simulation.
type outcome struct {
	removed []*host
	opened  []offer
}

func (r *run) simulated(removed []*host) Plan {
	if r.overspent() {
		return r.tooDear()
	}
	plan := r.plan()
	// A saving that only an unbalanced pool would make is none.
	if r.overspent() {
		return r.tooDear()
	}
	plan.outcome = &outcome{removed: removed}
	for _, h := range r.opened() {
		plan.outcome.opened = append(plan.outcome.opened, h.offer)
	}
	return plan
}

func (r *run) overspent() bool { return r.MaxPrice > 0 && r.spent() > r.MaxPrice*(1+1e-9) }

func (r *run) tooDear() Plan {
	var plan Plan
	reason := fmt.Sprintf("new nodes would cost $%.4f an hour, and at most $%.4f is worth it", r.spent(), r.MaxPrice)
	for _, h := range r.opened() {
		pods := h.planned()
		for _, p := range pods {
			plan.Pending = append(plan.Pending, Pending{Pod: p, Reason: reason})
		}
		if len(pods) == 0 {
			plan.Shortfalls = append(plan.Shortfalls, Shortfall{h.pool.Name, "to keep the minNodes and headroom of pool " + h.pool.Name + ", " + reason})
		}
	}
	return plan
}

// Apply makes later simulations start from the result of a plan that Simulate returned.
// No other plan may have been applied since.
func (s *Scheduler) Apply(plan Plan) {
	if plan.outcome == nil {
		return
	}
	var entries []entry
	for _, h := range plan.outcome.removed {
		s.remove(h)
	}
	for _, p := range plan.Placed {
		entries = append(entries, entry{p.Pod, task{promised: s.hostOf[p.Node]}})
	}
	for i, o := range plan.outcome.opened {
		h := s.open(o)
		for _, p := range plan.Nodes[i].Pods {
			entries = append(entries, entry{p, task{promised: h}})
		}
	}
	for _, g := range s.groupsOf(entries) {
		g.insistOn(0)
		s.put(g, g.promised, g.size)
	}
	s.commit()
}

// Receives reports whether pods that are not on the node yet are planned to go there.
func (s *Scheduler) Receives(n *cluster.Node) bool {
	h := s.hostOf[n]
	return h != nil && len(h.guests) > 0
}

package scheduler

import "slices"

// step is one change to the scheduler's state. Trials and simulations are undone step by step.
type step struct {
	kind stepKind
	host *host
	// was is the offer of a host before it was resized.
	was *offer
}

type stepKind uint8

const (
	putPods stepKind = iota
	openHost
	removeHost
	resizeHost
)

// put plans the next pods of the group on the host.
func (s *Scheduler) put(g *group, h *host, count int) {
	h.guests = append(h.guests, guest{g, g.variant.placement, g.placed, count, s.mark()})
	h.ports = append(h.ports, g.class.pod.Ports...)
	g.occupy(h, count)
	s.journal = append(s.journal, step{kind: putPods, host: h})
}

func (g *group) occupy(h *host, count int) {
	g.placed += count
	h.free.Add(&g.requests, -int64(count))
	h.load.Add(&g.requests, int64(count))
	for _, t := range g.counted {
		t.count(h, int32(count))
	}
}

// open adds a new node of the offer.
func (s *Scheduler) open(o offer) *host {
	h := &host{id: int32(len(s.hosts))}
	h.become(o)
	h.pinned = h.pool.belowMinimum() || h.pool.spreadsTo(h.zone())
	s.hosts = append(s.hosts, h)
	s.buy(h, 1)
	s.journal = append(s.journal, step{kind: openHost, host: h})
	return h
}

func (s *Scheduler) buy(h *host, n int32) {
	s.enrol(h, n)
	s.charge(h.pool, &h.charge, int64(n))
	if id := h.site.outlet.reservation; id != "" {
		s.reserved[id] += int(n)
	}
}

// enrol makes the host part of its pool and its domains, or with -1 takes it out.
func (s *Scheduler) enrol(h *host, n int32) {
	for _, sc := range s.scopes {
		sc.enrol(h, n)
	}
	s.countDaemons(h, n)
	if h.pool != nil {
		h.pool.nodes += int(n)
		h.pool.zones[h.likelyZone()] += int(n)
		if h.node != nil || h.pinned {
			h.pool.anchored[h.zone()] += int(n)
		}
	}
}

func (s *Scheduler) countDaemons(h *host, n int32) {
	for _, t := range s.daemonTallies {
		t.count(h, n*s.awaitedIn(t, h))
	}
}

// resize gives a new host another offer of its template.
func (s *Scheduler) resize(h *host, o offer) {
	s.journal = append(s.journal, step{kind: resizeHost, host: h, was: new(h.offer)})
	s.exchange(h, o)
}

func (s *Scheduler) exchange(h *host, o offer) {
	s.buy(h, -1)
	h.become(o)
	s.buy(h, 1)
}

// remove takes an existing host and its pods out of the cluster. It still counts against limits.
func (s *Scheduler) remove(h *host) {
	s.setGone(h, true)
	s.journal = append(s.journal, step{kind: removeHost, host: h})
}

func (s *Scheduler) setGone(h *host, gone bool) {
	n := int32(1)
	if h.gone = gone; gone {
		n = -1
	}
	s.enrol(h, n)
	if h.node.Claim != nil {
		capacity := h.node.Capacity()
		s.limits.leave(&capacity, -int64(n))
		if h.pool != nil {
			h.pool.limits.leave(&capacity, -int64(n))
		}
	}
	if len(s.tallies) == 0 {
		return
	}
	var counted, repelling []*tally
	for _, p := range slices.Concat(h.node.Pods, h.planned()) {
		counted, repelling = s.talliesOf(p, counted[:0], repelling[:0])
		for _, t := range counted {
			t.count(h, n)
		}
	}
}

// mark returns a point to roll back to.
func (s *Scheduler) mark() int { return len(s.journal) }

func (s *Scheduler) rollback(mark int) {
	for len(s.journal) > mark {
		last := s.journal[len(s.journal)-1]
		s.journal = s.journal[:len(s.journal)-1]
		switch h := last.host; last.kind {
		case putPods:
			g := h.guests[len(h.guests)-1]
			h.guests = h.guests[:len(h.guests)-1]
			h.ports = h.ports[:len(h.ports)-len(g.group.class.pod.Ports)]
			g.group.occupy(h, -g.count)
		case openHost:
			s.buy(h, -1)
			s.hosts = s.hosts[:len(s.hosts)-1]
		case removeHost:
			s.setGone(h, false)
		case resizeHost:
			s.exchange(h, *last.was)
		}
	}
}

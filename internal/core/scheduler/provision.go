package scheduler

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// Provision plans nodes for unschedulable pods, the pods of leaving nodes, minNodes and headroom.
// A pod that a starting claim was made for stays planned there while it fits.
func Provision(snapshot *cluster.Snapshot, now time.Time) Plan {
	return Explain(snapshot, nil, now)
}

// Explain returns the plan that Provision would make if it had to place the pod too.
// Provision leaves out pods that have scheduling gates, or that kube-scheduler is about to try.
func Explain(snapshot *cluster.Snapshot, pod *cluster.Pod, now time.Time) Plan {
	s := newScheduler(snapshot, now)
	plan := s.provision(pod).plan()
	s.limitTrials(&plan)
	return plan
}

func (s *Scheduler) provision(extra *cluster.Pod) *run {
	r := &run{Scheduler: s, firstNew: len(s.hosts)}
	r.groups = s.groupsOf(s.wanting(extra))
	for _, g := range r.groups {
		if g.running {
			g.waiveBroken(true)
		}
	}
	for _, h := range s.fullestFirst {
		if h.node.Leaving() || h.lost() {
			s.remove(h)
		} else {
			r.receivers = append(r.receivers, h)
		}
	}
	r.keepPromised()
	r.placeAll(func() {
		for _, p := range s.pools {
			if !p.Closing() {
				r.keepMinimum(p, int(p.Spec.MinNodes), 0)
				r.keepHeadroom(p)
			}
		}
	})
	return r
}

// wanting returns the pods that need a node.
func (s *Scheduler) wanting(extra *cluster.Pod) []entry {
	var entries []entry
	backlogged := cluster.Backlogged(s.snapshot.Pending, s.now)
	for _, p := range s.snapshot.Pending {
		switch nominated := p.Status.NominatedNodeName; {
		case p == extra, backlogged && p.Queued(), p.Movable() && p.Unschedulable():
			entries = append(entries, entry{pod: p})
		case p.Movable() && nominated != "" && s.snapshot.Node(nominated) != nil:
			// No scheduler has found that it lacks a node, and some nominate a pod just before they bind it.
			entries = append(entries, entry{p, task{roomOnly: true}})
		}
	}
	for _, h := range s.hosts {
		if h.node.Leaving() {
			entries = append(entries, s.displaced(h.node)...)
		}
	}
	if len(entries) > 0 {
		s.findPromised(entries)
	}
	return entries
}

// displaced returns the pods of a leaving node that need room elsewhere.
func (s *Scheduler) displaced(n *cluster.Node) []entry {
	// The replacements of a tentative departure are claimed already.
	tentative := n.Claim != nil && n.Claim.Status.Departure.Tentative()
	roomOnly := tentative || s.snapshot.Reopening(n)
	var entries []entry
	for _, p := range n.Pods {
		switch {
		case p.CreatedOnNode():
			// No scheduler would put its successor on a node that is launched for it.
		case p.Movable():
			entries = append(entries, entry{p, task{running: true, roomOnly: roomOnly}})
		case p.Terminating() && p.Workload().Kind == cluster.KindStatefulSet && n.Ready():
			// Its successor is made only once it is gone, and the room for that must not be removed as idle meanwhile.
			entries = append(entries, entry{p, task{running: true, roomOnly: true}})
		}
	}
	return entries
}

// findPromised notes for each pod the newest claim that names it and is starting or taking over, or else the node it is nominated to.
func (s *Scheduler) findPromised(entries []entry) {
	successors := sets.New[string]()
	for _, h := range s.hosts {
		if claim := h.node.Claim; claim != nil && claim.Status.Departure != nil {
			successors.Insert(claim.Status.Departure.Replacements...)
		}
	}
	claimed := map[string]*host{}
	for _, h := range s.hosts {
		if (h.fresh || h.node.Claim != nil && successors.Has(h.node.Claim.Name)) && !h.node.Leaving() && !h.lost() {
			for _, key := range h.node.Claim.Spec.Pods {
				if other := claimed[key]; other == nil || h.node.Created().After(other.node.Created()) {
					claimed[key] = h
				}
			}
		}
	}
	for i := range entries {
		e := &entries[i]
		e.promised = claimed[e.pod.Key()]
		if name := e.pod.Status.NominatedNodeName; name != "" && e.promised == nil && !e.running {
			if n := s.snapshot.Node(name); n != nil && !n.Leaving() {
				e.promised = s.hostOf[n]
			}
		}
	}
}

// keepPromised puts pods where an earlier plan or kube-scheduler has, unless the node turned out not to suit them.
func (r *run) keepPromised() {
	var nominated []*group
	for _, g := range r.groups {
		h := g.promised
		if h == nil || g.class.obstacle != "" {
			continue
		}
		g.insistOn(0)
		r.settle(h)
		switch {
		case h.node.Claim != nil && h.node.Claim.Status.Instance == nil && h.node.Node == nil:
			r.put(g, h, g.left()) // Every choice that the claim leaves was found to hold them.
		case !g.variant.placement.accepts(h):
		case h.fresh:
			// Spread and affinity hold only once the other nodes of the same plan are there too.
			g.rules = slices.DeleteFunc(g.rules, func(r rule) bool { return r.kind != cluster.AntiAffinity })
			r.take(g, h, g.left())
		default:
			nominated = append(nominated, g)
		}
	}
	for _, g := range nominated {
		r.keepNominated(g, g.promised)
	}
}

// keepNominated counts on the room of terminating pods, which kube-scheduler preempted for the group.
func (r *run) keepNominated(g *group, h *host) {
	free, preempting := h.free, false
	for _, p := range h.node.Pods {
		if p.Terminating() {
			free.Add(&p.Requests, 1)
			preempting = true
		}
	}
	if count := min(g.left(), free.FitCount(&g.requests)); preempting && count > 0 {
		r.put(g, h, count)
	} else {
		r.take(g, h, g.left())
	}
}

// plan reports what the run has decided.
func (r *run) plan() Plan {
	plan := Plan{Shortfalls: r.shortfalls}
	r.stopped = map[*class][]stoppage{}
	for _, g := range r.groups {
		if g.left() > 0 && !g.roomOnly {
			v := r.verdict(g)
			for _, p := range g.pods[g.placed:] {
				plan.Pending = append(plan.Pending, Pending{p, v.text, v.temporary()})
			}
		}
	}
	for i, step := range r.journal {
		if h := step.host; step.kind == putPods && h.node != nil {
			at := slices.IndexFunc(h.guests, func(g guest) bool { return g.step == i })
			for _, p := range h.guests[at].pods() {
				plan.Placed = append(plan.Placed, Placement{p, h.node})
			}
		}
	}
	slices.SortFunc(plan.Pending, func(a, b Pending) int { return strings.Compare(a.Pod.Key(), b.Pod.Key()) })
	slices.SortFunc(plan.Placed, func(a, b Placement) int { return strings.Compare(a.Pod.Key(), b.Pod.Key()) })
	r.overLimit = slices.ContainsFunc(r.opened(), func(h *host) bool {
		return slices.ContainsFunc(slices.Concat(h.pool.limits, r.limits), func(l limit) bool { return h.charge.CountAgainst(l.name) > 0 && l.left(false) < 0 })
	})
	plan.OverLimit, plan.Nodes = r.overLimit, r.newNodes()
	return plan
}

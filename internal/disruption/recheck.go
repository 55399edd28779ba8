package disruption

import (
	"cmp"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cluster"
	"github.com/tenon-sh/tenon/internal/scheduler"
)

// Recheck is asked just before the nodes of one voluntary action are drained, when they are tainted
// and their replacements are up. It returns why they should stay after all, or nil.
func Recheck(s *cluster.Snapshot, leaving []*cluster.Node, now time.Time) *v1.Blocker {
	if len(leaving) == 0 {
		return nil
	}
	a := newArbiter(s, Input{}, now)
	p, d := a.byName[leaving[0].Pool()], leaving[0].Claim.Status.Departure
	if p == nil || d == nil || !d.Reason.Voluntary() {
		return nil
	}
	if h := a.stillAllowed(p, d, leaving); h != nil {
		return h.blocker()
	}
	return a.stillSound(p, d, leaving).blocker()
}

func (a *arbiter) stillAllowed(p *pool, d *v1.Departure, leaving []*cluster.Node) *Hold {
	if h := a.restriction(p, d.Reason, d.Rollback); h != nil {
		return h
	}
	for _, n := range leaving {
		// A PodDisruptionBudget that other drains are using is no cause to stay: evictions wait for it.
		if firm, _ := a.inspector.protections(p.Pool, n, d.Reason, d.Rollback); firm != nil {
			return firm
		}
	}
	if d.Rollback || !slices.ContainsFunc(leaving, (*cluster.Node).Ready) {
		return nil
	}
	return cmp.Or(p.meter.overdrawn(leaving, d), a.cluster.overdrawn(leaving, d))
}

func (a *arbiter) stillSound(p *pool, d *v1.Departure, leaving []*cluster.Node) *Hold {
	if d.Reason == v1.ReasonEmpty && slices.ContainsFunc(leaving, func(n *cluster.Node) bool { return !Empty(n) }) {
		return holdf(HeldByActivity, "a pod has arrived on the node")
	}
	if d.Reason == v1.ReasonUnderutilized {
		if h := a.stillSaves(p, d, leaving); h != nil {
			return h
		}
	}
	if d.DrainFirst || d.Reason == v1.ReasonPoolDeleted {
		return nil
	}
	before, nodes := asIfStaying(a.snapshot, leaving)
	plan := scheduler.New(before, a.now).Simulate(scheduler.Request{Remove: nodes, NoLaunch: true})
	switch {
	case len(plan.Pending) > 0 && d.Reason != v1.ReasonEmpty:
		return holdf(HeldByNoRoom, "%s", plan.Obstacle())
	case len(plan.Shortfalls) > 0 && consolidates(d.Reason):
		return holdf(HeldByMinNodes, "%s", plan.Shortfalls[0].Reason)
	}
	return nil
}

// asIfStaying returns the snapshot with the departures of some nodes undone, and those nodes as
// they are in it. A scheduler takes it for granted that the pods of leaving nodes get new ones.
func asIfStaying(s *cluster.Snapshot, leaving []*cluster.Node) (*cluster.Snapshot, []*cluster.Node) {
	before := *s
	before.Nodes = slices.Clone(s.Nodes)
	var nodes []*cluster.Node
	for i, n := range s.Nodes {
		if slices.Contains(leaving, n) {
			node, claim := *n, *n.Claim
			node.Claim, claim.Status.Departure = &claim, nil
			before.Nodes[i], nodes = &node, append(nodes, &node)
		}
	}
	return &before, nodes
}

// stillSaves compares the nodes with what EC2 launched in their place.
func (a *arbiter) stillSaves(p *pool, d *v1.Departure, leaving []*cluster.Node) *Hold {
	var before, after float64
	for _, n := range leaving {
		before += a.scheduler().Price(n)
	}
	for _, name := range d.Replacements {
		if n := a.byClaim[name]; n != nil {
			after += a.scheduler().Price(n)
		}
	}
	if after > priceCap(p, before) {
		return holdf(HeldByNoSaving, "the replacement that launched costs $%.4f an hour against $%.4f, which saves less than %d%%", after, before, minSavingPercent(p))
	}
	return nil
}

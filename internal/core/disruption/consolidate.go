package disruption

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

const (
	// maxGroup is the most nodes that are repacked in one action.
	maxGroup = 16
	// spotChoices is how many types a spot launch needs for EC2 to find one that is both cheap and deep.
	spotChoices = 15
	// balance is the least share of cost saved per share of pods moved that the Balanced policy accepts.
	balance = 0.5
)

// search looks for savings among the candidates of one pool.
type search struct {
	*arbiter
	pool                      *pool
	candidates                []*candidate
	fleetPrice, fleetUpheaval float64
	requested, allocatable    Amount
	// emptied holds the nodes whose pods have left, and that only consolidateAfter or a budget keeps.
	emptied sets.Set[*cluster.Node]
	// ahead is true while planning what will follow once the budget is free again.
	ahead  bool
	spread spreadPolicy
}

// actions tries every candidate, those of least yield first: whether its pods
// fit on other nodes, then whether it can be repacked with others, then whether a cheaper node will do.
func (s *search) actions() iter.Seq[Action] {
	return func(yield func(Action) bool) {
		slices.SortStableFunc(s.candidates, func(x, y *candidate) int {
			// Marked nodes come first, so that successive passes follow one plan.
			return cmp.Or(compareBools(y.IsDisruptionCandidate(), x.IsDisruptionCandidate()), cmp.Compare(x.yield, y.yield))
		})
		for _, stage := range []func(i int) (Action, bool){s.remove, s.repack, s.shrink, s.spill} {
			for i, c := range s.candidates {
				if !s.open(c) {
					continue
				}
				if action, ok := stage(i); ok && !yield(action) {
					return
				}
			}
		}
	}
}

func compareBools(x, y bool) int {
	switch {
	case x == y:
		return 0
	case x:
		return 1
	}
	return -1
}

// lookAhead finds which of the nodes that the budget has no room for would go if it had,
// and gives every candidate that stays its verdict.
func (s *search) lookAhead() {
	all := s.candidates
	queued := map[*cluster.Node]*Blocker{}
	s.ahead, s.candidates = true, nil
	for _, c := range all {
		if !c.done && c.hold.Queued() {
			queued[c.Node], c.hold = c.hold, nil
			s.candidates = append(s.candidates, c)
		}
	}
	for action := range s.actions() {
		for _, n := range action.Nodes {
			s.keep(n, Verdict{action.Reason, action.Message, queued[n]})
		}
	}
	noSaving := holdf(HeldByNoSaving, "its pods do not fit on other nodes, and no replacement saves %d%% or more", minSavingPercent(s.pool))
	for _, c := range all {
		if !c.done {
			s.keep(c.Node, Verdict{Reason: v1.ReasonUnderutilized, Blocker: cmp.Or(c.hold, noSaving)})
		}
	}
}

// open reports whether the candidate can still be part of an action.
func (s *search) open(c *candidate) bool {
	if c.done || s.taken.Has(c.Node) {
		return false
	}
	if s.ahead {
		return true
	}
	h := s.admit(s.pool, v1.ReasonUnderutilized, false, c.Node)
	c.hold = cmp.Or(h, c.hold)
	return h == nil
}

// shuns reports whether the node is about to go, is a canary, or has room that may be needed for pods that have just left it.
// Filling an emptied one would evict pods for a saving that comes anyway.
func (s *search) shuns(n *cluster.Node) bool {
	canary := s.in.Canaries.Len() > 0 && n.Claim != nil && s.in.Canaries.Has(n.Claim.Name)
	return n.IsDisruptionCandidate() || canary || s.emptied.Has(n) || len(s.inspector.moves.Expected(n)) > 0
}

func (s *search) remove(i int) (Action, bool) {
	return s.try(s.candidates[i:i+1], scheduler.Request{NoLaunch: true, Avoid: s.shuns})
}

// shrink moves all pods to one new node, where they fit in whatever order they come.
func (s *search) shrink(i int) (Action, bool) {
	return s.try(s.candidates[i:i+1], scheduler.Request{MaxNodes: 1, Avoid: anyNode})
}

// spill moves some pods to other nodes, and the rest to a new one.
func (s *search) spill(i int) (Action, bool) {
	return s.try(s.candidates[i:i+1], scheduler.Request{MaxNodes: 1, Avoid: s.shuns})
}

// repack tries the candidate together with those that follow it. Groups of each size start at
// multiples of that size, so a node is in one try for each size.
func (s *search) repack(i int) (Action, bool) {
	position := 0
	for _, c := range s.candidates[:i] {
		if !c.done && !s.taken.Has(c.Node) {
			position++
		}
	}
	group := s.group(i)
	for size := len(group); size >= 2; size /= 2 {
		if position%size != 0 && len(s.candidates) > maxGroup {
			continue
		}
		if action, ok := s.try(group[:size], scheduler.Request{MaxNodes: size, Avoid: anyNode}); ok {
			return action, true
		}
	}
	return Action{}, false
}

// group returns the candidate and as many of those after it as may go with it.
func (s *search) group(i int) []*candidate {
	limit := maxGroup
	for _, m := range []*meter{s.pool.meter, s.cluster} {
		if s.ahead {
			limit = min(limit, m.concurrency(v1.ReasonUnderutilized, m.fleet, s.now))
		} else {
			limit = min(limit, m.allowed(v1.ReasonUnderutilized))
		}
	}
	group := []*candidate{s.candidates[i]}
	for _, c := range s.candidates[i+1:] {
		if len(group) >= limit {
			break
		}
		if s.open(c) && (c.Zone() == group[0].Zone() || !s.zoneBound()) {
			group = append(group, c)
		}
	}
	return group
}

func (s *search) zoneBound() bool {
	bound := func(b *budget) bool { return b.OneZoneAtATime }
	return slices.ContainsFunc(s.pool.meter.budgetsFor(v1.ReasonUnderutilized), bound) ||
		slices.ContainsFunc(s.cluster.budgetsFor(v1.ReasonUnderutilized), bound)
}

func minSavingPercent(p *pool) int32 {
	if percent := p.Spec.Disruption.MinSavingPercent; percent != nil {
		return *percent
	}
	return defaultMinSavingPercent
}

// priceCap returns the most that replacements for nodes of this price may cost. It is always less
// than the price, so every action lowers the fleet's cost and none can undo another.
func priceCap(p *pool, price float64) float64 {
	return price * min(1-float64(minSavingPercent(p))/100, 1-1e-6)
}

// try plans the removal of the group and adopts the plan if it is worth it.
func (s *search) try(group []*candidate, request scheduler.Request) (Action, bool) {
	var price float64
	request.Remove = nil
	for _, c := range group {
		price += c.price
		request.Remove = append(request.Remove, c.Node)
	}
	surge := s.pool.Spec.Rollout.Surge(s.pool.meter.fleet)
	request.MaxPrice, request.Surge = priceCap(s.pool, price), surge > 0
	request.NoLaunch = request.NoLaunch || request.MaxPrice <= 0
	plan := s.planner().Simulate(request)
	if !plan.Complete() {
		if len(group) == 1 && len(plan.Pending) == 0 {
			group[0].hold = holdf(HeldByMinNodes, "%s", plan.WhyIncomplete())
		}
		return Action{}, false
	}
	if rest := withoutRebuilt(group, &plan); len(rest) > 0 && len(rest) < len(group) {
		request.MaxNodes = len(rest)
		return s.try(rest, request)
	}
	landed := s.planner().rehearse(request.Remove, &plan)
	if !landed.all {
		return Action{}, false
	}
	if h := s.worth(group, request.Remove, &plan, price, surge, landed); h != nil {
		for _, c := range group {
			c.hold = h
		}
		return Action{}, false
	}
	for _, c := range group {
		c.done = true
	}
	if len(landed.confined) > 0 && !s.ahead {
		s.spread = spreadKept
	}
	action := s.adopt(v1.ReasonUnderutilized, describe(len(group), &plan, price), plan, request.Remove...)
	action.Saving = price - plan.Price()
	return action, true
}

// withoutRebuilt leaves out the nodes whose pods would only move together to a node that costs no less. That saves
// nothing, and kube-scheduler may give such a node to other pods, so that the same action is due again.
func withoutRebuilt(group []*candidate, plan *scheduler.Plan) []*candidate {
	return slices.DeleteFunc(slices.Clone(group), func(c *candidate) bool {
		own := c.Movable()
		foreign := func(p *cluster.Pod) bool { return p.Spec.NodeName != c.Name() }
		return slices.ContainsFunc(plan.Nodes, func(planned scheduler.NewNode) bool {
			return planned.Price >= c.price && len(planned.Pods) == len(own) && !slices.ContainsFunc(planned.Pods, foreign)
		})
	})
}

// worth returns why a plan that saves money is not carried out, or nil.
func (s *search) worth(group []*candidate, nodes []*cluster.Node, plan *scheduler.Plan, price float64, surge int, landed landing) *Blocker {
	if h := surgeHold(s.pool, plan, surge); h != nil && !s.ahead {
		return h
	}
	// A node that has to go may need more than the surge. A saving never does.
	if plan.OverLimit && len(plan.Nodes) > surge {
		return holdf(HeldByNoSaving, "pool %s is at a limit, and repacking needs more new nodes than rollout.maxSurge allows", s.pool.Name)
	}
	if h := s.Ledger.ChurnGuard.hold(nodes); h != nil && s.merelyTightens(nodes, plan, price-plan.Price()) {
		return h
	}
	if h := s.Ledger.ChurnGuard.Tries.hold(s.now); h != nil && len(plan.Nodes) > 0 {
		return h
	}
	if chasesSpotPrice(nodes, plan) {
		return holdf(HeldByNoSaving, "fewer than %d spot types are cheaper and none is smaller, so a replacement would likely be interrupted sooner", spotChoices)
	}
	if s.pool.Spec.Disruption.ConsolidationPolicy == v1.ConsolidateBalanced {
		var moved float64
		for _, c := range group {
			moved += 1 + c.upheaval
		}
		if (price-plan.Price())/s.fleetPrice < balance*moved/s.fleetUpheaval {
			return holdf(HeldByPolicy, "the saving is too small for the pods that it would move, and pool %s consolidates Balanced", s.pool.Name)
		}
	}
	if len(landed.confined) > 0 {
		if h := s.spreadHold(landed.confined[0]); h != nil {
			return h
		}
	}
	return s.pool.reserve.release(released(s.pool, plan, nodes), s.now)
}

// chasesSpotPrice reports whether the plan swaps spot nodes for as much spot capacity from a narrow
// choice. EC2 passes over cheap pools that are about to run dry, and repeating that swap would end up in them.
func chasesSpotPrice(nodes []*cluster.Node, plan *scheduler.Plan) bool {
	var before, after cluster.Resources
	for _, n := range nodes {
		if n.Labels()[v1.LabelCapacityType] != v1.CapacitySpot {
			return false
		}
		capacity := n.Capacity()
		before.Add(&capacity, 1)
	}
	for _, planned := range plan.Nodes {
		if planned.CapacityType != v1.CapacitySpot || len(planned.Spec.InstanceTypes) >= spotChoices {
			return false
		}
		capacity := cluster.NewResources(planned.Type.Capacity)
		after.Add(&capacity, 1)
	}
	// Types of one nominal size differ a little in the memory that they report.
	return after.CPU >= before.CPU && after.Memory >= before.Memory*9/10
}

func describe(nodes int, plan *scheduler.Plan, price float64) string {
	saving := fmt.Sprintf("saving $%.4f an hour", price-plan.Price())
	subject := "its pods"
	if nodes > 1 {
		subject = fmt.Sprintf("the pods of %d nodes", nodes)
	}
	switch len(plan.Nodes) {
	case 0:
		return subject + " fit on other nodes, " + saving
	case 1:
		return fmt.Sprintf("%s need only a new %s %s, %s", subject, plan.Nodes[0].CapacityType, plan.Nodes[0].Type.Shape.Name, saving)
	}
	return fmt.Sprintf("%s need only %d new nodes, %s", subject, len(plan.Nodes), saving)
}

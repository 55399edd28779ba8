package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// New returns a scheduler in which what Provision would place already has its room.
func New(snapshot *cluster.Snapshot, now time.Time) *Scheduler {
	s := newScheduler(snapshot, now)
	s.provision(nil)
	s.commit()
	s.classifier.classByPod = map[*cluster.Pod]*podClass{}
	return s
}

func (s *Scheduler) commit() {
	s.committedReplicas.add(s.state.journal)
	s.state.commit()
}

// outcome is what Apply needs to repeat a simulation.
type outcome struct {
	removed []*nodeInfo
	added   []offering.Option
}

// Simulate plans for the removal of some nodes, and leaves the scheduler as it was.
// The plan holds only their pods, and only the new nodes that those pods, minNodes and headroom need.
func (s *Scheduler) Simulate(req Request) Plan {
	defer s.state.rollback(0)
	removed, pods := podsToMove(s.state, req.Remove)
	batches := s.classifier.batchesOf(pods)
	for _, b := range batches {
		b.waiveCrowdedPreferences(req.NoLaunch)
	}
	goals := presentSpareCapacity(s.inputs.pools)
	for _, n := range removed {
		s.state.remove(n)
	}
	s.receivers = s.receivers[:0]
	if len(pods) > 0 {
		s.receivers = appendReceivers(s.receivers, s.state.fullestFirst, req.Avoid)
	}

	c := s.newCycle(req, batches, s.receivers)
	c.schedule(func() []spareGoal { return inChangedPools(goals, s.state.journal) })
	if c.budget.overMaxPrice() {
		return overMaxPricePlan(&c.budget)
	}
	plan := s.report(c)
	// Balancing zones may have raised the price. A saving that only an unbalanced pool would make is none.
	if c.budget.overMaxPrice() {
		return overMaxPricePlan(&c.budget)
	}
	plan.outcome = &outcome{removed: removed}
	for _, n := range c.budget.newNodes() {
		plan.outcome.added = append(plan.outcome.added, n.option)
	}
	return plan
}

// podsToMove returns those of the nodes that are not removed yet, and the pods that run or are planned on them.
func podsToMove(s *state, nodes []*cluster.Node) (from []*nodeInfo, pods []podToPlace) {
	for _, node := range nodes {
		n := s.infoOf[node]
		if n == nil || n.removed || slices.Contains(from, n) {
			continue
		}
		from = append(from, n)
		for _, p := range append(node.MovablePods(), n.PlannedPods()...) {
			pods = append(pods, podToPlace{p, placementMode{running: true}})
		}
	}
	return from, pods
}

func appendReceivers(receivers, nodes []*nodeInfo, avoid func(*cluster.Node) bool) []*nodeInfo {
	for _, n := range nodes {
		if !n.canReceivePods || n.removed {
			continue
		}
		if avoid == nil || !avoid(n.existing.node) {
			receivers = append(receivers, n)
		}
	}
	return receivers
}

// presentSpareCapacity returns goals for as much of each pool's minNodes as it has now. A simulation need not make up for what is missing already.
func presentSpareCapacity(pools []*offering.Pool) []spareGoal {
	var goals []spareGoal
	for _, p := range pools {
		if p.KeepsSpareCapacity() && !p.Closing() {
			minNodes := int(p.Spec.MinNodes)
			goals = append(goals, spareGoal{pool: p, nodes: min(minNodes, p.NodeCount()), zones: min(minNodes, p.ZonesInUse())})
		}
	}
	return goals
}

// inChangedPools returns the goals of the pools that the journal touches, since only those can have lost spare capacity.
func inChangedPools(goals []spareGoal, journal []change) []spareGoal {
	return slices.DeleteFunc(slices.Clone(goals), func(goal spareGoal) bool {
		return !slices.ContainsFunc(journal, func(c change) bool { return c.node.pool == goal.pool })
	})
}

// overMaxPricePlan returns a plan in which all that the new nodes were for is left undone.
func overMaxPricePlan(b *budget) Plan {
	var plan Plan
	reason := fmt.Sprintf("new nodes would cost $%.4f an hour, and at most $%.4f is worth it", b.spent(), b.request.MaxPrice)
	for _, n := range b.newNodes() {
		pods := n.PlannedPods()
		for _, p := range pods {
			plan.Pending = append(plan.Pending, Pending{Pod: p, Reason: reason})
		}
		if len(pods) == 0 {
			plan.Shortfalls = append(plan.Shortfalls, Shortfall{n.pool.Name, "to keep the minNodes and headroom of pool " + n.pool.Name + ", " + reason})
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
	for _, n := range plan.outcome.removed {
		s.state.remove(n)
	}
	var pods []podToPlace
	for _, p := range plan.Placed {
		pods = append(pods, podToPlace{p.Pod, placementMode{nominatedNode: s.state.infoOf[p.Node]}})
	}
	for i := range plan.outcome.added {
		n := s.state.addNode(&plan.outcome.added[i])
		for _, p := range plan.Nodes[i].Pods {
			pods = append(pods, podToPlace{p, placementMode{nominatedNode: n}})
		}
	}
	for _, b := range s.classifier.batchesOf(pods) {
		b.requirePreferences(0)
		s.state.assign(b, b.mode.nominatedNode, b.count)
	}
	s.commit()
}

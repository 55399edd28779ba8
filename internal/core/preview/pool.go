package preview

import (
	"fmt"
	"math"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// preview works out every figure with the stored values in place of the unknown ones, and then blanks those that depend on them.
func (s *simulation) preview(a *poolChange) Pool {
	p := Unknown(a.pool.Name, a.action, "")
	var before, after float64
	for _, n := range a.nodes {
		before += s.currentPrices.Price(n)
		after += s.planner.Price(n)
	}
	p.Nodes = new(len(a.nodes))
	p.CostPerHourBefore = new(roundCost(before))

	f := &a.forecast
	p.Replace = new(len(f.Replace))
	p.InPlace = new(len(f.InPlace))
	p.Waves = append(p.Waves, f.Waves...)
	p.Start, p.End = f.Start, f.End
	p.OverLimit = f.OverLimit
	for _, n := range f.Replace {
		p.ReplacedNodes = append(p.ReplacedNodes, n.Name())
	}
	p.Reasons = reasons(f)

	// Nodes that would be launched without the change are not its doing.
	launchesBefore, priceBefore := plannedNodes(&s.planBefore, p.Name)
	launchesAfter, priceAfter := plannedNodes(&s.planAfter, p.Name)
	p.Launch = new(max(launchesAfter-launchesBefore, 0))
	if *p.Launch > 0 {
		after += priceAfter - priceBefore
	}
	if a.unknown.has(figureRoom) {
		// Whatever it turns out to launch, the pool keeps its minimum.
		p.Launch = new(max(int(a.pool.Spec.MinNodes)-len(a.nodes), 0))
	}
	moves := s.planMoves(a, &p)
	p.CostPerHourAfter = new(roundCost(after + moves.costChange))

	s.addSettled(a, &p)
	s.addWarnings(a, &p)
	s.addNotes(a, &p)
	unknown := s.figuresUnknownIn(a, moves)
	if !unknown.has(figureRules) {
		s.addWaits(a, &p)
	}
	s.addHangs(a, &p, moves, unknown)
	unknown.blank(&p)
	return p
}

// roundCost rounds to a hundredth of a cent. That hides floating-point error, and the nominal price of a reserved instance.
func roundCost(amount float64) float64 { return max(math.Round(amount*1e4)/1e4, 0) }

// plannedNodes returns how many nodes the plan launches in the pool, and their price per hour.
func plannedNodes(plan *scheduler.Plan, pool string) (count int, price float64) {
	for i := range plan.Nodes {
		if plan.Nodes[i].Spec.NodePool == pool {
			count++
			price += plan.Nodes[i].Price
		}
	}
	return count, price
}

// reasons counts the nodes by their differences. For a node that is replaced, it leaves out those that an update in place would remove.
func reasons(f *rollout.Forecast) []string {
	replacing, updating := textCounts{}, textCounts{}
	for _, n := range f.Replace {
		for _, d := range f.Drift[n.Claim.Name].AtLeast(v1.DriftReplace) {
			replacing[d.String()]++
		}
	}
	for _, n := range f.InPlace {
		for _, d := range f.Drift[n.Claim.Name].AtLeast(v1.DriftInPlace) {
			updating[d.String()]++
		}
	}
	return append(replacing.lines(counted), updating.lines(counted)...)
}

func counted(text string, count int) string { return fmt.Sprintf("%s (%d)", text, count) }

func (a *poolChange) reason() v1.DisruptionReason {
	if a.deleted() {
		return v1.ReasonPoolDeleted
	}
	return v1.ReasonDrifted
}

// addWarnings adds the revision, and what is wrong with it.
func (s *simulation) addWarnings(a *poolChange, p *Pool) {
	if a.target != nil {
		p.Revision, p.Warnings = a.target.Name, slices.Clone(a.declared.Class.Status.Warnings)
		if a.failedBefore() {
			p.Warnings = append(p.Warnings, "this declaration has failed its rollout, and is not tried again without `tenon rollout retry "+p.Name+"`")
		} else if a.cannotLaunch != "" && !a.unknown.has(figureRoom) {
			p.Warnings = append(p.Warnings, "the pool could launch nothing: "+a.cannotLaunch)
		}
	}
	if a.unresolved != "" && len(a.nodes) == 0 && len(s.change.unknownIn(a.declared.NodePool)) == 0 {
		p.Warnings = append(p.Warnings, a.unresolved)
	}
	if s.lacksQueue(a) {
		p.Warnings = append(p.Warnings, disruption.NoQueueWarning)
	}
}

// restriction returns the pause, freeze, window or budget of zero that keeps all the nodes that are to go, or nil.
func (s *simulation) restriction(a *poolChange) *disruption.Blocker {
	if len(a.forecast.Replace)+len(a.forecast.Waves) == 0 {
		return nil
	}
	return disruption.Restriction(a.pool.NodePool, s.after.Settings, a.reason(), s.now)
}

// addWaits adds what would hold the whole pool back.
func (s *simulation) addWaits(a *poolChange, p *Pool) {
	if blocker := s.restriction(a); blocker != nil {
		p.Waits = append(p.Waits, blocker.Message)
	}
	if len(a.forecast.Waves) > 0 && a.pool.RolloutPaused() {
		p.Waits = append(p.Waits, "the pool's rollouts are paused")
	}
	if a.forecast.Approval != "" && !a.unknown.has(figureApproval) {
		p.Waits = append(p.Waits, a.forecast.Approval)
	}
}

// moves is what becomes of the pods of a pool's nodes that go.
type moves struct {
	costChange float64
	// noRoom holds what keeps each node whose pods have nowhere to go.
	noRoom map[*cluster.Node]v1.Blocker
	// needsOtherPools is true if the pool alone cannot take all the pods.
	needsOtherPools bool
}

// planMoves finds room for the pods of each node that goes, one node at a time as the arbiter does.
// It fills in what is blocked, at risk or moved to other pools.
func (s *simulation) planMoves(a *poolChange, p *Pool) moves {
	m := moves{noRoom: map[*cluster.Node]v1.Blocker{}}
	blockers, atRisk := textCounts{}, map[v1.Workload]string{}
	p.Blocked = new(0)
	for _, n := range a.forecast.Replace {
		plan := s.planRemoval(a, n, atRisk)
		noRoom := s.noRoomBlocker(a, &plan)
		if blocker := s.inspector.Blocker(n, a.reason()); blocker != nil {
			*p.Blocked++
			blockers[blocker.Message]++
		} else if noRoom != nil {
			*p.Blocked++
			blockers["no room for their pods"]++
		}
		_, priceInPool := plannedNodes(&plan, p.Name)
		m.needsOtherPools = m.needsOtherPools || !plan.Complete() || plan.Price() > priceInPool
		if noRoom != nil {
			m.noRoom[n] = *noRoom
			continue
		}
		s.planner.Commit(plan, n)
		m.costChange += priceInPool - s.planner.Price(n)
		p.CostPerHourMoved += plan.Price() - priceInPool
		if a.deleted() {
			p.countMoves(&plan)
		}
	}
	// A label edit moves no pod, but the next pod of the same workload needs the new labels.
	for _, n := range a.forecast.InPlace {
		if s.disrupted[n] {
			s.planRemoval(a, n, atRisk)
		}
	}
	m.needsOtherPools = m.needsOtherPools || len(atRisk) > 0
	p.CostPerHourMoved = roundCost(p.CostPerHourMoved)
	p.Blockers = blockers.lines(func(text string, count int) string { return format.Count(count, "node") + ": " + text })
	for w, reason := range atRisk {
		p.AtRisk = append(p.AtRisk, a.describeRisk(w, reason))
	}
	slices.Sort(p.AtRisk)
	return m
}

// countMoves counts the plan's pods by the pool that takes them.
func (p *Pool) countMoves(plan *scheduler.Plan) {
	if p.PodsMovedTo == nil {
		p.PodsMovedTo = map[string]int{}
	}
	for _, placed := range plan.Placed {
		p.PodsMovedTo[placed.Node.Pool()]++
	}
	for i := range plan.Nodes {
		p.PodsMovedTo[plan.Nodes[i].Spec.NodePool] += len(plan.Nodes[i].Pods)
	}
}

// planRemoval plans for a node's removal, and adds to atRisk the workloads that it would leave without a node, each with the reason.
func (s *simulation) planRemoval(a *poolChange, n *cluster.Node, atRisk map[v1.Workload]string) scheduler.Plan {
	candidate := disruption.Candidate{Node: n, Reason: a.reason()}
	if a.rollsOut() {
		candidate.Revision = a.target.Name
	}
	plan := s.planner.PlanRemoval(candidate, func(other *cluster.Node) bool { return s.disrupted[other] })
	for _, pending := range plan.Pending {
		if !pending.Temporary {
			atRisk[pending.Pod.Workload()] = pending.Reason
		}
	}
	return plan
}

// describeRisk says that a workload would have nowhere to go, and how to prevent that.
func (a *poolChange) describeRisk(w v1.Workload, reason string) string {
	switch a.action {
	case Replace:
		return fmt.Sprintf("%s would fit no pool until this one is created again; %s", w, restartCure(a.pool.Name))
	case Delete:
		return fmt.Sprintf("%s would fit no pool (%s); first give it a pool that suits it", w, reason)
	}
	return fmt.Sprintf("%s would fit no pool (%s)", w, reason)
}

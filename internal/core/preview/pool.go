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

func (s *simulation) preview(a *affectedPool) Pool {
	p := Unknown(a.pool.Name, a.action, a.unknown)
	nodes := slices.DeleteFunc(s.after.NodesOf(p.Name), (*cluster.Node).Leaving)
	var cost float64
	for _, n := range nodes {
		cost += s.currentPrices.Price(n)
	}
	p.Nodes = new(len(nodes))
	p.CostPerHourBefore = new(roundCost(cost))
	if a.unknown != "" {
		return p
	}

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
	s.addWarningsAndWaits(a, &p)

	// Nodes that would be launched without the change are not its doing.
	launchesBefore, priceBefore := plannedNodes(&s.planBefore, p.Name)
	launchesAfter, priceAfter := plannedNodes(&s.planAfter, p.Name)
	p.Launch = new(max(launchesAfter-launchesBefore, 0))
	if *p.Launch > 0 {
		cost += priceAfter - priceBefore
	}
	cost += s.simulateReplacements(a, &p)
	p.CostPerHourAfter = new(roundCost(cost))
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
	counted := func(text string, count int) string { return fmt.Sprintf("%s (%d)", text, count) }
	return append(replacing.lines(counted), updating.lines(counted)...)
}

func (a *affectedPool) reason() v1.DisruptionReason {
	if a.action == Delete {
		return v1.ReasonPoolDeleted
	}
	return v1.ReasonDrifted
}

// addWarningsAndWaits adds the revision, what is wrong with it, and what would hold the whole pool back.
func (s *simulation) addWarningsAndWaits(a *affectedPool, p *Pool) {
	if a.target != nil {
		p.Revision, p.Warnings = a.target.Name, slices.Clone(a.pool.Class.Status.Warnings)
		if a.failedBefore() {
			p.Warnings = append(p.Warnings, "this declaration has failed its rollout, and is not tried again without `tenon rollout retry "+p.Name+"`")
		} else if why := rollout.WhyCannotLaunch(s.after, a.pool.NodePool, &a.target.Spec, a.pool.Launch[0].Types); why != "" {
			p.Warnings = append(p.Warnings, "the pool could launch nothing: "+why)
		}
	}
	if len(a.forecast.Replace)+len(a.forecast.Waves) == 0 {
		return
	}
	if blocker := disruption.Restriction(a.pool.NodePool, s.after.Settings, a.reason(), s.now); blocker != nil {
		p.Waits = append(p.Waits, blocker.Message)
	}
	if a.action != Delete && a.pool.RolloutPaused() {
		p.Waits = append(p.Waits, "the pool's rollouts are paused")
	}
	if a.forecast.Approval != "" {
		p.Waits = append(p.Waits, a.forecast.Approval)
	}
}

// simulateReplacements finds room for the pods of each node that goes, one node at a time as the arbiter does.
// It fills in what is blocked, at risk or moved to other pools, and returns how the pool's cost changes.
func (s *simulation) simulateReplacements(a *affectedPool, p *Pool) (costChange float64) {
	blockers, atRisk := textCounts{}, textCounts{}
	p.Blocked = new(0)
	for _, n := range a.forecast.Replace {
		plan := s.planRemoval(a, n, atRisk)
		blocker := s.inspector.Blocker(n, a.reason())
		// A deleted pool's nodes go even if their pods have nowhere to go.
		stays := a.action != Delete && !plan.Complete()
		switch {
		case blocker != nil:
			*p.Blocked++
			blockers[blocker.Message]++
		case stays:
			*p.Blocked++
			blockers["no room for their pods"]++
		}
		if stays {
			continue
		}
		s.planner.Commit(plan, n)
		_, priceInPool := plannedNodes(&plan, p.Name)
		costChange += priceInPool - s.currentPrices.Price(n)
		p.CostPerHourMoved += plan.Price() - priceInPool
	}
	// A label edit moves no pod, but the next pod of the same workload needs the new labels.
	for _, n := range a.forecast.InPlace {
		if s.disrupted[n] {
			s.planRemoval(a, n, atRisk)
		}
	}
	p.CostPerHourMoved = roundCost(p.CostPerHourMoved)
	p.Blockers = blockers.lines(func(text string, count int) string { return format.Count(count, "node") + ": " + text })
	p.AtRisk = atRisk.lines(func(text string, _ int) string { return text + " would fit no pool" })
	return costChange
}

// planRemoval plans for a node's removal, and adds to atRisk the workloads that it would leave without a node.
func (s *simulation) planRemoval(a *affectedPool, n *cluster.Node, atRisk textCounts) scheduler.Plan {
	candidate := disruption.Candidate{Node: n, Reason: a.reason()}
	if a.target != nil {
		candidate.Revision = a.target.Name
	}
	plan := s.planner.PlanRemoval(candidate, func(other *cluster.Node) bool { return s.disrupted[other] })
	for _, pending := range plan.Pending {
		if !pending.Temporary {
			atRisk[pending.Pod.Workload().String()]++
		}
	}
	return plan
}

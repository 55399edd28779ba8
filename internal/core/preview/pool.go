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

func (w *simulation) preview(t *affectedPool) Pool {
	p := Unknown(t.pool.Name, t.action, t.unknown)
	nodes := slices.DeleteFunc(w.after.NodesOf(p.Name), (*cluster.Node).Leaving)
	var cost float64
	for _, n := range nodes {
		cost += w.currentPrices.Price(n)
	}
	p.Nodes, p.CostPerHourBefore = new(len(nodes)), new(roundCost(cost))
	if t.unknown != "" {
		return p
	}
	f := &t.forecast
	p.Replace, p.InPlace = new(len(f.Replace)), new(len(f.InPlace))
	p.Waves, p.Start, p.End, p.OverLimit = append(p.Waves, f.Waves...), f.Start, f.End, f.OverLimit
	for _, n := range f.Replace {
		p.ReplacedNodes = append(p.ReplacedNodes, n.Name())
	}
	p.Reasons = reasons(f)
	w.addWarningsAndWaits(t, &p)

	launches, price := plannedNodes(&w.planAfter, p.Name)
	launchesAnyway, priceAnyway := plannedNodes(&w.planBefore, p.Name)
	if p.Launch = new(max(launches-launchesAnyway, 0)); *p.Launch > 0 {
		cost += price - priceAnyway
	}
	p.CostPerHourAfter = new(roundCost(cost + w.simulateReplacements(t, &p)))
	return p
}

// roundCost rounds off what summing prices adds, and what a reserved instance nominally costs.
func roundCost(amount float64) float64 { return max(math.Round(amount*1e4)/1e4, 0) }

func plannedNodes(plan *scheduler.Plan, pool string) (count int, price float64) {
	for i := range plan.Nodes {
		if plan.Nodes[i].Spec.NodePool == pool {
			count, price = count+1, price+plan.Nodes[i].Price
		}
	}
	return count, price
}

// reasons gives each node only the differences that decide its fate: one that is replaced is not also retagged.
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

func (t *affectedPool) reason() v1.DisruptionReason {
	if t.action == Delete {
		return v1.ReasonPoolDeleted
	}
	return v1.ReasonDrifted
}

// addWarningsAndWaits adds what would hold the whole pool back.
func (w *simulation) addWarningsAndWaits(t *affectedPool, p *Pool) {
	if t.target != nil {
		p.Revision, p.Warnings = t.target.Name, slices.Clone(t.pool.Class.Status.Warnings)
		if t.failedBefore() {
			p.Warnings = append(p.Warnings, "this declaration has failed its rollout, and is not tried again without `tenon rollout retry "+p.Name+"`")
		} else if why := rollout.WhyUnfit(w.after, t.pool.NodePool, &t.target.Spec, t.pool.Launch[0].Types); why != "" {
			p.Warnings = append(p.Warnings, "the pool could launch nothing: "+why)
		}
	}
	if len(t.forecast.Replace)+len(t.forecast.Waves) == 0 {
		return
	}
	if hold := disruption.Restriction(t.pool.NodePool, w.after.Settings, t.reason(), w.now); hold != nil {
		p.Waits = append(p.Waits, hold.Message)
	}
	if t.action != Delete && t.pool.RolloutPaused() {
		p.Waits = append(p.Waits, "the pool's rollouts are paused")
	}
	if t.forecast.Approval != "" {
		p.Waits = append(p.Waits, t.forecast.Approval)
	}
}

// simulateReplacements finds room for the pods of each node that goes, one node at a time as the
// arbiter does, and returns how that changes the pool's cost.
func (w *simulation) simulateReplacements(t *affectedPool, p *Pool) (costChange float64) {
	blockers, atRisk := textCounts{}, textCounts{}
	p.Blocked = new(0)
	for _, n := range t.forecast.Replace {
		plan := w.planRemoval(t, n, atRisk)
		blocker := w.inspector.Blocker(n, t.reason())
		// A deleted pool's nodes go even if their pods have nowhere to.
		stays := t.action != Delete && !plan.Complete()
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
		w.planner.Commit(plan, n)
		_, here := plannedNodes(&plan, p.Name)
		costChange += here - w.currentPrices.Price(n)
		p.CostPerHourMoved += plan.Price() - here
	}
	// A label edit moves no pod, but the next pod of the same workload needs the new labels.
	for _, n := range t.forecast.InPlace {
		if w.disrupted[n] {
			w.planRemoval(t, n, atRisk)
		}
	}
	p.CostPerHourMoved = roundCost(p.CostPerHourMoved)
	p.Blockers = blockers.lines(func(text string, count int) string { return format.Count(count, "node") + ": " + text })
	p.AtRisk = atRisk.lines(func(text string, _ int) string { return text + " would fit no pool" })
	return costChange
}

// planRemoval plans for a node's removal, and counts the workloads that it would strand.
func (w *simulation) planRemoval(t *affectedPool, n *cluster.Node, atRisk textCounts) scheduler.Plan {
	nomination := disruption.Candidate{Node: n, Reason: t.reason()}
	if t.target != nil {
		nomination.Revision = t.target.Name
	}
	plan := w.planner.PlanRemoval(nomination, func(other *cluster.Node) bool { return w.disrupted[other] })
	for _, pending := range plan.Pending {
		if workload := pending.Pod.Workload(); !pending.Temporary {
			atRisk[fmt.Sprintf("%s %s/%s", workload.Kind, workload.Namespace, workload.Name)]++
		}
	}
	return plan
}

package observer

import (
	"slices"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// defaultBudget limits what no budget of a pool covers.
const defaultBudget = "10%"

// start is the beginning of a departure that uses budget.
type start struct {
	pool   string
	reason v1.DisruptionReason
	at     time.Time
	// ready counts the Ready pods of each workload then.
	ready map[string]int
}

// usesBudget is false for every rollback, since some of them use none.
func usesBudget(claim *v1.NodeClaim) bool {
	d := claim.Status.Departure
	return d != nil && d.Reason.Voluntary() && !d.Rollback
}

// checkBudgets judges a departure as it starts.
func (o *Observer) checkBudgets(old, claim *v1.NodeClaim) {
	if claim.Status.Departure == nil {
		delete(o.starts, claim.Name)
	}
	pool := o.c.Pool(claim.Spec.NodePool)
	if old == nil || old.Status.Departure != nil || !usesBudget(claim) || pool == nil {
		return
	}
	reason := claim.Status.Departure.Reason
	ready := map[string]int{}
	for _, app := range o.apps() {
		ready[app] = o.c.Ready(app)
	}
	o.starts[claim.Name] = start{pool.Name, reason, time.Now(), ready}
	budgets := slices.DeleteFunc(slices.Clone(pool.Spec.Disruption.Budgets), func(b v1.Budget) bool { return !covers(b, reason) || !o.active(b) })
	if len(budgets) == 0 {
		budgets = []v1.Budget{{Nodes: defaultBudget, Reasons: []v1.DisruptionReason{reason}}}
	}
	for _, budget := range budgets {
		o.checkBudget(pool.Name, budget, reason)
	}
}

func (o *Observer) checkBudget(pool string, budget v1.Budget, reason v1.DisruptionReason) {
	claims := o.c.Claims(pool)
	allowed := scaled(sim.Share(budget.Nodes), len(claims), true)
	leaving := slices.DeleteFunc(claims, func(claim *v1.NodeClaim) bool {
		d := claim.Status.Departure
		return !usesBudget(claim) || !covers(budget, d.Reason) || d.Phase == v1.PhaseTerminating
	})
	if len(leaving) > allowed {
		o.report(OverBudget, "%d nodes of pool %s are leaving, the last as %s, under a budget of %s", len(leaving), pool, reason, budget.Nodes)
	}
	if budget.Per == "" {
		return
	}
	// The API server keeps times in whole seconds.
	period := budget.Per.Or(0) - time.Second
	started := 0
	for _, s := range o.starts {
		if s.pool == pool && covers(budget, s.reason) && time.Since(s.at) < period {
			started++
		}
	}
	if started > allowed {
		o.report(OverBudget, "%d nodes of pool %s started to leave within %s, under a budget of %s", started, pool, budget.Per, budget.Nodes)
	}
}

func covers(b v1.Budget, reason v1.DisruptionReason) bool {
	if reason == v1.ReasonDaemonSetPending {
		reason = v1.ReasonDrifted
	}
	return len(b.Reasons) == 0 || slices.Contains(b.Reasons, reason)
}

func (o *Observer) active(b v1.Budget) bool {
	if b.Schedule == "" {
		return true
	}
	schedule, err := cron.ParseStandard(string(b.Schedule))
	require.NoError(o.c.T, err)
	now := time.Now().UTC()
	return !schedule.Next(now.Add(-b.Duration.Or(0))).After(now)
}

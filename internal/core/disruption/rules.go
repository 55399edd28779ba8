package disruption

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	// defaultBudget limits a pool for every reason that none of its own budgets covers.
	defaultBudget = "10%"
	// Unlimited is what the cluster's budgets allow for a reason that none of them covers.
	Unlimited = math.MaxInt32
)

// covers reports whether a rule with this list of reasons applies to the reason. An empty list means all.
func covers(reasons []v1.DisruptionReason, reason v1.DisruptionReason) bool {
	return len(reasons) == 0 || slices.Contains(reasons, reason.Budgeted())
}

// rules are the parsed budgets and restrictions of one pool, or of the cluster.
type rules struct {
	// pool is empty for the cluster's rules.
	pool        string
	paused      bool
	annotations map[string]string
	// invalid is the first mistake in the rules. It blocks all voluntary disruption.
	invalid error
	budgets []budget
	windows []window
	freezes []freeze
}

type budget struct {
	v1.Budget
	// name is how messages refer to it.
	name string
	span recurrence
}

type window struct {
	reasons []v1.DisruptionReason
	span    recurrence
}

type freeze struct {
	v1.Freeze
	start, end time.Time
}

func poolRules(pool *v1.NodePool) *rules {
	return newRules(pool.Name, pool.Annotations, pool.Spec.Disruption.Budgets, pool.Spec.Disruption.Restrictions)
}

func clusterRules(settings *v1.ClusterSettings) *rules {
	if settings == nil {
		return &rules{}
	}
	return newRules("", settings.Annotations, settings.Spec.Disruption.Budgets, settings.Spec.Disruption.Restrictions)
}

func newRules(pool string, annotations map[string]string, budgets []v1.Budget, declared v1.Restrictions) *rules {
	r, errs := parseRules(budgets, declared)
	if len(errs) > 0 {
		r = rules{invalid: errs[0]}
	}
	r.pool = pool
	r.paused = declared.Paused
	r.annotations = annotations
	return &r
}

func (r *rules) owner() string {
	if r.pool == "" {
		return "the cluster"
	}
	return "pool " + r.pool
}

// budgetSize returns what a count or percentage comes to in a fleet of this size. A percentage is rounded up.
func budgetSize(nodes string, fleet int) (int, error) {
	digits, percent := strings.CutSuffix(cmp.Or(nodes, defaultBudget), "%")
	n, err := strconv.ParseUint(digits, 10, 31)
	over100Percent := percent && n > 100
	switch {
	case err != nil || over100Percent:
		return 0, errors.New("use a count such as 3, or a percentage from 0% to 100%")
	case percent:
		return (int(n)*max(fleet, 1) + 99) / 100, nil
	}
	return int(n), nil
}

func (b *budget) size(fleet int) int {
	n, _ := budgetSize(b.Nodes, fleet)
	return n
}

// applies reports whether the budget limits the reason at t and, if it has a schedule, until when that stays so.
func (b *budget) applies(reason v1.DisruptionReason, t time.Time) (bool, time.Time) {
	if !covers(b.Reasons, reason) {
		return false, time.Time{}
	}
	if b.Schedule == "" {
		return true, time.Time{}
	}
	return b.span.at(t)
}

// anyActive reports whether one of the spans is active at t. The answer stays the same at least until the time returned.
func anyActive(spans []recurrence, t time.Time) (active bool, until time.Time) {
	for _, span := range spans {
		on, edge := span.at(t)
		if on {
			return true, edge
		}
		until = timeutil.Earlier(until, edge)
	}
	return false, until
}

// blockerAt returns what forbids all disruption for the reason at t, or nil. Its Until is the earliest time
// at which this one rule may end, and is not in its message.
func (r *rules) blockerAt(reason v1.DisruptionReason, rollback bool, t time.Time) *Blocker {
	endingAt := func(until time.Time, b *Blocker) *Blocker {
		b.Until = until
		return b
	}
	if r.invalid != nil {
		return blockerf(BlockedByInvalidRules, "%s has an invalid rule: %v", r.owner(), r.invalid)
	}
	if r.paused {
		return blockerf(BlockedByPause, "%s sets spec.disruption.paused", r.owner())
	}
	if until, paused := v1.PausedByAnnotation(r.annotations, t); paused {
		return endingAt(until, blockerf(BlockedByPause, "%s is paused (%s ends that)", r.owner(), strings.TrimSpace("tenon resume "+r.pool)))
	}
	// A rollback ignores freezes and windows, and whether it needs budget depends on the node.
	if rollback {
		return nil
	}
	for i := range r.budgets {
		b := &r.budgets[i]
		if applies, until := b.applies(reason, t); applies && b.size(1) == 0 {
			return endingAt(until, r.zeroBudgetBlocker(b, reason))
		}
	}
	for i, f := range r.freezes {
		if covers(f.Reasons, reason) && !t.Before(f.start) && t.Before(f.end) {
			b := blockerf(BlockedByFreeze, "freezes[%d] of %s is in force", i, r.owner())
			if f.Description != "" {
				b.Message += " (" + f.Description + ")"
			}
			return endingAt(f.end, b)
		}
	}
	var spans []recurrence
	for _, w := range r.windows {
		if covers(w.reasons, reason) {
			spans = append(spans, w.span)
		}
	}
	if open, until := anyActive(spans, t); len(spans) > 0 && !open {
		return endingAt(until, blockerf(BlockedByWindow, "no window of %s is open for %s", r.owner(), reason))
	}
	return nil
}

// longestPeriod returns for how long a departure for the reason may count against a rate.
func (r *rules) longestPeriod(reason v1.DisruptionReason) time.Duration {
	if r.invalid != nil {
		// A typo that is soon corrected must not wipe out what a rate remembers.
		return horizon
	}
	var period time.Duration
	for _, b := range r.budgets {
		if covers(b.Reasons, reason) {
			period = max(period, b.Per.Or(0))
		}
	}
	return period
}

func (r *rules) zeroBudgetBlocker(b *budget, reason v1.DisruptionReason) *Blocker {
	return blockerf(BlockedByZeroBudget, "%s of %s allows no node to leave as %s", b.name, r.owner(), reason)
}

// activeBudgets returns the budgets that limit the reason at t. A pool that has none gets the default.
func (r *rules) activeBudgets(reason v1.DisruptionReason, t time.Time) []*budget {
	var active []*budget
	for i := range r.budgets {
		if on, _ := r.budgets[i].applies(reason, t); on {
			active = append(active, &r.budgets[i])
		}
	}
	if len(active) == 0 && r.pool != "" {
		return []*budget{{name: "the default budget"}}
	}
	return active
}

// concurrency returns how many nodes the rules let leave at once, in a fleet of this size.
func (r *rules) concurrency(reason v1.DisruptionReason, fleet int, now time.Time) int {
	limit := Unlimited
	for _, b := range r.activeBudgets(reason, now) {
		limit = min(limit, b.size(fleet))
	}
	return limit
}

// Concurrency returns how many of a pool's nodes the budgets active at now let leave at once.
// A cluster-wide percentage is taken of the same number of nodes, so it may come out low.
func Concurrency(pool *v1.NodePool, settings *v1.ClusterSettings, reason v1.DisruptionReason, nodes int, now time.Time) int {
	return min(poolRules(pool).concurrency(reason, nodes, now), clusterRules(settings).concurrency(reason, nodes, now))
}

package disruption

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	defaultBudget = "10%"
	// maxCalendarSteps bounds a walk through schedules that change every minute.
	maxCalendarSteps = 2000
	// Unlimited is what the cluster's budgets allow for a reason that none of them covers.
	Unlimited = math.MaxInt32
)

func voluntaryReasons() []v1.DisruptionReason {
	return []v1.DisruptionReason{v1.ReasonPoolDeleted, v1.ReasonDrifted, v1.ReasonExpired, v1.ReasonDaemonSetPending, v1.ReasonEmpty, v1.ReasonUnderutilized}
}

func covers(reasons []v1.DisruptionReason, reason v1.DisruptionReason) bool {
	return len(reasons) == 0 || slices.Contains(reasons, reason.Budgeted())
}

// rules are the parsed budgets and restrictions of one pool, or of the cluster.
type rules struct {
	// pool is empty for the cluster's rules.
	pool        string
	paused      bool
	annotations map[string]string
	invalid     error
	budgets     []budget
	windows     []window
	freezes     []freeze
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
	return parseRules(pool.Name, pool.Annotations, pool.Spec.Disruption.Budgets, pool.Spec.Disruption.Restrictions)
}

func clusterRules(settings *v1.ClusterSettings) *rules {
	if settings == nil {
		return &rules{}
	}
	return parseRules("", settings.Annotations, settings.Spec.Disruption.Budgets, settings.Spec.Disruption.Restrictions)
}

func parseRules(pool string, annotations map[string]string, budgets []v1.Budget, declared v1.Restrictions) *rules {
	r := &rules{pool: pool, paused: declared.Paused, annotations: annotations}
	if errs := validateRules(budgets, declared); len(errs) > 0 {
		r.invalid = errs[0]
		return r
	}
	// Nothing below can fail on what has passed validation.
	for i, b := range budgets {
		parsed := budget{Budget: b, name: fmt.Sprintf("budgets[%d]", i)}
		if b.Schedule != "" {
			parsed.span, _ = newRecurrence(b.Schedule, b.Duration, b.TimeZone)
		}
		r.budgets = append(r.budgets, parsed)
	}
	for _, w := range declared.Windows {
		span, _ := newRecurrence(w.Schedule, w.Duration, w.TimeZone)
		r.windows = append(r.windows, window{w.Reasons, span})
	}
	for _, f := range declared.Freezes {
		start, end, _ := freezeSpan(f)
		r.freezes = append(r.freezes, freeze{f, start, end})
	}
	return r
}

func (r *rules) owner() string {
	if r.pool == "" {
		return "the cluster"
	}
	return "pool " + r.pool
}

// budgetSize returns what a count or percentage comes to in a fleet of this size.
func budgetSize(nodes string, fleet int) (int, error) {
	if nodes == "" {
		nodes = defaultBudget
	}
	digits, percent := strings.CutSuffix(nodes, "%")
	n, err := strconv.ParseUint(digits, 10, 31)
	switch {
	case err != nil || percent && n > 100:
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

// anyActive reports whether one of the spans is active at t, and a later time before which that stays so.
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

// shut returns what forbids all disruption for the reason at t. Its Until is the next time worth
// looking, and is not in its message. A rollback heeds neither freezes nor windows, and its budgets depend on the node.
func (r *rules) shut(reason v1.DisruptionReason, rollback bool, t time.Time) *Blocker {
	end := func(h *Blocker, until time.Time) *Blocker {
		h.Until = until
		return h
	}
	if r.invalid != nil {
		return holdf(HeldByInvalidRules, "%s has an invalid rule: %v", r.owner(), r.invalid)
	}
	if r.paused {
		return holdf(HeldByPause, "%s sets spec.disruption.paused", r.owner())
	}
	if until, paused := v1.PausedByAnnotation(r.annotations, t); paused {
		return end(holdf(HeldByPause, "%s is paused (%s ends that)", r.owner(), strings.TrimSpace("tenon resume "+r.pool)), until)
	}
	if rollback {
		return nil
	}
	for i := range r.budgets {
		if on, until := r.budgets[i].applies(reason, t); on && r.budgets[i].size(1) == 0 {
			return end(r.zeroBudgetHold(&r.budgets[i], reason), until)
		}
	}
	for i, f := range r.freezes {
		if covers(f.Reasons, reason) && !t.Before(f.start) && t.Before(f.end) {
			h := holdf(HeldByFreeze, "freezes[%d] of %s is in force", i, r.owner())
			if f.Description != "" {
				h.Message += " (" + f.Description + ")"
			}
			return end(h, f.end)
		}
	}
	var spans []recurrence
	for _, w := range r.windows {
		if covers(w.reasons, reason) {
			spans = append(spans, w.span)
		}
	}
	if open, until := anyActive(spans, t); len(spans) > 0 && !open {
		return end(holdf(HeldByWindow, "no window of %s is open for %s", r.owner(), reason), until)
	}
	return nil
}

func (r *rules) zeroBudgetHold(b *budget, reason v1.DisruptionReason) *Blocker {
	return holdf(HeldByZeroBudget, "%s of %s allows no node to leave as %s", b.name, r.owner(), reason)
}

// activeBudgets returns the budgets that limit the reason at t. What a pool's list does not cover has the default.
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

// calendar is the rules of a pool followed by those of the cluster.
type calendar [2]*rules

func (c calendar) shut(reason v1.DisruptionReason, rollback bool, t time.Time) *Blocker {
	if h := c[0].shut(reason, rollback, t); h != nil {
		return h
	}
	return c[1].shut(reason, rollback, t)
}

// hold is shut, with the time at which all rules next allow the reason.
func (c calendar) hold(reason v1.DisruptionReason, rollback bool, now time.Time) *Blocker {
	first := c.shut(reason, rollback, now)
	if first == nil {
		return nil
	}
	h := first
	for range maxCalendarSteps {
		t := h.Until
		if t.IsZero() || t.Sub(now) > horizon {
			break
		}
		if h = c.shut(reason, rollback, t); h == nil {
			first.Until = t
			first.Message += "; next possible at " + stamp(t)
			return first
		}
	}
	first.Until = time.Time{}
	return first
}

// concurrency returns how many nodes the rules let go at once, in a fleet of this size.
func (r *rules) concurrency(reason v1.DisruptionReason, fleet int, now time.Time) int {
	limit := Unlimited
	for _, b := range r.activeBudgets(reason, now) {
		limit = min(limit, b.size(fleet))
	}
	return limit
}

// Restriction returns the pause, freeze, window or budget of zero that keeps every node of the
// pool from going for the reason at now, or nil. Settings may be nil.
func Restriction(pool *v1.NodePool, settings *v1.ClusterSettings, reason v1.DisruptionReason, now time.Time) *Blocker {
	return calendar{poolRules(pool), clusterRules(settings)}.hold(reason, false, now)
}

// Paused reports whether even a rollback of the pool has to wait.
func Paused(pool *v1.NodePool, settings *v1.ClusterSettings, now time.Time) bool {
	return calendar{poolRules(pool), clusterRules(settings)}.shut(v1.ReasonDrifted, true, now) != nil
}

// NextOpening returns the first time from now on at which no Restriction holds. It returns
// false if there is none within about a year, as under a pause without an end.
func NextOpening(pool *v1.NodePool, settings *v1.ClusterSettings, reason v1.DisruptionReason, now time.Time) (time.Time, bool) {
	if h := Restriction(pool, settings, reason, now); h != nil {
		return h.Until, !h.Until.IsZero()
	}
	return now, true
}

// Concurrency returns how many of a pool's nodes the budgets active at now let go at once.
// A cluster-wide percentage is taken of the same number of nodes, so it may come out low.
func Concurrency(pool *v1.NodePool, settings *v1.ClusterSettings, reason v1.DisruptionReason, nodes int, now time.Time) int {
	return min(poolRules(pool).concurrency(reason, nodes, now), clusterRules(settings).concurrency(reason, nodes, now))
}

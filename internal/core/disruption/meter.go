package disruption

import (
	"cmp"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// meter measures the nodes of a pool, or of the cluster, against its budgets.
//
// With 20 nodes, of which one is draining and one is not Ready, a budget of 15% comes to 3 and
// lets one more go. The node that is not Ready may go as well, since it is counted already.
type meter struct {
	*rules
	now time.Time
	// fleet is what percentages are taken of.
	fleet int
	// leaving and unready are the disjoint parts of the fleet that use budget.
	leaving, unready int
	// waiting are the leaving nodes that are Ready and whose pods have not been touched.
	waiting []*cluster.Node
	// zones are those of the leaving nodes.
	zones []string
	// starts are in order of time.
	starts []Start
	active map[v1.DisruptionReason][]*budget
}

func newMeter(r *rules, now time.Time) *meter {
	return &meter{rules: r, now: now, active: map[v1.DisruptionReason][]*budget{}}
}

// count adds a node. One that a draining predecessor awaits is left out, so that
// surge does not raise a percentage, unless it is leaving too.
func (m *meter) count(n *cluster.Node, awaited bool) {
	switch {
	case terminating(n) || awaited && !n.Leaving():
	case !n.Initialized():
		// A replacement that is still starting after its predecessor has gone stands for the gap.
		if len(n.Claim.Spec.Replaces) > 0 && !n.Leaving() {
			m.fleet++
			m.leaving++
		}
	case n.Leaving():
		m.fleet++
		m.leave(n)
		if n.Claim.Status.Departure.Tentative() && n.Ready() {
			m.waiting = append(m.waiting, n)
		}
	default:
		m.fleet++
		if !n.Ready() {
			m.unready++
		}
	}
}

func (m *meter) leave(n *cluster.Node) {
	m.leaving++
	if !slices.Contains(m.zones, n.Zone()) {
		m.zones = append(m.zones, n.Zone())
	}
}

// take counts a node of the fleet as leaving from now on.
func (m *meter) take(n *cluster.Node, start Start) {
	if !n.Initialized() || n.Leaving() {
		return
	}
	if !n.Ready() {
		m.unready--
	}
	m.leave(n)
	m.starts = append(m.starts, start)
}

func (m *meter) budgetsFor(reason v1.DisruptionReason) []*budget {
	active, known := m.active[reason]
	if !known {
		active = m.activeBudgets(reason, m.now)
		m.active[reason] = active
	}
	return active
}

// admit returns the budget that keeps the nodes from going together, or nil.
func (m *meter) admit(nodes []*cluster.Node, reason v1.DisruptionReason, urgent bool) *Blocker {
	ready := 0
	for _, n := range nodes {
		if n.Ready() {
			ready++
		}
	}
	if ready == 0 && !nodes[0].Initialized() {
		return nil
	}
	used := m.leaving + len(nodes)
	if ready > 0 && !urgent {
		used = m.leaving + m.unready + ready
	}
	for _, b := range m.budgetsFor(reason) {
		if b.size(m.fleet) == 0 {
			return m.zeroBudgetHold(b, reason)
		}
		if h := m.exceeds(b, used); h != nil {
			return h
		}
		if urgent {
			continue
		}
		if started, frees := m.started(b); b.Per != "" && started+len(nodes) > b.size(m.fleet) {
			return holdf(HeldByRate, "%s of %s (%s per %s) is spent", b.name, m.owner(), cmp.Or(b.Nodes, defaultBudget), b.Per).until(frees)
		}
		if b.OneZoneAtATime && !m.oneZone(nodes) {
			return holdf(HeldByZone, "%s of %s takes one zone at a time, and nodes of another zone are leaving", b.name, m.owner())
		}
	}
	return nil
}

func (m *meter) exceeds(b *budget, used int) *Blocker {
	if used <= b.size(m.fleet) {
		return nil
	}
	return holdf(HeldByBudget, "%s of %s (%s) is used up by nodes that are leaving or not Ready", b.name, m.owner(), cmp.Or(b.Nodes, defaultBudget))
}

// overdrawn returns the budget that would be exceeded if the waiting nodes of an action began to
// drain now. Where a budget has shrunk since, the actions that were chosen first keep their place.
func (m *meter) overdrawn(nodes []*cluster.Node, d *v1.Departure) *Blocker {
	used := m.leaving + m.unready
	for _, n := range m.waiting {
		other := n.Claim.Status.Departure
		order := cmp.Or(other.StartedAt.Compare(d.StartedAt.Time), cmp.Compare(other.Action, d.Action), cmp.Compare(n.Name(), nodes[0].Name()))
		if order > 0 && !slices.Contains(nodes, n) {
			used--
		}
	}
	for _, b := range m.budgetsFor(d.Reason) {
		if h := m.exceeds(b, used); h != nil {
			return h
		}
	}
	return nil
}

func (m *meter) oneZone(nodes []*cluster.Node) bool {
	zone := nodes[0].Zone()
	return !slices.ContainsFunc(m.zones, func(z string) bool { return z != zone }) &&
		!slices.ContainsFunc(nodes, func(n *cluster.Node) bool { return n.Zone() != zone })
}

// started returns how many nodes count against the budget's rate, and when the first ceases to.
func (m *meter) started(b *budget) (nodes int, frees time.Time) {
	if b.Per == "" {
		return 0, frees
	}
	period := b.Per.Or(0)
	for _, s := range m.starts {
		if end := s.At.Add(period); end.After(m.now) && covers(b.Reasons, s.Reason) {
			nodes += s.Nodes
			frees = timeutil.Earlier(frees, end)
		}
	}
	return nodes, frees
}

// allowed returns how many more Ready nodes may go for the reason.
func (m *meter) allowed(reason v1.DisruptionReason) int {
	allowed := Unlimited
	for _, b := range m.budgetsFor(reason) {
		started, _ := m.started(b)
		allowed = min(allowed, b.size(m.fleet)-max(m.leaving+m.unready, started))
	}
	return max(allowed, 0)
}

// longestPeriod returns for how long a start for the reason may count against a rate.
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

package disruption

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// budgetTracker counts the nodes of a pool, or of the cluster, against its budgets.
//
// With 20 nodes, of which one is draining and one is not Ready, a budget of 15% comes to 3 and
// lets one more leave. The node that is not Ready may leave as well, since it is counted already.
type budgetTracker struct {
	rules *rules
	now   time.Time
	// total is the number of nodes that percentages are taken of.
	total int
	// leaving and unready count the nodes that use budget. No node is in both.
	leaving, unready int
	// tentative holds the leaving nodes that are Ready and whose pods have not been touched.
	tentative    []*cluster.Node
	leavingZones sets.Set[string]
	// starts are the departures that may count against a rate, oldest first.
	starts []Start
	// activeByReason caches rules.activeBudgets.
	activeByReason map[v1.DisruptionReason][]*budget
}

func newBudgetTracker(r *rules, now time.Time) *budgetTracker {
	return &budgetTracker{rules: r, now: now, leavingZones: sets.New[string](), activeByReason: map[v1.DisruptionReason][]*budget{}}
}

// addNode counts a node of the snapshot. A surge node is a replacement whose predecessor is not drained yet.
func (t *budgetTracker) addNode(n *cluster.Node, isSurge bool) {
	switch {
	case n.Terminating():
		// Its pods are gone, so it disrupts nothing any more.
	case isSurge && !n.Leaving():
		// Counting it beside its predecessor would raise every percentage.
	case !n.Initialized():
		// A replacement that is still starting after its predecessor has gone counts as that missing node.
		if len(n.Claim.Spec.Replaces) > 0 && !n.Leaving() {
			t.total++
			t.leaving++
		}
	case n.Leaving():
		t.total++
		t.leaving++
		t.leavingZones.Insert(n.Zone())
		if n.Departure().Tentative() && n.Ready() {
			t.tentative = append(t.tentative, n)
		}
	default:
		t.total++
		if !n.Ready() {
			t.unready++
		}
	}
}

// recordStart counts a node as leaving from this pass on.
func (t *budgetTracker) recordStart(n *cluster.Node, start Start) {
	if !n.Initialized() || n.Leaving() {
		return
	}
	if !n.Ready() {
		t.unready--
	}
	t.leaving++
	t.leavingZones.Insert(n.Zone())
	t.starts = append(t.starts, start)
}

func (t *budgetTracker) active(reason v1.DisruptionReason) []*budget {
	budgets, cached := t.activeByReason[reason]
	if !cached {
		budgets = t.rules.activeBudgets(reason, t.now)
		t.activeByReason[reason] = budgets
	}
	return budgets
}

// blocker returns the budget that has no room for the node, or nil.
func (t *budgetTracker) blocker(n *cluster.Node, reason v1.DisruptionReason, rollback bool) *Blocker {
	if !n.Initialized() {
		return nil
	}
	used := t.leaving + 1
	// Nodes that are not Ready must not block their own removal, nor the rollback that may cure them.
	if n.Ready() && !rollback {
		used += t.unready
	}
	for _, b := range t.active(reason) {
		if b.size(t.total) == 0 {
			return t.rules.zeroBudgetBlocker(b, reason)
		}
		if blocker := t.concurrencyBlocker(b, used); blocker != nil {
			return blocker
		}
		if rollback {
			continue
		}
		started, firstExpiry := t.startsInPeriod(b)
		if started >= b.size(t.total) {
			return blockerf(BlockedByRate, "%s of %s (%s per %s) is spent", b.name, t.rules.owner(), cmp.Or(b.Nodes, defaultBudget), b.Per).until(firstExpiry)
		}
		if b.OneZoneAtATime && t.leavingOutside(n.Zone()) {
			return blockerf(BlockedByZone, "%s of %s takes one zone at a time, and nodes of another zone are leaving", b.name, t.rules.owner())
		}
	}
	return nil
}

func (t *budgetTracker) concurrencyBlocker(b *budget, used int) *Blocker {
	if used <= b.size(t.total) {
		return nil
	}
	return blockerf(BlockedByBudget, "%s of %s (%s) is used up by nodes that are leaving or not Ready", b.name, t.rules.owner(), cmp.Or(b.Nodes, defaultBudget))
}

// blockerBeforeDrain returns the budget that would be exceeded if the nodes of a tentative action began to
// drain now. Tentative actions that started later are not counted, so when a budget shrinks the earliest still proceed.
func (t *budgetTracker) blockerBeforeDrain(nodes []*cluster.Node, d *v1.Departure) *Blocker {
	used := t.leaving + t.unready
	for _, n := range t.tentative {
		other := n.Departure()
		startedLater := cmp.Or(other.StartedAt.Compare(d.StartedAt.Time), cmp.Compare(other.Action, d.Action), cmp.Compare(n.Name(), nodes[0].Name())) > 0
		if startedLater && !slices.Contains(nodes, n) {
			used--
		}
	}
	for _, b := range t.active(d.Reason) {
		if blocker := t.concurrencyBlocker(b, used); blocker != nil {
			return blocker
		}
	}
	return nil
}

// leavingOutside reports whether a node of another zone is leaving.
func (t *budgetTracker) leavingOutside(zone string) bool {
	for other := range t.leavingZones {
		if other != zone {
			return true
		}
	}
	return false
}

// startsInPeriod returns how many nodes count against the budget's rate, if it has one, and when the first stops counting.
func (t *budgetTracker) startsInPeriod(b *budget) (nodes int, firstExpiry time.Time) {
	if b.Per == "" {
		return 0, time.Time{}
	}
	period := b.Per.Or(0)
	for _, s := range t.starts {
		if expiry := s.At.Add(period); expiry.After(t.now) && covers(b.Reasons, s.Reason) {
			nodes += s.Nodes
			firstExpiry = timeutil.Earlier(firstExpiry, expiry)
		}
	}
	return nodes, firstExpiry
}

// remaining returns how many more Ready nodes may leave for the reason.
func (t *budgetTracker) remaining(reason v1.DisruptionReason) int {
	remaining := Unlimited
	for _, b := range t.active(reason) {
		started, _ := t.startsInPeriod(b)
		remaining = min(remaining, b.size(t.total)-max(t.leaving+t.unready, started))
	}
	return max(remaining, 0)
}

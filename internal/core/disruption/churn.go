package disruption

import (
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

const (
	// wellUsedShare is the share of its CPU or memory that must be requested for a pool not to be plainly wasteful.
	wellUsedShare = 0.8
	// largeSavingShare is the share of a pool's price that is worth any number of moves.
	largeSavingShare = 0.05
	// churnMemory is how long earlier moves count against further ones while demand stays the same.
	churnMemory = 48 * time.Hour
)

// ChurnGuard keeps consolidation from moving a pod a third time for a small gain. An evicted pod comes back as a
// new one, so its moves cannot be counted, but its start time bounds them. A pod that started before First
// has not been moved, and one that started before Second has been moved at most once.
type ChurnGuard struct {
	// Demand is what all pods requested at First. A change in it resets the guard.
	Demand Amount `json:"demand"`
	// First is when consolidation first moved pods, and Second when it first moved one that had started since.
	First  time.Time `json:"first"`
	Second time.Time `json:"second,omitzero"`
	// Launches counts the actions that launch nodes, and Removals those that launch none.
	Launches LaunchAttempts `json:"tries,omitzero"`
	Removals LaunchAttempts `json:"removals,omitzero"`
}

func totalDemand(s *cluster.Snapshot) (demand Amount) {
	add := func(pods []*cluster.Pod) {
		for _, p := range pods {
			if p.Movable() {
				demand = demand.plus(amountOf(p.Requests))
			}
		}
	}
	add(s.Pending)
	for _, n := range s.Nodes {
		add(n.Pods)
	}
	return demand
}

// resetChurnGuardIfStale resets the guard once it is old or demand has changed. Evictions make demand dip,
// so it is compared only while no node is leaving.
func (a *arbiter) resetChurnGuardIfStale() {
	g := &a.ledger.ChurnGuard
	if g.First.IsZero() || a.clusterBudgets.leaving > 0 {
		return
	}
	if a.now.Sub(g.First) > churnMemory || totalDemand(a.snapshot).differsFrom(g.Demand) {
		*g = ChurnGuard{}
	}
}

// recordChurn records that the action moves pods to save money.
func (a *arbiter) recordChurn(action Action) {
	g := &a.ledger.ChurnGuard
	now := a.now.UTC().Truncate(time.Second)
	switch {
	case g.First.IsZero():
		*g = ChurnGuard{Demand: totalDemand(a.snapshot), First: now}
	case g.Second.IsZero() && anyPodStartedSince(action.Nodes, g.First):
		g.Second = now
	}
	attempts := g.attempts(len(action.Replacements))
	*attempts = attempts.withAttempt(a.priceAfterDepartures(), a.now)
}

// attempts returns the record of the actions that launch so many nodes. One that launches none can be futile too:
// if kube-scheduler gives its room to the wrong pods, provisioning launches the node again.
func (g *ChurnGuard) attempts(launches int) *LaunchAttempts {
	if launches > 0 {
		return &g.Launches
	}
	return &g.Removals
}

// blocker returns a blocker if one of the nodes may run pods that were moved twice.
func (g *ChurnGuard) blocker(nodes []*cluster.Node) *Blocker {
	if g.Second.IsZero() || !anyPodStartedSince(nodes, g.Second) {
		return nil
	}
	return blockerf(BlockedByMoves, "its pods may have been moved twice already, so it waits for demand to change, or").until(g.First.Add(churnMemory))
}

func anyPodStartedSince(nodes []*cluster.Node, t time.Time) bool {
	startedSince := func(p *cluster.Pod) bool {
		return p.Movable() && p.Status.StartTime != nil && !p.Status.StartTime.Time.Before(t)
	}
	return slices.ContainsFunc(nodes, func(n *cluster.Node) bool { return slices.ContainsFunc(n.Pods, startedSince) })
}

// isMarginal reports whether a proposal saves little, and only by packing a well used pool more tightly.
func (c *consolidation) isMarginal(p *proposal) bool {
	capacityType := p.nodes[0].Labels()[v1.LabelCapacityType]
	changesCapacityType := slices.ContainsFunc(p.plan.Nodes, func(n scheduler.NewNode) bool { return n.CapacityType != capacityType })
	if changesCapacityType || p.saving >= largeSavingShare*c.poolPrice {
		return false
	}
	return c.requested[cpu] >= wellUsedShare*c.allocatable[cpu] || c.requested[memory] >= wellUsedShare*c.allocatable[memory]
}

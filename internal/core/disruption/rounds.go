package disruption

import (
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

const (
	// wellUsed is the share of its CPU or memory from which a pool is not plainly wasteful.
	wellUsed = 0.8
	// largeSaving is the share of a pool's cost that is worth any number of moves.
	largeSaving = 0.05
	// roundsMemory is how long moves are held against further ones while demand stays as it is.
	roundsMemory = 48 * time.Hour
)

// ChurnGuard keeps consolidation from moving a pod a third time for a small gain. An evicted pod comes
// back as a new one, so its moves cannot be counted. But a pod that started before the first round
// has not been moved, and one that started before the second has been moved at most once.
type ChurnGuard struct {
	// Demand is what all pods requested when the first round began. A change in it starts afresh.
	Demand Amount    `json:"demand"`
	First  time.Time `json:"first"`
	Second time.Time `json:"second,omitzero"`
	Tries  Tries     `json:"tries,omitzero"`
}

func totalDemand(s *cluster.Snapshot) (demand Amount) {
	add := func(pods []*cluster.Pod) {
		for _, p := range pods {
			if p.Movable() {
				demand = demand.plus(amountOf(p.Requests), 1)
			}
		}
	}
	add(s.Pending)
	for _, n := range s.Nodes {
		add(n.Pods)
	}
	return demand
}

// recallRounds forgets the rounds once demand has changed. Evictions make it dip, so it is judged only between drains.
func (a *arbiter) recallRounds() {
	r := &a.Ledger.ChurnGuard
	if !r.First.IsZero() && a.cluster.leaving == 0 && (a.now.Sub(r.First) > roundsMemory || totalDemand(a.snapshot).differs(r.Demand)) {
		*r = ChurnGuard{}
	}
}

// noteRound records that the pods of the nodes are moved to save money.
func (a *arbiter) noteRound(nodes []*cluster.Node) {
	switch r := &a.Ledger.ChurnGuard; {
	case r.First.IsZero():
		*r = ChurnGuard{Demand: totalDemand(a.snapshot), First: a.now.UTC().Truncate(time.Second)}
	case r.Second.IsZero() && slices.ContainsFunc(nodes, func(n *cluster.Node) bool { return startedSince(n, r.First) }):
		r.Second = a.now.UTC().Truncate(time.Second)
	}
}

// hold returns a hold if one of the nodes may run pods that were moved twice.
func (r *ChurnGuard) hold(nodes []*cluster.Node) *Blocker {
	tired := func(n *cluster.Node) bool { return startedSince(n, r.Second) }
	if r.Second.IsZero() || !slices.ContainsFunc(nodes, tired) {
		return nil
	}
	return holdf(HeldByMoves, "its pods may have been moved twice already, so it waits for demand to change, or").until(r.First.Add(roundsMemory))
}

func startedSince(n *cluster.Node, t time.Time) bool {
	return slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool {
		return p.Movable() && p.Status.StartTime != nil && !p.Status.StartTime.Time.Before(t)
	})
}

// merelyTightens reports whether a plan gains little, and only by packing a pool closer that is well used as it is.
func (s *search) merelyTightens(nodes []*cluster.Node, plan *scheduler.Plan, saving float64) bool {
	bought := nodes[0].Labels()[v1.LabelCapacityType]
	if saving >= largeSaving*s.fleetPrice || slices.ContainsFunc(plan.Nodes, func(n scheduler.NewNode) bool { return n.CapacityType != bought }) {
		return false
	}
	return s.requested[0] >= wellUsed*s.allocatable[0] || s.requested[1] >= wellUsed*s.allocatable[1]
}

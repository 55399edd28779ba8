package disruption

import (
	"slices"
	"time"

	"github.com/tenon-sh/tenon/internal/cluster"
)

const (
	// wellUsed is the share of its CPU or memory from which a node is not plainly wasteful.
	wellUsed = 0.7
	// largeSaving is the share of their price that makes replacing nodes worth any number of moves.
	largeSaving = 0.3
	// roundsMemory is how long moves are held against further ones while demand stays as it is.
	roundsMemory = 48 * time.Hour
)

// Rounds keeps consolidation from moving a pod a third time for a small gain. An evicted pod comes
// back as a new one, so its moves cannot be counted. But a pod that started before the first round
// has not been moved, and one that started before the second has been moved at most once.
type Rounds struct {
	// Demand is what all pods requested when the first round began. A change in it starts afresh.
	Demand Amount    `json:"demand"`
	First  time.Time `json:"first"`
	Second time.Time `json:"second,omitzero"`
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
	r := &a.Ledger.Rounds
	if !r.First.IsZero() && a.cluster.leaving == 0 && (a.now.Sub(r.First) > roundsMemory || totalDemand(a.snapshot).differs(r.Demand)) {
		*r = Rounds{}
	}
}

// noteRound records that the pods of the nodes are moved to save money.
func (a *arbiter) noteRound(nodes []*cluster.Node) {
	switch r := &a.Ledger.Rounds; {
	case r.First.IsZero():
		*r = Rounds{Demand: totalDemand(a.snapshot), First: a.now.UTC().Truncate(time.Second)}
	case r.Second.IsZero() && slices.ContainsFunc(nodes, func(n *cluster.Node) bool { return startedSince(n, r.First) }):
		r.Second = a.now.UTC().Truncate(time.Second)
	}
}

// hold returns a hold if one of the nodes is well used and may run pods that were moved twice.
func (r *Rounds) hold(nodes []*cluster.Node) *Hold {
	tired := func(n *cluster.Node) bool {
		requested, allocatable := amountOf(n.Requested), amountOf(n.Allocatable())
		return (requested[0] >= wellUsed*allocatable[0] || requested[1] >= wellUsed*allocatable[1]) && startedSince(n, r.Second)
	}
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

package disruption

import (
	"math"
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// Spare is the capacity that scaleDownHalfLife keeps in a pool, in case the pods that have left come back.
// A fall in demand adds to it, a rise uses it up, and in between it halves with every half-life.
type Spare struct {
	At time.Time `json:"at"`
	// Demand is what the pool's pods requested at that time, and Kept is the capacity that was kept besides.
	Demand Amount `json:"demand"`
	Kept   Amount `json:"kept"`
}

func (s Spare) keptAt(now time.Time, halfLife time.Duration) Amount {
	elapsed := max(now.Sub(s.At), 0)
	share := math.Exp2(-float64(elapsed) / float64(halfLife))
	return Amount{share * s.Kept[cpu], share * s.Kept[memory]}
}

// withDemand returns the record that follows from the present demand.
func (s Spare) withDemand(demand Amount, now time.Time, halfLife time.Duration) Spare {
	if !demand.differsFrom(s.Demand) {
		return s
	}
	kept := s.keptAt(now, halfLife).plus(s.Demand).minus(demand)
	return Spare{At: now.UTC(), Demand: demand, Kept: Amount{math.Round(max(kept[cpu], 0)), math.Round(max(kept[memory], 0))}}
}

// spareCapacity compares a pool's free capacity with what its half-life still keeps.
type spareCapacity struct {
	record   Spare
	halfLife time.Duration
	free     Amount
}

// updateSpareCapacity brings the pool's record in the ledger up to date, and sets pool.spare.
func (a *arbiter) updateSpareCapacity(p *pool) {
	halfLife := p.Spec.Disruption.ScaleDownHalfLife.Or(0)
	if halfLife <= 0 {
		return
	}
	var demand, usable Amount
	for _, n := range p.nodes {
		if !n.Leaving() {
			usable = usable.plus(amountOf(n.Allocatable()))
		}
		for _, pod := range n.Pods {
			if pod.Movable() {
				demand = demand.plus(amountOf(pod.Requests))
			} else if !n.Leaving() {
				usable = usable.minus(amountOf(pod.Requests))
			}
		}
	}
	if a.ledger.Spare == nil {
		a.ledger.Spare = map[string]Spare{}
	}
	record := a.ledger.Spare[p.Name].withDemand(demand, a.now, halfLife)
	a.ledger.Spare[p.Name] = record
	p.spare = &spareCapacity{record: record, halfLife: halfLife, free: usable.minus(demand)}
}

// capacityRemoved returns the capacity that the pool loses when the plan takes the place of the nodes.
func capacityRemoved(p *pool, plan *scheduler.Plan, nodes []*cluster.Node) Amount {
	var removed Amount
	for _, n := range nodes {
		removed = removed.plus(amountOf(n.Allocatable()))
	}
	for _, planned := range plan.Nodes {
		if planned.Spec.NodePool == p.Name {
			removed = removed.minus(amountOf(cluster.NewResources(planned.Type.Allocatable)))
		}
	}
	return removed
}

// tryRelease takes capacity out of what is free, or returns a blocker if the half-life still keeps it. Capacity is
// released once less than half of it is kept. That rounds the curve to whole nodes, and lets the last one leave too.
func (s *spareCapacity) tryRelease(removed Amount, now time.Time) *Blocker {
	if s == nil {
		return nil
	}
	kept := s.record.keptAt(now, s.halfLife)
	blocked := false
	var until time.Time
	for i := range removed {
		threshold := max(s.free[i]-removed[i], 0) + removed[i]/2
		if removed[i] <= 0 || kept[i] <= threshold {
			continue
		}
		blocked = true
		decayTime := time.Duration(math.Log2(s.record.Kept[i]/threshold) * float64(s.halfLife))
		until = timeutil.Later(until, s.record.At.Add(decayTime+time.Second).Truncate(time.Second))
	}
	if blocked {
		return blockerf(BlockedByHalfLife, "scaleDownHalfLife keeps this spare capacity").until(until)
	}
	s.free = s.free.minus(removed)
	return nil
}

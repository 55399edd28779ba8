package disruption

import (
	"math"
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// demandTolerance is the change in demand below which the ledger is not rewritten.
const demandTolerance = 0.02

// Amount is thousandths of a CPU and bytes of memory.
type Amount [2]float64

func amountOf(r cluster.Resources) Amount { return Amount{float64(r.CPU), float64(r.Memory)} }

func (a Amount) plus(b Amount, times float64) Amount {
	return Amount{a[0] + times*b[0], a[1] + times*b[1]}
}

// differs reports whether a is off from before by more than demandTolerance.
func (a Amount) differs(before Amount) bool {
	return math.Abs(a[0]-before[0]) > demandTolerance*before[0] || math.Abs(a[1]-before[1]) > demandTolerance*before[1]
}

// Spare is the room that departed pods have left in a pool. A fall in demand adds to it,
// a rise uses it up, and in between it decays.
type Spare struct {
	At time.Time `json:"at"`
	// Demand is what the pool's pods requested at that time, and Kept the room held for their return.
	Demand Amount `json:"demand"`
	Kept   Amount `json:"kept"`
}

func (s Spare) kept(now time.Time, halfLife time.Duration) Amount {
	return Amount{}.plus(s.Kept, math.Exp2(-float64(max(now.Sub(s.At), 0))/float64(halfLife)))
}

func (s Spare) follow(demand Amount, now time.Time, halfLife time.Duration) Spare {
	if !demand.differs(s.Demand) {
		return s
	}
	kept := s.kept(now, halfLife).plus(s.Demand, 1).plus(demand, -1)
	return Spare{At: now.UTC(), Demand: demand, Kept: Amount{math.Round(max(kept[0], 0)), math.Round(max(kept[1], 0))}}
}

// reserve weighs a pool's free room against what its half-life still keeps.
type reserve struct {
	Spare
	halfLife time.Duration
	free     Amount
}

// trackSpare brings the pool's entry in the ledger up to date.
func (a *arbiter) trackSpare(p *pool) {
	halfLife := p.Spec.Disruption.ScaleDownHalfLife.Or(0)
	if halfLife <= 0 {
		return
	}
	var demand, free Amount
	for _, n := range p.nodes {
		if !n.Leaving() {
			free = free.plus(amountOf(n.Allocatable()), 1)
		}
		for _, pod := range n.Pods {
			if pod.Movable() {
				demand = demand.plus(amountOf(pod.Requests), 1)
			} else if !n.Leaving() {
				free = free.plus(amountOf(pod.Requests), -1)
			}
		}
	}
	if a.Ledger.Spare == nil {
		a.Ledger.Spare = map[string]Spare{}
	}
	a.Ledger.Spare[p.Name] = a.Ledger.Spare[p.Name].follow(demand, a.now, halfLife)
	p.reserve = &reserve{a.Ledger.Spare[p.Name], halfLife, free.plus(demand, -1)}
}

// released returns the room that the pool loses when the plan takes the place of the nodes.
func released(p *pool, plan *scheduler.Plan, nodes []*cluster.Node) Amount {
	var room Amount
	for _, n := range nodes {
		room = room.plus(amountOf(n.Allocatable()), 1)
	}
	for _, planned := range plan.Nodes {
		if planned.Spec.NodePool == p.Name {
			room = room.plus(amountOf(cluster.NewResources(planned.Type.Allocatable)), -1)
		}
	}
	return room
}

// release gives up room, unless the half-life still keeps it. Room goes once less than half
// of it is kept: that rounds the curve to whole nodes, and lets the last one go too.
func (r *reserve) release(room Amount, now time.Time) *Blocker {
	if r == nil {
		return nil
	}
	kept, held := r.kept(now, r.halfLife), false
	var until time.Time
	for i := range room {
		left := max(r.free[i]-room[i], 0) + room[i]/2
		if room[i] <= 0 || kept[i] <= left {
			continue
		}
		held = true
		wait := time.Duration(math.Log2(r.Kept[i]/left) * float64(r.halfLife))
		if end := r.At.Add(wait + time.Second).Truncate(time.Second); end.After(until) {
			until = end
		}
	}
	if held {
		return holdf(HeldByHalfLife, "scaleDownHalfLife keeps this spare capacity").until(until)
	}
	r.free = r.free.plus(room, -1)
	return nil
}

package offering

import (
	"iter"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// Unlimited is the number of nodes left where nothing limits them.
const Unlimited = math.MaxInt32

// Limit is one limit of a pool or of the cluster, with how much of it is taken.
type Limit struct {
	Name      corev1.ResourceName
	Max, Used int64
	// leaving is the part of Used that belongs to nodes on their way out.
	leaving int64
}

// Left returns what is not taken. With surge, the nodes that are leaving take nothing.
func (l *Limit) Left(surge bool) int64 {
	if surge {
		return l.Max - l.Used + l.leaving
	}
	return l.Max - l.Used
}

// Allows reports whether one more node of the capacity stays within the limit.
func (l *Limit) Allows(capacity *cluster.Resources, surge bool) bool {
	return capacity.CountAgainst(l.Name) <= max(l.Left(surge), 0)
}

// Limits are all the limits of a pool or of the cluster, sorted by name.
type Limits []Limit

func newLimits(list corev1.ResourceList) Limits {
	var limits Limits
	for _, name := range slices.Sorted(maps.Keys(list)) {
		limits = append(limits, Limit{Name: name, Max: cluster.Units(name, list[name])})
	}
	return limits
}

// Usage tracks what nodes take of their pools' limits, the cluster's limits and capacity reservations.
type Usage struct {
	ClusterLimits Limits
	// reserved counts, by capacity reservation, the nodes that are planned or claimed but not launched.
	reserved map[string]int
}

// NewUsage returns the usage of an empty cluster that has the limits.
func NewUsage(clusterLimits corev1.ResourceList) *Usage {
	return &Usage{ClusterLimits: newLimits(clusterLimits), reserved: map[string]int{}}
}

// limitsOn yields the limits that bind a node of the pool, which may be nil.
func (u *Usage) limitsOn(p *Pool) iter.Seq[*Limit] {
	return func(yield func(*Limit) bool) {
		for i := range u.ClusterLimits {
			if !yield(&u.ClusterLimits[i]) {
				return
			}
		}
		for i := 0; p != nil && i < len(p.Limits); i++ {
			if !yield(&p.Limits[i]) {
				return
			}
		}
	}
}

// Charge counts n nodes of the capacity against the limits. A negative n refunds them.
func (u *Usage) Charge(p *Pool, capacity *cluster.Resources, n int) {
	for l := range u.limitsOn(p) {
		l.Used += capacity.CountAgainst(l.Name) * int64(n)
	}
}

// MarkLeaving notes that n charged nodes of the capacity are on their way out.
func (u *Usage) MarkLeaving(p *Pool, capacity *cluster.Resources, n int) {
	for l := range u.limitsOn(p) {
		l.leaving += capacity.CountAgainst(l.Name) * int64(n)
	}
}

// Reserve takes n slots of a capacity reservation. An empty ID takes nothing.
func (u *Usage) Reserve(reservationID string, n int) {
	if reservationID != "" {
		u.reserved[reservationID] += n
	}
}

// HasSlot reports whether the capacity pool can sell one more instance. Only a reservation runs out.
func (u *Usage) HasSlot(c *CapacityPool) bool {
	return c.Key.ReservationID == "" || u.reserved[c.Key.ReservationID] < c.slots
}

// Allows reports whether the limits leave room for one more node of the capacity.
func (u *Usage) Allows(p *Pool, capacity *cluster.Resources, surge bool) bool {
	for l := range u.limitsOn(p) {
		if !l.Allows(capacity, surge) {
			return false
		}
	}
	return true
}

// AllowsGrowth reports whether a charged node may change its capacity, when so many nodes share equally what the limits leave.
func (u *Usage) AllowsGrowth(p *Pool, from, to *cluster.Resources, surge bool, sharers int) bool {
	for l := range u.limitsOn(p) {
		if to.CountAgainst(l.Name)-from.CountAgainst(l.Name) > max(0, l.Left(surge))/int64(sharers) {
			return false
		}
	}
	return true
}

// Exceeded reports whether a charged node of the capacity counts against a limit that is overdrawn.
func (u *Usage) Exceeded(p *Pool, capacity *cluster.Resources) bool {
	for l := range u.limitsOn(p) {
		if capacity.CountAgainst(l.Name) > 0 && l.Left(false) < 0 {
			return true
		}
	}
	return false
}

// NodesLeft returns how many more nodes the limits on their number allow the pool, or Unlimited.
func (u *Usage) NodesLeft(p *Pool, surge bool) int {
	left := int64(Unlimited)
	for l := range u.limitsOn(p) {
		if l.Name == v1.ResourceNodes {
			left = min(left, l.Left(surge))
		}
	}
	return int(left)
}

package scheduler

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// pool is a NodePool with the nodes that it has and is planned to have.
type pool struct {
	*cluster.Pool
	templates []*template
	avoided   []string
	limits    limits
	// nodes counts those that stay, and zones the same by zone.
	nodes int
	zones map[string]int
	// anchored leaves out of zones the planned nodes that EC2 may still put elsewhere.
	anchored map[string]int
	// spare is the class of the stand-ins for minNodes and headroom, by their extended resources.
	spare map[string]*class
	// byName indexes the types of its first launch revision. It is built on first need.
	byName map[string]*catalog.InstanceType
}

func (p *pool) belowMinimum() bool { return p.nodes < int(p.Spec.MinNodes) }

// limits tracks what is left under each limit of a pool or of the cluster.
type limits []limit

type limit struct {
	name corev1.ResourceName
	max  int64
	// used includes leaving, which is held by nodes on their way out.
	used, leaving int64
}

func newLimits(list corev1.ResourceList) limits {
	var ls limits
	for _, name := range slices.Sorted(maps.Keys(list)) {
		ls = append(ls, limit{name: name, max: cluster.Units(name, list[name])})
	}
	return ls
}

func (l *limit) left(surge bool) int64 {
	if surge {
		return l.max - l.used + l.leaving
	}
	return l.max - l.used
}

func (ls limits) use(capacity *cluster.Resources, times int64) {
	for i := range ls {
		ls[i].used += capacity.CountAgainst(ls[i].name) * times
	}
}

func (ls limits) leave(capacity *cluster.Resources, times int64) {
	for i := range ls {
		ls[i].leaving += capacity.CountAgainst(ls[i].name) * times
	}
}

// exceeded returns the first limit that one more node of the capacity would exceed, or nil.
func (ls limits) exceeded(capacity *cluster.Resources, surge bool) *limit {
	for i := range ls {
		if need := capacity.CountAgainst(ls[i].name); need > 0 && need > ls[i].left(surge) {
			return &ls[i]
		}
	}
	return nil
}

func (ls limits) nodesLeft(surge bool) int {
	for i := range ls {
		if ls[i].name == v1.ResourceNodes {
			return int(min(ls[i].left(surge), math.MaxInt32))
		}
	}
	return math.MaxInt32
}

// charge counts a node of the capacity against its pool's limits and the cluster's.
func (s *Scheduler) charge(p *pool, capacity *cluster.Resources, times int64) {
	s.limits.use(capacity, times)
	if p != nil {
		p.limits.use(capacity, times)
	}
}

// affords reports whether the limits leave room for one more node of the capacity.
func (r *run) affords(p *pool, capacity *cluster.Resources) bool {
	return p.limits.exceeded(capacity, r.Surge) == nil && r.limits.exceeded(capacity, r.Surge) == nil
}

// mayGrow reports whether a new host may take the capacity, with no more than its share of what the limits leave to so many sharers.
func (r *run) mayGrow(h *host, capacity *cluster.Resources, surge bool, sharers int) bool {
	exceeds := func(l limit) bool {
		return capacity.CountAgainst(l.name)-h.charge.CountAgainst(l.name) > max(0, l.left(surge))/int64(sharers)
	}
	return !slices.ContainsFunc(h.pool.limits, exceeds) && !slices.ContainsFunc(r.limits, exceeds)
}

// nodesLeft returns how many more nodes the pool may get in this run.
func (r *run) nodesLeft(p *pool) int {
	left := min(p.limits.nodesLeft(r.Surge), r.limits.nodesLeft(r.Surge))
	if r.MaxNodes > 0 && !r.probing {
		left = min(left, r.MaxNodes-len(r.opened()))
	}
	return left
}

// launches reports whether the run may launch from the template.
func (r *run) launches(t *template) bool {
	revision, pinned := r.Revisions[t.pool.Name]
	return (!pinned || revision == t.Revision.Name) && !slices.Contains(r.ExcludePools, t.pool.Name)
}

// hasSlot reports whether the outlet can sell one more instance.
func (s *Scheduler) hasSlot(o *outlet) bool {
	return o.reservation == "" || s.reserved[o.reservation] < o.slots
}

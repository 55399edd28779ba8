package disruption

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	defaultConsolidateAfter = 5 * time.Minute
	// firstPodsGrace is how long a new node is kept for kube-scheduler to bind the pods that it was launched for.
	firstPodsGrace = 20 * time.Second
)

// consolidation looks for nodes of one pool that can be removed, or replaced by cheaper ones.
// This file picks the candidates. empty.go and underutilized.go plan their removal.
type consolidation struct {
	arbiter *arbiter
	pool    *pool

	empty, underutilized []*pricedNode
	// recentlyEmptied holds the empty nodes that will be removed unless pods arrive.
	recentlyEmptied sets.Set[*cluster.Node]

	// These are totals over the pool's nodes that are not leaving.
	poolPrice, poolDisruptionCost float64
	requested, allocatable        Amount

	// dryRun is true while planning what would follow if budgets were free. No action of a dry run is started.
	dryRun bool
	spread spreadPolicy
}

// pricedNode is a node that consolidation considers, with what it costs to keep and to remove.
type pricedNode struct {
	node *cluster.Node
	// price is the present one. Against the price at launch, every fall in the market would look like a saving.
	price float64
	// disruptionCost is the sum of its pods' eviction costs.
	disruptionCost float64
	// keepScore is its pods' requests per dollar, times their disruption cost per dollar.
	// Removing the nodes with the lowest score first saves the most for the fewest evictions.
	keepScore float64

	// blocker is the last one that a plan for the node met.
	blocker *Blocker
	// planned is true once a plan that removes the node is committed.
	planned bool
}

// newConsolidation sorts the pool's nodes into empty candidates, underutilized candidates, and nodes that are blocked.
func (a *arbiter) newConsolidation(p *pool) *consolidation {
	a.updateSpareCapacity(p)
	c := &consolidation{arbiter: a, pool: p, recentlyEmptied: sets.New[*cluster.Node]()}
	for _, n := range p.nodes {
		switch {
		case n.Leaving() || a.started.Has(n):
		case a.in.CachedVerdicts != nil && !Empty(n):
			if v := a.in.CachedVerdicts[n.Claim.Name]; v.Reason == v1.ReasonUnderutilized && v.Blocker != nil {
				a.recordBlocked(n, v)
			}
		default:
			c.addNode(n)
		}
	}
	slices.SortStableFunc(c.empty, func(x, y *pricedNode) int { return cmp.Compare(y.price, x.price) })
	return c
}

func (c *consolidation) addNode(n *cluster.Node) {
	priced := newPricedNode(n, c.arbiter.planner().Price(n))
	c.poolPrice += priced.price
	c.poolDisruptionCost += nodeDisruptionCost + priced.disruptionCost
	c.requested = c.requested.plus(amountOf(n.Requested))
	c.allocatable = c.allocatable.plus(amountOf(n.Allocatable()))

	reason := v1.ReasonUnderutilized
	if priced.disruptionCost == 0 {
		reason = v1.ReasonEmpty
	}
	blocker := c.nodeBlocker(n, reason)
	if reason == v1.ReasonEmpty && c.leavesIfLeftEmpty(n, blocker) {
		c.recentlyEmptied.Insert(n)
	}
	switch {
	case blocker != nil:
		c.arbiter.recordBlocked(n, Verdict{Reason: reason, Blocker: blocker})
	case reason == v1.ReasonEmpty:
		c.empty = append(c.empty, priced)
	default:
		c.underutilized = append(c.underutilized, priced)
	}
}

func (c *consolidation) queues() []queue {
	return []queue{
		{c.pool.Name, v1.ReasonEmpty, c.emptyActions()},
		{c.pool.Name, v1.ReasonUnderutilized, c.underutilizedActions()},
	}
}

func newPricedNode(n *cluster.Node, price float64) *pricedNode {
	priced := &pricedNode{node: n, price: price}
	var requests float64
	for _, pod := range n.Pods {
		if pod.Movable() {
			priced.disruptionCost += evictionCost(pod)
			requests += cpuEquivalent(pod.Requests)
		}
	}
	// A node's price can be zero.
	const minDivisor = 1e-12
	divisor := max(price, minDivisor)
	priced.keepScore = requests / divisor * priced.disruptionCost / divisor
	return priced
}

// The scale of disruption costs, on which an ordinary pod costs 1. It is Karpenter's, so that
// workloads that were tuned for Karpenter keep their meaning.
const (
	// nodeDisruptionCost is what removing a node costs besides its pods.
	nodeDisruptionCost  = 1
	deletionCostPerUnit = 1 << 27
	priorityPerUnit     = 1 << 25
	maxEvictionCost     = 10
)

// evictionCost weighs the eviction of a pod. A pod that costs 0 does not keep its node from being empty.
func evictionCost(p *cluster.Pod) float64 {
	if !p.Movable() || drain.AllowsEviction(p.Pod) {
		return 0
	}
	cost := 1.0
	if text, ok := p.Annotations[corev1.PodDeletionCost]; ok {
		deletionCost, _ := strconv.ParseInt(text, 10, 32)
		cost += float64(deletionCost) / deletionCostPerUnit
	}
	if p.Spec.Priority != nil {
		cost += float64(*p.Spec.Priority) / priorityPerUnit
	}
	if drain.LosesWork(p.Pod) {
		// However low its priority, such a pod's node must not count as empty.
		cost = max(cost, 1)
	}
	return min(max(cost, 0), maxEvictionCost)
}

// nodeBlocker returns what keeps the node from being consolidated, wherever its pods might go.
func (c *consolidation) nodeBlocker(n *cluster.Node, reason v1.DisruptionReason) *Blocker {
	a, p := c.arbiter, c.pool
	spec := &p.Spec.Disruption
	switch {
	case spec.ConsolidateAfter == v1.Never:
		return blockerf(BlockedByPolicy, "pool %s sets consolidateAfter to Never", p.Name)
	case reason == v1.ReasonUnderutilized && spec.ConsolidationPolicy == v1.ConsolidateWhenEmpty:
		return blockerf(BlockedByPolicy, "the node has work, and pool %s consolidates only WhenEmpty", p.Name)
	case !n.Initialized():
		return blockerf(BlockedByStart, "the node is still starting")
	case !n.Ready():
		return a.inspector.notReadyBlocker(n)
	case a.isCanary(n):
		return blockerf(BlockedByCanary, "the node is a canary of the pool's rollout")
	case reason == v1.ReasonUnderutilized && len(p.Status.Rollout.Canaries) > 0:
		// Its pods would land on the canaries, and expose more pods to the new revision than the first wave intends.
		return blockerf(BlockedByCanary, "the first wave of the pool's rollout has not baked")
	}
	if b := a.restriction(p, reason, false); b != nil {
		return b
	}
	if old := firstUndrained(a.leavingPredecessors(n)); old != nil {
		return blockerf(BlockedByArrivals, "the node is taking over from %s", old.Name())
	}
	if graceEnd := n.InitializedAt().Add(firstPodsGrace); a.now.Before(graceEnd) && len(a.snapshot.PendingPodsFor(n)) > 0 {
		return blockerf(BlockedByArrivals, "the node waits for the pods that it was launched for").until(graceEnd)
	}
	consolidateAfter, set := spec.ConsolidateAfter.Value()
	if !set {
		consolidateAfter = defaultConsolidateAfter
	}
	// A pool that shortens consolidateAfter wants no idle node for long, whatever the reason.
	if until, pod := a.snapshot.KeptForWaitingPod(n); a.now.Before(until) && consolidateAfter >= defaultConsolidateAfter {
		return blockerf(BlockedByArrivals, "the node did not take pod %s, and stays in case the cause passes", pod.Key()).until(until)
	}
	if quietAt := a.lastPodEvent(n).Add(consolidateAfter); a.now.Before(quietAt) {
		return blockerf(BlockedByActivity, "its pods changed recently, so consolidateAfter keeps it").until(quietAt)
	}
	lasting, transient := a.inspector.blockers(p.Pool, n, reason, false)
	return cmp.Or(lasting, transient)
}

// lastPodEvent returns when a pod last arrived on an initialized node or left it. Arrivals are read
// from the pods' start times, so they are known even if no controller was running to see them.
func (a *arbiter) lastPodEvent(n *cluster.Node) time.Time {
	last := timeutil.Later(n.InitializedAt(), a.in.PodEvents[n.Claim.Name])
	if t := n.Claim.Status.LastPodLeftAt; t != nil {
		last = timeutil.Later(last, t.Time)
	}
	for _, p := range n.Pods {
		if ResetsConsolidateAfter(p) && p.Status.StartTime != nil {
			last = timeutil.Later(last, p.Status.StartTime.Time)
		}
	}
	return last
}

// ResetsConsolidateAfter reports whether the pod's arrival and departure restart its node's consolidateAfter.
func ResetsConsolidateAfter(p *cluster.Pod) bool { return p.Movable() && !drain.AllowsEviction(p.Pod) }

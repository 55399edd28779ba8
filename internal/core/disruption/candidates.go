package disruption

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	defaultConsolidateAfter = 5 * time.Minute
	defaultMinSavingPercent = 5
	// arrivalGrace is the least time that a new node is given for its pods to be bound.
	arrivalGrace = 20 * time.Second
	// bytesPerMilliCPU is how much memory costs as much as a thousandth of a CPU, by EC2's list prices.
	bytesPerMilliCPU = 8 << 30 / 1000
)

// candidate is a node that may be consolidated.
type candidate struct {
	*cluster.Node
	pool  *pool
	price float64
	// upheaval is what moving its pods costs them, where an ordinary pod counts 1.
	upheaval float64
	// yield is what its pods request for a dollar, times their upheaval for a dollar.
	// Removing nodes of low yield first saves the most for the fewest evictions.
	yield float64
	// hold is the last obstacle met, and done is true once a plan removes the node.
	hold *Blocker
	done bool
}

// upheaval weighs the eviction of a pod as Karpenter does, so that tuned workloads keep their meaning.
func upheaval(p *cluster.Pod) float64 {
	if !p.Movable() || drain.AllowsEviction(p.Pod) {
		return 0
	}
	cost := 1.0
	if text, ok := p.Annotations[corev1.PodDeletionCost]; ok {
		deletionCost, _ := strconv.ParseInt(text, 10, 32)
		cost += float64(deletionCost) / (1 << 27)
	}
	if p.Spec.Priority != nil {
		cost += float64(*p.Spec.Priority) / (1 << 25)
	}
	if drain.LosesWork(p.Pod) {
		// No priority is so low that such a pod leaves its node empty.
		cost = max(cost, 1)
	}
	return min(max(cost, 0), 10)
}

// Empty reports whether no pod keeps the node alive.
func Empty(n *cluster.Node) bool {
	return !slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool { return upheaval(p) > 0 })
}

func (a *arbiter) newCandidate(p *pool, n *cluster.Node) *candidate {
	// Against the price at launch, every fall in the market would look like a saving.
	c := &candidate{Node: n, pool: p, price: a.planner().Price(n)}
	var work float64
	for _, pod := range n.Pods {
		if pod.Movable() {
			c.upheaval += upheaval(pod)
			work += float64(pod.Requests.CPU) + float64(pod.Requests.Memory)/bytesPerMilliCPU
		}
	}
	price := max(c.price, 1e-12)
	c.yield = work / price * c.upheaval / price
	return c
}

// consolidation sorts the pool's nodes into the empty ones, those to search for savings, and those that stay.
func (a *arbiter) consolidation(p *pool) ([]*candidate, *search) {
	a.trackSpare(p)
	var empty []*candidate
	s := &search{arbiter: a, pool: p, emptied: sets.New[*cluster.Node]()}
	for _, n := range p.nodes {
		if n.Leaving() || a.taken.Has(n) {
			continue
		}
		if a.in.CachedVerdicts != nil && !Empty(n) {
			a.recall(n)
			continue
		}
		c, reason := a.newCandidate(p, n), v1.ReasonUnderutilized
		s.fleetPrice += c.price
		s.fleetUpheaval += 1 + c.upheaval
		s.requested, s.allocatable = s.requested.plus(amountOf(n.Requested), 1), s.allocatable.plus(amountOf(n.Allocatable()), 1)
		if c.upheaval == 0 {
			reason = v1.ReasonEmpty
		}
		h := a.settled(p, n, reason)
		if reason == v1.ReasonEmpty && a.lapses(p, n, h) {
			s.emptied.Insert(n)
		}
		switch {
		case h != nil:
			a.keep(n, Verdict{Reason: reason, Blocker: h})
		case reason == v1.ReasonEmpty:
			empty = append(empty, c)
		default:
			s.candidates = append(s.candidates, c)
		}
	}
	slices.SortStableFunc(empty, func(x, y *candidate) int { return cmp.Compare(y.price, x.price) })
	return empty, s
}

// recall gives a node the verdict that kept it in the last search.
func (a *arbiter) recall(n *cluster.Node) {
	if v := a.in.CachedVerdicts[n.Claim.Name]; v.Reason == v1.ReasonUnderutilized && v.Blocker != nil {
		a.keep(n, v)
	}
}

// lapses reports whether an empty node will go if it is left alone. A replacement that
// has had no pod yet does not count: it is room that was bought to be filled.
func (a *arbiter) lapses(p *pool, n *cluster.Node, h *Blocker) bool {
	wanted := p.KeepsSpareCapacity() || p.reserve != nil || len(n.Movable()) > 0
	goes := h == nil && !wanted || h != nil && h.Reason == HeldByActivity
	return goes && (len(n.Claim.Spec.Replaces) == 0 || a.lastPodEvent(n).After(n.InitializedAt()))
}

// settled returns what keeps the node from being consolidated, wherever its pods might go.
func (a *arbiter) settled(p *pool, n *cluster.Node, reason v1.DisruptionReason) *Blocker {
	d := &p.Spec.Disruption
	switch {
	case d.ConsolidateAfter == v1.Never:
		return holdf(HeldByPolicy, "pool %s sets consolidateAfter to Never", p.Name)
	case reason == v1.ReasonUnderutilized && d.ConsolidationPolicy == v1.ConsolidateWhenEmpty:
		return holdf(HeldByPolicy, "the node has work, and pool %s consolidates only WhenEmpty", p.Name)
	case !n.Initialized():
		return holdf(HeldByStart, "the node is still starting")
	case !n.Ready():
		return a.inspector.leftToRepair(n)
	case a.in.Canaries.Has(n.Claim.Name):
		return holdf(HeldByCanary, "the node is a canary of the pool's rollout")
	case reason == v1.ReasonUnderutilized && len(p.Status.Rollout.Canaries) > 0:
		// Its pods would land on the canaries, and put more at stake than the first wave has.
		return holdf(HeldByCanary, "the first wave of the pool's rollout has not baked")
	}
	if h := a.restriction(p, reason, false); h != nil {
		return h
	}
	if h := a.awaitsPods(n); h != nil {
		return h
	}
	quiet, set := d.ConsolidateAfter.Value()
	if !set {
		quiet = defaultConsolidateAfter
	}
	// A pool that shortens consolidateAfter wants no idle node for long, whatever the reason.
	if until, pod := a.snapshot.KeptForWaitingPod(n); a.now.Before(until) && quiet >= defaultConsolidateAfter {
		return holdf(HeldByArrivals, "the node did not take pod %s, and stays in case the cause passes", pod.Key()).until(until)
	}
	if calm := a.lastPodEvent(n).Add(quiet); a.now.Before(calm) {
		return holdf(HeldByActivity, "its pods changed recently, so consolidateAfter keeps it").until(calm)
	}
	firm, passing := a.inspector.inspect(p.Pool, n, reason, false)
	return cmp.Or(firm, passing)
}

func (a *arbiter) awaitsPods(n *cluster.Node) *Blocker {
	if old := undrained(a.predecessors(n)); old != nil {
		return holdf(HeldByArrivals, "the node is taking over from %s", old.Name())
	}
	bound := n.InitializedAt().Add(arrivalGrace)
	if a.now.Before(bound) && len(a.snapshot.PendingPodsFor(n)) > 0 {
		return holdf(HeldByArrivals, "the node waits for the pods that it was launched for").until(bound)
	}
	return nil
}

// lastPodEvent returns when an initialized node's pods last changed. Pods tell when they arrived
// themselves, so that is known even if no controller saw it.
func (a *arbiter) lastPodEvent(n *cluster.Node) time.Time {
	last := n.InitializedAt()
	last = timeutil.Later(last, a.in.PodEvents[n.Claim.Name])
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

// receiving returns a hold if pods are planned to move to the node.
func (a *arbiter) receiving(n *cluster.Node) *Blocker {
	if a.planner().Receives(n) {
		return holdf(HeldByArrivals, "pods are about to move to the node")
	}
	return nil
}

func (a *arbiter) removeEmpty(empty []*candidate) iter.Seq[Action] {
	const message = "no pod keeps it alive"
	return func(yield func(Action) bool) {
		for _, c := range empty {
			if a.taken.Has(c.Node) {
				continue
			}
			plan, hold := a.planEmpty(c)
			if hold != nil {
				a.keep(c.Node, Verdict{Reason: v1.ReasonEmpty, Blocker: hold})
				continue
			}
			action := a.adopt(v1.ReasonEmpty, message, plan, c.Node)
			action.Saving = c.price
			if !yield(action) {
				return
			}
		}
	}
}

func (a *arbiter) planEmpty(c *candidate) (scheduler.Plan, *Blocker) {
	if h := cmp.Or(a.receiving(c.Node), a.admit(c.pool, v1.ReasonEmpty, false, c.Node)); h != nil {
		return scheduler.Plan{}, h
	}
	plan := a.planner().Simulate(scheduler.Request{Remove: []*cluster.Node{c.Node}, NoLaunch: true, Avoid: (*cluster.Node).IsDisruptionCandidate})
	if len(plan.Shortfalls) > 0 {
		return plan, holdf(HeldByMinNodes, "%s", plan.Shortfalls[0].Reason)
	}
	if len(plan.Pending) > 0 && launchedForItsPods(c.Node) {
		return plan, holdf(HeldByNoRoom, "the node was launched for pods that fit nowhere else, so removing it would only launch another")
	}
	return plan, c.pool.reserve.release(released(c.pool, &plan, []*cluster.Node{c.Node}), a.now)
}

// launchedForItsPods reports whether the node still runs every pod that it was launched for.
func launchedForItsPods(n *cluster.Node) bool {
	for _, key := range n.Claim.Spec.Pods {
		if !slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool { return p.Key() == key }) {
			return false
		}
	}
	return len(n.Claim.Spec.Pods) > 0
}

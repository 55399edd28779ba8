package scheduler

import (
	"math"
	"slices"
	"strings"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/core/scheduler/explain"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
	"github.com/tenon-sh/tenon/internal/core/scheduler/topology"
)

// report turns what a cycle has decided into a plan. On the way it balances the new nodes over zones and widens them into claims.
func (s *Scheduler) report(c *cycle) Plan {
	plan := Plan{Pending: pendingPods(c), Placed: placedPods(s.state), Shortfalls: c.shortfalls}
	nodes := c.budget.newNodes()
	if len(nodes) == 0 {
		return plan
	}
	plan.OverLimit = slices.ContainsFunc(nodes, func(n *nodeInfo) bool { return s.state.usage.Exceeded(n.pool, &n.option.Charge) })

	balancer := zoneBalancer{state: s.state, resizer: &c.resizer, running: s.replicaNodes, committed: s.committedReplicas, planned: plannedReplicas{}}
	balancer.planned.add(s.state.journal)
	for _, n := range nodes {
		balancer.balance(n)
	}

	// Under MaxPrice, every node may cost the same multiple of its planned price.
	priceFactor := math.Inf(1)
	if c.request.MaxPrice > 0 {
		priceFactor = c.request.MaxPrice / c.budget.spent()
	}
	for i, n := range nodes {
		builder := claimBuilder{
			state: s.state, node: n, counters: c.resizer.countersOn(n), maxPrice: n.option.Price * priceFactor * priceTolerance,
			surge: c.request.Surge && plan.OverLimit, sharers: len(nodes) - i,
		}
		if c.request.MaxPrice > 0 {
			builder.confined = balancer.confinedWorkloads(n)
		}
		node := builder.build()
		node.Spec.Replaces = claimNames(c.request.Remove)
		plan.Nodes = append(plan.Nodes, node)
	}
	return plan
}

func claimNames(nodes []*cluster.Node) []string {
	var names []string
	for _, n := range nodes {
		if n.Claim != nil {
			names = append(names, n.Claim.Name)
		}
	}
	return names
}

func comparePods(a, b *cluster.Pod) int { return strings.Compare(a.Key(), b.Key()) }

func sortPending(pending []Pending) {
	slices.SortFunc(pending, func(a, b Pending) int { return comparePods(a.Pod, b.Pod) })
}

// placedPods returns the pods that the journal puts on nodes of the snapshot.
func placedPods(s *state) []Placement {
	var placed []Placement
	for i, c := range s.journal {
		n := c.node
		if c.kind != podsAssigned || n.existing == nil {
			continue
		}
		at := slices.IndexFunc(n.assignments, func(a assignment) bool { return a.journalIndex == i })
		for _, p := range n.assignments[at].pods() {
			placed = append(placed, Placement{p, n.existing.node})
		}
	}
	slices.SortFunc(placed, func(a, b Placement) int { return comparePods(a.Pod, b.Pod) })
	return placed
}

// pendingPods returns the pods that the cycle has found no node for, each with the reason.
func pendingPods(c *cycle) []Pending {
	var pending []Pending
	for _, b := range c.batches {
		if b.left() == 0 || b.mode.noNewNode {
			continue
		}
		reason := c.explainer.explain(b)
		for _, p := range b.pods[b.placed:] {
			pending = append(pending, Pending{Pod: p, Reason: reason.Text, Causes: reason.Causes, Temporary: reason.Temporary()})
		}
	}
	sortPending(pending)
	return pending
}

// explainer asks package explain about a cycle's batches.
type explainer struct {
	budget *budget
	pools  []*offering.Pool
	// cached lets the largest pods of a class speak for the rest, when a limit or a shortage stops thousands.
	cached map[*podClass][]cachedReason
}

// cachedReason holds for all pods of a class that request no more than this.
type cachedReason struct {
	reason   explain.Reason
	requests cluster.Resources
}

// explain says why the batch has pods left. Its text is what users see as the reason of a pending pod.
func (e *explainer) explain(b *podBatch) explain.Reason {
	switch request := e.budget.request; {
	case b.class.unsupported != "":
		return explain.Reason{Text: b.class.unsupported}
	case request.NoLaunch:
		return explain.Reason{Text: "no other node has room for it and suits it"}
	case b.launchDenied:
		return explain.Reason{Text: "needs more than " + format.Count(request.MaxNodes, "new node")}
	}
	for _, known := range e.cached[b.class] {
		if len(b.topology.Enforced) == 0 && known.requests.Fits(&b.requests) {
			return known.reason
		}
	}
	reason, coversSmaller := e.poolsView().Explain(e.podView(b))
	if coversSmaller {
		if e.cached == nil {
			e.cached = map[*podClass][]cachedReason{}
		}
		e.cached[b.class] = append(e.cached[b.class], cachedReason{reason, b.requests})
	}
	return reason
}

// explainPool says why one pool launches no node for the batch.
func (e *explainer) explainPool(p *offering.Pool, b *podBatch) string {
	return e.poolsView().ExplainPool(p, e.podView(b)).Text
}

func (e *explainer) poolsView() explain.Pools {
	request := e.budget.request
	return explain.Pools{All: e.pools, Usage: e.budget.state.usage, Surge: request.Surge, Excluded: request.ExcludePools, MayLaunch: e.budget.allowsTemplate}
}

func (e *explainer) podView(b *podBatch) *explain.Pod {
	s := e.budget.state
	return &explain.Pod{
		Constraints: b.relaxation.constraints, Requests: b.requests, TopologyKeys: b.class.topologyKeys(), Topology: b.topology.Enforced,
		Satisfies: func(c *topology.Constraint, target *offering.Target, typ int) bool {
			n := s.draftNode(&offering.Option{Target: target, Type: typ})
			defer s.discardDraft()
			return b.topology.Satisfies(c, &n.topology)
		},
	}
}

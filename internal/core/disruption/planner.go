package disruption

import (
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// maxDaemonPriceFactor is how many times its own price a node's replacements may cost to give a DaemonSet room. It allows
// two sizes more. A DaemonSet that needs more is likelier to have a typo, which would multiply the price of the whole fleet.
const maxDaemonPriceFactor = 5

// Planner is a scheduler that plans the removal of one node after another, and also foresees
// what kube-scheduler will make of each plan. Previews use it too, so that they agree with Decide.
type Planner struct {
	*scheduler.Scheduler
	snapshot *cluster.Snapshot
	binding  *bindSimulation
}

// NewPlanner starts from the snapshot.
func NewPlanner(s *cluster.Snapshot, now time.Time) *Planner {
	sched := scheduler.New(s, now)
	return &Planner{Scheduler: sched, snapshot: s, binding: newBindSimulation(s, sched.ReplicaNodes)}
}

// Commit makes later plans start from the result of this one, which removes the nodes.
func (p *Planner) Commit(plan scheduler.Plan, nodes ...*cluster.Node) {
	p.Apply(plan)
	p.binding.evict(nodes, &plan)
}

// simulateBinding returns what becomes of the nodes' pods when kube-scheduler, not the plan, places them.
func (p *Planner) simulateBinding(nodes []*cluster.Node, plan *scheduler.Plan) bindResult {
	result, undo := p.binding.evict(nodes, plan)
	undo()
	return result
}

// everyNode is the Request.Avoid that leaves pods only new nodes.
func everyNode(*cluster.Node) bool { return true }

// PlanRemoval finds room for a candidate's pods: on nodes that will stay, or else together on one
// new node of its pool. So replacing a fleet neither grows nor fragments it, and moves no pod twice.
// Only if both fail are the pods split up, or given to other pools. Avoid names the nodes that are to leave as well.
func (p *Planner) PlanRemoval(c Candidate, avoid func(*cluster.Node) bool) scheduler.Plan {
	anyPool := scheduler.Request{Remove: []*cluster.Node{c.Node}, Surge: true, Avoid: avoid}
	if c.Canary {
		anyPool.Avoid = everyNode
	}
	if c.Reason == v1.ReasonDaemonSetPending {
		anyPool.MaxPrice = maxDaemonPriceFactor * p.Price(c.Node)
	}
	if c.Revision != "" {
		anyPool.Revisions = map[string]string{c.Node.Pool(): c.Revision}
	}
	ownPool := anyPool
	for _, other := range p.snapshot.Pools {
		if other.Name != c.Node.Pool() && c.Reason != v1.ReasonPoolDeleted {
			ownPool.ExcludePools = append(ownPool.ExcludePools, other.Name)
		}
	}

	noLaunch := ownPool
	noLaunch.NoLaunch = true
	plan := p.Simulate(noLaunch)
	if plan.Complete() && p.bindsWell(c.Node, &plan) {
		return plan
	}

	oneNewNode := ownPool
	oneNewNode.MaxNodes = 1
	oneNewNode.Avoid = everyNode
	requests := []scheduler.Request{oneNewNode, ownPool}
	switch {
	case c.Reason != v1.ReasonDrifted:
		// If nothing can be launched, a node that leaves later is better than none. A rollout waits instead.
		anyNode := anyPool
		anyNode.Avoid = nil
		requests = append(requests, anyPool, anyNode)
	case !c.Canary:
		requests = append(requests, anyPool)
	}
	for _, request := range requests {
		plan = p.Simulate(request)
		if plan.Complete() {
			break
		}
	}
	return plan
}

// bindsWell reports whether kube-scheduler would find room for all the node's pods, and leave
// no workload in one zone that the pool can afford to keep in several.
func (p *Planner) bindsWell(n *cluster.Node, plan *scheduler.Plan) bool {
	result := p.simulateBinding([]*cluster.Node{n}, plan)
	losesSpread := len(result.leftInOneZone) > 0 && p.affordsSpread(n)
	return result.allBound && !losesSpread
}

package disruption

import (
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// Planner plans the removal of one node after another. Previews use it too, so that they agree with the arbiter.
type Planner struct {
	*scheduler.Scheduler
	snapshot  *cluster.Snapshot
	rehearsal *rehearsal
}

// NewPlanner starts from the snapshot.
func NewPlanner(s *cluster.Snapshot, now time.Time) *Planner {
	planned := scheduler.New(s, now)
	return &Planner{planned, s, newRehearsal(s, planned.ReplicaNodes)}
}

// Commit makes later plans start from the result of this one, which removes the nodes.
func (p *Planner) Commit(plan scheduler.Plan, nodes ...*cluster.Node) {
	p.Apply(plan)
	p.rehearsal.replay(nodes, &plan)
}

// rehearse returns what becomes of the nodes' pods when kube-scheduler, not the plan, places them.
func (p *Planner) rehearse(nodes []*cluster.Node, plan *scheduler.Plan) landing {
	undo, result := p.rehearsal.replay(nodes, plan)
	undo()
	return result
}

// daemonPriceFactor is how many times its own price a node's replacements may cost to give a DaemonSet room. It allows
// two sizes more. A DaemonSet that needs more is likelier to have a typo, which would multiply the price of the whole fleet.
const daemonPriceFactor = 5

func anyNode(*cluster.Node) bool { return true }

// PlanRemoval finds room for a nominated node's pods: on nodes that will stay, or else together on one
// new node of its pool. So replacing a fleet neither grows nor fragments it, and moves no pod twice.
// Only where neither can be had are the pods split up, or given to other pools.
// Avoid names the nodes that are to go as well.
func (p *Planner) PlanRemoval(m Candidate, avoid func(*cluster.Node) bool) scheduler.Plan {
	nodes := []*cluster.Node{m.Node}
	base := scheduler.Request{Remove: nodes, Surge: true, Avoid: avoid}
	if m.Canary {
		base.Avoid = anyNode
	}
	if m.Reason == v1.ReasonDaemonSetPending {
		base.MaxPrice = daemonPriceFactor * p.Price(m.Node)
	}
	if m.Revision != "" {
		base.Revisions = map[string]string{m.Node.Pool(): m.Revision}
	}
	own := base
	for _, other := range p.snapshot.Pools {
		if other.Name != m.Node.Pool() && m.Reason != v1.ReasonPoolDeleted {
			own.ExcludePools = append(own.ExcludePools, other.Name)
		}
	}
	spare, single, anywhere := own, own, base
	spare.NoLaunch = true
	single.MaxNodes, single.Avoid = 1, anyNode
	anywhere.Avoid = nil

	if plan := p.Simulate(spare); plan.Complete() {
		if landed := p.rehearse(nodes, &plan); landed.all && (len(landed.confined) == 0 || !p.affordsSpread(m.Node)) {
			return plan
		}
	}
	attempts := []scheduler.Request{single, own}
	switch {
	case m.Reason != v1.ReasonDrifted:
		// With nothing to launch, a node that goes later is better than none. A rollout waits instead.
		attempts = append(attempts, base, anywhere)
	case !m.Canary:
		attempts = append(attempts, base)
	}
	var plan scheduler.Plan
	for _, request := range attempts {
		if plan = p.Simulate(request); plan.Complete() {
			break
		}
	}
	return plan
}

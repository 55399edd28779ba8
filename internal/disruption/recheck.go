package disruption

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cluster"
	"github.com/tenon-sh/tenon/internal/scheduler"
)

// Recheck is asked just before the nodes of one voluntary action are drained, when they are tainted
// and their replacements are up. It returns why they should stay after all, or nil.
func Recheck(s *cluster.Snapshot, leaving []*cluster.Node, now time.Time) *v1.Blocker {
	if len(leaving) == 0 {
		return nil
	}
	a := newArbiter(s, Input{}, now)
	p, d := a.byName[leaving[0].Pool()], leaving[0].Claim.Status.Departure
	if p == nil || d == nil || !d.Reason.Voluntary() {
		return nil
	}
	if h := a.stillAllowed(p, d, leaving); h != nil {
		return h.blocker()
	}
	return a.stillSound(p, d, leaving).blocker()
}

func (a *arbiter) stillAllowed(p *pool, d *v1.Departure, leaving []*cluster.Node) *Hold {
	if h := a.restriction(p, d.Reason, d.Rollback); h != nil {
		return h
	}
	for _, n := range leaving {
		// A PodDisruptionBudget that other drains are using is no cause to stay: evictions wait for it.
		if firm, _ := a.inspector.protections(p.Pool, n, d.Reason, d.Rollback); firm != nil {
			return firm
		}
	}
	if d.Rollback || !slices.ContainsFunc(leaving, (*cluster.Node).Ready) {
		return nil
	}
	return cmp.Or(p.meter.overdrawn(leaving, d), a.cluster.overdrawn(leaving, d))
}

func (a *arbiter) stillSound(p *pool, d *v1.Departure, leaving []*cluster.Node) *Hold {
	if d.Reason == v1.ReasonEmpty && slices.ContainsFunc(leaving, func(n *cluster.Node) bool { return !Empty(n) }) {
		return holdf(HeldByActivity, "a pod has arrived on the node")
	}
	if d.Reason == v1.ReasonUnderutilized {
		// Times are whole seconds, and a pod of the same second may have been there first.
		if slices.ContainsFunc(leaving, func(n *cluster.Node) bool { return startedSince(n, d.StartedAt.Add(time.Second)) }) {
			return holdf(HeldByActivity, "a pod has arrived on the node")
		}
		if h := a.stillSaves(p, d, leaving); h != nil {
			return h
		}
	}
	if d.DrainFirst || d.Reason == v1.ReasonPoolDeleted {
		return nil
	}
	// An empty node is kept only for what a pool holds in advance, and a plan costs as much as the cluster is large.
	if d.Reason == v1.ReasonEmpty && !slices.ContainsFunc(a.pools, (*pool).holdsAhead) {
		return nil
	}
	plan := a.replan(d, leaving)
	// Staying would leave the pool over its limits for good, and would gain the workload nothing that it is owed.
	if p.beyondLimits() > 0 {
		plan.Pending = a.unmatched(d, plan.Pending)
	}
	switch {
	case len(plan.Pending) > 0 && d.Reason != v1.ReasonEmpty:
		return holdf(HeldByNoRoom, "pod %s no longer fits on the nodes that are up", plan.Pending[0].Pod.Key())
	case len(plan.Shortfalls) > 0 && consolidates(d.Reason):
		return holdf(HeldByMinNodes, "%s", plan.Shortfalls[0].Reason)
	}
	return nil
}

// replan looks for room for the pods on nodes that are up. An action's replacements are its own,
// so other actions that have not begun to drain have no claim on them.
func (a *arbiter) replan(d *v1.Departure, leaving []*cluster.Node) scheduler.Plan {
	if len(d.Replacements) > 0 {
		tentative := func(n *cluster.Node) bool { return n.Claim != nil && n.Claim.Status.Departure.Tentative() }
		foreign := func(n *cluster.Node) bool { return n.Claim == nil || !slices.Contains(d.Replacements, n.Claim.Name) }
		if plan := a.simulateAfresh(leaving, strangers(a.snapshot.Pending, leaving), tentative, foreign); plan.Complete() {
			return plan
		}
	}
	return a.simulateAfresh(leaving, a.snapshot.Pending, func(*cluster.Node) bool { return false }, nil)
}

// simulateAfresh plans the removal of nodes as if they, and the others that undo accepts, had not
// been chosen yet. A scheduler takes it for granted that the pods of leaving nodes get new ones.
func (a *arbiter) simulateAfresh(leaving []*cluster.Node, pending []*cluster.Pod, undo, avoid func(*cluster.Node) bool) scheduler.Plan {
	before := *a.snapshot
	before.Nodes, before.Pending = slices.Clone(before.Nodes), pending
	// With nothing to launch, no pod holds out for a preference that only a new node would meet.
	before.Pools = make([]*cluster.Pool, len(a.pools))
	for i, p := range a.pools {
		idle := *p.Pool
		idle.BackedOff, before.Pools[i] = "only nodes that are up count", &idle
	}
	request := scheduler.Request{NoLaunch: true, Avoid: avoid}
	for i, n := range a.snapshot.Nodes {
		ours := slices.Contains(leaving, n)
		if !ours && !undo(n) {
			continue
		}
		node, claim := *n, *n.Claim
		node.Claim, claim.Status.Departure = &claim, nil
		if before.Nodes[i] = &node; ours {
			request.Remove = append(request.Remove, &node)
		}
	}
	return scheduler.New(&before, a.now).Simulate(request)
}

// stillSaves compares the nodes with what EC2 launched in their place.
func (a *arbiter) stillSaves(p *pool, d *v1.Departure, leaving []*cluster.Node) *Hold {
	var before, after float64
	for _, n := range leaving {
		before += a.planner().Price(n)
	}
	for _, n := range a.replacements(d) {
		after += a.planner().Price(n)
	}
	if after > priceCap(p, before) {
		return holdf(HeldByNoSaving, "the replacement that launched costs $%.4f an hour against $%.4f, which saves less than %d%%", after, before, minSavingPercent(p))
	}
	return nil
}

// replacements returns those of a departure's replacements that exist.
func (a *arbiter) replacements(d *v1.Departure) (nodes []*cluster.Node) {
	for _, name := range d.Replacements {
		if n := a.byClaim[name]; n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// strangers returns the pending pods that have no twin on the nodes. If a twin takes a pod's new
// room, their workload is as well off. A pool at its limit has such pods waiting for good.
func strangers(pending []*cluster.Pod, nodes []*cluster.Node) []*cluster.Pod {
	twins := replicasOn(nodes)
	return slices.DeleteFunc(slices.Clone(pending), func(p *cluster.Pod) bool { return twins[replicaSetOf(p)] > 0 })
}

// unmatched returns the pods without room, less one for each twin that has taken room on the action's replacements.
func (a *arbiter) unmatched(d *v1.Departure, homeless []scheduler.Pending) []scheduler.Pending {
	twins := replicasOn(a.replacements(d))
	return slices.DeleteFunc(homeless, func(p scheduler.Pending) bool {
		twins[replicaSetOf(p.Pod)]--
		return twins[replicaSetOf(p.Pod)] >= 0
	})
}

// replicasOn counts the nodes' pods by ReplicaSet.
func replicasOn(nodes []*cluster.Node) map[types.UID]int {
	replicas := map[types.UID]int{}
	for _, n := range nodes {
		for _, p := range n.Movable() {
			if set := replicaSetOf(p); set != "" {
				replicas[set]++
			}
		}
	}
	return replicas
}

// replicaSetOf returns the UID of the ReplicaSet that controls the pod, or "".
func replicaSetOf(p *cluster.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(p.Pod); owner != nil && owner.Kind == "ReplicaSet" {
		return owner.UID
	}
	return ""
}

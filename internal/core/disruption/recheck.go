package disruption

import (
	"cmp"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// Rechecker judges actions on one snapshot, and shares the work that they have in common. It is safe for concurrent use.
type Rechecker struct {
	mu      sync.Mutex
	arbiter *arbiter
	// undecided is the cluster without pending pods and before any tentative action. It is built on first use.
	undecided *rewound
}

// NewRechecker starts from the snapshot.
func NewRechecker(s *cluster.Snapshot, now time.Time) *Rechecker {
	return &Rechecker{arbiter: newArbiter(s, Input{}, now)}
}

// Recheck is asked just before the nodes of one voluntary action are drained, when they are tainted
// and their replacements are up. It returns why they should stay after all, or nil.
func (r *Rechecker) Recheck(leaving []*cluster.Node) *v1.Blocker {
	if len(leaving) == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.arbiter
	p, d := a.byName[leaving[0].Pool()], leaving[0].Claim.Status.Departure
	if p == nil || d == nil || !d.Reason.Voluntary() {
		return nil
	}
	if h := a.stillAllowed(p, d, leaving); h != nil {
		return h.blocker()
	}
	return r.stillSound(p, d, leaving).blocker()
}

func (a *arbiter) stillAllowed(p *pool, d *v1.Departure, leaving []*cluster.Node) *Blocker {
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

func (r *Rechecker) stillSound(p *pool, d *v1.Departure, leaving []*cluster.Node) *Blocker {
	a := r.arbiter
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
	if d.Reason == v1.ReasonDaemonSetPending {
		if h := a.stillCrowded(leaving[0]); h != nil {
			return h
		}
	}
	if d.DrainFirst || d.Reason == v1.ReasonPoolDeleted && !p.lost {
		return nil
	}
	// An empty node is kept only for what a pool holds in advance, and a plan costs as much as the cluster is large.
	if d.Reason == v1.ReasonEmpty && !slices.ContainsFunc(a.pools, (*pool).KeepsSpareCapacity) {
		return nil
	}
	plan := r.replan(d, leaving)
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
func (r *Rechecker) replan(d *v1.Departure, leaving []*cluster.Node) scheduler.Plan {
	a := r.arbiter
	ours := func(n *cluster.Node) bool { return slices.Contains(leaving, n) }
	if len(d.Replacements) > 0 {
		tentative := func(n *cluster.Node) bool { return n.Claim != nil && n.Claim.Status.Departure.Tentative() }
		foreign := func(n *cluster.Node) bool { return n.Claim == nil || !slices.Contains(d.Replacements, n.Claim.Name) }
		pending, before := strangers(a.snapshot.Pending, leaving), r.undecided
		switch {
		case len(pending) > 0 || !d.Tentative():
			before = a.rewind(pending, func(n *cluster.Node) bool { return ours(n) || tentative(n) })
		case before == nil:
			before = a.rewind(nil, tentative)
			r.undecided = before
		}
		if plan := before.remove(leaving, foreign); plan.Complete() {
			return plan
		}
	}
	return a.rewind(a.snapshot.Pending, ours).remove(leaving, nil)
}

// stillSaves compares the nodes with what EC2 launched in their place.
func (a *arbiter) stillSaves(p *pool, d *v1.Departure, leaving []*cluster.Node) *Blocker {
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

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

// Rechecker says whether actions that have started should go on to drain their nodes. It works on one snapshot,
// shares the work that actions have in common, and is safe for concurrent use.
type Rechecker struct {
	mu      sync.Mutex
	arbiter *arbiter
	// beforeTentative is the cluster without pending pods and before any tentative action. It is built on first use.
	beforeTentative *rewoundCluster
}

// NewRechecker starts from the snapshot.
func NewRechecker(s *cluster.Snapshot, now time.Time) *Rechecker {
	return &Rechecker{arbiter: newArbiter(s, Input{}, now)}
}

// Recheck is called just before the nodes of one voluntary action are drained, when they are tainted
// and their replacements are up. It returns why they should stay after all, or nil.
func (r *Rechecker) Recheck(leaving []*cluster.Node) *v1.Blocker {
	if len(leaving) == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.arbiter.poolByName[leaving[0].Pool()]
	d := leaving[0].Departure()
	if p == nil || d == nil || !d.Reason.Voluntary() {
		return nil
	}
	if b := r.recheckRules(p, d, leaving); b != nil {
		return b.forStatus()
	}
	if b := r.recheckReason(p, d, leaving); b != nil {
		return b.forStatus()
	}
	return r.recheckRoom(p, d, leaving).forStatus()
}

// recheckRules returns the restriction, protection or budget that has come to forbid the action, or nil.
func (r *Rechecker) recheckRules(p *pool, d *v1.Departure, leaving []*cluster.Node) *Blocker {
	a := r.arbiter
	if b := a.restriction(p, d.Reason, d.Rollback); b != nil {
		return b
	}
	for _, n := range leaving {
		// A PodDisruptionBudget that other drains are using is no cause to stay: evictions wait for it.
		if lasting, _ := a.inspector.protections(p.Pool, n, d.Reason, d.Rollback); lasting != nil {
			return lasting
		}
	}
	if d.Rollback || !slices.ContainsFunc(leaving, (*cluster.Node).Ready) {
		return nil
	}
	return cmp.Or(p.budgets.blockerBeforeDrain(leaving, d), a.clusterBudgets.blockerBeforeDrain(leaving, d))
}

// recheckReason returns a blocker if the reason for the action has ceased to be true.
func (r *Rechecker) recheckReason(p *pool, d *v1.Departure, leaving []*cluster.Node) *Blocker {
	switch d.Reason {
	case v1.ReasonEmpty:
		if slices.ContainsFunc(leaving, func(n *cluster.Node) bool { return !Empty(n) }) {
			return blockerf(BlockedByActivity, "a pod has arrived on the node")
		}
	case v1.ReasonUnderutilized:
		// Times are whole seconds, and a pod of the same second may have been there first.
		if anyPodStartedSince(leaving, d.StartedAt.Add(time.Second)) {
			return blockerf(BlockedByActivity, "a pod has arrived on the node")
		}
		return r.recheckSaving(p, d, leaving)
	case v1.ReasonDaemonSetPending:
		if !lacksRoomForDaemon(r.arbiter.snapshot, leaving[0]) {
			return blockerf(BlockedByActivity, "no DaemonSet's pod lacks room on the node any more")
		}
	}
	return nil
}

// recheckSaving compares the price of the nodes with that of what EC2 launched in their place.
func (r *Rechecker) recheckSaving(p *pool, d *v1.Departure, leaving []*cluster.Node) *Blocker {
	var before, after float64
	for _, n := range leaving {
		before += r.arbiter.planner().Price(n)
	}
	for _, n := range r.replacements(d) {
		after += r.arbiter.planner().Price(n)
	}
	if after > p.maxReplacementPrice(before) {
		return blockerf(BlockedByNoSaving, "the replacement that launched costs $%.4f an hour against $%.4f, which saves less than %d%%", after, before, p.minSavingPercent())
	}
	return nil
}

// recheckRoom returns a blocker if the nodes that are up cannot take the pods, or would fall short of minNodes or headroom.
func (r *Rechecker) recheckRoom(p *pool, d *v1.Departure, leaving []*cluster.Node) *Blocker {
	deletedByUser := d.Reason == v1.ReasonPoolDeleted && !p.lost
	if d.DrainFirst || deletedByUser {
		return nil
	}
	// Only minNodes or headroom could keep an empty node, and a plan is expensive in a large cluster.
	if d.Reason == v1.ReasonEmpty && !slices.ContainsFunc(r.arbiter.pools, (*pool).KeepsSpareCapacity) {
		return nil
	}
	plan := r.replan(d, leaving)
	// Where other replicas have taken the room, staying would gain their workload nothing, and leave the pool over its limits for good.
	if p.nodesOverLimits() > 0 {
		plan.Pending = withoutOnePerReplicaOn(plan.Pending, r.replacements(d))
	}
	switch {
	case len(plan.Pending) > 0 && d.Reason != v1.ReasonEmpty:
		return blockerf(BlockedByNoRoom, "pod %s no longer fits on the nodes that are up", plan.Pending[0].Pod.Key())
	case len(plan.Shortfalls) > 0 && isConsolidation(d.Reason):
		return blockerf(BlockedByMinNodes, "%s", plan.Shortfalls[0].Reason)
	}
	return nil
}

// replan looks for room for the pods on nodes that are up. It first tries the action's own replacements alone.
// For that it ignores the other tentative actions, which have no right to that room.
func (r *Rechecker) replan(d *v1.Departure, leaving []*cluster.Node) scheduler.Plan {
	inAction := func(n *cluster.Node) bool { return slices.Contains(leaving, n) }
	if len(d.Replacements) > 0 {
		isTentative := func(n *cluster.Node) bool { return n.Departure().Tentative() }
		notReplacement := func(n *cluster.Node) bool { return n.Claim == nil || !slices.Contains(d.Replacements, n.Claim.Name) }
		pending := withoutReplicasOf(r.arbiter.snapshot.Pending, leaving)
		var before *rewoundCluster
		if len(pending) == 0 && d.Tentative() {
			if r.beforeTentative == nil {
				r.beforeTentative = r.rewind(nil, isTentative)
			}
			before = r.beforeTentative
		} else {
			before = r.rewind(pending, func(n *cluster.Node) bool { return inAction(n) || isTentative(n) })
		}
		if plan := before.planRemoval(leaving, notReplacement); plan.Complete() {
			return plan
		}
	}
	return r.rewind(r.arbiter.snapshot.Pending, inAction).planRemoval(leaving, nil)
}

// replacements returns those of a departure's replacements that exist.
func (r *Rechecker) replacements(d *v1.Departure) (nodes []*cluster.Node) {
	for _, name := range d.Replacements {
		if n := r.arbiter.nodeByClaim[name]; n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// withoutReplicasOf returns the pending pods whose ReplicaSet has no pod on the nodes. If a pod of the same ReplicaSet takes
// a successor's room, their workload is as well off. In a pool at its limit, such pods can be pending for good.
func withoutReplicasOf(pending []*cluster.Pod, nodes []*cluster.Node) []*cluster.Pod {
	replicas := replicasOn(nodes)
	return slices.DeleteFunc(slices.Clone(pending), func(p *cluster.Pod) bool { return replicas[replicaSetOf(p)] > 0 })
}

// withoutOnePerReplicaOn drops one of the pending pods for each pod of the same ReplicaSet that runs on the nodes.
func withoutOnePerReplicaOn(pending []scheduler.Pending, nodes []*cluster.Node) (rest []scheduler.Pending) {
	replicas := replicasOn(nodes)
	for _, p := range pending {
		if set := replicaSetOf(p.Pod); replicas[set] > 0 {
			replicas[set]--
		} else {
			rest = append(rest, p)
		}
	}
	return rest
}

// replicasOn counts the nodes' pods by ReplicaSet.
func replicasOn(nodes []*cluster.Node) map[types.UID]int {
	replicas := map[types.UID]int{}
	for _, n := range nodes {
		for _, p := range n.MovablePods() {
			if set := replicaSetOf(p); set != "" {
				replicas[set]++
			}
		}
	}
	return replicas
}

// replicaSetOf returns the UID of the ReplicaSet that controls the pod, or "".
func replicaSetOf(p *cluster.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(p.Pod); owner != nil && owner.Kind == cluster.KindReplicaSet {
		return owner.UID
	}
	return ""
}

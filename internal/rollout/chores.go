package rollout

import (
	"maps"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cluster"
	"github.com/tenon-sh/tenon/internal/disruption"
	"github.com/tenon-sh/tenon/internal/drift"
)

// Update brings a running node to a revision without replacing it.
type Update struct {
	drift.Update
	Node     *cluster.Node
	Revision string
}

// Chores are what rollouts do to nodes besides replacing them.
type Chores struct {
	Updates []Update
	// Cordon are the nodes of a failed rollout, and Uncordon those that no longer are.
	Cordon, Uncordon []*cluster.Node
	// Discard are rejected claims that are still starting.
	Discard []*cluster.Node
}

// PlanChores returns what is to be done now. Gated label edits are made only in pools that pass mayDisrupt.
func PlanChores(s *cluster.Snapshot, now time.Time, mayDisrupt func(pool string) bool) Chores {
	var chores Chores
	for _, r := range recordedRollouts(s) {
		open := r.mayMove(now) && mayDisrupt(r.pool.Name) && disruption.Restriction(r.pool.NodePool, s.Settings, v1.ReasonDrifted, now) == nil
		for _, n := range s.NodesOf(r.pool.Name) {
			r.plan(&chores, n, open)
		}
	}
	return chores
}

func (r *recorded) plan(chores *Chores, n *cluster.Node, open bool) {
	rejected := r.rejected.Has(n.Claim.Name)
	condemned := rejected && (r.stable == nil || r.fromStable.Node(n).Action() == v1.DriftReplace)
	cordoned := n.Node != nil && n.Node.Annotations[v1.AnnotationCordonedByRollback] != ""
	switch {
	case condemned && !n.Initialized() && !n.Leaving():
		chores.Discard = append(chores.Discard, n)
	case condemned && n.Node != nil && !n.Node.Spec.Unschedulable:
		chores.Cordon = append(chores.Cordon, n)
	case !condemned && cordoned:
		chores.Uncordon = append(chores.Uncordon, n)
	}
	if condemned || n.Leaving() || n.Node == nil || !n.Claim.Reached(v1.ConditionRegistered) {
		return
	}
	released := r.released.Has(n.Claim.Name)
	revision, judge := r.target, r.fromTarget
	// After a rollback, a node that only the target could provide keeps the target's labels.
	if rejected || r.rolledBack() && (released || !r.fromStable.Node(n).NeedsWave()) {
		revision, judge = r.stable, r.fromStable
	}
	status := &n.Claim.Status
	settled := n.Claim.CurrentRevision() == revision.Name && len(status.InPlace.Applying) == 0
	if settled && len(status.InPlace.Kept) == 0 {
		return
	}
	// A node that is to be replaced keeps the labels that its pods chose it by.
	relabel := rejected || released && open && judge.Node(n).Action() == v1.DriftInPlaceGated
	if update := judge.Update(n, relabel); !settled || !maps.Equal(update.Kept, status.InPlace.Kept) {
		chores.Updates = append(chores.Updates, Update{Update: update, Node: n, Revision: revision.Name})
	}
}

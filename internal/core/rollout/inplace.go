package rollout

import (
	"maps"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drift"
)

// Update brings a running node to a revision without replacing it.
type Update struct {
	drift.Update
	Node     *cluster.Node
	Revision string
}

// Cordons is what rollbacks do to nodes ahead of replacing them.
type Cordons struct {
	// Cordon are the nodes of a failed rollout, and Uncordon those that no longer are.
	Cordon, Uncordon []*cluster.Node
	// Discard are rejected claims that are still starting.
	Discard []*cluster.Node
}

// PlanCordons returns what is left to do. A cordon that someone else has set is never lifted.
func PlanCordons(s *cluster.Snapshot) Cordons {
	var plan Cordons
	for _, r := range storedRollouts(s) {
		for _, n := range s.NodesOf(r.pool.Name) {
			switch condemned := r.mustReplace(n); {
			case condemned && !n.Initialized() && !n.Leaving():
				plan.Discard = append(plan.Discard, n)
			case n.Node == nil:
			case condemned && !n.Cordoned():
				plan.Cordon = append(plan.Cordon, n)
			case !condemned && n.Node.Annotations[v1.AnnotationCordonedByRollback] != "":
				plan.Uncordon = append(plan.Uncordon, n)
			}
		}
	}
	return plan
}

// mustReplace reports whether the node is rejected, and more than its labels is wrong with it.
func (r *storedRollout) mustReplace(n *cluster.Node) bool {
	return r.rejected.Has(n.Claim.Name) && (r.stable == nil || replacesBrokenStable(r.status) || r.againstStable.Node(n).Action() == v1.DriftReplace)
}

// PlanUpdates returns the in-place updates that are due. Gated label edits are made only in pools that pass mayDisrupt.
func PlanUpdates(s *cluster.Snapshot, now time.Time, mayDisrupt func(pool string) bool) []Update {
	var updates []Update
	for _, r := range storedRollouts(s) {
		open := r.mayDisruptReleased(now) && mayDisrupt(r.pool.Name) && disruption.Restriction(r.pool.NodePool, s.Settings, v1.ReasonDrifted, now) == nil
		for _, n := range s.NodesOf(r.pool.Name) {
			if n.Node == nil || n.Leaving() || !n.Claim.Reached(v1.ConditionRegistered) || r.mustReplace(n) {
				continue
			}
			if update, due := r.update(n, open); due {
				updates = append(updates, update)
			}
		}
	}
	return updates
}

func (r *storedRollout) update(n *cluster.Node, open bool) (Update, bool) {
	rejected := r.rejected.Has(n.Claim.Name)
	released := r.released.Has(n.Claim.Name)
	revision, judge := r.target, r.againstTarget
	// After a rollback, a node that only the target could provide keeps the target's labels.
	if rejected || r.rolledBack() && (released || !r.againstStable.Node(n).NeedsWave()) {
		revision, judge = r.stable, r.againstStable
	}
	status := &n.Claim.Status
	settled := n.Claim.CurrentRevision() == revision.Name && len(status.InPlace.Applying) == 0
	if settled && len(status.InPlace.Kept) == 0 {
		return Update{}, false
	}
	// A node that is to be replaced keeps the labels that its pods chose it by.
	relabel := rejected || released && open && judge.Node(n).Action() == v1.DriftInPlaceGated
	update := judge.Update(n, relabel)
	return Update{Update: update, Node: n, Revision: revision.Name}, !settled || !maps.Equal(update.Kept, status.InPlace.Kept)
}

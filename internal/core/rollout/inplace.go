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
			mustReplace := r.mustReplace(n)
			switch {
			case mustReplace && !n.Initialized() && !n.Leaving():
				plan.Discard = append(plan.Discard, n)
			case n.Node == nil:
				// There is no Node to cordon.
			case mustReplace && !n.Cordoned():
				plan.Cordon = append(plan.Cordon, n)
			case !mustReplace && n.Node.Annotations[v1.AnnotationCordonedByRollback] != "":
				plan.Uncordon = append(plan.Uncordon, n)
			}
		}
	}
	return plan
}

// mustReplace reports whether the node is rejected, and restoring its labels would not be enough.
func (r *storedRollout) mustReplace(n *cluster.Node) bool {
	if !r.rejected.Has(n.Claim.Name) {
		return false
	}
	return r.stable == nil || replacesBrokenStable(r.status) || r.againstStable.Node(n).Action() == v1.DriftReplace
}

// PlanUpdates returns the in-place updates that are due. Gated label edits are made only in pools that pass mayDisrupt.
func PlanUpdates(s *cluster.Snapshot, now time.Time, mayDisrupt func(pool string) bool) []Update {
	var updates []Update
	for _, r := range storedRollouts(s) {
		mayRelabel := r.mayDisruptReleased(now) && mayDisrupt(r.pool.Name) &&
			disruption.Restriction(r.pool.NodePool, s.Settings, v1.ReasonDrifted, now) == nil
		for _, n := range s.NodesOf(r.pool.Name) {
			if n.Node == nil || n.Leaving() || !n.Claim.Reached(v1.ConditionRegistered) || r.mustReplace(n) {
				continue
			}
			if update, due := r.update(n, mayRelabel); due {
				updates = append(updates, update)
			}
		}
	}
	return updates
}

// update returns the node's in-place update, and whether there is anything to write. mayRelabel allows gated label edits on released nodes.
func (r *storedRollout) update(n *cluster.Node, mayRelabel bool) (Update, bool) {
	rejected := r.rejected.Has(n.Claim.Name)
	released := r.released.Has(n.Claim.Name)
	toStable := rejected
	if !rejected && r.rolledBack() {
		// After a rollback, a node that only the target could provide keeps the target's labels.
		toStable = released || !r.againstStable.Node(n).NeedsWave()
	}
	revision, comparer := r.target, r.againstTarget
	if toStable {
		revision, comparer = r.stable, r.againstStable
	}
	inPlace := &n.Claim.Status.InPlace
	applied := n.Claim.CurrentRevision() == revision.Name && len(inPlace.Applying) == 0
	if applied && len(inPlace.Kept) == 0 {
		return Update{}, false
	}
	// A node that is to be replaced keeps the labels that its pods chose it by.
	gatedEditIsDue := released && mayRelabel && comparer.Node(n).Action() == v1.DriftInPlaceGated
	update := comparer.Update(n, rejected || gatedEditIsDue)
	return Update{Update: update, Node: n, Revision: revision.Name}, !applied || !maps.Equal(update.Kept, inPlace.Kept)
}

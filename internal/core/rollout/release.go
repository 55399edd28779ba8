package rollout

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

const (
	// skipDuration is how long a node that the arbiter could not move gives way to others, before it is tried again.
	skipDuration = 5 * time.Minute
	// maxBlockers bounds status.rollout.blockers.
	maxBlockers = 5
)

// countDone counts the released nodes that are gone, or match the target, as done. It also ends the skips that have expired.
func (r *rollout) countDone() {
	s := r.status
	old := sets.New(claimNames(r.oldNodes)...)
	remaining := sliceutil.Filter(s.ReleasedNodes, old.Has)
	s.Done += int32(len(s.ReleasedNodes) - len(remaining))
	s.ReleasedNodes = remaining
	s.SkippedNodes = sliceutil.Filter(s.SkippedNodes, func(skipped v1.SkippedNode) bool {
		return old.Has(skipped.Name) && r.waitUntil(skipped.Until.Time)
	})
}

// isBlocked reports whether something about this very node keeps it from going. A budget or window that holds
// the whole pool is no reason to prefer another node.
func (r *rollout) isBlocked(n *cluster.Node) bool {
	switch {
	case n.Leaving():
		return false
	case !n.Initialized():
		return true
	case !r.needsReplacement(n):
		return false
	}
	own := r.inspect().Blocker(n, v1.ReasonDrifted)
	if followsFromPause(n, own) {
		return false
	}
	return arbiterFoundBlocked(n) || own != nil || r.isSkipped(n)
}

// followsFromPause reports whether the blocker is only the wake of a drain that a pause has called off.
// Such a node keeps its place in the wave, so that the rollout carries on with it and disturbs no other.
func followsFromPause(n *cluster.Node, b *v1.Blocker) bool {
	last := n.Claim.Status.Abandoned
	if b == nil || last == nil || last.Cause != disruption.BlockedByPause {
		return false
	}
	return b.Reason == disruption.BlockedByBackOff || b.Reason == disruption.BlockedByArrivals
}

func (r *rollout) canGo(n *cluster.Node) bool { return !r.isBlocked(n) }

func (r *rollout) isSkipped(n *cluster.Node) bool {
	return slices.ContainsFunc(r.status.SkippedNodes, func(s v1.SkippedNode) bool { return s.Name == n.Claim.Name })
}

// arbiterFoundBlocked reports whether the arbiter has tried the node and found it stuck.
func arbiterFoundBlocked(n *cluster.Node) bool {
	b := n.Claim.Status.Blocker
	return b != nil && !disruption.BlocksWholePool(b.Reason) && !followsFromPause(n, b)
}

func (r *rollout) released() []*cluster.Node {
	var nodes []*cluster.Node
	for _, name := range r.status.ReleasedNodes {
		if n := r.byClaim[name]; n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// anyInFlight reports whether a released node is leaving, or could leave.
func (r *rollout) anyInFlight() bool { return slices.ContainsFunc(r.released(), r.canGo) }

// waveIsReplaced reports whether the wave has done what it can: its nodes are gone, or some are and the rest are blocked.
func (r *rollout) waveIsReplaced() bool {
	s := r.status
	if len(s.ReleasedNodes) == 0 {
		return s.Done >= s.Waves[s.Wave-1] || len(r.inCurrentZone(r.oldNodes)) == 0
	}
	// After the first wave, a blocked node that moves again does not interrupt the bake that began without it.
	if s.BakeStartedAt != nil && s.Wave > 1 {
		return true
	}
	replacedAny := int(s.Done) > lastTotal(s.Waves[:s.Wave-1])
	return replacedAny && !r.anyInFlight()
}

// fillWave chooses the released nodes anew. A blocked node gives its place to one that can go, so that it starves
// no other. With addCanaries, or if a node is blocked, the wave grows by the canaries that it lacks.
func (r *rollout) fillWave(addCanaries bool) {
	s := r.status
	if r.pool.RolloutPaused() || r.declared == nil {
		return
	}
	var chosen, blocked []*cluster.Node
	for _, n := range r.released() {
		if r.isBlocked(n) {
			blocked = append(blocked, n)
		} else {
			chosen = append(chosen, n)
		}
	}
	releasedBefore := sets.New(s.ReleasedNodes...)
	notReleasedBefore := func(n *cluster.Node) bool { return !releasedBefore.Has(n.Claim.Name) }
	waiting := sliceutil.Filter(staying(r.inCurrentZone(r.oldNodes)), notReleasedBefore)
	slices.SortStableFunc(waiting, releaseOrder)
	// A closed node counts even after its last Job has ended, because the arbiter's blocker on it lags behind that.
	finishingJobs := sliceutil.Filter(blocked, func(n *cluster.Node) bool {
		return n.ClosedToJobs() || len(r.blockedOnlyByJobs([]*cluster.Node{n})) > 0
	})

	mayGrow := addCanaries || len(blocked) > 0
	if mayGrow && r.needsCanaries() {
		missing := r.missingCanaries(chosen, finishingJobs, waiting)
		if len(missing) > 0 {
			s.BakeStartedAt = nil
		}
		chosen = append(chosen, missing...)
		s.Waves[s.Wave-1] = max(s.Waves[s.Wave-1], s.Done+int32(len(chosen)))
	}

	// The free places go to the nodes that are likeliest to leave soon.
	size := int(s.Waves[s.Wave-1] - s.Done)
	taken := sets.New(chosen...)
	fill := func(nodes []*cluster.Node, accept func(*cluster.Node) bool) {
		for _, n := range nodes {
			if len(chosen) < size && !taken.Has(n) && accept(n) {
				chosen = append(chosen, n)
				taken.Insert(n)
			}
		}
	}
	anyNode := func(*cluster.Node) bool { return true }
	fill(waiting, r.canGo)
	fill(finishingJobs, anyNode)
	if len(chosen) < size { // Inspecting every waiting node is costly.
		fill(r.blockedOnlyByJobs(waiting), anyNode)
	}
	fill(blocked, anyNode)
	fill(waiting, anyNode)

	for _, n := range blocked {
		// The arbiter clears its blocker from a node that is not released, so the node would look free at the next step.
		if !taken.Has(n) && arbiterFoundBlocked(n) && !r.isSkipped(n) {
			s.SkippedNodes = append(s.SkippedNodes, v1.SkippedNode{Name: n.Claim.Name, Until: metav1.NewTime(r.stamp().Add(skipDuration))})
		}
	}
	s.ReleasedNodes = claimNames(chosen)
	r.recordWorkloadHealth(sliceutil.Filter(chosen, notReleasedBefore))
	r.replanWaves()
}

// blockedOnlyByJobs returns those of the nodes that nothing but running Jobs keeps. Such a node is closed to new Jobs once it is
// released, so it will go, which other blocked nodes may never do. Nodes with young Jobs come first, since an old Job may never end.
func (r *rollout) blockedOnlyByJobs(nodes []*cluster.Node) []*cluster.Node {
	var found []*cluster.Node
	since := map[*cluster.Node]time.Time{}
	for _, n := range nodes {
		if n.Leaving() || !n.Initialized() || !r.needsReplacement(n) {
			continue
		}
		if at, awaits := r.inspect().AwaitsJobs(n, v1.ReasonDrifted); awaits {
			since[n] = at
			found = append(found, n)
		}
	}
	slices.SortStableFunc(found, func(a, b *cluster.Node) int { return since[b].Compare(since[a]) })
	return found
}

// releaseOrder puts nodes that are not Ready first, since they serve nobody, and then the oldest.
func releaseOrder(a, b *cluster.Node) int {
	return cmp.Or(sliceutil.FalseFirst(a.Ready(), b.Ready()), oldestFirst(a, b))
}

// blockers sums up what the arbiter says of the nodes that are due to go.
func (r *rollout) blockers() []v1.RolloutBlocker {
	var all []v1.RolloutBlocker
	for _, name := range slices.Concat(r.status.RejectedNodes, r.status.ReleasedNodes) {
		n := r.byClaim[name]
		if n == nil || n.Leaving() || n.Claim.Status.Blocker == nil {
			continue
		}
		blocker := *n.Claim.Status.Blocker
		if i := slices.IndexFunc(all, func(b v1.RolloutBlocker) bool { return b.Reason == blocker.Reason }); i >= 0 {
			all[i].Nodes++
		} else {
			all = append(all, v1.RolloutBlocker{Blocker: blocker, Nodes: 1})
		}
	}
	slices.SortStableFunc(all, func(a, b v1.RolloutBlocker) int { return cmp.Compare(b.Nodes, a.Nodes) })
	return all[:min(len(all), maxBlockers)]
}

package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/health"
)

const (
	// skipDuration is how long a node that the arbiter could not move gives way to others.
	skipDuration = 5 * time.Minute
	// canaryAttempts bounds the nodes that the first wave spends on getting work onto one image.
	canaryAttempts = 2
	maxBlockers    = 5
)

// countDone takes the released nodes that are gone, or now match, off the list.
func (r *rollout) countDone() {
	s := r.status
	old := sets.New(claimNames(r.oldNodes)...)
	open := slices.DeleteFunc(slices.Clone(s.ReleasedNodes), func(name string) bool { return !old.Has(name) })
	s.Done += int32(len(s.ReleasedNodes) - len(open))
	s.ReleasedNodes = open
	s.SkippedNodes = slices.DeleteFunc(s.SkippedNodes, func(skipped v1.SkippedNode) bool {
		return !old.Has(skipped.Name) || !r.waitUntil(skipped.Until.Time)
	})
}

// isBlocked reports whether something about this very node keeps it. A budget or window that holds
// the whole pool is no reason to prefer another node.
func (r *rollout) isBlocked(n *cluster.Node) bool {
	switch {
	case n.Leaving():
		return false
	case !n.Initialized():
		return true
	case r.targetDrift[n.Claim.Name].Action() != v1.DriftReplace:
		return false
	}
	return arbiterFoundBlocked(n) || r.inspect().Blocker(n, v1.ReasonDrifted) != nil ||
		slices.ContainsFunc(r.status.SkippedNodes, func(s v1.SkippedNode) bool { return s.Name == n.Claim.Name })
}

func (r *rollout) inspect() *disruption.Inspector {
	if r.inspector == nil {
		r.inspector = new(disruption.NewInspector(r.Snapshot, r.Now))
	}
	return r.inspector
}

// arbiterFoundBlocked reports whether the arbiter has tried the node and found it stuck.
func arbiterFoundBlocked(n *cluster.Node) bool {
	b := n.Claim.Status.Blocker
	return b != nil && !disruption.PoolWide(b.Reason)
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

func (r *rollout) anyInFlight() bool {
	return slices.ContainsFunc(r.released(), func(n *cluster.Node) bool { return !r.isBlocked(n) })
}

// waveIsReplaced reports whether the wave has done what it can: its nodes are gone, or some are and the rest are blocked.
func (r *rollout) waveIsReplaced() bool {
	s := r.status
	if len(s.ReleasedNodes) == 0 {
		return len(r.oldNodes) == 0 || s.Done >= s.Waves[s.Wave-1] || len(r.inCurrentZone(r.oldNodes)) == 0
	}
	// A blocked node that moves again does not interrupt the bake that began without it.
	return s.BakeStartedAt != nil && s.Wave > 1 || s.Done > int32(lastTotal(s.Waves[:s.Wave-1])) && !r.anyInFlight()
}

// fillWave fills the wave. A blocked node gives its place to one that can go, so that it starves
// no other. With canaries, a wave that needs them grows until each image has one that carries work.
func (r *rollout) fillWave(canaries bool) {
	s := r.status
	if r.Pool.RolloutPaused() || r.Target == nil {
		return
	}
	var chosen, stuck []*cluster.Node
	was := sets.New(s.ReleasedNodes...)
	for _, n := range r.released() {
		if r.isBlocked(n) {
			stuck = append(stuck, n)
		} else {
			chosen = append(chosen, n)
		}
	}
	waiting := slices.DeleteFunc(staying(r.inCurrentZone(r.oldNodes)), func(n *cluster.Node) bool { return was.Has(n.Claim.Name) })
	slices.SortStableFunc(waiting, releaseOrder)
	// The arbiter's word on a closed node lags behind the end of its last Job.
	closing := slices.DeleteFunc(slices.Clone(stuck), func(n *cluster.Node) bool {
		return !n.ClosedToJobs() && len(r.blockedOnlyByJobs([]*cluster.Node{n})) == 0
	})
	if r.needsCanaries() && (canaries || len(stuck) > 0) {
		missing := r.missingCanaries(chosen, closing, waiting)
		if len(missing) > 0 {
			s.BakeStartedAt = nil
		}
		chosen = append(chosen, missing...)
		s.Waves[s.Wave-1] = max(s.Waves[s.Wave-1], s.Done+int32(len(chosen)))
	}
	room := int(s.Waves[s.Wave-1] - s.Done)
	taken := sets.New(chosen...)
	fill := func(nodes []*cluster.Node, evenBlocked bool) {
		for _, n := range nodes {
			if len(chosen) < room && !taken.Has(n) && (evenBlocked || !r.isBlocked(n)) {
				chosen = append(chosen, n)
				taken.Insert(n)
			}
		}
	}
	fill(waiting, false)
	fill(closing, true)
	if len(chosen) < room {
		fill(r.blockedOnlyByJobs(waiting), true)
	}
	fill(stuck, true)
	fill(waiting, true)
	for _, n := range stuck {
		// The arbiter forgets its blocker once the node is no longer released.
		if !taken.Has(n) && arbiterFoundBlocked(n) && !slices.ContainsFunc(s.SkippedNodes, func(s v1.SkippedNode) bool { return s.Name == n.Claim.Name }) {
			s.SkippedNodes = append(s.SkippedNodes, v1.SkippedNode{Name: n.Claim.Name, Until: metav1.NewTime(r.stamp().Add(skipDuration))})
		}
	}
	s.ReleasedNodes = claimNames(chosen)
	r.recordWorkloadHealth(slices.DeleteFunc(chosen, func(n *cluster.Node) bool { return was.Has(n.Claim.Name) }))
	r.replanWaves()
}

// needsCanaries is true of the first wave, and of a later one whose new nodes have all lost their pods. Nothing else would give it evidence.
func (r *rollout) needsCanaries() bool {
	s := r.status
	return r.gated() && s.BakedWaves < s.Wave && (s.BakedWaves == 0 || !slices.ContainsFunc(r.newNodes, r.hasRunPods))
}

// releaseOrder puts nodes that serve nobody first, and then the oldest.
func releaseOrder(a, b *cluster.Node) int {
	return cmp.Or(falseFirst(a.Ready(), b.Ready()), oldestFirst(a, b))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// byImage groups nodes by the image that the target gives their kind.
func (r *rollout) byImage(nodes []*cluster.Node) map[string][]*cluster.Node {
	groups := map[string][]*cluster.Node{}
	for _, n := range nodes {
		if image := r.comparer.Image(n.Claim); image != "" {
			groups[image] = append(groups[image], n)
		}
	}
	return groups
}

// missingCanaries returns a node, with work if possible, for each image that has neither a
// canary nor a released node that will bring one. One that has to finish its Jobs first is the last resort.
func (r *rollout) missingCanaries(chosen, closing, waiting []*cluster.Node) []*cluster.Node {
	tried, coming, groups := r.byImage(staying(r.newNodes)), r.byImage(chosen), r.byImage(waiting)
	// Pods that run anywhere may never bring about a node of some image.
	if slices.ContainsFunc(r.newNodes, r.hasRunPods) && int(r.status.Done) >= nextTotal(r.spec, 0, lastTotal(r.status.Waves))-1+canaryAttempts*len(r.byImage(r.nodes)) {
		return nil
	}
	var picked []*cluster.Node
	for _, image := range slices.Sorted(maps.Keys(groups)) {
		group := groups[image]
		slices.SortStableFunc(group, func(a, b *cluster.Node) int {
			return falseFirst(!a.Ready() || !hasReadyPods(a), !b.Ready() || !hasReadyPods(b))
		})
		proven := slices.ContainsFunc(tried[image], func(n *cluster.Node) bool { return r.hasRunPods(n) || r.isStarting(n) })
		if proven || len(coming[image]) > 0 {
			continue
		}
		i := slices.IndexFunc(group, func(n *cluster.Node) bool { return !r.isBlocked(n) })
		if i < 0 && len(r.byImage(closing)[image]) == 0 {
			if awaiting := r.blockedOnlyByJobs(group); len(awaiting) > 0 {
				i = slices.Index(group, awaiting[0])
			}
		}
		if i >= 0 && (len(tried[image]) == 0 || hasReadyPods(group[i])) {
			picked = append(picked, group[i])
		}
	}
	return picked
}

// isStarting reports whether the node, or a pod on it, is still starting.
func (r *rollout) isStarting(n *cluster.Node) bool {
	return !n.Initialized() || hasStartingPods(n, r.timing, r.Now)
}

// hasStartingPods reports whether the node has a pod that shows no fault so far.
func hasStartingPods(n *cluster.Node, timing health.Timing, now time.Time) bool {
	return slices.ContainsFunc(n.Movable(), func(p *cluster.Pod) bool {
		state := timing.Pod(p.Pod, now)
		return state.State != health.Failed && !state.Crashes
	})
}

// pickCanaries names the new nodes that replaced released ones, or else one for each image.
func (r *rollout) pickCanaries() {
	s := r.status
	s.Canaries = nil
	if s.BakedWaves > 0 || !r.gated() {
		return
	}
	fresh := staying(r.newNodes)
	slices.SortStableFunc(fresh, func(a, b *cluster.Node) int {
		return cmp.Or(falseFirst(!hasMovablePods(a), !hasMovablePods(b)), oldestFirst(a, b))
	})
	var canaries []*cluster.Node
	seen := sets.New[string]()
	for _, n := range fresh {
		if image := r.comparer.Image(n.Claim); !seen.Has(image) || len(n.Claim.Spec.Replaces) > 0 {
			canaries = append(canaries, n)
			seen.Insert(image)
		}
	}
	s.Canaries = claimNames(canaries)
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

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
	// skipTime is how long a node that the arbiter could not move gives way to others.
	skipTime = 5 * time.Minute
	// canaryTries bounds the nodes that the first wave spends on getting work onto one image.
	canaryTries = 2
	maxBlockers = 5
)

// countDone takes the released nodes that are gone, or now match, off the list.
func (r *run) countDone() {
	s := r.status
	old := sets.New(claimNames(r.old)...)
	open := slices.DeleteFunc(slices.Clone(s.ReleasedNodes), func(name string) bool { return !old.Has(name) })
	s.Done += int32(len(s.ReleasedNodes) - len(open))
	s.ReleasedNodes = open
	s.SkippedNodes = slices.DeleteFunc(s.SkippedNodes, func(skipped v1.SkippedNode) bool {
		return !old.Has(skipped.Name) || !r.before(skipped.Until.Time)
	})
}

// blocked reports whether something about this very node keeps it. A budget or window that holds
// the whole pool is no reason to prefer another node.
func (r *run) blocked(n *cluster.Node) bool {
	switch {
	case n.Leaving():
		return false
	case !n.Initialized():
		return true
	case r.drift[n.Claim.Name].Action() != v1.DriftReplace:
		return false
	}
	return refused(n) || r.inspect().Blocker(n, v1.ReasonDrifted) != nil ||
		slices.ContainsFunc(r.status.SkippedNodes, func(s v1.SkippedNode) bool { return s.Name == n.Claim.Name })
}

func (r *run) inspect() *disruption.Inspector {
	if r.inspector == nil {
		r.inspector = new(disruption.NewInspector(r.Snapshot, r.Now))
	}
	return r.inspector
}

// refused reports whether the arbiter has tried the node and found it stuck.
func refused(n *cluster.Node) bool {
	b := n.Claim.Status.Blocker
	return b != nil && !disruption.PoolWide(b.Reason)
}

func (r *run) released() []*cluster.Node {
	var nodes []*cluster.Node
	for _, name := range r.status.ReleasedNodes {
		if n := r.byClaim[name]; n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (r *run) anyInFlight() bool {
	return slices.ContainsFunc(r.released(), func(n *cluster.Node) bool { return !r.blocked(n) })
}

// replaced reports whether the wave has done what it can: its nodes are gone, or some are and the rest are blocked.
func (r *run) replaced() bool {
	s := r.status
	if len(s.ReleasedNodes) == 0 {
		return len(r.old) == 0 || s.Done >= s.Waves[s.Wave-1] || len(r.eligible(r.old)) == 0
	}
	// A blocked node that moves again does not interrupt the bake that began without it.
	return s.BakeStartedAt != nil && s.Wave > 1 || s.Done > int32(lastOf(s.Waves[:s.Wave-1])) && !r.anyInFlight()
}

// release fills the wave. A blocked node gives its place to one that can go, so that it starves
// no other. With canaries, a wave that needs them grows until each image has one that carries work.
func (r *run) release(canaries bool) {
	s := r.status
	if r.Pool.RolloutPaused() || r.Target == nil {
		return
	}
	var chosen, stuck []*cluster.Node
	was := sets.New(s.ReleasedNodes...)
	for _, n := range r.released() {
		if r.blocked(n) {
			stuck = append(stuck, n)
		} else {
			chosen = append(chosen, n)
		}
	}
	waiting := slices.DeleteFunc(staying(r.eligible(r.old)), func(n *cluster.Node) bool { return was.Has(n.Claim.Name) })
	slices.SortStableFunc(waiting, releaseOrder)
	// The arbiter's word on a closed node lags behind the end of its last Job.
	closing := slices.DeleteFunc(slices.Clone(stuck), func(n *cluster.Node) bool {
		return !n.ClosedToJobs() && len(r.awaitingJobs([]*cluster.Node{n})) == 0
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
			if len(chosen) < room && !taken.Has(n) && (evenBlocked || !r.blocked(n)) {
				chosen = append(chosen, n)
				taken.Insert(n)
			}
		}
	}
	fill(waiting, false)
	fill(closing, true)
	if len(chosen) < room {
		fill(r.awaitingJobs(waiting), true)
	}
	fill(stuck, true)
	fill(waiting, true)
	for _, n := range stuck {
		// The arbiter forgets its blocker once the node is no longer released.
		if !taken.Has(n) && refused(n) && !slices.ContainsFunc(s.SkippedNodes, func(s v1.SkippedNode) bool { return s.Name == n.Claim.Name }) {
			s.SkippedNodes = append(s.SkippedNodes, v1.SkippedNode{Name: n.Claim.Name, Until: metav1.NewTime(r.stamp().Add(skipTime))})
		}
	}
	s.ReleasedNodes = claimNames(chosen)
	r.watchWorkloads(slices.DeleteFunc(chosen, func(n *cluster.Node) bool { return was.Has(n.Claim.Name) }))
	r.replan()
}

// needsCanaries is true of the first wave, and of a later one whose new nodes have all lost their pods. Nothing else would give it evidence.
func (r *run) needsCanaries() bool {
	s := r.status
	return r.gated() && s.BakedWaves < s.Wave && (s.BakedWaves == 0 || !slices.ContainsFunc(r.fresh, r.serves))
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
func (r *run) byImage(nodes []*cluster.Node) map[string][]*cluster.Node {
	groups := map[string][]*cluster.Node{}
	for _, n := range nodes {
		if image := r.judge.Image(n.Claim); image != "" {
			groups[image] = append(groups[image], n)
		}
	}
	return groups
}

// missingCanaries returns a node, with work if possible, for each image that has neither a
// canary nor a released node that will bring one. One that has to finish its Jobs first is the last resort.
func (r *run) missingCanaries(chosen, closing, waiting []*cluster.Node) []*cluster.Node {
	tried, coming, groups := r.byImage(staying(r.fresh)), r.byImage(chosen), r.byImage(waiting)
	// Pods that run anywhere may never bring about a node of some image.
	if slices.ContainsFunc(r.fresh, r.serves) && int(r.status.Done) >= nextWave(r.spec, 0, lastOf(r.status.Waves))-1+canaryTries*len(r.byImage(r.nodes)) {
		return nil
	}
	var picked []*cluster.Node
	for _, image := range slices.Sorted(maps.Keys(groups)) {
		group := groups[image]
		slices.SortStableFunc(group, func(a, b *cluster.Node) int {
			return falseFirst(!a.Ready() || !hasReadyWork(a), !b.Ready() || !hasReadyWork(b))
		})
		proven := slices.ContainsFunc(tried[image], func(n *cluster.Node) bool { return r.serves(n) || r.awaitsPods(n) })
		if proven || len(coming[image]) > 0 {
			continue
		}
		i := slices.IndexFunc(group, func(n *cluster.Node) bool { return !r.blocked(n) })
		if i < 0 && len(r.byImage(closing)[image]) == 0 {
			if awaiting := r.awaitingJobs(group); len(awaiting) > 0 {
				i = slices.Index(group, awaiting[0])
			}
		}
		if i >= 0 && (len(tried[image]) == 0 || hasReadyWork(group[i])) {
			picked = append(picked, group[i])
		}
	}
	return picked
}

// awaitsPods reports whether the node, or a pod on it, is still starting.
func (r *run) awaitsPods(n *cluster.Node) bool {
	return !n.Initialized() || startsPods(n, r.timing, r.Now)
}

// startsPods reports whether the node has a pod that shows no fault so far.
func startsPods(n *cluster.Node, timing health.Timing, now time.Time) bool {
	return slices.ContainsFunc(n.Movable(), func(p *cluster.Pod) bool {
		state := timing.Pod(p.Pod, now)
		return state.State != health.Failed && !state.Crashes
	})
}

// pickCanaries names the new nodes that replaced released ones, or else one for each image.
func (r *run) pickCanaries() {
	s := r.status
	s.Canaries = nil
	if s.BakedWaves > 0 || !r.gated() {
		return
	}
	fresh := staying(r.fresh)
	slices.SortStableFunc(fresh, func(a, b *cluster.Node) int { return cmp.Or(falseFirst(!working(a), !working(b)), oldestFirst(a, b)) })
	var canaries []*cluster.Node
	seen := sets.New[string]()
	for _, n := range fresh {
		if image := r.judge.Image(n.Claim); !seen.Has(image) || len(n.Claim.Spec.Replaces) > 0 {
			canaries = append(canaries, n)
			seen.Insert(image)
		}
	}
	s.Canaries = claimNames(canaries)
}

// blockers sums up what the arbiter says of the nodes that are due to go.
func (r *run) blockers() []v1.RolloutBlocker {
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

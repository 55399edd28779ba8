package rollout

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// canaryAttempts bounds the nodes that the first wave spends on getting pods onto one image.
// Pods that run anywhere may never cause a node of some image to be launched.
const canaryAttempts = 2

// needsCanaries is true of the first wave, and of a later one whose new nodes have all lost their pods. Nothing else would give it evidence.
func (r *rollout) needsCanaries() bool {
	s := r.status
	if !r.gated() || s.BakedWaves >= s.Wave {
		return false
	}
	return s.BakedWaves == 0 || !r.newNodesHaveRunPods()
}

// byImage groups nodes by the image that their replacements would get from the target.
func (r *rollout) byImage(nodes []*cluster.Node) map[string][]*cluster.Node {
	groups := map[string][]*cluster.Node{}
	for _, n := range nodes {
		if image := r.comparer.Image(n.Claim); image != "" {
			groups[image] = append(groups[image], n)
		}
	}
	return groups
}

// missingCanaries picks one of the waiting nodes for each image that has neither a working canary nor a chosen node that will bring one.
func (r *rollout) missingCanaries(chosen, finishingJobs, waiting []*cluster.Node) []*cluster.Node {
	firstWave := nextTotal(r.spec, 0, lastTotal(r.status.Waves))
	mostNodes := firstWave - 1 + canaryAttempts*len(r.byImage(r.nodes))
	if r.newNodesHaveRunPods() && int(r.status.Done) >= mostNodes {
		return nil
	}
	canaries := r.byImage(staying(r.newNodes))
	coming := r.byImage(chosen)
	finishing := r.byImage(finishingJobs)
	groups := r.byImage(waiting)
	works := func(n *cluster.Node) bool { return r.hasRunPods(n) || r.isStarting(n) }
	var picked []*cluster.Node
	for _, image := range slices.Sorted(maps.Keys(groups)) {
		if slices.ContainsFunc(canaries[image], works) || len(coming[image]) > 0 {
			continue
		}
		n := r.bestForCanary(groups[image], len(finishing[image]) == 0)
		if n == nil {
			continue
		}
		// A further canary of the same image is of use only if it gets pods.
		if len(canaries[image]) == 0 || hasReadyPods(n) {
			picked = append(picked, n)
		}
	}
	return picked
}

// bestForCanary returns the node to replace by a canary, or nil. It prefers one with Ready pods, which will test the canary.
// With mayWaitForJobs, a node that has to finish its Jobs first is the last resort.
func (r *rollout) bestForCanary(nodes []*cluster.Node, mayWaitForJobs bool) *cluster.Node {
	idle := func(n *cluster.Node) bool { return !n.Ready() || !hasReadyPods(n) }
	nodes = slices.SortedStableFunc(slices.Values(nodes), func(a, b *cluster.Node) int { return sliceutil.FalseFirst(idle(a), idle(b)) })
	if i := slices.IndexFunc(nodes, r.canGo); i >= 0 {
		return nodes[i]
	}
	if !mayWaitForJobs {
		return nil
	}
	if withJobs := r.blockedOnlyByJobs(nodes); len(withJobs) > 0 {
		return withJobs[0]
	}
	return nil
}

// pickCanaries lists, until the first wave has baked, the new nodes that replaced released ones, and at least one for each image.
func (r *rollout) pickCanaries() {
	s := r.status
	s.Canaries = nil
	if s.BakedWaves > 0 || !r.gated() {
		return
	}
	nodes := staying(r.newNodes)
	slices.SortStableFunc(nodes, func(a, b *cluster.Node) int {
		return cmp.Or(sliceutil.FalseFirst(!hasMovablePods(a), !hasMovablePods(b)), oldestFirst(a, b))
	})
	var canaries []*cluster.Node
	seen := sets.New[string]()
	for _, n := range nodes {
		if image := r.comparer.Image(n.Claim); !seen.Has(image) || len(n.Claim.Spec.Replaces) > 0 {
			canaries = append(canaries, n)
			seen.Insert(image)
		}
	}
	s.Canaries = claimNames(canaries)
}

// launchesCanaryForJobs reports whether the next launch is to be the canary. Jobs are never moved to one, and those
// that a closed node turns away would otherwise get one more node of the stable revision, time after time.
func (r *rollout) launchesCanaryForJobs() bool {
	if len(staying(r.newNodes)) > 0 || r.pool.RolloutPaused() {
		return false
	}
	released := r.released()
	if slices.ContainsFunc(released, (*cluster.Node).ClosedToJobs) {
		return true
	}
	// The arbiter is about to close these nodes, and the target must be chosen before a Job is turned away.
	return len(r.blockedOnlyByJobs(released)) > 0 && r.scheduleAllowsDisruption()
}

// Canaries returns the claims of first waves' canaries, which consolidation must leave alone.
func Canaries(s *cluster.Snapshot) sets.Set[string] {
	canaries := sets.New[string]()
	for _, pool := range s.Pools {
		canaries.Insert(pool.Status.Rollout.Canaries...)
	}
	return canaries
}

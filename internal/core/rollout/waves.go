package rollout

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	// defaultStartDelay lets one apply edit both a pool and its class, and replace each node only once.
	defaultStartDelay = 15 * time.Second
	// defaultFactor doubles the total with each wave, so that no wave risks more nodes than have passed already.
	defaultFactor = 2
)

func (r *rollout) startDelay() time.Duration { return r.spec.StartDelay.Or(defaultStartDelay) }

func (r *rollout) bakeTime() time.Duration { return r.spec.BakeTime.Or(health.DefaultBakeTime) }

// planWaves continues the waves so far. Each wave is the total of nodes released until then: with factor 2, 100 nodes
// go in 1, 2, 4, 8, 16, 32, 64 and 100. stops are ascending totals at which a wave must end, and the last is the number
// of all nodes. The first wave has room for the given number of canaries.
func planWaves(spec *v1.Rollout, soFar []int32, stops []int, canaries int) []int32 {
	waves := slices.Clone(soFar)
	total := stops[len(stops)-1]
	for _, stop := range stops {
		for last := lastTotal(waves); last < stop; last = lastTotal(waves) {
			next := nextTotal(spec, last, total)
			if len(waves) == 0 {
				next = max(next, canaries)
			}
			waves = append(waves, int32(min(next, stop)))
		}
	}
	return waves
}

// nextTotal returns the total of the wave that follows one whose total is last.
func nextTotal(spec *v1.Rollout, last, total int) int {
	if len(spec.Steps) == 0 {
		factor := cmp.Or(int(spec.Factor), defaultFactor)
		return max(last*factor, last+max(int(spec.FirstWave), 1))
	}
	for _, step := range spec.Steps {
		if n := v1.ShareOf(step, total, true); n > last {
			return n
		}
	}
	return total
}

func lastTotal(waves []int32) int {
	if len(waves) == 0 {
		return 0
	}
	return int(waves[len(waves)-1])
}

// replanWaves keeps the waves that have started, and plans the rest for the old nodes that are left.
func (r *rollout) replanWaves() {
	s := r.status
	total := int(s.Done) + len(r.oldNodes)
	if !r.gated() {
		s.Wave = min(s.Wave, 1)
		s.BakedWaves = min(s.BakedWaves, 1)
		s.Waves = []int32{int32(total)}
		s.Zone = ""
		return
	}
	started := slices.Clone(s.Waves[:min(int(s.Wave), len(s.Waves))])
	for i := range started {
		started[i] = min(started[i], int32(total))
	}
	stops := []int{total}
	if r.spec.OneZoneAtATime && len(r.oldNodes) > 0 {
		stops = r.planZones()
	}
	images := len(r.byImage(r.inCurrentZone(r.oldNodes)))
	s.Waves = planWaves(r.spec, started, stops, images)
	if len(s.Waves) == 0 {
		s.Waves = []int32{0} // The first launches of an empty pool replace nothing.
	}
}

// planZones sets the current zone, and returns the total at which each zone is finished.
// It moves on to the next zone only between waves, once the current one has nothing left to release.
func (r *rollout) planZones() []int {
	s := r.status
	oldNodes := map[string]int{}
	unreleased := sets.New[string]() // The zones that have nodes to release.
	for _, n := range r.oldNodes {
		oldNodes[n.Zone()]++
		if !slices.Contains(s.ReleasedNodes, n.Claim.Name) {
			unreleased.Insert(n.Zone())
		}
	}
	if s.BakedWaves == s.Wave && !unreleased.Has(s.Zone) && unreleased.Len() > 0 {
		s.Zone = sets.List(unreleased)[0]
	}
	later := sets.List(unreleased.Delete(s.Zone))
	// The current zone's stop covers all but the later zones, so it includes blocked nodes that earlier zones have left.
	stops := []int{int(s.Done) + len(r.oldNodes)}
	for _, zone := range later {
		stops[0] -= oldNodes[zone]
	}
	for _, zone := range later {
		stops = append(stops, stops[len(stops)-1]+oldNodes[zone])
	}
	return stops
}

// inCurrentZone returns those of the nodes that oneZoneAtATime allows to be released.
func (r *rollout) inCurrentZone(nodes []*cluster.Node) []*cluster.Node {
	if !r.spec.OneZoneAtATime || !r.gated() {
		return nodes
	}
	return sliceutil.Filter(nodes, func(n *cluster.Node) bool { return n.Zone() == r.status.Zone })
}

// pace is the least time until the next wave: interval from a wave's release, and bake from the start of its bake.
type pace struct{ interval, bake time.Duration }

func paceOf(spec *v1.Rollout, waves int) pace {
	if spec.Duration == "" {
		return pace{bake: spec.BakeTime.Or(health.DefaultBakeTime)}
	}
	interval := spec.Duration.Or(0) / time.Duration(max(waves, 1))
	// A wave that was slow to replace its nodes still bakes for half of its share.
	return pace{interval: interval, bake: interval / 2}
}

func (p pace) bakeEnd(releasedAt, bakeStart time.Time) time.Time {
	return timeutil.Later(releasedAt.Add(p.interval), bakeStart.Add(p.bake))
}

// BakeEnd returns when the current bake ends. It must have started.
func BakeEnd(spec *v1.Rollout, s *v1.RolloutStatus) time.Time {
	return paceOf(spec, len(s.Waves)).bakeEnd(s.WaveStartedAt.Time, s.BakeStartedAt.Time)
}

func (r *rollout) bakeEnd() time.Time { return BakeEnd(r.spec, r.status) }

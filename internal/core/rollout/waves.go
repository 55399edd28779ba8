package rollout

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	defaultStartDelay = 15 * time.Second
	defaultFactor     = 2
	// estimatedReplaceTime is what estimates allow for launching a node and draining another.
	estimatedReplaceTime = 3 * time.Minute
)

// planWaves continues the waves so far, each of which counts all nodes released until then.
// With factor 2, 100 nodes go in 1, 2, 4, 8, 16, 32, 64 and 100. No wave crosses one of the
// stops, which ascend to the total, and the first has at least so many canaries.
func planWaves(spec *v1.Rollout, sofar []int32, stops []int, canaries int) []int32 {
	waves := slices.Clone(sofar)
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

func nextTotal(spec *v1.Rollout, last, total int) int {
	if len(spec.Steps) == 0 {
		factor := int(spec.Factor)
		if factor == 0 {
			factor = defaultFactor
		}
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

// replanWaves keeps the waves so far, and plans the rest for the nodes that are old now.
func (r *rollout) replanWaves() {
	s := r.status
	total := int(s.Done) + len(r.oldNodes)
	if !r.gated() {
		s.Wave, s.BakedWaves = min(s.Wave, 1), min(s.BakedWaves, 1)
		s.Waves, s.Zone = []int32{int32(total)}, ""
		return
	}
	sofar := slices.Clone(s.Waves[:min(int(s.Wave), len(s.Waves))])
	for i := range sofar {
		sofar[i] = min(sofar[i], int32(total))
	}
	stops := []int{total}
	if r.spec.OneZoneAtATime && len(r.oldNodes) > 0 {
		stops = r.zoneStops()
	}
	s.Waves = planWaves(r.spec, sofar, stops, len(r.byImage(r.inCurrentZone(r.oldNodes))))
	if len(s.Waves) == 0 {
		s.Waves = []int32{0} // The first launches of an empty pool replace nothing.
	}
}

// zoneStops returns the count at which each zone is finished. Between waves, it moves on from a
// zone that has nothing left to release.
func (r *rollout) zoneStops() []int {
	s := r.status
	nodes, open := map[string]int{}, map[string]bool{}
	for _, n := range r.oldNodes {
		nodes[n.Zone()]++
		open[n.Zone()] = open[n.Zone()] || !slices.Contains(s.ReleasedNodes, n.Claim.Name)
	}
	zones := slices.Sorted(maps.Keys(nodes))
	if i := slices.IndexFunc(zones, func(zone string) bool { return open[zone] }); s.BakedWaves == s.Wave && !open[s.Zone] && i >= 0 {
		s.Zone = zones[i]
	}
	// What is released in a zone that is otherwise finished counts towards the current one.
	stops := []int{int(s.Done)}
	for _, zone := range zones {
		if zone == s.Zone || !open[zone] {
			stops[0] += nodes[zone]
		}
	}
	for _, zone := range zones {
		if zone != s.Zone && open[zone] {
			stops = append(stops, stops[len(stops)-1]+nodes[zone])
		}
	}
	return stops
}

// inCurrentZone returns those of the nodes that are in the zone whose turn it is.
func (r *rollout) inCurrentZone(nodes []*cluster.Node) []*cluster.Node {
	if !r.spec.OneZoneAtATime || !r.gated() {
		return nodes
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(n *cluster.Node) bool { return n.Zone() != r.status.Zone })
}

// pace is the least time from a wave's release, and from the landing of its pods, to the next wave.
type pace struct{ interval, bake time.Duration }

func paceOf(spec *v1.Rollout, waves int) pace {
	if spec.Duration == "" {
		return pace{bake: spec.BakeTime.Or(health.DefaultBakeTime)}
	}
	interval := spec.Duration.Or(0) / time.Duration(max(waves, 1))
	return pace{interval: interval, bake: interval / 2}
}

func (p pace) bakeEnd(released, landed time.Time) time.Time {
	return timeutil.Later(released.Add(p.interval), landed.Add(p.bake))
}

// estimatedEnd plays the remaining waves through budgets and windows. It counts from recorded
// times where it can, so that it does not change with every step.
func (r *rollout) estimatedEnd() *metav1.Time {
	s := r.status
	if s.Failure != nil || s.StartedAt == nil || s.Phase.Held() || s.Phase == v1.PhaseUntried {
		return nil
	}
	end, ok := r.estimateEnd(r.Now.Truncate(time.Minute))
	if !ok {
		return nil
	}
	return &metav1.Time{Time: end.Truncate(time.Second)}
}

func (r *rollout) estimateEnd(soonest time.Time) (time.Time, bool) {
	s := r.status
	var timing pace
	if r.gated() {
		timing = paceOf(r.spec, len(s.Waves))
	}
	at := timeutil.Later(soonest, s.StartedAt.Add(r.spec.StartDelay.Or(defaultStartDelay)))
	done := s.Done
	for i := int(s.BakedWaves); i < len(s.Waves); i++ {
		released := at
		if i < int(s.Wave) {
			released = s.WaveStartedAt.Time
			if s.BakeStartedAt != nil {
				at = timeutil.Later(soonest, r.bakeEnd())
				continue
			}
		}
		opening, ok := disruption.NextOpening(r.Pool.NodePool, r.Snapshot.Settings, v1.ReasonDrifted, timeutil.Later(at, released))
		if !ok {
			return time.Time{}, false
		}
		atOnce := max(1, disruption.Concurrency(r.Pool.NodePool, r.Snapshot.Settings, v1.ReasonDrifted, len(r.nodes), opening))
		rounds := 1 + max(int(s.Waves[i]-done)-1, 0)/atOnce
		landed := opening.Add(time.Duration(rounds) * estimatedReplaceTime)
		if i == 0 && r.gated() {
			landed = landed.Add(r.timing.Probation)
		}
		at, done = timing.bakeEnd(released, landed), s.Waves[i]
	}
	return at, int(s.BakedWaves) < len(s.Waves)
}

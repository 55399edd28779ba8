package previews_test

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

const (
	teamLabel      = "example.com/team"
	dedicatedTaint = "example.com/dedicated"
)

// scenario makes up a fleet and a change to it, from the simulation's seed.
type scenario struct {
	*sim.Cluster
	// told is the scenario in words.
	told                        []string
	pools, classes, deployments []string
}

func (s *scenario) tell(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	s.told = append(s.told, line)
	s.Note("%s", line)
}

func (s *scenario) chance(percent int) bool { return s.Rand.IntN(100) < percent }

func pick[T any](s *scenario, choices ...T) T { return choices[s.Rand.IntN(len(choices))] }

// some returns at least one of the choices, and at most so many.
func (s *scenario) some(most int, choices ...string) []string {
	s.Rand.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
	return slices.Sorted(slices.Values(choices[:1+s.Rand.IntN(most)]))
}

func (s *scenario) someTypes() []string {
	return s.some(4, "m5.large", "m5.xlarge", "m5.2xlarge", "c5.large", "c5.xlarge", "c5.2xlarge", "r5.large", "m6i.large", "m6g.large", "m6g.xlarge")
}

func (s *scenario) someCapacityTypes() []string {
	return pick(s, []string{v1.CapacityOnDemand}, []string{v1.CapacityOnDemand}, []string{v1.CapacitySpot}, []string{v1.CapacitySpot, v1.CapacityOnDemand})
}

func (s *scenario) someZones() []string { return s.some(3, slices.Clone(awssim.Zones()[:3])...) }

func (s *scenario) someBudgets() []v1.Budget {
	return pick(s, nil, nil, nil,
		[]v1.Budget{{Nodes: "2"}},
		[]v1.Budget{{Nodes: "50%"}},
		[]v1.Budget{{Nodes: "100%"}},
		[]v1.Budget{{Nodes: "100%", OneZoneAtATime: true}},
		[]v1.Budget{{Nodes: "2", Per: "20m"}},
		[]v1.Budget{{Nodes: "0", Schedule: "30 * * * *", Duration: "15m"}},
		[]v1.Budget{{Nodes: "0", Reasons: []v1.DisruptionReason{v1.ReasonUnderutilized}}},
	)
}

func (s *scenario) somePolicy() v1.ConsolidationPolicy {
	return pick(s, "", "", "", v1.ConsolidateWhenEmpty, v1.ConsolidateBalanced)
}

func nodeLimit(nodes int) corev1.ResourceList {
	return corev1.ResourceList{v1.ResourceNodes: *resource.NewQuantity(int64(nodes), resource.DecimalSI)}
}

// build starts a fleet, and leaves it as untidy as real ones are when a change comes.
func (s *scenario) build() {
	s.Create(sim.Settings())
	for _, name := range []string{"a", "b", "c"}[:pick(s, 1, 1, 2, 2, 3)] {
		s.Create(s.newPool(name))
		s.pools = append(s.pools, name)
	}
	if s.chance(50) {
		s.Create(sim.DaemonSet("agent", "100m", sim.Memory("128Mi")))
		s.tell("DaemonSet agent")
	}
	for i := range 2 + s.Rand.IntN(4) {
		s.addWorkload("app" + strconv.Itoa(i))
	}
	s.addOddPods()
	s.Until(time.Hour, s.Settled)
	if s.chance(75) {
		rest(s.Cluster)
	}
	s.disturb()
}

func (s *scenario) newPool(name string) *v1.NodePool {
	types, capacity := s.someTypes(), s.someCapacityTypes()
	pool := sim.Pool(name, types...)
	sim.Require(pool, v1.LabelCapacityType, capacity...)
	sim.Require(pool, corev1.LabelArchStable, "amd64", "arm64")
	class := name
	if len(s.classes) > 0 && s.chance(50) {
		class = s.classes[0]
	} else {
		s.Create(sim.Class(class))
		s.classes = append(s.classes, class)
	}
	spec := &pool.Spec
	spec.Template.Spec.NodeClassRef.Name = class
	spec.Template.Metadata.Labels = map[string]v1.LabelValue{teamLabel: v1.LabelValue(name)}
	spec.Disruption.Budgets = s.someBudgets()
	spec.Disruption.ConsolidationPolicy = s.somePolicy()
	spec.MinNodes = pick[int32](s, 0, 0, 0, 0, 1, 3)
	spec.Weight = pick[int32](s, 0, 0, 0, 10)
	spec.Rollout.Strategy = pick(s, "", "", "", v1.StrategyImmediate)
	if name != "a" && s.chance(30) {
		spec.Template.Spec.Taints = []v1.Taint{{Key: dedicatedTaint, Effect: corev1.TaintEffectNoSchedule}}
	}
	s.tell("pool %s: class %s, %v %v, taints %v, budgets %v, policy %q, minNodes %d, weight %d, strategy %q", name, class, capacity, types,
		spec.Template.Spec.Taints, spec.Disruption.Budgets, spec.Disruption.ConsolidationPolicy, spec.MinNodes, spec.Weight, spec.Rollout.Strategy)
	return pool
}

func (s *scenario) addWorkload(name string) {
	replicas := pick[int32](s, 1, 2, 2, 3, 3, 4, 6, 8, 12)
	cpu, memory := pick(s, "250m", "500m", "900m", "1500m"), pick(s, "256Mi", "1Gi", "2Gi")
	options := []sim.PodOption{sim.Memory(memory)}
	traits := ""
	add := func(trait string, more ...sim.PodOption) {
		traits += ", " + trait
		options = append(options, more...)
	}
	switch pool := pick(s, s.pools...); s.Rand.IntN(6) {
	case 0:
		add("in pool "+pool, sim.InPool(pool), sim.Tolerating(dedicatedTaint))
	case 1:
		add("of team "+pool, sim.Selecting(teamLabel, pool), sim.Tolerating(dedicatedTaint))
	}
	switch s.Rand.IntN(12) {
	case 0:
		replicas = min(replicas, 4)
		add("one to a node", sim.OnePerNode)
	case 1, 2:
		add("spread over zones", sim.SpreadOverZones)
	case 3:
		add("slow to stop", sim.StopAfter(25*time.Second))
	case 4, 5:
		add("slow to start", sim.ReadyAfter(90*time.Second))
	}
	if s.chance(20) {
		replicas = min(replicas, 3)
		add("a StatefulSet")
		s.Create(sim.StatefulSet(name, replicas, cpu, options...))
	} else {
		s.Create(sim.Deployment(name, replicas, cpu, options...))
		s.deployments = append(s.deployments, name)
	}
	if s.chance(40) {
		share := pick(s, "1", "1", "1", "1", "2", "25%", "50%", "0")
		add("maxUnavailable " + share)
		s.Create(sim.MaxUnavailable(name, share))
	}
	s.tell("%s: %d x %s and %s%s", name, replicas, cpu, memory, traits)
}

func (s *scenario) addOddPods() {
	if s.chance(8) {
		s.Create(sim.Deployment("protected", 1, "250m", sim.Annotated(v1.AnnotationDoNotDisrupt, "true")))
		s.tell("a pod that must not be disrupted")
	}
	if s.chance(5) {
		s.Create(sim.Pod("bare", "250m"))
		s.tell("a pod without a controller")
	}
}

// disturb leaves something under way, or wrong, just before the change.
func (s *scenario) disturb() {
	if s.chance(8) {
		// It ends, because a fleet that launches a node for each Job never rests.
		cron := sim.CronJob("cron", 5, "100m", time.Minute)
		s.Create(cron)
		s.After(30*time.Minute, func() { s.Delete(cron) })
		s.tell("a CronJob, for half an hour")
		s.Advance(time.Duration(s.Rand.IntN(600)) * time.Second)
	}
	if s.chance(12) {
		pool := pick(s, s.pools...)
		limit := max(1, len(s.Claims(pool))+s.Rand.IntN(2))
		sim.Edit(s.Cluster, pool, func(p *v1.NodePool) { p.Spec.Limits = nodeLimit(max(limit, int(p.Spec.MinNodes))) })
		s.tell("pool %s is limited to %d nodes", pool, limit)
	}
	if len(s.deployments) > 0 && s.chance(15) {
		app, replicas := pick(s, s.deployments...), pick[int32](s, 1, 2, 9)
		s.Scale(app, replicas)
		s.tell("%s has just been scaled to %d", app, replicas)
		s.Advance(time.Duration(s.Rand.IntN(240)) * time.Second)
	}
	if len(s.deployments) > 0 && s.chance(8) {
		pod := pick(s, s.Pods(pick(s, s.deployments...))...)
		s.Break(sim.Crashes, sim.ThePod(pod))
		s.tell("pod %s crashes", pod.Name)
		s.Advance(5 * time.Minute)
	}
	if s.chance(10) {
		class, since := pick(s, s.classes...), time.Duration(s.Rand.IntN(1200))*time.Second
		s.UseImage(class, s.NewRelease())
		s.tell("class %s got a new image %s ago", class, since)
		s.Advance(since)
	}
	s.Advance(time.Second)
}

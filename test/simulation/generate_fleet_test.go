package simulation_test

import (
	"fmt"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/observer"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// scenario makes up a cluster and what happens to it, from the simulation's seed.
type scenario struct {
	*sim.Cluster
	observer *observer.Observer
	// told is the scenario in words.
	told []string

	// pools holds those that run pods. A pool at zero is not among them.
	pools   []string
	classes []string
	apps    []app
	// pinsApps lets workloads select one pool.
	pinsApps bool
}

type app struct {
	name string
	// replicas is 0 for a CronJob.
	replicas int32
	// pool is empty if any will do.
	pool string
	sick bool
}

func (s *scenario) tell(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	s.told = append(s.told, fmt.Sprintf("%8s %s", s.Elapsed().Truncate(time.Second), line))
	s.Note("%s", line)
}

func (s *scenario) chance(percent int) bool { return s.Rand.IntN(100) < percent }

// upTo returns a time of whole seconds.
func (s *scenario) upTo(limit time.Duration) time.Duration {
	return time.Duration(s.Rand.Int64N(int64(limit))).Truncate(time.Second)
}

func pick[T any](s *scenario, choices ...T) T { return choices[s.Rand.IntN(len(choices))] }

func (s *scenario) addPools(count int) {
	for _, name := range []string{"a", "b", "c"}[:count] {
		pool := s.newPool(name)
		if name != "a" && s.chance(20) && len(s.pools) > 1 {
			pool.Spec.Template.Spec.Taints = []v1.Taint{{Key: "example.com/unused", Effect: corev1.TaintEffectNoSchedule}}
			s.tell("pool %s stays at zero", name)
		} else {
			s.pools = append(s.pools, name)
		}
		s.Create(pool)
	}
}

func (s *scenario) newPool(name string) *v1.NodePool {
	types := pick(s, []string{"m5.large"}, []string{"m5.large"}, []string{"m5.large", "m5.xlarge"}, []string{"c5.large", "c5.xlarge", "m5.large"})
	pool := sim.Pool(name, types...)
	class := name
	if len(s.classes) > 0 && s.chance(50) {
		class = s.classes[0]
	} else {
		s.addClass(class)
	}
	pool.Spec.Template.Spec.NodeClassRef.Name = class
	capacity := pick(s, v1.CapacityOnDemand, v1.CapacityOnDemand, v1.CapacitySpot)
	sim.Require(pool, v1.LabelCapacityType, capacity)
	pool.Spec.Disruption.Budgets = pick(s,
		nil, nil, nil,
		[]v1.Budget{{Nodes: "2"}},
		[]v1.Budget{{Nodes: "50%"}},
		[]v1.Budget{{Nodes: "100%"}},
		[]v1.Budget{{Nodes: "100%", OneZoneAtATime: true}},
		[]v1.Budget{{Nodes: "2", Per: "20m"}},
		[]v1.Budget{{Nodes: "3", Reasons: []v1.DisruptionReason{pick(s, v1.ReasonDrifted, v1.ReasonUnderutilized, v1.ReasonExpired)}}},
		[]v1.Budget{{Nodes: "0", Schedule: "30 * * * *", Duration: "15m"}},
		[]v1.Budget{{Nodes: "100%", Schedule: "0 * * * *", Duration: "30m"}, {Nodes: "1", Reasons: []v1.DisruptionReason{v1.ReasonEmpty}}},
	)
	s.tell("pool %s: class %s, %s %v, budgets %v", name, class, capacity, types, pool.Spec.Disruption.Budgets)
	return pool
}

func (s *scenario) addClass(name string) {
	s.Create(sim.Class(name))
	s.classes = append(s.classes, name)
	s.observer.Images[name] = sim.FirstRelease
}

func (s *scenario) addApps() {
	if s.chance(30) {
		s.Create(sim.DaemonSet("agent", "50m"))
		s.tell("DaemonSet agent")
	}
	for i := range 1 + s.Rand.IntN(3) {
		s.addWorkload("app" + strconv.Itoa(i))
	}
	if s.chance(15) {
		a, options := s.newApp("cron")
		every := pick(s, 3, 10)
		s.Create(sim.CronJob(a.name, every, "100m", 30*time.Second, options...))
		s.apps = append(s.apps, a)
		s.tell("CronJob cron: every %d minutes, pool %q", every, a.pool)
	}
}

func (s *scenario) newApp(name string) (app, []sim.PodOption) {
	if s.pinsApps && s.chance(70) {
		pool := pick(s, s.pools...)
		return app{name: name, pool: pool}, []sim.PodOption{sim.InPool(pool)}
	}
	return app{name: name}, nil
}

func (s *scenario) addWorkload(name string) {
	a, options := s.newApp(name)
	a.replicas = pick[int32](s, 1, 1, 2, 2, 3, 3, 4, 6, 8)
	cpu := pick(s, "300m", halfNode, halfNode, wholeNode)
	traits := ""
	add := func(trait string, more ...sim.PodOption) {
		traits += ", " + trait
		options = append(options, more...)
	}
	switch s.Rand.IntN(10) {
	case 0:
		add("Ready after 13m under a startup probe of 20m", sim.ReadyAfter(13*time.Minute), sim.StartupProbe(20*time.Minute))
	case 1:
		add("a readiness delay of 3m", sim.ReadinessDelay(3*time.Minute))
	case 2, 3, 4:
		delay := s.upTo(4 * time.Minute)
		add("Ready after "+delay.String(), sim.ReadyAfter(delay))
	}
	switch s.Rand.IntN(12) {
	case 0:
		add("one to a node", sim.OnePerNode)
	case 1:
		add("slow to stop", sim.StopAfter(25*time.Second))
	case 2:
		add("tolerates the drain's taint", sim.Tolerating(v1.TaintDisrupted))
	}
	var kind string
	if s.chance(25) {
		set := sim.StatefulSet(name, min(a.replicas, 3), cpu, options...)
		a.replicas = *set.Spec.Replicas
		set.Spec.PodManagementPolicy = pick(s, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement)
		kind = "StatefulSet, " + string(set.Spec.PodManagementPolicy)
		s.Create(set)
	} else {
		d := sim.Deployment(name, a.replicas, cpu, options...)
		kind = "Deployment, " + s.chooseStrategy(d)
		s.Create(d)
	}
	s.apps = append(s.apps, a)
	s.tell("%s: %s, %d x %s, pool %q%s, %s", name, kind, a.replicas, cpu, a.pool, traits, s.addPDB(a))
}

func (s *scenario) chooseStrategy(d *appsv1.Deployment) string {
	if s.chance(10) {
		d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
		return "Recreate"
	}
	type shares struct{ surge, unavailable string }
	chosen := pick(s, shares{"25%", "25%"}, shares{"25%", "25%"}, shares{"25%", "25%"}, shares{"1", "0"}, shares{"0", "1"}, shares{"1", "50%"})
	d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: sim.Share(chosen.surge), MaxUnavailable: sim.Share(chosen.unavailable)}
	return "surge " + chosen.surge + " and unavailable " + chosen.unavailable
}

func (s *scenario) addPDB(a app) string {
	if s.chance(45) {
		return "no PDB"
	}
	share := pick(s, "1", "1", "1", "1", "2", "25%", "50%", "0")
	budget := sim.MaxUnavailable(a.name, share)
	told := "PDB maxUnavailable " + share
	if s.chance(35) {
		share = pick(s, "1", "50%", strconv.Itoa(int(a.replicas-1)))
		budget = sim.MinAvailable(a.name, share)
		told = "PDB minAvailable " + share
	}
	if s.chance(20) {
		budget.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
		told += " AlwaysAllow"
	}
	s.Create(budget)
	return told
}

// age gives a running fleet the blemishes that real ones have before a change comes.
func (s *scenario) age() {
	if s.chance(15) {
		pool := pick(s, s.pools...)
		limit := int64(max(1, len(s.Claims(pool))+s.Rand.IntN(2)))
		sim.Edit(s.Cluster, pool, func(p *v1.NodePool) {
			p.Spec.Limits = corev1.ResourceList{v1.ResourceNodes: *resource.NewQuantity(limit, resource.DecimalSI)}
		})
		s.tell("pool %s is limited to %d nodes", pool, limit)
	}
	a := &s.apps[s.Rand.IntN(len(s.apps))]
	if a.replicas > 0 && s.chance(25) {
		pod := pick(s, s.Pods(a.name)...)
		symptom := pick(s, sim.Crashes, sim.NeverReady)
		s.Break(symptom, sim.ThePod(pod))
		s.observer.Sick.Insert(pod.UID)
		a.sick = true
		s.tell("pod %s is sick: %s", pod.Name, symptom)
		s.Advance(5 * time.Minute)
	}
}

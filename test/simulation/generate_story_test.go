package simulation_test

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/simulation/observer"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// startLimit is enough for an ordered StatefulSet of the slowest starters, and for the first consolidation.
const startLimit = 4 * time.Hour

// story is a change and what follows it.
type story struct {
	play func(*scenario)
	// movesAcrossPools needs a second pool, and workloads that any pool can run.
	movesAcrossPools bool
}

// play runs the scenario of the cluster's seed.
func play(c *sim.Cluster) *scenario {
	s := &scenario{Cluster: c, observer: observer.Watch(c)}
	good := story{play: (*scenario).goodImage}
	bad := story{play: (*scenario).badImage}
	chosen := pick(s, good, good, good, bad, bad, bad, bad,
		story{play: (*scenario).secondThoughts}, story{play: (*scenario).expiry}, story{play: (*scenario).scaleDown},
		story{play: (*scenario).cheaperPool}, story{play: (*scenario).poolRemoval, movesAcrossPools: true},
	)
	pools := pick(s, 1, 1, 2, 2, 3)
	if chosen.movesAcrossPools {
		pools = max(pools, 2)
	}
	s.pinsApps = pools > 1 && !chosen.movesAcrossPools
	if s.chance(70) {
		s.Create(sim.Settings())
		s.tell("the interruption queue is read")
	}
	s.addPools(pools)
	s.addApps()
	if s.Until(startLimit, s.Settled) {
		s.age()
		s.scheduleFaults()
		chosen.play(s)
	}
	s.observer.AwaitRest()
	return s
}

// useImage points one class at an image, or all of them, and returns those that it changed.
func (s *scenario) useImage(image sim.Image, kind string) []string {
	classes := s.classes
	if s.chance(30) {
		classes = classes[:1]
	}
	s.setImage(classes, image, kind)
	return classes
}

func (s *scenario) setImage(classes []string, image sim.Image, kind string) {
	s.tell("classes %v get %s: %s", classes, image, kind)
	for _, class := range classes {
		s.observer.Images[class] = image
		s.UseImage(class, image)
	}
}

func (s *scenario) poolsOf(classes []string) []string {
	var names []string
	for _, pool := range sim.List[*v1.NodePool](s.Cluster) {
		if slices.Contains(classes, pool.Spec.Template.Spec.NodeClassRef.Name) {
			names = append(names, pool.Name)
		}
	}
	return names
}

func (s *scenario) goodImage() {
	s.useImage(s.NewImage(), "good")
	s.maybeReclaim()
	a := pick(s, s.apps...)
	if s.chance(65) {
		return
	}
	s.Advance(s.upTo(25 * time.Minute))
	matches := []sim.Match{sim.App(a.name)}
	which := "every pod"
	// With one replica, a new pod that fails anywhere cannot be told from one that fails on the new node.
	if a.replicas > 1 && s.chance(40) {
		matches = append(matches, sim.CreatedFromNow())
		which = "every new pod"
	}
	symptom := pick(s, sim.Crashes, sim.NeverReady)
	s.tell("%s of %s fails: %s", which, a.name, symptom)
	s.observer.Outage = observer.Outage{App: a.name}
	mend := s.Break(symptom, matches...)
	s.Advance(time.Minute + s.upTo(40*time.Minute))
	s.tell("the outage of %s ends", a.name)
	s.observer.Outage.Ended = time.Now()
	mend()
}

// newBadImage returns an image, its fault in words, and whether that shows as soon as a pod lands.
func (s *scenario) newBadImage() (image sim.Image, fault string, immediate bool) {
	// A workload that can wander into a pool whose rollout is over would fail there with no gate to see it.
	victims := slices.DeleteFunc(slices.Clone(s.apps), func(a app) bool {
		return (a.pool == "" && len(s.pools) > 1) || (a.sick && a.replicas == 1)
	})
	// Late faults come within the first bake.
	late := 30*time.Second + s.upTo(3*time.Minute)
	switch kind := s.Rand.IntN(8); {
	case kind == 0:
		return s.NewImage(sim.NeverJoins), "never joins", false
	case kind == 1:
		return s.NewImage(sim.FailsAfter(late)), "NotReady after " + late.String(), false
	case kind == 2:
		image = s.NewImage()
		s.SetConditionOnImage(image, late, corev1.NodeDiskPressure, corev1.ConditionTrue)
		return image, "DiskPressure after " + late.String(), false
	case kind <= 5 && len(victims) > 0:
		image = s.NewImage()
		victim := pick(s, victims...)
		symptom := sim.Crashes
		if victim.replicas > 0 {
			symptom = pick(s, sim.Crashes, sim.NeverReady, sim.NeverStarts)
		}
		s.observer.Victim = victim.name
		s.Break(symptom, sim.App(victim.name), sim.OnImage(image))
		return image, victim.name + " " + string(symptom), false
	}
	return s.NewImage(sim.CrashesPods), "crashes pods", true
}

func (s *scenario) badImage() {
	image, fault, immediate := s.newBadImage()
	s.observer.Bad = image
	classes := s.useImage(image, "bad, "+fault)
	if immediate && s.chance(15) {
		s.Advance(s.upTo(4 * time.Minute))
		s.tell("all revisions are deleted")
		s.observer.RevisionsLost = true
		for _, revision := range sim.List[*v1.NodePoolRevision](s.Cluster) {
			s.Delete(revision)
		}
		return
	}
	s.maybeReclaim()
	if s.chance(40) {
		return
	}
	s.Advance(s.upTo(30 * time.Minute))
	switch s.Rand.IntN(4) {
	case 0:
		s.setImage(classes, sim.FirstRelease, "the revert")
	case 1:
		s.setImage(classes, s.NewImage(), "the correction")
	case 2:
		s.undo(classes)
	case 3:
		s.tell("the pools of classes %v are retried", classes)
		for _, pool := range s.poolsOf(classes) {
			s.Retry(pool)
		}
	}
}

func (s *scenario) undo(classes []string) {
	s.tell("the pools of classes %v are undone", classes)
	for _, pool := range s.poolsOf(classes) {
		s.observer.Undone.Insert(pool)
		s.Undo(pool)
	}
}

func (s *scenario) secondThoughts() {
	classes := s.useImage(s.NewImage(), "good")
	s.Advance(s.upTo(25 * time.Minute))
	switch s.Rand.IntN(3) {
	case 0:
		s.setImage(classes, sim.FirstRelease, "the revert")
	case 1:
		s.setImage(classes, s.NewImage(), "another good one")
	case 2:
		s.undo(classes)
	}
}

func (s *scenario) expiry() {
	const lifetime = time.Hour
	expireAfter := func(value v1.DurationOrNever) {
		s.tell("nodes expire after %s", value)
		for _, pool := range s.pools {
			sim.Edit(s.Cluster, pool, func(p *v1.NodePool) { p.Spec.Template.Spec.ExpireAfter = value })
		}
	}
	expireAfter(v1.DurationOrNever(lifetime.String()))
	s.Advance(lifetime + lifetime/2)
	// Otherwise the cluster would never rest.
	expireAfter(v1.Never)
}

func (s *scenario) scaleDown() {
	for _, a := range s.apps {
		if a.replicas > 1 {
			s.tell("%s is scaled to %d", a.name, a.replicas/2)
			s.Scale(a.name, a.replicas/2)
		}
	}
	s.maybeReclaim()
}

func (s *scenario) cheaperPool() {
	victim := s.apps[0]
	// Nothing can be learnt from moving a pod that is sick already, so the victim is made well first.
	for _, pod := range s.Pods(victim.name) {
		if s.observer.Sick.Has(pod.UID) {
			s.tell("pod %s is deleted", pod.Name)
			s.Delete(pod)
		}
	}
	s.Until(startLimit, func() bool { return s.Ready(victim.name) == int(victim.replicas) })
	s.tell("a cheaper pool of arm64 nodes is added, on which %s crashes", victim.name)
	s.Break(sim.Crashes, sim.App(victim.name), sim.OnLabel(corev1.LabelArchStable, "arm64"))
	s.observer.Victim = victim.name
	s.observer.BadPool = "arm"
	s.addClass("arm")
	pool := sim.Pool("arm", "c6g.large", "m6g.large")
	sim.Require(pool, v1.LabelCapacityType, v1.CapacitySpot)
	s.Create(pool)
	s.Advance(90 * time.Minute)
}

func (s *scenario) poolRemoval() {
	name := slices.MaxFunc(s.pools, func(a, b string) int { return len(s.Claims(a)) - len(s.Claims(b)) })
	if s.chance(50) {
		s.tell("pool %s is deleted", name)
		s.Delete(s.Pool(name))
		return
	}
	s.tell("pool %s vanishes", name)
	s.Vanish(s.Pool(name))
	s.Advance(30 * time.Minute)
}

func (s *scenario) maybeReclaim() {
	if s.chance(80) {
		return
	}
	s.After(s.upTo(15*time.Minute), func() {
		nodes := slices.DeleteFunc(s.Nodes(""), func(node *corev1.Node) bool { return s.Machine(node.Name).Ended })
		if len(nodes) > 0 {
			node := pick(s, nodes...).Name
			s.tell("EC2 reclaims node %s", node)
			s.Reclaim(node)
		}
	})
}

// scheduleFaults has the controller and AWS fail during the first minutes of the change.
func (s *scenario) scheduleFaults() {
	for range pick(s, 0, 0, 1, 2, 4) {
		s.After(s.upTo(15*time.Minute), pick(s, s.restart, s.crash, s.crash, s.failCalls, s.sellOut))
	}
}

func (s *scenario) restart() {
	s.tell("the controller restarts")
	s.RestartController()
}

func (s *scenario) crash() {
	writes := s.Rand.IntN(25)
	s.tell("the controller will be killed after %d writes", writes)
	s.CrashAfterWrites(writes)
}

func (s *scenario) failCalls() {
	fault := awssim.Fault{
		Kind:   pick(s, awssim.ServerError, awssim.Throttled, awssim.LostReply),
		Action: pick(s, "ec2:CreateFleet", "ec2:TerminateInstances", "ec2:DescribeInstances"),
	}
	lasts := s.upTo(2 * time.Minute)
	s.tell("%s fails for %s: %s", fault.Action, lasts, fault.Kind)
	s.After(lasts, s.AWS.Inject(fault))
}

func (s *scenario) sellOut() {
	zone := pick(s, append(awssim.Zones(), "")...)
	lasts := s.upTo(10 * time.Minute)
	s.tell("EC2 is sold out for %s in zone %q", lasts, zone)
	s.After(lasts, s.AWS.SellOut(awssim.Shortage{Launches: awssim.Launches{Zone: zone}}))
}

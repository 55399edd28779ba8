package simulation_test

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/test/simulation/observer"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// lie is a way in which real nodes differ from their estimate.
type lie struct {
	told string
	// evidence holds words of which a true reason has some.
	evidence []string
	// takesRoom is true if a larger node cures it, and harmless if time does.
	takesRoom, harmless bool
	// breaksImage is true if a rollout is right to fail an image that has it.
	breaksImage bool
	// needs is what the workloads must have for the lie to touch them.
	needs sim.PodOption
	tell  func(sim.Machines)
}

const (
	surpriseTaint = "example.com/surprise"
	passingTaint  = "example.com/agent-not-ready"
	surpriseLabel = "example.com/surprise"
	featureLabel  = "example.com/feature"
)

func (s *scenario) lies() []lie {
	cpu := pick(s, "300m", "500m", "700m")
	lack := []string{"left after system reserves", " left beside ", " left, and the pod needs"}
	room := func(told string, tell func(sim.Machines)) lie {
		return lie{told: told + " " + cpu, evidence: lack, takesRoom: true, tell: tell}
	}
	label := func(key string) func(*corev1.Node) { return func(node *corev1.Node) { node.Labels[key] = "true" } }
	agentTime := 10*time.Second + s.upTo(3*time.Minute)
	return []lie{
		room("a static pod takes", func(on sim.Machines) { s.RunOnNodes(on, cpu, sim.Static) }),
		room("an operator's pod takes", func(on sim.Machines) { s.RunOnNodes(on, cpu, sim.ByOperator) }),
		room("the kubelet withholds", func(on sim.Machines) { s.WithholdCPU(on, cpu) }),
		room("admission adds to a DaemonSet's pods", func(sim.Machines) { s.InjectSidecar("agent", cpu) }),
		room("an undeclared label brings a DaemonSet of", func(on sim.Machines) {
			s.AlterNodes(on, label(featureLabel))
			s.Create(sim.DaemonSet("feature", cpu, func(t *corev1.PodTemplateSpec) { t.Spec.NodeSelector = map[string]string{featureLabel: "true"} }))
		}),
		{told: "a taint stays", evidence: []string{surpriseTaint}, tell: func(on sim.Machines) { s.TaintNodes(on, surpriseTaint) }},
		{told: "a taint passes after " + agentTime.String(), evidence: []string{passingTaint}, harmless: true, tell: func(on sim.Machines) {
			s.TaintNodes(on, passingTaint)
			s.LiftTaintAfter(passingTaint, func() time.Duration { return agentTime })
		}},
		{told: "the kubelet never registers", evidence: []string{"did not join"}, breaksImage: true, tell: func(on sim.Machines) {
			s.KeepFromJoining(on)
		}},
		{told: "a label repels the pods", evidence: []string{surpriseLabel}, needs: without(surpriseLabel), tell: func(on sim.Machines) {
			s.AlterNodes(on, label(surpriseLabel))
		}},
		{told: "kube-scheduler refuses the pods", evidence: []string{"kube-scheduler refuses it"}, needs: sim.HiddenNeed, tell: func(on sim.Machines) {
			s.AlterNodes(on, func(node *corev1.Node) { node.Annotations = nil })
		}},
	}
}

func without(label string) sim.PodOption {
	return func(t *corev1.PodTemplateSpec) {
		term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: label, Operator: corev1.NodeSelectorOpDoesNotExist}}}
		required := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}
		t.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
	}
}

// playLies runs a pool whose nodes differ from their estimate, in one way or two: from the start, from some time on, or from a new image on.
func playLies(c *sim.Cluster) *scenario {
	s := &scenario{Cluster: c, observer: observer.Watch(c), pools: []string{"a"}}
	types := pick(s, []string{"m5.large"}, []string{"c5.large", "c5.xlarge"}, []string{"c5.large", "m5.large"}, []string{"c5.large", "c5.xlarge", "m5.large", "m5.xlarge"})
	all := s.lies()
	s.Rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	lies := all[:pick(s, 1, 1, 2)]
	s.MeetHiddenNeed(sim.AnyMachine)
	s.addClass("a")
	s.Create(sim.Pool("a", types...), sim.DaemonSet("agent", "50m"))
	s.tell("pool a: %v", types)

	begins := pick(s, "start", "start", "later", "image")
	if begins == "start" {
		s.tellLies(lies, types, s.someMachines(types))
	}
	s.addTouchedApps(lies)
	switch begins {
	case "later":
		s.Until(startLimit, s.Settled)
		s.tellLies(lies, types, s.someMachines(types))
	case "image":
		s.Until(startLimit, s.Settled)
		image := s.NewImage()
		if slices.ContainsFunc(lies, func(l lie) bool { return l.breaksImage }) {
			s.observer.Bad = image
		}
		s.tellLies(lies, types, sim.OfImage(image))
		s.setImage(s.classes, image, "the one that lies")
	}
	s.scheduleFaults()
	for range pick(s, 1, 2, 3) {
		s.Advance(s.upTo(90 * time.Minute))
		a := &s.apps[s.Rand.IntN(len(s.apps))]
		a.replicas += pick[int32](s, 1, 3)
		s.tell("%s is scaled to %d", a.name, a.replicas)
		s.Scale(a.name, a.replicas)
	}
	s.observer.AwaitRest()
	return s
}

func (s *scenario) someMachines(types []string) sim.Machines {
	if len(types) > 1 && s.chance(30) {
		s.tell("only c5 nodes lie")
		return sim.OfFamily("c5")
	}
	return sim.AnyMachine
}

func (s *scenario) tellLies(lies []lie, types []string, on sim.Machines) {
	grows := slices.Contains(types, "c5.xlarge")
	for _, l := range lies {
		s.tell("on new nodes, %s", l.told)
		s.observer.Lies = append(s.observer.Lies, l.evidence...)
		curable := l.harmless || l.takesRoom && grows
		s.observer.Incurable = s.observer.Incurable || !curable
		l.tell(on)
	}
}

func (s *scenario) addTouchedApps(lies []lie) {
	var options []sim.PodOption
	for _, l := range lies {
		if l.needs != nil {
			options = append(options, l.needs)
		}
	}
	for i := range 1 + s.Rand.IntN(2) {
		a := app{name: "app" + strconv.Itoa(i), replicas: pick[int32](s, 1, 1, 2, 4)}
		cpu := pick(s, "300m", halfNode, wholeNode, wholeNode)
		s.Create(sim.Deployment(a.name, a.replicas, cpu, options...))
		s.apps = append(s.apps, a)
		s.tell("%s: %d x %s", a.name, a.replicas, cpu)
	}
}

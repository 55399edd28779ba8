package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// class is what pods have in common when they differ only in name, labels and size.
type class struct {
	// pod is one of them.
	pod *cluster.Pod
	// obstacle, when set, is why no node would do.
	obstacle string
	required placement
	extended []corev1.ResourceName
	rules    []rule

	// preferred holds the clause of each preferred node affinity term, and those that avoid what has failed to start.
	preferred []preferredClause
	// wary and foresight are the bits of two preferences that no pod states: keeping off
	// PreferNoSchedule taints, and spreading over domains that have no node yet.
	wary, foresight preferences
	// ladder lists the sets of preferences to try, from all to none.
	ladder   []preferences
	variants map[preferences]*variant
}

// preferences is a set of a class's preferences. A lower bit is a more important one.
type preferences uint32

// mostPreferences bounds the ladder. The least important ones beyond it are ignored.
const mostPreferences = 16

type preferredClause struct {
	clause
	bit preferences
}

// variant is a class with some of its preferences taken as requirements.
type variant struct {
	placement *placement
	// lanes caches the class's lane in each stage.
	lanes map[stage]*lane
}

func (s *Scheduler) classOf(p *cluster.Pod, requests *cluster.Resources) *class {
	var volumes []clause
	obstacle := unsupported(p)
	if obstacle == "" && len(p.VolumeClaims) > 0 {
		volumes, obstacle = s.storage().clauses(p)
	}
	features := s.featuresNeeded(p.Pod)
	clauses := slices.Concat(volumes, nodeNameClauses(p), s.failedMoveClauses(p), s.lessonClauses(p, volumes))
	avoided := append(s.avoidanceClauses(p), s.startedFamilyClauses(p)...)
	key := appendStrings(append(s.key[:0], obstacle...), features...)
	for _, a := range requests.Extended {
		key = appendStrings(key, string(a.Name))
	}
	s.key = appendPod(appendClauses(appendClauses(key, clauses), avoided), p)
	if c := s.classes[string(s.key)]; c != nil {
		return c
	}
	c := &class{pod: p, obstacle: obstacle, variants: map[preferences]*variant{}}
	s.classes[string(s.key)] = c
	c.required = placement{clauses: append(nodeClauses(&p.Spec), clauses...), tolerations: p.Spec.Tolerations, features: features, ports: p.Ports}
	for _, a := range requests.Extended {
		c.extended = append(c.extended, a.Name)
	}
	c.rules = s.rulesOf(p)
	c.rankPreferences(s.softTaints, avoided)
	return c
}

// fargateScheduler binds the pods of EKS's Fargate profiles, and never to an instance.
const fargateScheduler = "fargate-scheduler"

func unsupported(p *cluster.Pod) string {
	switch {
	case p.Spec.SchedulerName == fargateScheduler:
		return "is for Fargate, which runs it on a node of its own; if it stays pending, check its Fargate profile"
	case len(p.Spec.SchedulingGates) > 0:
		return "has scheduling gate " + p.Spec.SchedulingGates[0].Name + "; it gets a node once its gates are removed"
	case len(p.Spec.ResourceClaims) > 0:
		return "has a resource claim, and dynamic resource allocation is not supported; request the device as an extended resource, or keep nodes for it with minNodes"
	}
	return ""
}

// rankPreferences gives each preference its bit, and lays out the ladder.
func (c *class) rankPreferences(softTaints bool, avoided []clause) {
	type ranked struct {
		bit    *preferences
		weight int32
	}
	// Weights run from 1 to 100, and these have none.
	const avoidedWeight, waryWeight, spreadWeight = 103, 102, 101
	var all []ranked
	if softTaints {
		all = append(all, ranked{&c.wary, waryWeight})
	}
	var weights []int32
	for _, other := range avoided {
		c.preferred = append(c.preferred, preferredClause{clause: other})
		weights = append(weights, avoidedWeight)
	}
	if a := c.pod.Spec.Affinity; a != nil && a.NodeAffinity != nil {
		for _, term := range a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			c.preferred = append(c.preferred, preferredClause{clause: newClause("its preferred node affinity", term.Preference)})
			weights = append(weights, term.Weight)
		}
	}
	for i, weight := range weights {
		all = append(all, ranked{&c.preferred[i].bit, weight})
	}
	for i, term := range c.pod.TopologyTerms {
		if term.Preferred {
			all = append(all, ranked{&c.rules[i].preference, cmp.Or(term.Weight, spreadWeight)})
		}
		if term.Kind == cluster.Spread && !term.Preferred {
			c.foresight = 1 << mostPreferences
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(b.weight, a.weight) })
	for i, p := range all {
		*p.bit = 1 << i
		if i >= mostPreferences {
			*p.bit = 1 << (mostPreferences + 1) // In no set of the ladder.
		}
	}
	c.layLadder(min(len(all), mostPreferences))
}

// layLadder gives up each one of n preferences alone, then ever more of the least important, then all
// but one. So a preference that cannot be met does not take the others with it. Foresight goes last.
func (c *class) layLadder(n int) {
	every := preferences(1)<<n - 1
	step := func(set preferences) {
		if !slices.Contains(c.ladder, set|c.foresight) {
			c.ladder = append(c.ladder, set|c.foresight)
		}
	}
	step(every)
	for i := n - 1; i >= 0; i-- {
		step(every &^ (1 << i))
	}
	for i := n - 1; i > 0; i-- {
		step(1<<i - 1)
	}
	for i := range n {
		step(1 << i)
	}
	step(0)
	if c.foresight != 0 {
		c.ladder = append(c.ladder, 0)
	}
}

func (c *class) variant(kept preferences) *variant {
	v := c.variants[kept]
	if v == nil {
		p := c.required
		p.wary, p.extended = kept&c.wary != 0, c.extended
		p.bySite, p.matchingBySite = nil, nil
		for _, preferred := range c.preferred {
			if kept&preferred.bit != 0 {
				p.clauses = append(slices.Clip(p.clauses), preferred.clause)
			}
		}
		v = &variant{placement: &p, lanes: map[stage]*lane{}}
		c.variants[kept] = v
	}
	return v
}

func (c *class) topologyKeys() []string {
	keys := make([]string, len(c.rules))
	for i, r := range c.rules {
		keys[i] = r.tally.topology.key
	}
	return keys
}

// appendPod writes all that decides a pod's class and stands in its spec.
func appendPod(key []byte, p *cluster.Pod) []byte {
	if len(p.Spec.NodeSelector) > 0 {
		for _, name := range slices.Sorted(maps.Keys(p.Spec.NodeSelector)) {
			key = appendStrings(key, name, p.Spec.NodeSelector[name])
		}
	}
	if a := p.Spec.Affinity; a != nil && a.NodeAffinity != nil {
		encoded, _ := a.NodeAffinity.Marshal() // It has no way to fail.
		key = append(append(key, 'A'), encoded...)
	}
	key = appendTolerations(append(key, 'T'), p.Spec.Tolerations)
	for _, port := range p.Ports {
		key = appendNumbers(appendStrings(key, port.HostIP, string(port.Protocol)), int64(port.HostPort))
	}
	for i := range p.TopologyTerms {
		term := &p.TopologyTerms[i]
		key = appendNumbers(appendStrings(key, term.TopologyKey, term.Selector.ID), int64(term.Kind), int64(term.Weight))
		key = strconv.AppendBool(key, term.Preferred)
		if c := term.Constraint; c != nil {
			key = appendNumbers(key, int64(c.MaxSkew), int64(ptr.Deref(c.MinDomains, 0)))
			key = appendStrings(key, string(ptr.Deref(c.NodeAffinityPolicy, "")), string(ptr.Deref(c.NodeTaintsPolicy, "")))
		}
	}
	return key
}

func appendTolerations(key []byte, tolerations []corev1.Toleration) []byte {
	for _, t := range tolerations {
		key = appendStrings(key, t.Key, string(t.Operator), t.Value, string(t.Effect))
	}
	return key
}

func appendClauses(key []byte, clauses []clause) []byte {
	for _, c := range clauses {
		key = appendStrings(append(key, '&'), c.source)
		for _, term := range c.terms {
			key = append(key, '|')
			for _, r := range term {
				key = appendStrings(appendStrings(key, r.Key, string(r.Operator)), r.Values...)
			}
		}
	}
	return key
}

func appendStrings(key []byte, values ...string) []byte {
	for _, value := range values {
		key = append(append(key, value...), 0)
	}
	return append(key, 1)
}

func appendNumbers(key []byte, values ...int64) []byte {
	for _, value := range values {
		key = append(strconv.AppendInt(key, value, 36), ' ')
	}
	return key
}

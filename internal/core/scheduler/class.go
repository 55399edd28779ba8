package scheduler

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
	"github.com/tenon-sh/tenon/internal/core/scheduler/topology"
)

// podClass is what pods have in common when they differ only in name, labels and size.
// Filters run once for each class, however many pods it has.
type podClass struct {
	// unsupported, when set, is why no node would do.
	unsupported string
	required    filter.Spec
	// extended names the extended resources that the pods request, volume attachments included.
	extended []corev1.ResourceName
	// topology holds the required and the preferred constraints.
	topology []topology.Constraint

	preferredSelectors []preferredSelector
	// avoidSoftTaints and countLaunchableDomains are the bits of two preferences that no pod states: keeping off
	// PreferNoSchedule taints, and spreading over domains that have no node yet. Each is 0 where it cannot matter.
	avoidSoftTaints, countLaunchableDomains preferences
	// levels lists the sets of preferences to try, from all to none.
	levels []preferences
	// relaxations caches the results of relaxedTo.
	relaxations map[preferences]*relaxation
}

// derivedNeeds are the parts of a class that depend on more than the pod's own fields, such as its volumes and earlier launches.
type derivedNeeds struct {
	unsupported string
	features    []string
	extended    []cluster.Amount
	// required selectors must be met, and preferred ones steer away from what has failed to start.
	required, preferred []filter.Selector
}

// classifier sorts pods into classes and batches.
type classifier struct {
	inputs   *inputs
	history  history
	topology *topology.Tracker
	// softTaints is true if any node or pool has a PreferNoSchedule taint.
	softTaints bool

	classes map[string]*podClass
	// classByPod is set for simulations, which classify the same pods many times.
	classByPod map[*cluster.Pod]*podClass
	// placeholderClasses is keyed by the name of the pool and those of the extended resources.
	placeholderClasses map[string]*podClass
	// key is memory that is reused for every pod.
	key filter.Key
}

func newClassifier(in *inputs, s *state) *classifier {
	c := &classifier{inputs: in, history: history{in}, topology: s.topology, classes: map[string]*podClass{}, placeholderClasses: map[string]*podClass{}}
	isSoft := func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectPreferNoSchedule }
	for _, p := range in.pools {
		for _, t := range p.Templates {
			c.softTaints = c.softTaints || slices.ContainsFunc(t.Taints, isSoft)
		}
	}
	for _, n := range s.nodes {
		c.softTaints = c.softTaints || slices.ContainsFunc(n.existing.taints, isSoft)
	}
	return c
}

// classOf returns the pod's class, which is made from the first pod that has its key.
func (c *classifier) classOf(p *cluster.Pod) *podClass {
	if class := c.classByPod[p]; class != nil {
		return class
	}
	needs := c.deriveNeeds(p)
	c.key = appendClassKey(c.key[:0], p, &needs)
	class := c.classes[string(c.key)]
	if class == nil {
		class = c.newClass(p, &needs)
		c.classes[string(c.key)] = class
	}
	if c.classByPod != nil {
		c.classByPod[p] = class
	}
	return class
}

func (c *classifier) deriveNeeds(p *cluster.Pod) derivedNeeds {
	needs := derivedNeeds{unsupported: WhyUnsupported(p), features: c.inputs.featuresNeeded(p), extended: c.inputs.requestsOf(p).Extended}
	var volumes []filter.Selector
	if needs.unsupported == "" && len(p.VolumeClaims) > 0 {
		volumes, needs.unsupported = c.inputs.volumes().Selectors(p)
	}
	needs.required = slices.Concat(volumes, nodeNameSelectors(p), c.history.required(p, volumes))
	needs.preferred = c.history.preferred(p)
	return needs
}

// newClass may read of the pod only what appendClassKey writes. Otherwise pods that differ would be planned as if they were alike.
func (c *classifier) newClass(p *cluster.Pod, needs *derivedNeeds) *podClass {
	class := &podClass{
		unsupported: needs.unsupported,
		required:    filterSpecOf(p, needs.required, needs.features),
		extended:    resourceNames(needs.extended),
		topology:    c.topology.ConstraintsOf(p),
	}
	class.rankPreferences(p, needs.preferred, c.softTaints)
	return class
}

// filterSpecOf returns what the pod's own fields ask of a node, together with further selectors and the features that it needs.
func filterSpecOf(p *cluster.Pod, selectors []filter.Selector, features []string) filter.Spec {
	return filter.Spec{
		Taints:    filter.Taints{Tolerations: p.Spec.Tolerations},
		Selectors: append(filter.SelectorsOf(&p.Spec), selectors...),
		Features:  features,
		Ports:     p.Ports,
	}
}

// appendClassKey writes all that a class is made from. It runs for every pod, so it reads the spec directly and builds no filters.
func appendClassKey(key filter.Key, p *cluster.Pod, needs *derivedNeeds) filter.Key {
	key = key.Strings(needs.unsupported).Strings(needs.features...)
	for _, a := range needs.extended {
		key = key.Strings(string(a.Name))
	}
	key = key.Selectors(needs.required).Selectors(needs.preferred)
	if len(p.Spec.NodeSelector) > 0 {
		for _, name := range slices.Sorted(maps.Keys(p.Spec.NodeSelector)) {
			key = key.Strings(name, p.Spec.NodeSelector[name])
		}
	}
	if a := p.Spec.Affinity; a != nil && a.NodeAffinity != nil {
		encoded, _ := a.NodeAffinity.Marshal() // It has no way to fail.
		key = append(append(key, 'A'), encoded...)
	}
	key = key.Tolerations(p.Spec.Tolerations)
	for _, port := range p.Ports {
		key = key.Strings(port.HostIP, string(port.Protocol)).Numbers(int64(port.HostPort))
	}
	for i := range p.TopologyTerms {
		term := &p.TopologyTerms[i]
		key = key.Strings(term.TopologyKey, term.Selector.ID, strconv.FormatBool(term.Preferred)).Numbers(int64(term.Kind), int64(term.Weight))
		if c := term.Constraint; c != nil {
			key = key.Numbers(int64(c.MaxSkew), int64(ptr.Deref(c.MinDomains, 0)))
			key = key.Strings(string(ptr.Deref(c.NodeAffinityPolicy, "")), string(ptr.Deref(c.NodeTaintsPolicy, "")))
		}
	}
	return key
}

func (class *podClass) topologyKeys() []string {
	keys := make([]string, len(class.topology))
	for i, c := range class.topology {
		keys[i] = c.Counter.Key()
	}
	return keys
}

func resourceNames(amounts []cluster.Amount) []corev1.ResourceName {
	var names []corev1.ResourceName
	for _, a := range amounts {
		names = append(names, a.Name)
	}
	return names
}

// fargateScheduler binds the pods of EKS's Fargate profiles, and never to an instance.
const fargateScheduler = "fargate-scheduler"

// WhyUnsupported returns why the pod's spec rules out every node, or "".
func WhyUnsupported(p *cluster.Pod) string {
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

// nodeNameSelectors tie a pod to the node that its template names, unless its owner accepts losing it with that node.
func nodeNameSelectors(p *cluster.Pod) []filter.Selector {
	if !p.PinnedByTemplate() || p.Annotations[v1.AnnotationAllowEviction] == "true" {
		return nil
	}
	const source = "the nodeName of its template"
	return []filter.Selector{{Source: source, Explanation: "is tied to its node by " + source, Terms: []requirement.Set{
		term(offering.NodeNameField, v1.OpIn, p.Spec.NodeName),
	}}}
}

// term returns a selector term of one requirement.
func term(key string, op v1.Operator, values ...string) requirement.Set {
	return requirement.Set{{Key: key, Operator: op, Values: values}}
}

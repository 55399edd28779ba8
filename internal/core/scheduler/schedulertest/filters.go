package schedulertest

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// admits returns why kube-scheduler would not bind the pod to the node now, or nil.
func (w *World) admits(p *corev1.Pod, node *corev1.Node) error {
	switch {
	case !slices.Contains(w.Nodes, node):
		return errors.New("the node is gone")
	case !selects(p, node):
		return errors.New("node affinity")
	case !tolerates(p, node):
		return errors.New("a taint")
	case len(p.Spec.Containers[0].RestartPolicyRules) > 0 && !slices.Contains(node.Status.DeclaredFeatures, restartAll):
		return errors.New("a declared feature")
	}
	var neighbours []*corev1.Pod
	for _, other := range w.Running {
		if other.Spec.NodeName == node.Name {
			neighbours = append(neighbours, other)
		}
	}
	return errors.Join(fits(p, node, neighbours), portsFree(p, neighbours), w.mounts(p, node, neighbours), w.satisfiesSpread(p, node), w.satisfiesAffinity(p, node), w.satisfiesAntiAffinity(p, node))
}

func selects(p *corev1.Pod, node *corev1.Node) bool {
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(p).Match(node)
	return matches
}

func tolerates(p *corev1.Pod, node *corev1.Node) bool {
	hard := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	_, found := corev1helpers.FindMatchingUntoleratedTaint(klog.Logger{}, node.Spec.Taints, p.Spec.Tolerations, hard, false)
	return !found && !node.Spec.Unschedulable
}

func fits(p *corev1.Pod, node *corev1.Node, neighbours []*corev1.Pod) error {
	if int64(len(neighbours)) >= node.Status.Allocatable.Pods().Value() {
		return errors.New("no pod slot")
	}
	total := resourcehelper.PodRequests(p, resourcehelper.PodResourcesOptions{})
	for _, other := range neighbours {
		for name, amount := range resourcehelper.PodRequests(other, resourcehelper.PodResourcesOptions{}) {
			if sum, requested := total[name]; requested {
				sum.Add(amount)
				total[name] = sum
			}
		}
	}
	for name, sum := range total {
		if sum.Cmp(node.Status.Allocatable[name]) > 0 {
			return fmt.Errorf("too little %s", name)
		}
	}
	return nil
}

func portsFree(p *corev1.Pod, neighbours []*corev1.Pod) error {
	for _, other := range neighbours {
		for _, held := range other.Spec.Containers[0].Ports {
			for _, want := range p.Spec.Containers[0].Ports {
				sameAddress := want.HostIP == "" || held.HostIP == "" || want.HostIP == held.HostIP
				if sameAddress && want.HostPort == held.HostPort && want.Protocol == held.Protocol {
					return errors.New("a host port")
				}
			}
		}
	}
	return nil
}

func (w *World) mounts(p *corev1.Pod, node *corev1.Node, neighbours []*corev1.Pod) error {
	for _, v := range p.Spec.Volumes {
		if matches, _ := corev1helpers.MatchNodeSelectorTerms(node, w.volumes[v.Name].Spec.NodeAffinity.Required); !matches {
			return errors.New("a volume's zone")
		}
	}
	attached := len(p.Spec.Volumes)
	for _, other := range neighbours {
		attached += len(other.Spec.Volumes)
	}
	if csi := w.csiNodes[node.Name]; csi != nil && len(p.Spec.Volumes) > 0 && attached > int(*csi.Spec.Drivers[0].Allocatable.Count) {
		return errors.New("the attach limit")
	}
	return nil
}

func (w *World) satisfiesSpread(p *corev1.Pod, node *corev1.Node) error {
	hard := slices.DeleteFunc(slices.Clone(p.Spec.TopologySpreadConstraints), func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable != corev1.DoNotSchedule
	})
	lacksKey := func(n *corev1.Node) bool {
		return slices.ContainsFunc(hard, func(c corev1.TopologySpreadConstraint) bool { return n.Labels[c.TopologyKey] == "" })
	}
	if lacksKey(node) {
		return errors.New("a spread key is missing")
	}
	for _, c := range hard {
		honourAffinity := c.NodeAffinityPolicy == nil || *c.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor
		honourTaints := c.NodeTaintsPolicy != nil && *c.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor
		counts := map[string]int32{}
		for _, n := range w.Nodes {
			outByAffinity := honourAffinity && !selects(p, n)
			outByTaints := honourTaints && !tolerates(p, n)
			if !lacksKey(n) && !outByAffinity && !outByTaints {
				counts[n.Labels[c.TopologyKey]] += w.peersOn(n, p.Namespace, c.LabelSelector)
			}
		}
		lowest := slices.Min(slices.Collect(maps.Values(counts)))
		if c.MinDomains != nil && len(counts) < int(*c.MinDomains) {
			lowest = 0
		}
		if counts[node.Labels[c.TopologyKey]]+1-lowest > c.MaxSkew {
			return fmt.Errorf("spread over %s: %v", c.TopologyKey, counts)
		}
	}
	return nil
}

func (w *World) peersOn(node *corev1.Node, namespace string, selector *metav1.LabelSelector) (n int32) {
	for _, p := range w.Running {
		if p.Spec.NodeName == node.Name && p.Namespace == namespace && labelled(selector, p.Labels) {
			n++
		}
	}
	return n
}

// labelled knows the selectors that Random writes, which have only matchLabels.
func labelled(selector *metav1.LabelSelector, set map[string]string) bool {
	return selector != nil && labels.ValidatedSetSelector(selector.MatchLabels).Matches(labels.Set(set))
}

func (w *World) termSelects(owner *corev1.Pod, term corev1.PodAffinityTerm, p *corev1.Pod) bool {
	inOwnNamespace := len(term.Namespaces) == 0 && term.NamespaceSelector == nil && owner.Namespace == p.Namespace
	inNamespace := inOwnNamespace || slices.Contains(term.Namespaces, p.Namespace) || labelled(term.NamespaceSelector, w.namespaces[p.Namespace].Labels)
	return inNamespace && labelled(term.LabelSelector, p.Labels)
}

func (w *World) domainOf(p *corev1.Pod, key string) string {
	return w.Nodes[slices.IndexFunc(w.Nodes, func(n *corev1.Node) bool { return n.Name == p.Spec.NodeName })].Labels[key]
}

func (w *World) satisfiesAffinity(p *corev1.Pod, node *corev1.Node) error {
	terms := p.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	matchesAll := func(other *corev1.Pod) bool {
		return !slices.ContainsFunc(terms, func(t corev1.PodAffinityTerm) bool { return !w.termSelects(p, t, other) })
	}
	anywhere, everyTerm := false, true
	for _, term := range terms {
		here := false
		if node.Labels[term.TopologyKey] == "" {
			return errors.New("an affinity key is missing")
		}
		for _, other := range w.Running {
			if domain := w.domainOf(other, term.TopologyKey); domain != "" && matchesAll(other) {
				anywhere = true
				here = here || domain == node.Labels[term.TopologyKey]
			}
		}
		everyTerm = everyTerm && here
	}
	firstOfItsKind := !anywhere && matchesAll(p)
	if everyTerm || firstOfItsKind {
		return nil
	}
	return errors.New("pod affinity")
}

func (w *World) satisfiesAntiAffinity(p *corev1.Pod, node *corev1.Node) error {
	for _, other := range w.Running {
		for _, pair := range [][2]*corev1.Pod{{p, other}, {other, p}} {
			for _, term := range pair[0].Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
				if domain := node.Labels[term.TopologyKey]; domain != "" && w.termSelects(pair[0], term, pair[1]) && domain == w.domainOf(other, term.TopologyKey) {
					return fmt.Errorf("anti-affinity with %s", other.Name)
				}
			}
		}
	}
	return nil
}

// Refuses reports whether the pod can be bound to none of the nodes once the plan is carried out.
func (w *World) Refuses(p *corev1.Pod, nodes ...*corev1.Node) bool {
	after := *w
	after.Running = slices.Clone(w.Running)
	for _, b := range w.Planned {
		bound := *b.Pod
		bound.Spec.NodeName = b.Node.Name
		after.Running = append(after.Running, &bound)
	}
	return !slices.ContainsFunc(nodes, func(n *corev1.Node) bool { return after.admits(p, n) == nil })
}

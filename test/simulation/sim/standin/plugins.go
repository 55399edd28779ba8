package standin

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

// The scale and the weights of kube-scheduler's default profile, and the skews of its default spread.
const (
	maxScore        = 100
	taintWeight     = 3
	affinityWeight  = 2
	spreadWeight    = 2
	defaultHostSkew = 3
	defaultZoneSkew = 5
)

// domain is a value of a topology label.
type domain struct{ key, value string }

// filter returns whether a node can take the pod.
func (c *scheduler) filter(pod *corev1.Pod) func(*nodeInfo) bool {
	requests, ports := c.requests[pod.UID], hostPorts(pod)
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	selected := func(n *nodeInfo) bool {
		matches, err := affinity.Match(n.node)
		return matches && err == nil
	}
	closed := map[string]map[string]bool{}
	for _, d := range slices.Concat(c.repelledFrom(pod), c.tooSkewed(pod, selected)) {
		if closed[d.key] == nil {
			closed[d.key] = map[string]bool{}
		}
		closed[d.key][d.value] = true
	}
	return func(n *nodeInfo) bool {
		for name, amount := range requests {
			used := n.requested[name] + n.nominated[name]
			if pod.Status.NominatedNodeName == n.node.Name {
				used = n.requested[name]
			}
			if amount > 0 && used+amount > n.allocatable[name] {
				return false
			}
		}
		for key, values := range closed {
			if values[n.node.Labels[key]] {
				return false
			}
		}
		return admitsByTaints(n.node, pod.Spec.Tolerations) && selected(n) && !c.portTaken(n, ports) && meetsHiddenNeed(pod, n.node)
	}
}

func hostPorts(pod *corev1.Pod) []int32 {
	var ports []int32
	for i := range pod.Spec.Containers {
		for _, port := range pod.Spec.Containers[i].Ports {
			if port.HostPort > 0 {
				ports = append(ports, port.HostPort)
			}
		}
	}
	return ports
}

// portTaken compares host ports by their numbers alone.
func (c *scheduler) portTaken(n *nodeInfo, ports []int32) bool {
	return slices.ContainsFunc(ports, func(port int32) bool {
		return slices.ContainsFunc(c.w.PodsOn(n.node.Name), func(other *corev1.Pod) bool {
			return !apiserver.Finished(other) && slices.Contains(hostPorts(other), port)
		})
	})
}

func admitsByTaints(node *corev1.Node, tolerations []corev1.Toleration) bool {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	if node.Spec.Unschedulable && !apiserver.Tolerated(tolerations, cordon) {
		return false
	}
	return !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule && !apiserver.Tolerated(tolerations, t)
	})
}

func antiAffinity(pod *corev1.Pod) []corev1.PodAffinityTerm {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// domainOf returns where a pod runs, or false if it does not.
func (c *scheduler) domainOf(pod *corev1.Pod, key string) (domain, bool) {
	n := c.byName[pod.Spec.NodeName]
	if n == nil || n.node == nil || apiserver.Finished(pod) {
		return domain{}, false
	}
	value, labelled := n.node.Labels[key]
	return domain{key, value}, labelled
}

// repelledFrom returns the domains that the pod's anti-affinity, or that of other pods, closes to it.
func (c *scheduler) repelledFrom(pod *corev1.Pod) []domain {
	var domains []domain
	closeAround := func(other *corev1.Pod, key string) {
		if d, runs := c.domainOf(other, key); runs {
			domains = append(domains, d)
		}
	}
	for _, term := range antiAffinity(pod) {
		for _, other := range c.w.PodsMatching(pod.Namespace, term.LabelSelector) {
			closeAround(other, term.TopologyKey)
		}
	}
	for _, other := range c.repelling {
		for _, term := range antiAffinity(other) {
			if other.Namespace == pod.Namespace && apiserver.Selects(term.LabelSelector, pod.Labels) {
				closeAround(other, term.TopologyKey)
			}
		}
	}
	return domains
}

// tooSkewed returns the domains in which the pod would break a hard topology spread constraint.
func (c *scheduler) tooSkewed(pod *corev1.Pod, selected func(*nodeInfo) bool) []domain {
	var domains []domain
	for _, spread := range pod.Spec.TopologySpreadConstraints {
		if spread.WhenUnsatisfiable != corev1.DoNotSchedule {
			continue
		}
		counts := map[domain]int32{}
		for _, n := range only(c.nodes, selected) {
			counts[domain{spread.TopologyKey, n.node.Labels[spread.TopologyKey]}] = 0
		}
		for _, other := range only(c.w.PodsMatching(pod.Namespace, spread.LabelSelector), apiserver.Active) {
			if d, runs := c.domainOf(other, spread.TopologyKey); runs && selected(c.byName[other.Spec.NodeName]) {
				counts[d]++
			}
		}
		if len(counts) == 0 {
			continue
		}
		fewest := slices.Min(slices.Collect(maps.Values(counts)))
		for d, n := range counts {
			if n+1-fewest > spread.MaxSkew {
				domains = append(domains, d)
			}
		}
	}
	return domains
}

// score rates nodes by soft taints, preferred node affinity, the default spread, free room and balance.
func (c *scheduler) score(pod *corev1.Pod, nodes []*nodeInfo) []int64 {
	taints := make([]int64, len(nodes))
	for i, n := range nodes {
		taints[i] = int64(count(n.node.Spec.Taints, func(t corev1.Taint) bool { return !apiserver.Tolerated(pod.Spec.Tolerations, t) }))
	}
	preferences := preferenceScores(pod, nodes)
	crowding := c.crowding(pod, nodes)
	mostTaints := max(1, slices.Max(taints))
	mostPreferred := max(1, slices.Max(preferences))
	mostCrowded := max(1, slices.Max(crowding))
	leastCrowded := slices.Min(crowding)
	scores := make([]int64, len(nodes))
	for i, n := range nodes {
		scores[i] = taintWeight*(maxScore-maxScore*taints[i]/mostTaints) +
			affinityWeight*(maxScore*preferences[i]/mostPreferred) +
			spreadWeight*(maxScore*(mostCrowded+leastCrowded-crowding[i])/mostCrowded) +
			resourceScore(n, c.requests[pod.UID])
	}
	return scores
}

func preferenceScores(pod *corev1.Pod, nodes []*nodeInfo) []int64 {
	scores := make([]int64, len(nodes))
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return scores
	}
	terms, err := nodeaffinity.NewPreferredSchedulingTerms(pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	if err != nil {
		panic(err)
	}
	for i, n := range nodes {
		scores[i] = terms.Score(n.node)
	}
	return scores
}

// crowding is the raw score of the spread over hosts and zones that replicas get when they declare none.
func (c *scheduler) crowding(pod *corev1.Pod, nodes []*nodeInfo) []int64 {
	scores := make([]int64, len(nodes))
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind == "Job" || len(nodes) == 1 || len(pod.Spec.TopologySpreadConstraints) > 0 {
		return scores
	}
	inZone := map[string]int64{}
	for _, n := range c.nodes {
		inZone[n.node.Labels[corev1.LabelTopologyZone]] += n.replicas[owner.UID]
	}
	hostWeight := math.Log(float64(len(nodes) + 2))
	zoneWeight := math.Log(float64(len(inZone) + 2))
	for i, n := range nodes {
		byHost := float64(n.replicas[owner.UID])*hostWeight + defaultHostSkew - 1
		byZone := float64(inZone[n.node.Labels[corev1.LabelTopologyZone]])*zoneWeight + defaultZoneSkew - 1
		scores[i] = int64(math.Round(byHost + byZone))
	}
	return scores
}

// resourceScore adds the scores LeastAllocated and BalancedAllocation.
func resourceScore(n *nodeInfo, requests amounts) int64 {
	used := func(name corev1.ResourceName) float64 {
		return float64(n.requested[name]+requests[name]) / float64(max(1, n.allocatable[name]))
	}
	cpu := used(corev1.ResourceCPU)
	memory := used(corev1.ResourceMemory)
	return int64(maxScore*(1-(cpu+memory)/2)) + int64(maxScore*(1-math.Abs(cpu-memory)/2))
}

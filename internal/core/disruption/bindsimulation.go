package disruption

import (
	"cmp"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// spreadBonus is the least that kube-scheduler's default spread adds to the score of a node outside
// the zone that has all of a pod's replicas. A node that is empty scores 2, and one that is full 0.
const spreadBonus = 0.6

// bindSimulation predicts where kube-scheduler will bind the successors of evicted pods.
//
// kube-scheduler knows nothing of a plan, and puts each pod on the emptiest node as it comes. So a plan that fits
// on paper can leave a large pod without room. A node is then launched for it, found to be spare, removed, and so on for ever.
//
// The simulation binds pods that way, in the worst order that the EvictionSequencer allows. It looks only at
// CPU, memory, pod slots and the zones of replicas, and trusts the plan for every other constraint.
type bindSimulation struct {
	snapshot *cluster.Snapshot
	pdbs     *drain.Budgets
	nodes    []*simNode
	nodeFor  map[*cluster.Node]*simNode
	// replicaNodes says where each workload's replicas run in the snapshot, and bindings where they have moved since.
	replicaNodes func() cluster.ReplicaNodes
	bindings     map[v1.Workload][]simBinding
}

// bindResult is what becomes of the pods of some nodes.
type bindResult struct {
	allBound bool
	// leftInOneZone holds the workloads that were in several zones, and end up in one.
	leftInOneZone []v1.Workload
}

type simResources struct{ cpu, memory, pods float64 }

func simResourcesOf(r cluster.Resources) simResources {
	return simResources{float64(r.CPU), float64(r.Memory), float64(r.Pods)}
}

func (r simResources) plus(o simResources) simResources {
	return simResources{r.cpu + o.cpu, r.memory + o.memory, r.pods + o.pods}
}

func (r simResources) minus(o simResources) simResources {
	return simResources{r.cpu - o.cpu, r.memory - o.memory, r.pods - o.pods}
}

// simPod is a pod that has to find room.
type simPod struct {
	pod      *cluster.Pod
	requests simResources
	// size is the cpuEquivalent of the requests.
	size float64
	// late is true if its successor may be created after those of smaller pods.
	late bool
}

type simNode struct {
	// node is nil for one that is only planned.
	node              *cluster.Node
	pool, zone        string
	allocatable, free simResources
	unschedulable     bool
	// drained is true once its pods have moved away.
	drained bool
	// ownPods caches podsOf, and boundPods holds the pods that the simulation has moved here.
	ownPods, boundPods []simPod
}

// simBinding is where one replica has moved.
type simBinding struct {
	node *simNode
	zone string
}

// newBindSimulation starts from the snapshot, with the pods of the nodes that are already leaving moved to other nodes.
func newBindSimulation(s *cluster.Snapshot, replicaNodes func() cluster.ReplicaNodes) *bindSimulation {
	sim := &bindSimulation{
		snapshot:     s,
		pdbs:         drain.NewBudgets(s.DisruptionBudgets),
		nodeFor:      make(map[*cluster.Node]*simNode, len(s.Nodes)),
		replicaNodes: replicaNodes,
		bindings:     map[v1.Workload][]simBinding{},
	}
	var leavingPods []simPod
	for _, n := range s.Nodes {
		node := existingSimNode(n)
		sim.nodes = append(sim.nodes, node)
		sim.nodeFor[n] = node
		if n.Leaving() {
			leavingPods = append(leavingPods, sim.podsOf(n)...)
		}
	}
	sortInWorstOrder(leavingPods)
	for _, pod := range leavingPods {
		if node := sim.bestNode(sim.nodes, pod); node != nil {
			sim.bind(node, pod, &scheduler.Plan{})
		}
	}
	return sim
}

func existingSimNode(n *cluster.Node) *simNode {
	allocatable := simResourcesOf(n.Allocatable())
	usable := n.Ready() && !n.Cordoned()
	outOfService := n.Initialized() && !usable
	return &simNode{
		node: n, pool: n.Pool(), zone: n.Zone(),
		allocatable:   allocatable,
		free:          allocatable.minus(simResourcesOf(n.Requested)),
		unschedulable: n.Leaving() || n.IsDisruptionCandidate() || n.ClosedToJobs() || outOfService,
		drained:       n.Leaving(),
	}
}

func plannedSimNode(planned *scheduler.NewNode) *simNode {
	allocatable := simResourcesOf(cluster.NewResources(planned.Type.Allocatable))
	// The claim requests room for its pods and its DaemonSets. Only the DaemonSets are there from the start.
	free := allocatable.minus(simResourcesOf(cluster.NewResources(planned.Spec.Requests)))
	for _, p := range planned.Pods {
		free = free.plus(simResourcesOf(p.Requests))
	}
	return &simNode{pool: planned.Spec.NodePool, zone: planned.Zone, allocatable: allocatable, free: free}
}

// podsOf returns the node's movable pods.
func (sim *bindSimulation) podsOf(n *cluster.Node) []simPod {
	node := sim.nodeFor[n]
	if node.ownPods != nil {
		return node.ownPods
	}
	evictedByPDB := map[*policyv1.PodDisruptionBudget]int32{}
	evictedByWorkload := map[v1.Workload]int{}
	for _, p := range n.MovablePods() {
		// Only a ReplicaSet creates a successor at once, and a drain evicts critical pods last.
		late := replicaSetOf(p) == "" || strings.HasPrefix(p.Spec.PriorityClassName, "system-")
		// A PodDisruptionBudget, or else the workload's allowance, lets only so many pods leave together.
		pdbs := sim.pdbs.Matching(p.Pod)
		for _, pdb := range pdbs {
			evictedByPDB[pdb]++
			late = late || evictedByPDB[pdb] > pdb.Status.DisruptionsAllowed
		}
		if w := p.Workload(); len(pdbs) == 0 && w.Kind == cluster.KindDeployment {
			evictedByWorkload[w]++
			late = late || evictedByWorkload[w] > move.Allowance(sim.snapshot, w, 0)
		}
		node.ownPods = append(node.ownPods, simPod{pod: p, requests: simResourcesOf(p.Requests), size: cpuEquivalent(p.Requests), late: late})
	}
	return node.ownPods
}

// sortInWorstOrder sorts pods into the order that packs worst among those that the EvictionSequencer allows. Batches of
// similar size go from large to small, and the late pods are a last batch. Within each batch the smallest pod goes first.
func sortInWorstOrder(pods []simPod) {
	slices.SortFunc(pods, func(a, b simPod) int {
		return cmp.Or(sliceutil.FalseFirst(a.late, b.late), cmp.Compare(b.size, a.size))
	})
	for len(pods) > 0 {
		n := firstBatchLen(pods)
		slices.Reverse(pods[:n])
		pods = pods[n:]
	}
}

func firstBatchLen(sorted []simPod) int {
	largest := sorted[0]
	if largest.late {
		return len(sorted)
	}
	for i, p := range sorted {
		if p.late || p.size < similarSizeShare*largest.size {
			return i
		}
	}
	return len(sorted)
}

// evict binds the pods of the nodes elsewhere: to the plan's new nodes, and to existing nodes of the pools that it uses.
func (sim *bindSimulation) evict(nodes []*cluster.Node, plan *scheduler.Plan) (result bindResult, undo func()) {
	var pods []simPod
	var cordoned, boundTo []*simNode
	for _, n := range nodes {
		node := sim.nodeFor[n]
		pods = append(pods, sim.podsOf(n)...)
		pods = append(pods, node.boundPods...)
		if !node.unschedulable {
			node.unschedulable = true
			cordoned = append(cordoned, node)
		}
	}
	multiZone := sim.multiZoneWorkloads(pods)
	for _, n := range nodes {
		sim.nodeFor[n].drained = true
	}

	pools := []string{nodes[0].Pool()}
	for _, p := range plan.Placed {
		if !slices.Contains(pools, p.Node.Pool()) {
			pools = append(pools, p.Node.Pool())
		}
	}
	targets := slices.DeleteFunc(slices.Clone(sim.nodes), func(n *simNode) bool { return n.unschedulable || !slices.Contains(pools, n.pool) })
	nodesBefore := len(sim.nodes)
	for i := range plan.Nodes {
		node := plannedSimNode(&plan.Nodes[i])
		sim.nodes = append(sim.nodes, node)
		targets = append(targets, node)
	}

	undo = func() {
		for _, node := range slices.Backward(boundTo) {
			sim.unbindLast(node)
		}
		for _, node := range cordoned {
			node.unschedulable = false
		}
		for _, n := range nodes {
			sim.nodeFor[n].drained = n.Leaving()
		}
		sim.nodes = sim.nodes[:nodesBefore]
	}
	sortInWorstOrder(pods)
	for _, pod := range pods {
		node := sim.bestNode(targets, pod)
		if node == nil {
			return bindResult{}, undo
		}
		sim.bind(node, pod, plan)
		boundTo = append(boundTo, node)
	}
	return bindResult{allBound: true, leftInOneZone: slices.DeleteFunc(multiZone, sim.isMultiZone)}, undo
}

// bestNode returns the node that kube-scheduler would choose, or nil. It scores as the plugins
// LeastAllocated, BalancedAllocation and PodTopologySpread do together.
func (sim *bindSimulation) bestNode(nodes []*simNode, pod simPod) *simNode {
	crowdedZone := sim.zoneWithAllReplicas(pod.pod)
	var best *simNode
	bestScore := -1.0
	for _, n := range nodes {
		left := n.free.minus(pod.requests)
		if n.unschedulable || left.cpu < 0 || left.memory < 0 || left.pods < 0 {
			continue
		}
		freeCPU := left.cpu / n.allocatable.cpu
		freeMemory := left.memory / n.allocatable.memory
		score := freeCPU + freeMemory - math.Abs(freeCPU-freeMemory)
		if crowdedZone != "" && n.zone != crowdedZone {
			score += spreadBonus
		}
		if score > bestScore {
			best, bestScore = n, score
		}
	}
	return best
}

func (sim *bindSimulation) bind(node *simNode, pod simPod, plan *scheduler.Plan) {
	node.free = node.free.minus(pod.requests)
	node.boundPods = append(node.boundPods, pod)
	w := pod.pod.Workload()
	sim.bindings[w] = append(sim.bindings[w], simBinding{node, expectedZone(pod.pod, node, plan)})
}

// unbindLast undoes the most recent bind, which must have been to this node.
func (sim *bindSimulation) unbindLast(node *simNode) {
	last := len(node.boundPods) - 1
	pod := node.boundPods[last]
	node.boundPods = node.boundPods[:last]
	node.free = node.free.plus(pod.requests)
	w := pod.pod.Workload()
	sim.bindings[w] = sim.bindings[w][:len(sim.bindings[w])-1]
}

// zonesOf returns the zones of the workload's replicas, as the simulation has moved them so far. It stops at two.
func (sim *bindSimulation) zonesOf(w v1.Workload) (zones cluster.ZoneSpan) {
	for _, b := range sim.bindings[w] {
		if !b.node.drained {
			zones.Add(b.zone)
		}
		if zones.Several() {
			return zones
		}
	}
	for _, n := range sim.replicaNodes().Of(w) {
		if node := sim.nodeFor[n]; !node.drained {
			zones.Add(node.zone)
		}
		if zones.Several() {
			break
		}
	}
	return zones
}

func (sim *bindSimulation) isMultiZone(w v1.Workload) bool {
	zones := sim.zonesOf(w)
	return zones.Several()
}

// zoneWithAllReplicas returns the zone that kube-scheduler's default spread steers the pod away from,
// or "". A pod that declares any spread gets no default.
func (sim *bindSimulation) zoneWithAllReplicas(pod *cluster.Pod) string {
	if !pod.Replica() || len(pod.Spec.TopologySpreadConstraints) > 0 {
		return ""
	}
	zones := sim.zonesOf(pod.Workload())
	return zones.Only()
}

// multiZoneWorkloads returns those of the pods' workloads that are in several zones.
func (sim *bindSimulation) multiZoneWorkloads(pods []simPod) []v1.Workload {
	var workloads []v1.Workload
	for _, p := range pods {
		if w := p.pod.Workload(); p.pod.Replica() && !slices.Contains(workloads, w) {
			workloads = append(workloads, w)
		}
	}
	return slices.DeleteFunc(workloads, func(w v1.Workload) bool { return !sim.isMultiZone(w) })
}

// expectedZone returns the zone of the simulated node. For a pod with constraints that the simulation
// ignores, it returns the zone that the plan chose.
func expectedZone(pod *cluster.Pod, node *simNode, plan *scheduler.Plan) string {
	mayDecideZone := func(t cluster.TopologyTerm) bool {
		return t.Kind != cluster.Spread || t.TopologyKey != corev1.LabelHostname
	}
	refused := node.node != nil && node.node.Ready() && !matchesLabelsAndTaints(node.node, pod)
	if !refused && len(pod.VolumeClaims) == 0 && !slices.ContainsFunc(pod.TopologyTerms, mayDecideZone) {
		return node.zone
	}
	for _, placed := range plan.Placed {
		if placed.Pod == pod {
			return placed.Node.Zone()
		}
	}
	for i := range plan.Nodes {
		if slices.Contains(plan.Nodes[i].Pods, pod) {
			return plan.Nodes[i].Zone
		}
	}
	return node.zone
}

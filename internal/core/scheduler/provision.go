package scheduler

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// Provision plans nodes for unschedulable pods, the pods of leaving nodes, minNodes and headroom.
// A pod that a starting claim was made for stays planned there while it fits.
func Provision(snapshot *cluster.Snapshot, now time.Time) Plan {
	return Explain(snapshot, nil, now)
}

// Explain returns the plan that Provision would make if it had to place the pod too.
// Provision leaves out pods that have scheduling gates, or that kube-scheduler is about to try.
func Explain(snapshot *cluster.Snapshot, pod *cluster.Pod, now time.Time) Plan {
	s := newScheduler(snapshot, now)
	plan := s.report(s.provision(pod))
	s.classifier.history.limitTrialLaunches(&plan)
	return plan
}

// provision places every pod that needs a node, and extra too if it is one of the snapshot's pending pods.
func (s *Scheduler) provision(extra *cluster.Pod) *cycle {
	pods := podsNeedingNodes(s.inputs, extra)
	setNominatedNodes(pods, s.inputs.snapshot, s.state)
	batches := s.classifier.batchesOf(pods)
	for _, b := range batches {
		if b.mode.running {
			b.waiveCrowdedPreferences(true)
		}
	}

	var receivers []*nodeInfo
	for _, n := range s.state.fullestFirst {
		if n.existing.goingAway() {
			s.state.remove(n)
		} else {
			receivers = append(receivers, n)
		}
	}
	placeOnNominatedNodes(s.state, batches)

	var goals []spareGoal
	for _, p := range s.inputs.pools {
		if !p.Closing() {
			goals = append(goals, spareGoal{pool: p, nodes: int(p.Spec.MinNodes)})
		}
	}
	c := s.newCycle(Request{}, batches, receivers)
	c.schedule(func() []spareGoal { return goals })
	return c
}

func podsNeedingNodes(in *inputs, extra *cluster.Pod) []podToPlace {
	var pods []podToPlace
	snapshot := in.snapshot
	backlogged := cluster.Backlogged(snapshot.Pending, in.now)
	for _, p := range snapshot.Pending {
		switch nominated := p.Status.NominatedNodeName; {
		case p == extra, backlogged && p.Queued(), p.Movable() && p.Unschedulable():
			pods = append(pods, podToPlace{pod: p})
		case p.Movable() && nominated != "" && snapshot.Node(nominated) != nil:
			// No scheduler has found that it lacks a node, and some nominate a pod just before they bind it.
			pods = append(pods, podToPlace{p, placementMode{noNewNode: true}})
		}
	}
	for _, n := range snapshot.Nodes {
		if n.Leaving() {
			pods = append(pods, displacedPods(snapshot, n)...)
		}
	}
	return pods
}

// displacedPods returns the pods of a leaving node that need room elsewhere.
func displacedPods(snapshot *cluster.Snapshot, n *cluster.Node) []podToPlace {
	// The replacements of a tentative departure are claimed already.
	tentative := n.Departure().Tentative()
	noNewNode := tentative || snapshot.Reopening(n)
	var pods []podToPlace
	for _, p := range n.Pods {
		switch {
		case p.CreatedOnNode():
			// No scheduler would put its successor on a node that is launched for it.
		case p.Movable():
			pods = append(pods, podToPlace{p, placementMode{running: true, noNewNode: noNewNode}})
		case p.Terminating() && p.Workload().Kind == cluster.KindStatefulSet && n.Ready():
			// Its successor is made only once it is gone, and the room for that must not be removed as idle meanwhile.
			pods = append(pods, podToPlace{p, placementMode{running: true, noNewNode: true}})
		}
	}
	return pods
}

// setNominatedNodes gives each pod the claim that was made for it, or else the node that kube-scheduler has nominated.
func setNominatedNodes(pods []podToPlace, snapshot *cluster.Snapshot, s *state) {
	if len(pods) == 0 {
		return
	}
	claimed := claimsByPod(s.nodes)
	for i := range pods {
		p := &pods[i]
		p.mode.nominatedNode = claimed[p.pod.Key()]
		if name := p.pod.Status.NominatedNodeName; name != "" && p.mode.nominatedNode == nil && !p.mode.running {
			if n := snapshot.Node(name); n != nil && !n.Leaving() {
				p.mode.nominatedNode = s.infoOf[n]
			}
		}
	}
}

// claimsByPod returns, by pod key, the newest claim that names the pod and is starting or replaces another node.
func claimsByPod(existing []*nodeInfo) map[string]*nodeInfo {
	replacements := sets.New[string]()
	for _, n := range existing {
		if claim := n.existing.node.Claim; claim != nil && claim.Status.Departure != nil {
			replacements.Insert(claim.Status.Departure.Replacements...)
		}
	}
	claimed := map[string]*nodeInfo{}
	for _, n := range existing {
		node := n.existing.node
		if node.Claim == nil {
			continue
		}
		awaitsPods := n.existing.starting || replacements.Has(node.Claim.Name)
		if !awaitsPods || n.existing.goingAway() {
			continue
		}
		for _, key := range node.Claim.Spec.Pods {
			if other := claimed[key]; other == nil || node.Created().After(other.existing.node.Created()) {
				claimed[key] = n
			}
		}
	}
	return claimed
}

// placeOnNominatedNodes puts pods where an earlier plan or kube-scheduler has, unless the node turned out not to suit them.
func placeOnNominatedNodes(s *state, batches []*podBatch) {
	var onRunningNodes []*podBatch
	for _, b := range batches {
		n := b.mode.nominatedNode
		if n == nil || b.class.unsupported != "" {
			continue
		}
		b.requirePreferences(0)
		n.countOverhead()
		node := n.existing.node
		unlaunched := node.Claim != nil && node.Claim.Status.Instance == nil && node.Node == nil
		switch {
		case unlaunched:
			s.assign(b, n, b.left()) // Every choice that the claim leaves was found to hold them.
		case !n.satisfiesNodeConstraints(b.relaxation.constraints):
		case n.existing.starting:
			// Spread and affinity hold only once the other nodes of the same plan are there too.
			b.topology.EnforceOnlyAntiAffinity()
			s.assignUpTo(b, n, b.left())
		default:
			onRunningNodes = append(onRunningNodes, b)
		}
	}
	for _, b := range onRunningNodes {
		placeOnPreemptedRoom(s, b, b.mode.nominatedNode)
	}
}

// placeOnPreemptedRoom counts on the room of the node's terminating pods, which kube-scheduler has preempted for the batch.
func placeOnPreemptedRoom(s *state, b *podBatch, n *nodeInfo) {
	free := n.free
	preempting := false
	for _, p := range n.existing.node.Pods {
		if p.Terminating() {
			free.Add(&p.Requests, 1)
			preempting = true
		}
	}
	if count := min(b.left(), free.FitCount(&b.requests)); preempting && count > 0 {
		s.assign(b, n, count)
	} else {
		s.assignUpTo(b, n, b.left())
	}
}

// FitsElsewhere reports whether a successor of the pod would find room, on a node that exists or
// on a new one, away from the nodes on which its workload has failed.
func FitsElsewhere(snapshot *cluster.Snapshot, p *cluster.Pod, now time.Time) bool {
	copied := p.DeepCopy()
	// A pod that has a node name is kept off failed nodes even where that leaves it none.
	copied.Spec.NodeName = offering.Unnamed
	copied.Status = corev1.PodStatus{}
	copied.DeletionTimestamp = nil
	successor := cluster.NewPod(copied)
	others := slices.DeleteFunc(slices.Clone(snapshot.Pending), func(other *cluster.Pod) bool { return other == p })
	withSuccessor := *snapshot
	withSuccessor.Pending = append(others, successor)
	plan := Explain(&withSuccessor, successor, now)
	return !slices.ContainsFunc(plan.Pending, func(e Pending) bool { return e.Pod == successor })
}

// BlockedByLaunches returns, by pool, a pod that has no node because of what that pool's earlier launches have shown.
func BlockedByLaunches(snapshot *cluster.Snapshot, now time.Time) map[string]Pending {
	s := newScheduler(snapshot, now)
	c := s.provision(nil)
	blocked := map[string]Pending{}
	for _, b := range c.batches {
		if b.left() == 0 || b.mode.running || b.mode.noNewNode || b.class.unsupported != "" {
			continue
		}
		pod := b.pods[b.placed]
		volumes, _ := s.inputs.volumes().Selectors(pod) // A problem with a volume would have made the class unsupported.
		for _, pool := range s.inputs.pools {
			selectors := s.classifier.history.awayFromFailedLaunches(pool, pod, volumes)
			if _, known := blocked[pool.Name]; known || len(selectors) == 0 {
				continue
			}
			reason := c.explainer.explainPool(pool, b)
			if slices.ContainsFunc(selectors, func(s filter.Selector) bool { return s.Explanation == reason }) {
				blocked[pool.Name] = Pending{Pod: pod, Reason: reason}
			}
		}
	}
	return blocked
}

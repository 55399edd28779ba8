package projection

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// drainer is the state of one round of evictions and bindings.
type drainer struct {
	*projection
	binder  *scheduler.Binder
	scorer  *scorer
	budgets *drain.Budgets
	// open holds the nodes that take pods. A replacement joins them when its predecessors' turn comes.
	open []*cluster.Node
	// arrivals holds the pods that are bound to each node, and evicted those that have left theirs.
	arrivals map[*cluster.Node][]*cluster.Pod
	evicted  map[*cluster.Pod]bool
	pending  []*cluster.Pod
}

// drain binds the pending pods, moves those of the leaving nodes, and removes the nodes that are then empty.
func (p *projection) drain() {
	s := p.snapshot
	leaving := sliceutil.Filter(s.Nodes, func(n *cluster.Node) bool { return n.Claim != nil && n.Leaving() })
	pods := sliceutil.Filter(s.Pending, schedulable)
	for _, n := range leaving {
		pods = append(pods, n.MovablePods()...)
	}
	if len(pods)+len(leaving) == 0 && !slices.ContainsFunc(s.Nodes, p.justLaunched) {
		return
	}
	p.recountBudgets()
	d := &drainer{
		projection: p, binder: scheduler.NewBinder(s, pods, p.now), budgets: drain.NewBudgets(s.DisruptionBudgets),
		arrivals: map[*cluster.Node][]*cluster.Pod{}, evicted: map[*cluster.Pod]bool{},
	}
	d.scorer = newScorer(s, pods, d.binder)
	d.addDaemons()
	d.openAllButReplacementsOf(leaving)
	d.bindPending()
	d.drainInTurn(leaving)
	d.commit()
	p.recountBudgets()
}

func schedulable(p *cluster.Pod) bool { return p.Movable() && len(p.Spec.SchedulingGates) == 0 }

func (p *projection) justLaunched(n *cluster.Node) bool {
	return n.Claim != nil && n.Ready() && n.InitializedAt().Equal(p.now)
}

// recountBudgets does what Kubernetes' disruption controller does. It leaves the snapshot with budgets of its own.
func (p *projection) recountBudgets() {
	s := p.snapshot
	if len(s.DisruptionBudgets) == 0 {
		return
	}
	recounted := make([]*policyv1.PodDisruptionBudget, len(s.DisruptionBudgets))
	for i, pdb := range s.DisruptionBudgets {
		recounted[i] = new(*pdb)
		// Counting down takes a pod that is yet to be created for one that will be Ready.
		recounted[i].Status.CurrentHealthy = pdb.Status.ExpectedPods
	}
	budgets := drain.NewBudgets(recounted)
	countUnready := func(pods []*cluster.Pod) {
		for _, pod := range sliceutil.Filter(pods, func(pod *cluster.Pod) bool { return !pod.Ready() }) {
			for _, pdb := range budgets.Matching(pod.Pod) {
				pdb.Status.CurrentHealthy--
			}
		}
	}
	countUnready(s.Pending)
	for _, n := range s.Nodes {
		countUnready(n.Pods)
	}
	for _, pdb := range recounted {
		// Kubernetes allows nothing under a budget whose pods it cannot count.
		if status := &pdb.Status; status.ExpectedPods > 0 {
			status.DisruptionsAllowed = max(status.CurrentHealthy-status.DesiredHealthy, 0)
		}
	}
	s.DisruptionBudgets = recounted
}

// addDaemons starts the DaemonSets' pods on the new nodes.
func (d *drainer) addDaemons() {
	for _, n := range d.snapshot.Nodes {
		if !d.justLaunched(n) {
			continue
		}
		for _, template := range d.binder.AwaitedDaemons(n) {
			pod := *template.Pod
			pod.Name += "-" + n.Name()
			pod.OwnerReferences = []metav1.OwnerReference{{Kind: cluster.KindDaemonSet, Name: template.Name, Controller: new(true)}}
			running := d.runningOn(&cluster.Pod{Pod: &pod}, n.Name())
			running.Requests, running.Ports = template.Requests, template.Ports
			d.arrivals[n] = append(d.arrivals[n], running)
		}
	}
}

func (d *drainer) openAllButReplacementsOf(leaving []*cluster.Node) {
	held := map[string]bool{}
	for _, n := range leaving {
		for _, name := range n.Departure().Replacements {
			held[name] = true
		}
	}
	d.open = sliceutil.Filter(d.snapshot.Nodes, func(n *cluster.Node) bool { return n.Claim == nil || !held[n.Claim.Name] })
}

func (d *drainer) bindPending() {
	// Tenon nominates each pod to the node that was launched for it, and kube-scheduler tries that one first.
	nominated := nodesByPlannedPod(sliceutil.Filter(d.open, d.justLaunched))
	for _, pod := range d.snapshot.Pending {
		switch {
		case !schedulable(pod):
			d.pending = append(d.pending, pod)
		case !d.bind(pod, nominated[pod.Key()]):
			d.pending = append(d.pending, unschedulable(pod))
		}
	}
}

// bindPendingTo lets the pods that still have no node, as in a pool at its limit, take the room on replacements that have just opened.
func (d *drainer) bindPendingTo(replacements []*cluster.Node) {
	var stillPending []*cluster.Pod
	for _, pod := range d.pending {
		_, unplaced := d.unplaced[pod.Key()]
		// A pod that this round has evicted is a copy, which the binder does not know.
		waited := unplaced && schedulable(pod) && slices.Contains(d.snapshot.Pending, pod)
		if !waited || len(d.binder.Feasible(pod, replacements)) == 0 || !d.bind(pod, nil) {
			stillPending = append(stillPending, pod)
		}
	}
	d.pending = stillPending
}

func nodesByPlannedPod(nodes []*cluster.Node) map[string]*cluster.Node {
	byPod := map[string]*cluster.Node{}
	for _, n := range nodes {
		for _, key := range n.Claim.Spec.Pods {
			byPod[key] = n
		}
	}
	return byPod
}

// drainInTurn drains one action after another, as disruption.EvictionSequencer has it.
func (d *drainer) drainInTurn(leaving []*cluster.Node) {
	var order []string
	actions := map[string][]*cluster.Node{}
	for _, n := range leaving {
		name := n.Departure().Action
		if actions[name] == nil {
			order = append(order, name)
		}
		actions[name] = append(actions[name], n)
	}
	for _, name := range order {
		var replacements []*cluster.Node
		for _, claim := range actions[name][0].Departure().Replacements {
			if n := d.snapshot.Node(claim); n != nil {
				replacements = append(replacements, n)
			}
		}
		d.open = append(d.open, replacements...)
		d.bindPendingTo(replacements)
		// Scoring every node for every pod of a large fleet would take too long.
		var planned map[string]*cluster.Node
		if !d.paced {
			planned = nodesByPlannedPod(replacements)
		}
		d.drainTogether(actions[name], planned)
	}
}

// drainTogether moves the nodes' pods, the largest first.
func (d *drainer) drainTogether(nodes []*cluster.Node, planned map[string]*cluster.Node) {
	var pods []*cluster.Pod
	nodeOf := map[*cluster.Pod]*cluster.Node{}
	for _, n := range nodes {
		for _, pod := range n.MovablePods() {
			pods = append(pods, pod)
			nodeOf[pod] = n
		}
	}
	slices.SortStableFunc(pods, func(a, b *cluster.Pod) int {
		return cmp.Or(cmp.Compare(b.Requests.CPU, a.Requests.CPU), cmp.Compare(b.Requests.Memory, a.Requests.Memory))
	})
	for _, pod := range pods {
		n := nodeOf[pod]
		if b := d.evict(pod, n, planned[pod.Key()]); b != nil {
			d.held[n.Claim.Name] = v1.Blocker{Reason: b.Kind, Message: b.Message}
			if b.Until.After(d.now) {
				d.waits[wait{n.Claim.Name, b.Kind}] = b.Until
			}
		}
	}
}

// evict moves the pod to another node or leaves it pending, or else returns what keeps it.
func (d *drainer) evict(pod *cluster.Pod, from, preferred *cluster.Node) *drain.Blocker {
	departure := from.Departure()
	policy := drain.PolicyFor(d.snapshot, d.snapshot.Pool(from.Pool()), from, departure.Reason, departure.Rollback)
	hasGracePeriod := from.Revision != nil && from.Revision.Spec.Template.Spec.TerminationGracePeriod != ""
	unstoppable := hasGracePeriod || departure.Deadline != nil || !departure.Reason.Voluntary()
	budgets := d.budgets
	if unstoppable || policy.ForcesEvictions() {
		budgets = nil
	}
	if b := policy.Blocker(pod.Pod, budgets, d.now); b != nil && !unstoppable {
		return b
	}
	d.scorer.remove(pod, from)
	hasSuccessor := drain.Recreated(pod.Pod) || drain.RunsToCompletion(pod.Pod)
	if hasSuccessor && !d.bind(pod, preferred) {
		blocker := d.awaitedSuccessor(pod, departure)
		if blocker == nil || unstoppable {
			blocker = spendBudget(pod, budgets)
		}
		if blocker != nil {
			d.scorer.add(pod, from)
			return blocker
		}
		d.pending = append(d.pending, unschedulable(pod))
	}
	d.evicted[pod] = true
	return nil
}

// BlockedByRefusal is the reason of a node whose pod has a planned place that kube-scheduler would not bind it to.
const BlockedByRefusal = "Refused"

// awaitedSuccessor returns why a node is kept for a pod that has found no other, or nil if the pod may be left pending.
func (d *drainer) awaitedSuccessor(pod *cluster.Pod, departure *v1.Departure) *drain.Blocker {
	pending, unplaced := d.unplaced[pod.Key()]
	meantToStop := departure.Reason == v1.ReasonPoolDeleted && unplaced && !pending.Temporary
	switch {
	case departure.DrainFirst || meantToStop || !move.Tracked(pod) || !pod.Ready():
		return nil
	case unplaced:
		return drain.Blockerf(disruption.BlockedByNoRoom, "pod %s: %s", pod.Key(), pending.Reason)
	}
	return drain.Blockerf(BlockedByRefusal, "kube-scheduler would find no node for pod %s while its old node is kept, "+
		"as when a spread still counts that node's zone", pod.Key())
}

// spendBudget counts a pod whose successor gets no node against its PodDisruptionBudget, or returns that it has no room for that.
func spendBudget(pod *cluster.Pod, budgets *drain.Budgets) *drain.Blocker {
	matching := budgets.Matching(pod.Pod)
	if len(matching) == 0 || !pod.Ready() {
		return nil
	}
	pdb := matching[0]
	if pdb.Status.DisruptionsAllowed == 0 {
		return StrandedBlocker(pdb, pod)
	}
	pdb.Status.DisruptionsAllowed--
	return nil
}

// StrandedBlocker says that a budget keeps a pod whose successor would get no node.
func StrandedBlocker(pdb *policyv1.PodDisruptionBudget, pod *cluster.Pod) *drain.Blocker {
	return drain.Blockerf(drain.PodDisruptionBudget, "PodDisruptionBudget %s/%s keeps pod %s, which has nowhere to go", pdb.Namespace, pdb.Name, pod.Key())
}

// bind finds the pod a node, and reports whether there is one. The preferred node, which may be nil, is tried first.
func (d *drainer) bind(pod *cluster.Pod, preferred *cluster.Node) bool {
	var feasible []*cluster.Node
	if preferred != nil {
		feasible = d.binder.Feasible(pod, []*cluster.Node{preferred})
	}
	if len(feasible) == 0 {
		feasible = d.binder.Feasible(pod, d.open)
	}
	if len(feasible) == 0 {
		return false
	}
	n := d.scorer.best(pod, feasible)
	d.binder.Bind(pod, n)
	d.scorer.add(pod, n)
	d.arrivals[n] = append(d.arrivals[n], d.runningOn(pod, n.Name()))
	d.spend(moveWork)
	d.progressed = true
	return true
}

// commit writes the moves to the snapshot.
func (d *drainer) commit() {
	s := d.snapshot
	var nodes []*cluster.Node
	for _, n := range s.Nodes {
		leaving := n.Claim != nil && n.Leaving()
		if !leaving && d.arrivals[n] == nil {
			nodes = append(nodes, n)
			continue
		}
		pods := append(sliceutil.Filter(n.Pods, func(p *cluster.Pod) bool { return !d.evicted[p] }), d.arrivals[n]...)
		if leaving && !slices.ContainsFunc(pods, (*cluster.Pod).Movable) {
			d.left[n.Claim.Name] = n.Departure().Reason
			d.progressed = true
			continue
		}
		slices.SortFunc(pods, comparePods)
		claim := n.Claim
		if leaving {
			// The replacements' claims name the evicted pods. Their successors have other names, and are planned anew.
			claim = claim.DeepCopy()
			claim.Status.Departure.Replacements = nil
		}
		nodes = append(nodes, d.newNode(n.Node, claim, pods))
	}
	s.Nodes = nodes
	slices.SortFunc(d.pending, comparePods)
	s.Pending = d.pending
	d.progressed = d.progressed || len(d.evicted) > 0
	if d.progressed {
		d.now = d.now.Add(drainTime)
	}
}

func comparePods(a, b *cluster.Pod) int { return strings.Compare(a.Key(), b.Key()) }

// runningOn returns the pod's successor, which has just turned Ready on the node.
func (p *projection) runningOn(pod *cluster.Pod, node string) *cluster.Pod {
	now := metav1.NewTime(p.now)
	successor := *pod.Pod
	successor.CreationTimestamp = now
	successor.Spec.NodeName = node
	successor.Status = corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &now, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: now},
		{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: now},
	}}
	return cluster.NewPod(&successor)
}

// unschedulable returns the pod as one that kube-scheduler has found no node for.
func unschedulable(pod *cluster.Pod) *cluster.Pod {
	if pod.Unschedulable() {
		return pod
	}
	pending := *pod.Pod
	pending.DeletionTimestamp = nil
	pending.Spec.NodeName = ""
	pending.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
	}}
	return cluster.NewPod(&pending)
}

package move

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/health"
)

// The kinds of drain.Blocker that this package adds.
const (
	// BlockedByAllowance: the pod waits for other pods of its workload. Unlike the other kinds, it ends by itself.
	BlockedByAllowance = "Allowance"
	// BlockedByOrder: a StatefulSet would not create the pod again.
	BlockedByOrder = "StatefulSetOrder"
	// BlockedByFailedMove: an earlier move of the workload failed.
	BlockedByFailedMove = "FailedMove"
	// BlockedByReturn: the pod was scheduled back to its draining node.
	BlockedByReturn = "PodCameBack"
)

// defaultMaxUnavailable is Kubernetes' default for a Deployment. It applies where there is no rolling update to go by.
const defaultMaxUnavailable = "25%"

// Permit says which of the pods that are next in a drain may leave now.
type Permit struct {
	Evict []*cluster.Pod
	// Surge lists the single replicas that are to get their successors, and are evicted once those are Ready.
	Surge []*cluster.Pod
	// Refused lists the pods that a PodDisruptionBudget keeps, and Blocked those that wait for their workloads.
	Refused, Blocked []drain.BlockedPod
}

// NoRoomFunc reports whether no other node has room for a pod, and no launch would make any.
type NoRoomFunc func(*cluster.Pod) bool

// Permit narrows a step of the node's drain to what the workloads allow. The pods that it lets leave use
// up allowance for later calls, so ask about nodes in the order in which they should finish.
func (t *Tracker) Permit(n *cluster.Node, d drain.Drain, step drain.Step, noRoom NoRoomFunc) Permit {
	var permit Permit
	decide := func(pod *corev1.Pod, refusal *drain.BlockedPod) {
		p := n.Pods[slices.IndexFunc(n.Pods, func(p *cluster.Pod) bool { return p.Pod == pod })]
		surge := t.shouldSurge(p, n, d, noRoom)
		// The budget of a single replica refuses until the successor is Ready, and that wait is the one to report.
		if refusal != nil && !surge && t.surgeBlocker(p, n) == nil {
			permit.Refused = append(permit.Refused, *refusal)
			return
		}
		blocker := t.tryPermit(p, n, d, noRoom)
		switch {
		case blocker != nil:
			permit.Blocked = append(permit.Blocked, drain.BlockedPod{Pod: pod, Blocker: *blocker})
		case surge:
			permit.Surge = append(permit.Surge, p)
		default:
			permit.Evict = append(permit.Evict, p)
		}
	}
	for _, pod := range step.Evict {
		decide(pod, nil)
	}
	for _, refusal := range step.Refused {
		decide(refusal.Pod, &refusal)
	}
	return permit
}

// shouldSurge reports whether the pod is to get its successor before it is evicted.
func (t *Tracker) shouldSurge(p *cluster.Pod, n *cluster.Node, d drain.Drain, noRoom NoRoomFunc) bool {
	departure := n.Departure()
	if !d.MaySurge(p.Pod) || departure.Reason == v1.ReasonTeardown || departure.DrainFirst {
		return false
	}
	// A pod that leaves regardless gains nothing from a successor that could not run.
	return t.workloadHasSay(p, n, noRoom) || !noRoom(p)
}

// workloadHasSay reports whether the pod leaves only when its workload can spare it.
func (t *Tracker) workloadHasSay(p *cluster.Pod, n *cluster.Node, noRoom NoRoomFunc) bool {
	d := n.Departure()
	if !respectsAllowances(d) || !Tracked(p) {
		return false
	}
	// A user who deletes a pool whose pods no other can take is asking for them to stop.
	deletedByUser := d.Reason == v1.ReasonPoolDeleted && t.snapshot.Pool(n.Pool()) != nil
	meantToStop := deletedByUser && len(t.failedMoves.Avoiding(p)) == 0 && noRoom(p)
	return !meantToStop
}

// tryPermit returns what the pod has to wait for, or nil if it may leave. It charges the pod to its workload's allowance.
func (t *Tracker) tryPermit(p *cluster.Pod, n *cluster.Node, d drain.Drain, noRoom NoRoomFunc) *drain.Blocker {
	switch {
	case p.Daemon():
		// DaemonSets' pods stay for as long as the node may have to take its other pods back.
		if w, awaited := t.AwaitedWorkload(n); awaited {
			return drain.Blockerf(BlockedByAllowance, "%s", AwaitedMessage(w))
		}
		return nil
	case drain.Superseded(p.Pod):
		return t.surgeBlocker(p, n)
	case !t.workloadHasSay(p, n, noRoom):
		return nil
	case !p.Ready():
		// If a starting pod were evicted, nothing would tell whether its successor ought to turn Ready.
		// A sick one leaves at once, since its workload loses nothing by that.
		if !health.HasBeenReady(p.Pod) && t.isStarting(replica{p, n}, t.timing(n)) {
			return drain.Blockerf(BlockedByAllowance, "pod %s is starting", p.Key())
		}
		return nil
	}
	w := t.workload(p.Workload())
	alreadyChosen := isChosen(p, n)
	if b := t.Blocker(p); b != nil && !alreadyChosen {
		return b
	}
	if b := cmp.Or(lowerOrdinalsBlocker(w, p), t.probationBlocker(w)); b != nil {
		return b
	}
	if !alreadyChosen {
		if b := t.allowanceBlocker(w, p, n, d); b != nil {
			return b
		}
		w.permitted++
	}
	return t.closeNodesForSuccessor(p, n)
}

// probationBlocker keeps the rest of a workload where it is while its first pods try a canary.
func (t *Tracker) probationBlocker(w *workload) *drain.Blocker {
	for _, r := range w.staying {
		if r.Ready() && t.onProbation(w, r) {
			return drain.Blockerf(BlockedByAllowance, "%s is being tried on the canary %s first", w.name, r.node.Name())
		}
	}
	return nil
}

// lowerOrdinalsBlocker keeps a pod that an ordered StatefulSet would not create again at once,
// because a pod of a lower ordinal is missing or not Ready.
func lowerOrdinalsBlocker(w *workload, p *cluster.Pod) *drain.Blocker {
	if !w.ordered {
		return nil
	}
	ready := 0
	for _, other := range w.running() {
		if ordinal(other.Pod) < ordinal(p) && other.Ready() {
			ready++
		}
	}
	if ready >= ordinal(p)-w.firstOrdinal {
		return nil
	}
	return drain.Blockerf(BlockedByAllowance, "pod %s waits for the pods of lower ordinals to be Ready", p.Key())
}

// allowanceBlocker keeps a Ready pod while its workload's allowance is used up. A PodDisruptionBudget takes the place of the allowance.
func (t *Tracker) allowanceBlocker(w *workload, p *cluster.Pod, n *cluster.Node, d drain.Drain) *drain.Blocker {
	if len(d.Budgets.Matching(p.Pod)) > 0 {
		return nil
	}
	// No successor can start before a node that drains first has gone, so its pods leave together.
	if n.Departure().DrainFirst && w.hasMoveFrom(n) {
		return nil
	}
	allowance := Allowance(t.snapshot, w.name, len(w.staying)+len(w.chosen))
	if t.allowanceUsed(w, t.timing(n))+w.permitted < allowance {
		return nil
	}
	return drain.Blockerf(BlockedByAllowance, "%s may be short of %d, and waits for its other pods to be Ready", w.name, allowance)
}

// Allowance returns how many pods of a workload that has no PodDisruptionBudget may be moving
// at once: as many as its own rolling update takes down, and at least one. Pods is how many it has.
func Allowance(s *cluster.Snapshot, w v1.Workload, pods int) int {
	if w.Kind != cluster.KindDeployment && w.Kind != cluster.KindReplicaSet {
		return 1
	}
	share := intstr.FromString(defaultMaxUnavailable)
	if d := s.Deployments[types.NamespacedName{Namespace: w.Namespace, Name: w.Name}]; d != nil && w.Kind == cluster.KindDeployment {
		pods = drain.Replicas(d.Spec.Replicas)
		if update := d.Spec.Strategy.RollingUpdate; update != nil && update.MaxUnavailable != nil {
			share = *update.MaxUnavailable
		}
	}
	return max(1, v1.ShareOf(share, pods, false))
}

// allowanceUsed returns how much of its allowance the workload has spent. Pods that are starting or stopping
// for another cause count too, as they do in a rolling update. Pods that are sick do not.
func (t *Tracker) allowanceUsed(w *workload, timing health.Timing) int {
	p := t.progress(w, 0)
	inTransition := w.stopping + len(w.chosen)
	for _, r := range w.staying {
		if !t.isAvailable(w, r, 0) && t.isStarting(r, timing) {
			inTransition++
		}
	}
	desired := len(w.staying) + len(w.chosen)
	if w.replicasKnown {
		desired = w.replicas
	}
	return max(p.missing, min(desired-p.available, inTransition))
}

// surgeBlocker keeps a superseded pod until its successor is Ready. It returns nil for any other pod.
func (t *Tracker) surgeBlocker(p *cluster.Pod, n *cluster.Node) *drain.Blocker {
	supersession, superseded := cluster.SupersessionOf(p.Pod)
	if !superseded {
		return nil
	}
	w := t.workload(p.Workload())
	timing := t.timing(n)
	var waiting bool
	switch {
	case w.replicasKnown && w.replicas == 0:
		// No successor will come.
	case respectsAllowances(n.Departure()) && w.hasMoveFrom(n):
		waiting = t.progress(w, timing.Settling).missing > 0
	default:
		// A node that cannot stay waits only for as long as a pod may take to start.
		waiting = readySince(w.staying).IsZero() && t.waitUntil(supersession.At.Add(timing.ReadyTimeout))
	}
	if !waiting {
		return nil
	}
	return drain.Blockerf(BlockedByAllowance, "the successor of pod %s is not Ready", p.Key())
}

// closeNodesForSuccessor asks for the nodes to be closed on which the pod's successor must not land. It returns a blocker until they are.
func (t *Tracker) closeNodesForSuccessor(p *cluster.Pod, n *cluster.Node) *drain.Blocker {
	var nodes []*cluster.Node
	if drain.ToleratesByName(p.Pod) {
		nodes = append(nodes, n)
	}
	for _, m := range t.failedMoves.Avoiding(p) {
		nodes = append(nodes, t.blamedNodes(m.FailedMove)...)
	}
	t.toClose.Insert(nodes...)
	if allClosed(nodes) {
		return nil
	}
	return drain.Blockerf(BlockedByAllowance, "nodes are being closed to the successor of pod %s", p.Key())
}

// Blocker returns what, in the state of its workload, keeps a pod from being moved at all, or nil.
func (t *Tracker) Blocker(p *cluster.Pod) *drain.Blocker {
	if !p.Ready() || p.Terminating() || !Tracked(p) {
		return nil
	}
	if b := t.failedMoveBlocker(p); b != nil {
		return b
	}
	if failed := t.failedLowerOrdinal(p); failed != nil {
		return drain.Blockerf(BlockedByOrder, "%s would not create pod %s again while pod %s is not Ready", p.Workload(), p.Name, failed.Name)
	}
	return nil
}

// failedLowerOrdinal returns a failed pod that an ordered StatefulSet waits for before it creates this one, or nil.
func (t *Tracker) failedLowerOrdinal(p *cluster.Pod) *cluster.Pod {
	if p.Workload().Kind != cluster.KindStatefulSet {
		return nil
	}
	w := t.workload(p.Workload())
	// During a move the failed pod may be a successor. That move is taken back, so the failure does not last.
	if !w.ordered || len(w.moves) > 0 {
		return nil
	}
	for _, other := range w.staying {
		if ordinal(other.Pod) < ordinal(p) && t.hasFailed(other, t.timing(other.node), time.Time{}) {
			return other.Pod
		}
	}
	return nil
}

// failedMoveBlocker keeps a workload that has not recovered from a failed move. It also keeps one that has failed on two
// individual nodes of a pool's target revision, since nothing tells those nodes from the next one to be launched.
func (t *Tracker) failedMoveBlocker(p *cluster.Pod) *drain.Blocker {
	blamedNodes := 0
	for _, m := range t.failedMoves[p.Workload()] {
		if m.Open() {
			return drain.Blockerf(BlockedByFailedMove, "%s has not recovered from its last move: %s", m.Workload, m.Message)
		}
		if m.Node != "" && m.Version == p.Version() && m.Revision == t.snapshot.Pool(m.Pool).Status.Rollout.TargetRevision {
			blamedNodes++
		}
		if blamedNodes > 1 {
			return drain.Blockerf(BlockedByFailedMove, "%s has failed on two nodes that it was moved to: %s; `tenon rollout retry %s` tries again", m.Workload, m.Message, m.Pool)
		}
	}
	return nil
}

// CameBackBlocker returns a blocker for a pod that was scheduled back to the draining node, and must not end with its instance:
// a PodDisruptionBudget selects it, or it is the successor of a single replica. Evicting it again would change nothing.
func (t *Tracker) CameBackBlocker(n *cluster.Node, budgets *drain.Budgets) *drain.Blocker {
	for _, p := range n.Pods {
		if !p.Movable() || !cameBack(replica{p, n}) {
			continue
		}
		succeedsSingle := slices.ContainsFunc(n.Pods, func(old *cluster.Pod) bool { return drain.Superseded(old.Pod) && old.Workload() == p.Workload() })
		if succeedsSingle || len(budgets.Matching(p.Pod)) > 0 {
			return drain.Blockerf(BlockedByReturn, "pod %s tolerates every taint, and was scheduled back to the node; "+
				"narrow its tolerations, or set the pool's terminationGracePeriod", p.Key())
		}
	}
	return nil
}

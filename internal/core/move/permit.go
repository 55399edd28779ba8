package move

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/health"
)

// The kinds of drain.Obstacle that this package adds.
const (
	// HeldByAllowance: other pods of the workload are on the move. It passes by itself, as the others do not.
	HeldByAllowance = "Allowance"
	// HeldByOrder: a StatefulSet would not create the pod again.
	HeldByOrder = "StatefulSetOrder"
	// HeldByFailedMove: an earlier move of the workload failed.
	HeldByFailedMove = "FailedMove"
)

// Permit says which of the pods whose turn it is may go now.
type Permit struct {
	Evict []*cluster.Pod
	// Surge lists the single replicas that are to get their successors, and are evicted once those are Ready.
	Surge []*cluster.Pod
	// Refused lists the pods that a PodDisruptionBudget keeps, and Held those that wait for their workloads.
	Refused, Blocked []drain.BlockedPod
}

// NoRoomFunc reports whether no other node, and no launch, has room for a pod, or will have.
type NoRoomFunc func(*cluster.Pod) bool

// Permit narrows a step of the node's drain to what the workloads allow. What it lets go is not
// offered to the nodes that are asked about later, so ask in the order in which they should finish.
func (s *Tracker) Permit(n *cluster.Node, d drain.Drain, step drain.Step, stranded NoRoomFunc) Permit {
	var permit Permit
	ask := func(pod *corev1.Pod, refusal *drain.BlockedPod) {
		p := n.Pods[slices.IndexFunc(n.Pods, func(p *cluster.Pod) bool { return p.Pod == pod })]
		surge := s.surges(p, n, d, stranded)
		// The budget of a single replica refuses until the successor is Ready, and that wait is the one to report.
		if refusal != nil && !surge && s.awaitSuccessor(p, n) == nil {
			permit.Refused = append(permit.Refused, *refusal)
			return
		}
		switch o := s.admit(p, n, d, stranded); {
		case o != nil:
			permit.Blocked = append(permit.Blocked, drain.BlockedPod{Pod: pod, Blocker: *o})
		case surge:
			permit.Surge = append(permit.Surge, p)
		default:
			permit.Evict = append(permit.Evict, p)
		}
	}
	for _, pod := range step.Evict {
		ask(pod, nil)
	}
	for i := range step.Refused {
		ask(step.Refused[i].Pod, &step.Refused[i])
	}
	return permit
}

// surges reports whether the pod is to get its successor first. Where that could not run, nothing is gained by it.
func (s *Tracker) surges(p *cluster.Pod, n *cluster.Node, d drain.Drain, stranded NoRoomFunc) bool {
	departure := departureOf(n)
	if !d.MaySurge(p.Pod) || departure.Reason == v1.ReasonTeardown || departure.DrainFirst {
		return false
	}
	return s.guards(p, n, stranded) || !stranded(p)
}

// guards reports whether the pod's workload has a say in when it leaves. Deleting a pool
// whose pods no other can take is asking for them to stop.
func (s *Tracker) guards(p *cluster.Pod, n *cluster.Node, stranded NoRoomFunc) bool {
	d := departureOf(n)
	if !handsOver(d) || !Tracked(p) {
		return false
	}
	deliberate := d.Reason == v1.ReasonPoolDeleted && s.snapshot.Pool(n.Pool()) != nil && len(s.failed.Avoiding(p)) == 0
	return !deliberate || !stranded(p)
}

// admit returns what the pod has to wait for, or else counts it as going.
func (s *Tracker) admit(p *cluster.Pod, n *cluster.Node, d drain.Drain, stranded NoRoomFunc) *drain.Blocker {
	if p.Daemon() {
		// They stay for as long as the node may have to take its pods back.
		if w, awaited := s.AwaitedWorkload(n); awaited {
			return awaiting(w)
		}
		return nil
	}
	if drain.Superseded(p.Pod) {
		return s.awaitSuccessor(p, n)
	}
	if !s.guards(p, n, stranded) {
		return nil
	}
	if !p.Ready() {
		return s.awaitStart(p, n)
	}
	chosen := isChosen(movesOf(n), p)
	if o := s.Blocker(p); o != nil && !chosen {
		return o
	}
	if o := cmp.Or(s.awaitLowerOrdinals(p), s.awaitProbation(p)); o != nil {
		return o
	}
	if !chosen {
		w := s.workload(p.Workload())
		if o := s.wait(w, p, n, d); o != nil {
			return o
		}
		w.permitted++
	}
	return s.closeNodesFor(p, n)
}

// awaitStart gives a pod that is starting its time. Evicted now, nothing would tell whether its successor ought to turn Ready.
// A sick one goes at once, since its workload loses nothing by that.
func (s *Tracker) awaitStart(p *cluster.Pod, n *cluster.Node) *drain.Blocker {
	if health.HasBeenReady(p.Pod) || !s.isStarting(placed{p, n}, s.timing(n)) {
		return nil
	}
	return &drain.Blocker{Kind: HeldByAllowance, Message: fmt.Sprintf("pod %s is starting", p.Key())}
}

// awaitProbation holds the rest of a workload while its first pods try a canary.
func (s *Tracker) awaitProbation(p *cluster.Pod) *drain.Blocker {
	w := s.workload(p.Workload())
	for _, other := range w.pods {
		if other.Ready() && s.onProbation(w, other) {
			return &drain.Blocker{Kind: HeldByAllowance, Message: fmt.Sprintf("%s is being tried on the canary %s first", w.Workload, other.node.Name())}
		}
	}
	return nil
}

// awaitLowerOrdinals holds a pod that an ordered StatefulSet would not create again at once. One that is missing is not Ready either.
func (s *Tracker) awaitLowerOrdinals(p *cluster.Pod) *drain.Blocker {
	w := s.workload(p.Workload())
	if !w.ordered {
		return nil
	}
	missing := ordinal(p) - w.firstOrdinal
	for _, other := range slices.Concat(w.pods, w.chosen) {
		if ordinal(other.Pod) < ordinal(p) && other.Ready() {
			missing--
		}
	}
	if missing <= 0 {
		return nil
	}
	return &drain.Blocker{Kind: HeldByAllowance, Message: fmt.Sprintf("pod %s waits for the pods of lower ordinals to be Ready", p.Key())}
}

// wait returns what keeps a Ready pod from going within its workload's allowance now, or nil.
func (s *Tracker) wait(w *workload, p *cluster.Pod, n *cluster.Node, d drain.Drain) *drain.Blocker {
	if len(d.Budgets.Matching(p.Pod)) > 0 {
		return nil
	}
	// No successor can start before a node that drains first has gone, so its pods go together.
	begun := slices.ContainsFunc(w.moves, func(m departing) bool { return m.node == n })
	if departureOf(n).DrainFirst && begun {
		return nil
	}
	allowance := Allowance(s.snapshot, w.Workload, len(w.pods)+len(w.chosen))
	if s.used(w, s.timing(n))+w.permitted < allowance {
		return nil
	}
	return &drain.Blocker{Kind: HeldByAllowance, Message: fmt.Sprintf("%s may be short of %d, and waits for its other pods to be Ready", w.Workload, allowance)}
}

// awaitSuccessor returns nil unless the pod is superseded and its successor is not Ready yet.
// A node that cannot stay waits only as long as that may take.
func (s *Tracker) awaitSuccessor(p *cluster.Pod, n *cluster.Node) *drain.Blocker {
	supersession, superseded := cluster.SupersessionOf(p.Pod)
	if !superseded {
		return nil
	}
	w, timing := s.workload(p.Workload()), s.timing(n)
	if w.declared && w.replicas == 0 {
		return nil
	}
	if handsOver(departureOf(n)) && slices.ContainsFunc(w.moves, func(m departing) bool { return m.node == n }) {
		if s.debt(w, timing.Settling).owed == 0 {
			return nil
		}
	} else if !wellSince(w.pods).IsZero() || !s.before(supersession.At.Add(timing.ReadyTimeout)) {
		return nil
	}
	return &drain.Blocker{Kind: HeldByAllowance, Message: fmt.Sprintf("the successor of pod %s is not Ready", p.Key())}
}

func awaiting(w v1.Workload) *drain.Blocker {
	return &drain.Blocker{Kind: HeldByAllowance, Message: AwaitedMessage(w)}
}

// AwaitedMessage says that a node is kept for the workload's sake.
func AwaitedMessage(w v1.Workload) string {
	return "the new pods of " + w.String() + " are not Ready yet, or not for long enough"
}

// closeNodesFor has the nodes closed on which the pod's successor must not land, and waits until they are.
func (s *Tracker) closeNodesFor(p *cluster.Pod, n *cluster.Node) *drain.Blocker {
	closed := true
	if drain.ToleratesByName(p.Pod) {
		closed = s.close(n)
	}
	for _, m := range s.failed.Avoiding(p) {
		closed = s.closeBlamed(m.FailedMove) && closed
	}
	if closed {
		return nil
	}
	return &drain.Blocker{Kind: HeldByAllowance, Message: fmt.Sprintf("nodes are being closed to the successor of pod %s", p.Key())}
}

// Blocker returns what, in the state of its workload, keeps a pod from being moved at all, or nil.
func (s *Tracker) Blocker(p *cluster.Pod) *drain.Blocker {
	if !p.Ready() || p.Terminating() || !Tracked(p) {
		return nil
	}
	if o := s.failedMoveObstacle(p); o != nil {
		return o
	}
	if first := s.sickLowerOrdinal(p); first != nil {
		return &drain.Blocker{Kind: HeldByOrder, Message: fmt.Sprintf(
			"%s would not create pod %s again while pod %s is not Ready", p.Workload(), p.Name, first.Name)}
	}
	return nil
}

// sickLowerOrdinal returns a failed pod that an ordered StatefulSet waits for before it creates this one, or nil.
func (s *Tracker) sickLowerOrdinal(p *cluster.Pod) *cluster.Pod {
	if p.Workload().Kind != cluster.KindStatefulSet {
		return nil
	}
	w := s.workload(p.Workload())
	// A successor that fails is taken back, and so passes.
	if !w.ordered || len(w.moves) > 0 {
		return nil
	}
	for _, other := range w.pods {
		if ordinal(other.Pod) < ordinal(p) && s.healthOf(other, s.timing(other.node), time.Time{}).State == health.Failed {
			return other.Pod
		}
	}
	return nil
}

// failedMoveObstacle also stops at a second failure on single nodes of today's revision. Nothing tells them from the next one.
func (s *Tracker) failedMoveObstacle(p *cluster.Pod) *drain.Blocker {
	single := 0
	for _, m := range s.failed[p.Workload()] {
		if m.Open() {
			return &drain.Blocker{Kind: HeldByFailedMove, Message: fmt.Sprintf("%s has not recovered from its last move: %s", m.Workload, m.Message)}
		}
		if m.Node != "" && m.Version == p.Version() && m.Revision == s.snapshot.Pool(m.Pool).Status.Rollout.TargetRevision {
			single++
		}
		if single > 1 {
			return &drain.Blocker{Kind: HeldByFailedMove, Message: fmt.Sprintf(
				"%s has failed on two nodes that it was moved to: %s; `tenon rollout retry %s` tries again", m.Workload, m.Message, m.Pool)}
		}
	}
	return nil
}

func ordinal(p *cluster.Pod) int {
	n, _ := strconv.Atoi(p.Name[strings.LastIndex(p.Name, "-")+1:])
	return n
}

// Record returns the node's moves as they stand once the pods have been chosen to go, less those
// that are done. It must be stored before any of the pods is touched.
func (s *Tracker) Record(n *cluster.Node, going []*cluster.Pod, stranded NoRoomFunc) []v1.Move {
	var moves []v1.Move
	stamp := metav1.NewTime(s.now.Truncate(time.Second))
	for _, m := range movesOf(n) {
		w := s.workload(m.Workload)
		hasChosen := slices.ContainsFunc(w.chosen, func(p placed) bool { return p.node == n })
		if !hasChosen && s.done(w, n) {
			continue
		}
		m = *m.DeepCopy()
		// The time for a successor to be created counts from when the old pod has gone, which can take hours.
		if w.oldPodsRemain() && !s.before(m.LastPodAt.Add(s.timing(n).ReadyTimeout/2)) {
			m.Ready = int32(w.atMost(m.Ready + w.recovered(w.movesBegan(), m.LastPodAt.Time)))
			m.LastPodAt = stamp
		}
		moves = append(moves, m)
	}
	for _, p := range going {
		if drain.Superseded(p.Pod) || !p.Ready() || !s.guards(p, n, stranded) {
			continue
		}
		i := slices.IndexFunc(moves, func(m v1.Move) bool { return m.Workload == p.Workload() })
		if i < 0 {
			i = len(moves)
			moves = append(moves, v1.Move{Workload: p.Workload(), StartedAt: stamp})
		}
		m := &moves[i]
		ready := int32(s.baseline(s.workload(m.Workload), n))
		if slices.Contains(m.Pods, p.UID) {
			// Sick pods may have recovered while its eviction was refused.
			m.Ready = max(m.Ready, ready)
			continue
		}
		m.Pods = append(slices.DeleteFunc(m.Pods, func(uid types.UID) bool { return !runs(n, uid) }), p.UID)
		m.Ready = ready
		m.LastPodAt = stamp
	}
	return moves
}

func runs(n *cluster.Node, uid types.UID) bool {
	return slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool { return p.UID == uid })
}

// baseline returns how many Ready pods the workload would have without Tenon's moves. In a pool at
// its limit, replicas that were waiting take the replacement's room, and stand in for the successors.
func (s *Tracker) baseline(w *workload, n *cluster.Node) int {
	d, departure := s.debt(w, 0), departureOf(n)
	serving := 0
	for _, p := range w.chosen {
		if p.Ready() && !drain.Superseded(p.Pod.Pod) {
			serving++
		}
	}
	ready := d.available + max(d.owed, serving)
	poolGrows := slices.ContainsFunc(s.snapshot.NodesOf(n.Pool()), s.startsForPendingPods)
	for _, p := range w.pods {
		onReplacement := p.node != nil && p.node.Claim != nil && slices.Contains(departure.Replacements, p.node.Claim.Name)
		waited := p.CreationTimestamp.Before(&departure.StartedAt)
		switch available := s.available(w, p, 0); {
		case available && onReplacement && waited && !poolGrows:
			ready--
		case !available && p.Ready() && p.node == n && !cameBack(p):
			ready++ // It serves, though not yet for minReadySeconds.
		}
	}
	return ready
}

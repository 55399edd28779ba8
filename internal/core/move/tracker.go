package move

import (
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// Tracker follows the workloads of one snapshot, and their moves. It is not safe for concurrent use.
type Tracker struct {
	snapshot    *cluster.Snapshot
	now         time.Time
	failedMoves cluster.FailedMoves
	// workloads is built on first use, since that takes a walk through every pod.
	workloads map[v1.Workload]*workload
	// nodesStarting is true while a node is on its way for pending pods.
	nodesStarting bool
	// done caches isDone, which one pass asks several times for each leaving node.
	done map[moveKey]bool
	// toClose holds the nodes that Permit and PodsToDelete need closed.
	toClose   sets.Set[*cluster.Node]
	nextCheck time.Time
}

type moveKey struct {
	workload *workload
	from     *cluster.Node
}

// NewTracker starts from the snapshot.
func NewTracker(s *cluster.Snapshot, now time.Time) *Tracker {
	return &Tracker{snapshot: s, now: now, failedMoves: s.FailedMoves(), done: map[moveKey]bool{}, toClose: sets.New[*cluster.Node]()}
}

// NextCheck returns when time alone changes one of the answers given so far, or zero.
func (t *Tracker) NextCheck() time.Time { return t.nextCheck }

// waitUntil returns true if the time is still to come, and then also has NextCheck come no later than it.
// Every deadline in this package goes through here, so that none passes unnoticed.
func (t *Tracker) waitUntil(deadline time.Time) (waiting bool) {
	if !t.now.Before(deadline) {
		return false
	}
	t.nextCheck = timeutil.Earlier(t.nextCheck, deadline)
	return true
}

// replica is a pod of a workload, with its node. That is nil while it has none.
type replica struct {
	*cluster.Pod
	node *cluster.Node
}

func (r replica) readinessChangedAt() time.Time { return health.ReadinessChangedAt(r.Pod.Pod) }

// nodeMove is a move with the node that its pods leave.
type nodeMove struct {
	*v1.Move
	from *cluster.Node
	// reversible is true if that node is kept, and so could take the pods back.
	reversible bool
}

type workload struct {
	name v1.Workload
	// staying pods are not leaving, as far as is known. Chosen ones are about to be evicted, and stopping counts those that are terminating.
	staying, chosen []replica
	stopping        int
	moves           []nodeMove
	// permitted counts the pods that Permit has let leave on this snapshot.
	permitted int

	// exists is true if its Deployment or StatefulSet is in the snapshot.
	exists        bool
	replicasKnown bool
	replicas      int
	minReady      time.Duration
	// An ordered StatefulSet creates no pod while one of a lower ordinal is not Ready.
	ordered      bool
	firstOrdinal int
}

// running returns the pods that have not begun to stop.
func (w *workload) running() []replica { return slices.Concat(w.staying, w.chosen) }

func (w *workload) hasMoveFrom(n *cluster.Node) bool {
	return slices.ContainsFunc(w.moves, func(m nodeMove) bool { return m.from == n })
}

// capToReplicas lowers a recorded number of Ready pods to what the workload has been scaled down to since.
func (w *workload) capToReplicas(ready int32) int {
	if w.replicasKnown {
		return min(int(ready), w.replicas)
	}
	return int(ready)
}

// scaledAway reports whether the pod is beyond its StatefulSet's last ordinal, and so about to stop.
func (w *workload) scaledAway(p *cluster.Pod) bool {
	return w.name.Kind == cluster.KindStatefulSet && w.exists && ordinal(p) >= w.firstOrdinal+w.replicas
}

func ordinal(p *cluster.Pod) int {
	n, _ := strconv.Atoi(p.Name[strings.LastIndex(p.Name, "-")+1:])
	return n
}

// Tracked reports whether a successor is expected for the pod, and waited for. That leaves out pods that run to
// completion, have no controller, are tied to their node, or are annotated to allow eviction.
func Tracked(p *cluster.Pod) bool {
	return drain.Recreated(p.Pod) && !drain.RunsToCompletion(p.Pod) && !p.Daemon() && !p.Static() && !p.CreatedOnNode() && !drain.AllowsEviction(p.Pod)
}

func (t *Tracker) workload(name v1.Workload) *workload {
	if t.workloads == nil {
		t.indexWorkloads()
	}
	w := t.workloads[name]
	if w == nil {
		w = &workload{name: name}
		t.readSpec(w)
		t.workloads[name] = w
	}
	return w
}

func (t *Tracker) indexWorkloads() {
	t.workloads = map[v1.Workload]*workload{}
	for _, n := range t.snapshot.Nodes {
		t.indexNode(n)
	}
	for _, p := range t.snapshot.Pending {
		if Tracked(p) {
			w := t.workload(p.Workload())
			w.staying = append(w.staying, replica{Pod: p})
		}
	}
	// What a missing object means depends on the pods, which are only known at this point.
	for _, w := range t.workloads {
		t.readSpec(w)
	}
}

func (t *Tracker) indexNode(n *cluster.Node) {
	t.nodesStarting = t.nodesStarting || t.startsForPendingPods(n)
	for _, m := range allMovesOf(n) {
		w := t.workload(m.Workload)
		w.moves = append(w.moves, m)
	}
	for _, p := range n.Pods {
		if !Tracked(p) {
			continue
		}
		w := t.workload(p.Workload())
		surged := n.Leaving() && drain.Superseded(p.Pod)
		switch {
		case p.Terminating() || w.scaledAway(p):
			w.stopping++
		case n.Terminating() || isChosen(p, n) || surged:
			w.chosen = append(w.chosen, replica{p, n})
		default:
			w.staying = append(w.staying, replica{p, n})
		}
	}
}

// startsForPendingPods reports whether the node is starting and will be open to pending pods.
// A replacement whose predecessor has not begun to drain is held for that node's pods.
func (t *Tracker) startsForPendingPods(n *cluster.Node) bool {
	if n.Claim == nil || n.Initialized() || n.Leaving() {
		return false
	}
	return !slices.ContainsFunc(n.Claim.Spec.Replaces, func(name string) bool {
		old := t.snapshot.Node(name)
		if old == nil {
			return false
		}
		// A predecessor without a claim is Karpenter's, and is waiting to be drained.
		return old.Claim == nil || old.Departure().Tentative()
	})
}

// readSpec copies what the workload's Deployment or StatefulSet says.
func (t *Tracker) readSpec(w *workload) {
	kind := w.name.Kind
	key := types.NamespacedName{Namespace: w.name.Namespace, Name: w.name.Name}
	deployment := t.snapshot.Deployments[key]
	statefulSet := t.snapshot.StatefulSets[key]
	switch {
	case kind == cluster.KindDeployment && deployment != nil:
		w.exists = true
		w.replicasKnown = true
		w.replicas = drain.Replicas(deployment.Spec.Replicas)
		w.minReady = time.Duration(deployment.Spec.MinReadySeconds) * time.Second
	case kind == cluster.KindStatefulSet && statefulSet != nil:
		w.exists = true
		w.replicasKnown = true
		w.replicas = drain.Replicas(statefulSet.Spec.Replicas)
		w.minReady = time.Duration(statefulSet.Spec.MinReadySeconds) * time.Second
		w.ordered = statefulSet.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
		w.firstOrdinal = int(ptr.Deref(statefulSet.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	case kind == cluster.KindDeployment || kind == cluster.KindStatefulSet:
		// If it has pods, the cache may only be late with its object. If it has none, it was deleted and wants 0 replicas.
		w.replicasKnown = len(w.staying) == 0
	}
}

// timing returns that of the node's pool, or the default if there is no such node or pool.
func (t *Tracker) timing(n *cluster.Node) health.Timing {
	if n != nil {
		if pool := t.snapshot.Pool(n.Pool()); pool != nil {
			return health.TimingOf(&pool.Spec.Rollout)
		}
	}
	return health.TimingOf(&v1.Rollout{})
}

// respectsAllowances reports whether the departure paces its evictions by workload. An empty node has no pods that need that.
func respectsAllowances(d *v1.Departure) bool {
	return d != nil && d.Reason.Voluntary() && d.Reason != v1.ReasonEmpty
}

// waitsForSuccessors reports whether the node is kept until its pods' successors are Ready.
// One that drains first cannot be, since its replacement is launched only once it has gone.
func waitsForSuccessors(d *v1.Departure) bool {
	return respectsAllowances(d) && !d.DrainFirst && d.Phase == v1.PhaseDraining
}

func movesOf(n *cluster.Node) []v1.Move {
	if d := n.Departure(); d != nil {
		return d.Moves
	}
	return nil
}

func abandonedMovesOf(n *cluster.Node) []v1.Move {
	if n.Claim == nil || n.Claim.Status.Abandoned == nil {
		return nil
	}
	return n.Claim.Status.Abandoned.Moves
}

// allMovesOf also returns the moves of a departure that was called off, whose successors are still followed.
func allMovesOf(n *cluster.Node) []nodeMove {
	var all []nodeMove
	moves := movesOf(n)
	for i := range moves {
		all = append(all, nodeMove{Move: &moves[i], from: n, reversible: waitsForSuccessors(n.Departure())})
	}
	abandoned := abandonedMovesOf(n)
	for i := range abandoned {
		all = append(all, nodeMove{Move: &abandoned[i], from: n, reversible: true})
	}
	return all
}

// isChosen reports whether one of the node's moves already names the pod.
func isChosen(p *cluster.Pod, n *cluster.Node) bool {
	return slices.ContainsFunc(movesOf(n), func(m v1.Move) bool { return slices.Contains(m.Pods, p.UID) })
}

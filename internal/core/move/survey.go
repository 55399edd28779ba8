package move

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// Tracker is the workloads of one snapshot, with the moves that are under way. It is not safe for concurrent use.
type Tracker struct {
	snapshot *cluster.Snapshot
	now      time.Time
	failed   cluster.FailedMoves
	// workloads is built on first use, since it takes a walk through every pod.
	workloads map[v1.Workload]*workload
	// launching is true while a node is on its way for pods that have none.
	launching bool
	// toClose holds the nodes that Permit and Repair need closed.
	toClose sets.Set[*cluster.Node]
	next    time.Time
}

// NewTracker starts from the snapshot.
func NewTracker(s *cluster.Snapshot, now time.Time) *Tracker {
	return &Tracker{snapshot: s, now: now, failed: s.FailedMoves(), toClose: sets.New[*cluster.Node]()}
}

// NextCheck returns when time alone changes one of the answers given so far, or zero.
func (s *Tracker) NextCheck() time.Time { return s.next }

// before reports whether the time is still to come, and if so makes it a NextCheck.
func (s *Tracker) before(t time.Time) bool {
	if s.now.Before(t) {
		s.next = timeutil.Earlier(s.next, t)
	}
	return s.now.Before(t)
}

// placed is a pod with its node, which is nil while it has none.
type placed struct {
	*cluster.Pod
	node *cluster.Node
}

// departing is a move with the node that it leaves.
type departing struct {
	*v1.Move
	node *cluster.Node
	// checked is true if the node is there to take the pods back.
	checked bool
}

type workload struct {
	v1.Workload
	// pods are staying, as far as is known. Chosen ones are about to stop, and stopping ones have begun to.
	pods, chosen []placed
	stopping     int
	moves        []departing
	// permitted counts the pods that Permit has let go on this snapshot.
	permitted int

	// exists is true if its own object is in the snapshot, and declared if replicas is known.
	exists, declared bool
	replicas         int
	minReady         time.Duration
	// ordered workloads create no pod while one of a lower ordinal is not Ready.
	ordered      bool
	firstOrdinal int
}

// atMost lowers a number of Ready pods to what the workload has been scaled down to since.
func (w *workload) atMost(ready int32) int {
	if w.declared {
		return min(int(ready), w.replicas)
	}
	return int(ready)
}

// scaledAway reports whether the pod is beyond its StatefulSet's last ordinal, and so about to stop.
func (w *workload) scaledAway(p *cluster.Pod) bool {
	return w.Kind == cluster.KindStatefulSet && w.exists && ordinal(p) >= w.firstOrdinal+w.replicas
}

// Tracked reports whether a successor is expected for the pod, and waited for. Pods that run to
// completion, those without a controller, those that were created on their node, and those annotated to hold no node are not.
func Tracked(p *cluster.Pod) bool {
	return drain.Recreated(p.Pod) && !drain.RunsToCompletion(p.Pod) && !p.Daemon() && !p.Static() && !p.CreatedOnNode() && !drain.AllowsEviction(p.Pod)
}

func (s *Tracker) workload(name v1.Workload) *workload {
	if s.workloads == nil {
		s.index()
	}
	w := s.workloads[name]
	if w == nil {
		w = &workload{Workload: name}
		s.declare(w)
		s.workloads[name] = w
	}
	return w
}

func (s *Tracker) index() {
	s.workloads = map[v1.Workload]*workload{}
	for _, n := range s.snapshot.Nodes {
		s.indexNode(n)
	}
	for _, p := range s.snapshot.Pending {
		if Tracked(p) {
			w := s.workload(p.Workload())
			w.pods = append(w.pods, placed{Pod: p})
		}
	}
	for _, w := range s.workloads {
		s.declare(w)
	}
}

func (s *Tracker) indexNode(n *cluster.Node) {
	s.launching = s.launching || s.startsForPendingPods(n)
	moves := movesOf(n)
	for _, m := range allMovesOf(n) {
		w := s.workload(m.Workload)
		w.moves = append(w.moves, m)
	}
	ending := departureOf(n) != nil && departureOf(n).Phase == v1.PhaseTerminating
	for _, p := range n.Pods {
		if !Tracked(p) {
			continue
		}
		switch w := s.workload(p.Workload()); {
		case p.Terminating() || w.scaledAway(p):
			w.stopping++
		case ending || isChosen(moves, p) || n.Leaving() && drain.Superseded(p.Pod):
			w.chosen = append(w.chosen, placed{p, n})
		default:
			w.pods = append(w.pods, placed{p, n})
		}
	}
}

// startsForPendingPods leaves out a replacement whose predecessor is still there, since that is kept for its pods.
func (s *Tracker) startsForPendingPods(n *cluster.Node) bool {
	if n.Claim == nil || n.Initialized() || n.Leaving() {
		return false
	}
	return !slices.ContainsFunc(n.Claim.Spec.Replaces, func(name string) bool {
		old := s.snapshot.Node(name)
		// A predecessor without a claim is Karpenter's, and is waiting to be drained.
		return old != nil && (old.Claim == nil || old.Claim.Status.Departure.Tentative())
	})
}

// declare reads what the workload's own object says.
func (s *Tracker) declare(w *workload) {
	key := types.NamespacedName{Namespace: w.Namespace, Name: w.Name}
	deployment, statefulSet := s.snapshot.Deployments[key], s.snapshot.StatefulSets[key]
	switch {
	case w.Kind == cluster.KindDeployment && deployment != nil:
		w.exists, w.declared = true, true
		w.replicas = drain.Replicas(deployment.Spec.Replicas)
		w.minReady = time.Duration(deployment.Spec.MinReadySeconds) * time.Second
	case w.Kind == cluster.KindStatefulSet && statefulSet != nil:
		w.exists, w.declared = true, true
		w.replicas = drain.Replicas(statefulSet.Spec.Replicas)
		w.minReady = time.Duration(statefulSet.Spec.MinReadySeconds) * time.Second
		w.ordered = statefulSet.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
		w.firstOrdinal = int(ptr.Deref(statefulSet.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	case w.Kind == cluster.KindDeployment || w.Kind == cluster.KindStatefulSet:
		// With pods, its object may only be late in coming. Without, it was deleted and wants none.
		w.declared = len(w.pods) == 0
	}
}

// Allowance returns how many pods of a workload that has no PodDisruptionBudget may be on the move
// at once: as many as its own rolling update takes down, and at least one. Pods is how many it has.
func Allowance(s *cluster.Snapshot, w v1.Workload, pods int) int {
	if w.Kind != cluster.KindDeployment && w.Kind != cluster.KindReplicaSet {
		return 1
	}
	// Kubernetes' default for a Deployment stands in where there is no rolling update to go by.
	share := intstr.FromString("25%")
	if d := s.Deployments[types.NamespacedName{Namespace: w.Namespace, Name: w.Name}]; d != nil && w.Kind == cluster.KindDeployment {
		pods = drain.Replicas(d.Spec.Replicas)
		if update := d.Spec.Strategy.RollingUpdate; update != nil && update.MaxUnavailable != nil {
			share = *update.MaxUnavailable
		}
	}
	return max(1, v1.ShareOf(share, pods, false))
}

// timing returns that of the node's pool.
func (s *Tracker) timing(n *cluster.Node) health.Timing {
	if n != nil {
		if pool := s.snapshot.Pool(n.Pool()); pool != nil {
			return health.TimingOf(&pool.Spec.Rollout)
		}
	}
	return health.TimingOf(&v1.Rollout{})
}

func departureOf(n *cluster.Node) *v1.Departure {
	if n == nil || n.Claim == nil {
		return nil
	}
	return n.Claim.Status.Departure
}

func movesOf(n *cluster.Node) []v1.Move {
	if d := departureOf(n); d != nil {
		return d.Moves
	}
	return nil
}

// allMovesOf adds the moves of a departure that was called off. Their successors are followed all the same.
func allMovesOf(n *cluster.Node) []departing {
	var all []departing
	moves, abandoned := movesOf(n), abandonedMovesOf(n)
	for i := range moves {
		all = append(all, departing{&moves[i], n, waitsForSuccessors(departureOf(n))})
	}
	for i := range abandoned {
		all = append(all, departing{&abandoned[i], n, true})
	}
	return all
}

func abandonedMovesOf(n *cluster.Node) []v1.Move {
	if n.Claim == nil || n.Claim.Status.Abandoned == nil {
		return nil
	}
	return n.Claim.Status.Abandoned.Moves
}

func isChosen(moves []v1.Move, p *cluster.Pod) bool {
	return slices.ContainsFunc(moves, func(m v1.Move) bool { return slices.Contains(m.Pods, p.UID) })
}

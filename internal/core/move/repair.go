package move

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// FailedPod is a failed pod to delete, so that its controller starts another elsewhere.
type FailedPod struct {
	Pod  *cluster.Pod
	Node *cluster.Node
	// Why completes a sentence about the pod.
	Why string
}

// PodsToDelete returns the failed pods that may be deleted now: their old nodes are open again, those on which they
// fail are closed, and there is room. So may those on the nodes of a failed rollout, whatever holds those nodes.
func (s *Tracker) PodsToDelete(mayRollBack func(*cluster.Pool) bool) []FailedPod {
	var all []FailedPod
	for _, pool := range s.snapshot.Pools {
		timing := health.TimingOf(&pool.Spec.Rollout)
		for i := range pool.Status.FailedMoves {
			if m := &pool.Status.FailedMoves[i]; m.BlamesNodes() {
				all = append(all, s.repair(m, timing)...)
			}
		}
		for _, name := range pool.Status.Rollout.ClosedNodes {
			if n := s.snapshot.Node(name); n != nil && n.Node != nil {
				s.close(n)
			}
		}
		if len(pool.Status.Rollout.RejectedNodes) > 0 && mayRollBack(pool) {
			all = append(all, s.clearRejected(pool, timing)...)
		}
	}
	return all
}

func (s *Tracker) clearRejected(pool *cluster.Pool, timing health.Timing) []FailedPod {
	nodes := s.snapshot.NodesOf(pool.Name)
	if slices.ContainsFunc(nodes, s.snapshot.Reopening) {
		return nil
	}
	var all []FailedPod
	for _, n := range nodes {
		if n.Node == nil || !n.Cordoned() || !slices.Contains(pool.Status.Rollout.RejectedNodes, n.Claim.Name) {
			continue
		}
		for _, p := range n.Pods {
			// A pod that tolerates the cordon could come straight back, time after time.
			if Tracked(p) && p.Movable() && !p.ToleratesCordon() && s.healthOf(placed{p, n}, timing, time.Time{}).State == health.Failed {
				all = append(all, FailedPod{p, n, "its node is being rolled back"})
			}
		}
	}
	return all
}

func (s *Tracker) repair(m *v1.FailedMove, timing health.Timing) []FailedPod {
	w := s.workload(m.Workload)
	failed := s.toClear(w, m, timing)
	seekers := slices.Concat(failed, s.seekingNodes(w, m, timing))
	// A StatefulSet creates the successor only once the old pod is gone.
	awaited := w.stopping > 0 && len(w.pods) < w.replicas
	if !awaited && (len(seekers) == 0 || !scheduler.FitsElsewhere(s.snapshot, seekers[0].Pod, s.now)) {
		return nil
	}
	closed := s.closeBlamed(m)
	if !closed || slices.ContainsFunc(w.moves, func(move departing) bool { return s.CalledOff(move.node) != nil }) {
		return nil
	}
	var all []FailedPod
	for _, p := range failed {
		all = append(all, FailedPod{p.Pod, p.node, fmt.Sprintf("%s fails on %s", m.Workload, m.Nodes())})
	}
	return all
}

// toClear returns the pods to replace. Until the nodes are known to be to blame, those are the pods
// that the failed move names, and any that have landed there since. After that, they are all that fail there.
func (s *Tracker) toClear(w *workload, m *v1.FailedMove, timing health.Timing) []placed {
	there, elsewhere := sides(w, m)
	othersWellSince := wellSince(elsewhere)
	failsEverywhere := len(elsewhere) > 0 && othersWellSince.IsZero()
	cured := slices.ContainsFunc(elsewhere, func(p placed) bool { return p.Ready() && !p.CreationTimestamp.Before(&m.At) })
	return slices.DeleteFunc(there, func(p placed) bool {
		if m.State == v1.MoveTakingBack && slices.Contains(m.Pods, p.UID) {
			return p.Ready()
		}
		due := m.State == v1.MoveTakenBack && !failsEverywhere || m.State == v1.MoveTakingBack && (cured || !p.CreationTimestamp.Before(&m.At))
		return !due || s.healthOf(p, timing, othersWellSince).State != health.Failed
	})
}

// seekingNodes returns the pods that have no node, for as long as other pods may be kept waiting for their sake.
func (s *Tracker) seekingNodes(w *workload, m *v1.FailedMove, timing health.Timing) []placed {
	_, elsewhere := sides(w, m)
	return slices.DeleteFunc(elsewhere, func(p placed) bool { return p.node != nil || !s.before(p.CreationTimestamp.Add(timing.ReadyTimeout)) })
}

// closeBlamed has the nodes closed that the failed move names, and reports whether they are.
func (s *Tracker) closeBlamed(m *v1.FailedMove) (closed bool) {
	closed = true
	for _, n := range s.snapshot.Nodes {
		// A node that is starting needs its DaemonSets, which the taint would keep off.
		if n.Initialized() && n.BlamedBy(m) {
			closed = s.close(n) && closed
		}
	}
	return closed
}

func (s *Tracker) close(n *cluster.Node) (closed bool) {
	s.toClose.Insert(n)
	return cluster.HasTaint(n.Node, v1.TaintClosed)
}

// ToClose returns the nodes that must have v1.TaintClosed, for the sake of what Permit and Repair were asked.
func (s *Tracker) ToClose() sets.Set[*cluster.Node] { return s.toClose }

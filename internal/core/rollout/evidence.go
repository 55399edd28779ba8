package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/health"
)

// recentBakes is for how many bake times a finished pod counts as recent. A Job that ran so lately is likely to run again soon.
const recentBakes = 3

func (r *rollout) recentCutoff() time.Time {
	return r.now.Add(-recentBakes * r.bakeTime())
}

// finishedOn returns the pods that have ended on the node.
func (r *rollout) finishedOn(n *cluster.Node) []cluster.FinishedPod {
	if r.finished == nil {
		r.finished = map[string][]cluster.FinishedPod{}
		for _, p := range r.snapshot.Finished {
			r.finished[p.Node] = append(r.finished[p.Node], p)
		}
	}
	return r.finished[n.Name()]
}

// hasRunPods reports whether a pod is Ready on the node, or has succeeded there. DaemonSet pods do not count,
// since they run on many a node that breaks all other pods.
func (r *rollout) hasRunPods(n *cluster.Node) bool {
	return hasReadyPods(n) || slices.ContainsFunc(r.finishedOn(n), func(p cluster.FinishedPod) bool { return p.Outcome == cluster.Succeeded })
}

func (r *rollout) newNodesHaveRunPods() bool { return slices.ContainsFunc(r.newNodes, r.hasRunPods) }

// hasReadyPods reports whether the node has a Ready pod that a drain would move.
func hasReadyPods(n *cluster.Node) bool {
	return slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool { return p.Movable() && p.Ready() })
}

// isStarting reports whether the node, or a pod on it, is still starting.
func (r *rollout) isStarting(n *cluster.Node) bool {
	return !n.Initialized() || hasStartingPods(n, r.timing, r.now)
}

// hasStartingPods reports whether the node has a movable pod that has neither crashed nor failed so far.
func hasStartingPods(n *cluster.Node, timing health.Timing, now time.Time) bool {
	return slices.ContainsFunc(n.MovablePods(), func(p *cluster.Pod) bool {
		return !timing.Pod(p.Pod, now).Sick()
	})
}

// whyNoEvidence keeps a wave from passing while the pool has pods that the change could break, and none has run on a new node.
// A pool without such pods has nothing to lose, and nothing to wait for.
func (r *rollout) whyNoEvidence() string {
	if r.newNodesHaveRunPods() {
		return ""
	}
	recentJob := func(p cluster.FinishedPod) bool { return r.wasHealthy(p.Version) && p.At.After(r.recentCutoff()) }
	startsPods := func(n *cluster.Node) bool { return n.Initialized() && r.isStarting(n) }
	hasPods := slices.ContainsFunc(r.oldNodes, hasReadyPods) ||
		slices.ContainsFunc(r.snapshot.Finished, recentJob) ||
		slices.ContainsFunc(r.newNodes, startsPods)
	if !hasPods {
		return ""
	}
	return fmt.Sprintf("no pod has run on a new node yet; `tenon rollout promote %s` goes on without", r.pool.Name)
}

// recordRecentJobs records the Jobs that have lately succeeded on old nodes. Their next pods may be the first to try a new node.
func (r *rollout) recordRecentJobs() {
	if !r.gated() {
		return
	}
	s := r.status
	for _, n := range r.oldNodes {
		for _, p := range r.finishedOn(n) {
			if r.wasHealthy(p.Version) || p.Outcome != cluster.Succeeded || !p.At.After(r.recentCutoff()) || len(s.Workloads) >= maxWorkloads {
				continue
			}
			if s.Workloads == nil {
				s.Workloads = map[string]int32{}
			}
			s.Workloads[p.Version] = 0
		}
	}
}

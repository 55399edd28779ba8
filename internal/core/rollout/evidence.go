package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/health"
)

// recentBakes is for how many bake times a pod that has ended says that more of its kind are to come.
const recentBakes = 3

func (r *rollout) recentCutoff() time.Time {
	return r.Now.Add(-recentBakes * r.spec.BakeTime.Or(health.DefaultBakeTime))
}

// finishedOn returns the pods that have ended on the node.
func (r *rollout) finishedOn(n *cluster.Node) []cluster.FinishedPod {
	if r.finished == nil {
		r.finished = map[string][]cluster.FinishedPod{}
		for _, p := range r.Snapshot.Finished {
			r.finished[p.Node] = append(r.finished[p.Node], p)
		}
	}
	return r.finished[n.Name()]
}

// hasRunPods reports whether the node shows that pods can run on it. DaemonSets do not, since they run on many a node that breaks all else.
func (r *rollout) hasRunPods(n *cluster.Node) bool {
	return hasReadyPods(n) || slices.ContainsFunc(r.finishedOn(n), func(p cluster.FinishedPod) bool { return p.Outcome == cluster.Succeeded })
}

func hasReadyPods(n *cluster.Node) bool {
	return slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool { return p.Movable() && p.Ready() })
}

// whyNoEvidence keeps a wave from passing while the pool has pods at stake, and none has run on a new node.
// A pool without any has nothing to lose, and nothing to wait for.
func (r *rollout) whyNoEvidence() string {
	if slices.ContainsFunc(r.newNodes, r.hasRunPods) {
		return ""
	}
	ranLately := func(p cluster.FinishedPod) bool {
		return r.wasHealthy(p.Version) && p.At.After(r.recentCutoff())
	}
	atStake := slices.ContainsFunc(r.oldNodes, hasReadyPods) || slices.ContainsFunc(r.Snapshot.Finished, ranLately) ||
		slices.ContainsFunc(r.newNodes, func(n *cluster.Node) bool { return n.Initialized() && r.isStarting(n) })
	if !atStake {
		return ""
	}
	return fmt.Sprintf("no pod has run on a new node yet; `tenon rollout promote %s` goes on without", r.Pool.Name)
}

// recordRecentJobs remembers the Jobs that have lately run in the pool, whose next pods will be the first to try a new node.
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

package rollout

import (
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/move"
)

// A control is a pod that is started on a node of the stable revision, to tell a bad change from an application's own outage.

// canLaunchStable reports whether a node can be had that differs from the new ones as the old ones did.
func (r *rollout) canLaunchStable() bool {
	return r.changesLaunches() && r.status.StableUnusable == ""
}

// canRestartElsewhere reports whether deleting the pod would have it started again, on a node that can be told from its own.
func (r *rollout) canRestartElsewhere(p troubledPod) bool {
	return move.Tracked(p.Pod) && r.launchesLikeTarget(p.node.Claim.Spec.Revision)
}

// controlFoundNoRoom reports whether the pod has stayed where it fails, or has come back there, well after it was to be started elsewhere.
func (r *rollout) controlFoundNoRoom(p troubledPod) bool {
	return slices.ContainsFunc(r.result.Status.FailedMoves, func(m v1.FailedMove) bool {
		if m.State != v1.MoveTakingBack || m.Version != p.Version() || !p.node.BlamedBy(&m) || r.waitUntil(m.At.Add(r.timing.Toleration)) {
			return false
		}
		return slices.Contains(m.Pods, p.UID) || !p.CreationTimestamp.Before(&m.At) || r.controlIsReady(&m)
	})
}

// controlIsReady reports whether a pod that was started since the failure is Ready on an old node.
func (r *rollout) controlIsReady(m *v1.FailedMove) bool {
	ready := func(p *cluster.Pod) bool {
		return p.Ready() && !p.CreationTimestamp.Before(&m.At) && p.Version() == m.Version
	}
	return slices.ContainsFunc(r.oldNodes, func(n *cluster.Node) bool { return slices.ContainsFunc(n.Pods, ready) })
}

// controlFor returns the trial of the first pod on a node of the stable revision, if such a node can be had. The others follow once it is Ready there.
func (r *rollout) controlFor(pods []troubledPod, c comparison) []v1.FailedMove {
	if !r.canLaunchStable() {
		return nil
	}
	c.onNew.troubled = c.excused() + 1
	return r.takeBack(pods[:1], c)
}

// takeBack returns the failed move that has the pods started again away from the nodes like theirs, if they can be.
func (r *rollout) takeBack(pods []troubledPod, c comparison) []v1.FailedMove {
	first := pods[0]
	if r.isMoving(first.Workload()) || !r.canRestartElsewhere(first) {
		return nil
	}
	m := v1.FailedMove{
		Workload: first.Workload(), Version: first.Version(), State: v1.MoveTakingBack, Revision: first.node.Claim.Spec.Revision,
		Message: first.describe(), At: *r.stamp(),
	}
	for _, p := range pods {
		if p.node.BlamedBy(&m) {
			m.Pods = append(m.Pods, p.UID)
		}
	}
	m.Ready = int32(move.ReadyPods(r.Snapshot, m.Workload) + min(len(m.Pods), c.onNew.troubled-c.excused()))
	return []v1.FailedMove{m}
}

// maxAddedMoves bounds the failed moves that one verdict adds to the pool's status.
const maxAddedMoves = 50

func (r *rollout) addFailedMoves(trials []v1.FailedMove) {
	for _, m := range trials[:min(len(trials), maxAddedMoves)] {
		r.result.Status.FailedMoves = move.Add(r.result.Status.FailedMoves, m)
	}
}

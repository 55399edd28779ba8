package rollout

import (
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/move"
)

// A control is a pod that is started on a node of the stable revision, to tell a bad change from an application's own outage.

// canLaunchStable reports whether the stable revision can launch a node for a control, and that node would differ from the new ones.
func (r *rollout) canLaunchStable() bool {
	return r.changesLaunches() && r.status.StableUnusable == ""
}

// canRestartElsewhere reports whether the pod would be made again if it were deleted, and could then be kept off nodes like its own.
func (r *rollout) canRestartElsewhere(p troubledPod) bool {
	return move.Tracked(p.Pod) && r.launchesLikeTarget(p.node.Claim.Spec.Revision)
}

// controlFoundNoRoom reports whether a take-back of the pod's version has had the toleration time, and has left this pod on a new node.
func (r *rollout) controlFoundNoRoom(p troubledPod) bool {
	return slices.ContainsFunc(r.poolStatus.FailedMoves, func(m v1.FailedMove) bool {
		takesPodBack := m.State == v1.MoveTakingBack && m.Version == p.Version() && p.node.BlamedBy(&m)
		if !takesPodBack || r.waitUntil(m.At.Add(r.timing.Toleration)) {
			return false
		}
		neverLeft := slices.Contains(m.Pods, p.UID)
		cameBack := !p.CreationTimestamp.Before(&m.At)
		return neverLeft || cameBack || r.controlIsReady(&m)
	})
}

// controlIsReady reports whether a pod that was started since the failure is Ready on an old node.
func (r *rollout) controlIsReady(m *v1.FailedMove) bool {
	ready := func(p *cluster.Pod) bool {
		return p.Ready() && !p.CreationTimestamp.Before(&m.At) && p.Version() == m.Version
	}
	return slices.ContainsFunc(r.oldNodes, func(n *cluster.Node) bool { return slices.ContainsFunc(n.Pods, ready) })
}

// controlFor returns the failed move that starts the first of the pods on a node of the stable revision, if such a node
// can be had. The others follow once it is Ready there.
func (r *rollout) controlFor(pods []troubledPod) []v1.FailedMove {
	if !r.canLaunchStable() {
		return nil
	}
	return r.takeBack(pods[:1], 1)
}

// takeBack returns the failed move that starts the pods again away from nodes like theirs, or nil if that cannot be done.
// The move has recovered once up to mustRecover of them are Ready.
func (r *rollout) takeBack(pods []troubledPod, mustRecover int) []v1.FailedMove {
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
	m.Ready = int32(move.ReadyPods(r.snapshot, m.Workload) + min(len(m.Pods), mustRecover))
	return []v1.FailedMove{m}
}

// maxAddedMoves bounds the failed moves that one verdict adds to the pool's status.
const maxAddedMoves = 50

// addFailedMoves stores the moves in the pool's status, from where the termination controller carries them out.
func (r *rollout) addFailedMoves(moves []v1.FailedMove) {
	for _, m := range moves[:min(len(moves), maxAddedMoves)] {
		r.poolStatus.FailedMoves = move.AddFailedMove(r.poolStatus.FailedMoves, m)
	}
}

package rollout

import (
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/move"
)

// A control is a pod that is started on a node of the stable revision, to tell a bad change from an application's own outage.

// canLaunchStable reports whether a node can be had that differs from the new ones as the old ones did.
func (r *run) canLaunchStable() bool {
	return r.changesLaunches() && r.status.StableUnusable == ""
}

// mayTry reports whether deleting the pod would have it started again, on a node that can be told from its own.
func (r *run) mayTry(p troubledPod) bool {
	return move.Tracked(p.Pod) && r.likeTarget(p.node.Claim.Spec.Revision)
}

// findsNoRoom reports whether the pod has stayed where it fails, or has come back there, well after it was to be started elsewhere.
func (r *run) findsNoRoom(p troubledPod) bool {
	return slices.ContainsFunc(r.step.Status.FailedMoves, func(m v1.FailedMove) bool {
		if m.State != v1.MoveTakingBack || m.Version != p.Version() || !p.node.BlamedBy(&m) || r.before(m.At.Add(r.timing.Toleration)) {
			return false
		}
		return slices.Contains(m.Pods, p.UID) || !p.CreationTimestamp.Before(&m.At) || r.controlIsReady(&m)
	})
}

// controlIsReady reports whether a pod that was started since the failure is Ready on an old node.
func (r *run) controlIsReady(m *v1.FailedMove) bool {
	ready := func(p *cluster.Pod) bool {
		return p.Ready() && !p.CreationTimestamp.Before(&m.At) && p.Version() == m.Version
	}
	return slices.ContainsFunc(r.old, func(n *cluster.Node) bool { return slices.ContainsFunc(n.Pods, ready) })
}

// control returns the trial of the first pod on a node of the stable revision, if such a node can be had. The others follow once it is Ready there.
func (r *run) control(pods []troubledPod, c comparison) []v1.FailedMove {
	if !r.canLaunchStable() {
		return nil
	}
	c.onNew.troubled = c.excused() + 1
	return r.trial(pods[:1], c)
}

// trial returns the failed move that has the pods started again away from the nodes like theirs, if they can be.
func (r *run) trial(pods []troubledPod, c comparison) []v1.FailedMove {
	first := pods[0]
	if r.isMoving(first.Workload()) || !r.mayTry(first) {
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

// maxTrials bounds the failed moves that one verdict adds to the pool's status.
const maxTrials = 50

func (r *run) openTrials(trials []v1.FailedMove) {
	for _, m := range trials[:min(len(trials), maxTrials)] {
		r.step.Status.FailedMoves = move.Add(r.step.Status.FailedMoves, m)
	}
}

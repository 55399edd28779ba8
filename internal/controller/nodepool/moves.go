package nodepool

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/move"
)

// announceFailedMoves tells the pool and the workload of each failed move that is new, or has changed its state.
func (r *Reconciler) announceFailedMoves(s *cluster.Snapshot, before, after *v1.NodePool) {
	for _, m := range after.Status.FailedMoves {
		i := slices.IndexFunc(before.Status.FailedMoves, func(old v1.FailedMove) bool { return move.Same(&old, &m) && old.At.Equal(&m.At) })
		if i >= 0 && before.Status.FailedMoves[i].State == m.State {
			continue
		}
		if m.State == v1.MoveTakenBack {
			r.metrics.takenBack.WithLabelValues(after.Name).Inc()
		}
		reason, note := eventReason(m.State), move.Describe(&m, after.Name)
		r.log.Info(note, "nodepool", after.Name, "event", reason)
		r.Events.Eventf(after, nil, corev1.EventTypeWarning, reason, "Move", "%s", note)
		r.Events.Eventf(objectOf(s, m.Workload), nil, corev1.EventTypeWarning, reason, "Move", "%s", note)
	}
}

func eventReason(state v1.FailedMoveState) string {
	switch state {
	case v1.MoveTakingBack:
		return "MoveFailed"
	case v1.MoveTakenBack:
		return "MoveTakenBack"
	}
	return "MoveUnrecovered"
}

// objectOf returns what an event about the workload is put on. kubectl describe finds events by UID.
func objectOf(s *cluster.Snapshot, w v1.Workload) runtime.Object {
	key := types.NamespacedName{Namespace: w.Namespace, Name: w.Name}
	if d := s.Deployments[key]; d != nil && w.Kind == cluster.KindDeployment {
		return d
	}
	ref := &corev1.ObjectReference{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}
	for _, n := range s.Nodes {
		for _, p := range n.Pods {
			if owner := metav1.GetControllerOfNoCopy(p.Pod); owner != nil && p.Workload() == w && owner.Kind == w.Kind {
				ref.APIVersion, ref.UID = owner.APIVersion, owner.UID
			}
		}
	}
	return ref
}

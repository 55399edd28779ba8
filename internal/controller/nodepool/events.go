package nodepool

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/move"
)

// announceFailedMoves tells the pool and the workload of each failed move that is new, or has changed its state.
func (r *Reconciler) announceFailedMoves(s *cluster.Snapshot, before, after *v1.NodePool) {
	for _, m := range after.Status.FailedMoves {
		i := slices.IndexFunc(before.Status.FailedMoves, func(old v1.FailedMove) bool { return move.SameFailedMove(&old, &m) && old.At.Equal(&m.At) })
		if i >= 0 && before.Status.FailedMoves[i].State == m.State {
			continue
		}
		if m.State == v1.MoveTakenBack {
			r.metrics.takenBack.WithLabelValues(after.Name).Inc()
		}
		reason, note := eventReason(m.State), move.Describe(&m, after.Name)
		r.log.Error(nil, note, "nodepool", after.Name, "event", reason)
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

// announce records the events of a status that has just been stored.
func (r *Reconciler) announce(before, after *v1.NodePool, notices []v1.RolloutNotice) {
	event := func(kind, reason, message string) {
		r.Events.Eventf(after, nil, kind, reason, "Reconcile", "%s", message)
	}
	for _, notice := range notices {
		kind := corev1.EventTypeNormal
		if notice.Event == v1.RolloutFailed {
			kind = corev1.EventTypeWarning
		}
		event(kind, string(notice.Event), notice.Message)
		r.metrics.events.WithLabelValues(after.Name, string(notice.Event)).Inc()
		loop.LogEvent(r.log, kind, notice.Message, "nodepool", after.Name, "event", notice.Event, "revision", notice.Revision)
	}
	for _, warning := range after.Status.Warnings {
		if !slices.Contains(before.Status.Warnings, warning) {
			event(corev1.EventTypeWarning, "SuspectSetting", warning)
		}
	}
	// A failed rollout has had its event among the notices.
	stalled := meta.FindStatusCondition(after.Status.Conditions, v1.ConditionStalled)
	if stalled != nil && !stalledFor(before, stalled.Reason) && after.Status.Rollout.Failure == nil {
		event(corev1.EventTypeWarning, stalled.Reason, stalled.Message)
		r.log.Error(nil, stalled.Message, "nodepool", after.Name, "event", stalled.Reason)
	}
}

// announceWaste tells the pool of each launch that has just been counted as wasted.
func (r *Reconciler) announceWaste(before, after *v1.NodePool) {
	for _, w := range after.Status.Launches.Wasted {
		if slices.ContainsFunc(before.Status.Launches.Wasted, func(old v1.WastedLaunch) bool { return old.Claim == w.Claim && old.PodShape == w.PodShape }) {
			continue
		}
		note := fmt.Sprintf("A launch for pod %s was wasted: %s", w.Pod, w.Message)
		r.log.Error(nil, note, "nodepool", after.Name)
		r.Events.Eventf(after, nil, corev1.EventTypeWarning, "LaunchWasted", "Provision", "%s", note)
	}
}

package cluster

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// maxFinished bounds the memory for pods that have ended. Half of them are forgotten when it is reached.
const maxFinished = 10_000

// Outcome is how a pod ended.
type Outcome int

// The outcomes.
const (
	Succeeded Outcome = iota
	Failed
	// Evicted pods were ended by their kubelet under node pressure.
	Evicted
)

// FinishedPod is what a rollout's gates need to know of a pod that has ended. It outlives the pod, since many Jobs are
// deleted as they end.
type FinishedPod struct {
	UID types.UID
	// Key and Version are what Pod.Key and Pod.Version returned. Node is the name of the pod's node.
	Key, Version, Node string
	// Revision is that of its node, which may be gone by now. It is empty if that is not known.
	Revision string
	Outcome  Outcome
	At       time.Time
}

type finishedPods struct {
	list []FinishedPod
	seen sets.Set[types.UID]
}

func (f *finishedPods) add(pod *corev1.Pod, revision string) {
	outcome, relevant := outcomeOf(pod)
	if !relevant || f.seen.Has(pod.UID) {
		return
	}
	if f.seen == nil || len(f.list) == maxFinished {
		f.forgetOlderHalf()
	}
	f.seen.Insert(pod.UID)
	f.list = append(f.list, FinishedPod{
		UID: pod.UID, Key: pod.Namespace + "/" + pod.Name, Version: versionOf(pod),
		Node: pod.Spec.NodeName, Revision: revision, Outcome: outcome, At: finishTimeOf(pod),
	})
}

func (f *finishedPods) forgetOlderHalf() {
	// Snapshots share the old array.
	f.list = slices.Clone(f.list[len(f.list)/2:])
	f.seen = sets.New[types.UID]()
	for _, p := range f.list {
		f.seen.Insert(p.UID)
	}
}

func (f *finishedPods) share() []FinishedPod { return slices.Clip(f.list) }

// outcomeOf returns how the pod ended, and whether that is evidence about its node. It is not if the pod never had a
// node, or was deleted, preempted or otherwise stopped from outside.
func outcomeOf(pod *corev1.Pod) (_ Outcome, relevant bool) {
	disrupted := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
	})
	switch {
	case pod.Spec.NodeName == "":
		return Failed, false
	case pod.Status.Reason == "Evicted":
		return Evicted, true
	case pod.Status.Phase == corev1.PodSucceeded:
		// A pod that always restarts succeeds only when it is told to stop.
		return Succeeded, pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
	}
	return Failed, pod.DeletionTimestamp == nil && !disrupted
}

// finishTimeOf returns the latest time in the pod's status, since a pod has no field for when it ended.
func finishTimeOf(pod *corev1.Pod) time.Time {
	end := pod.CreationTimestamp.Time
	for _, c := range pod.Status.Conditions {
		end = timeutil.Later(end, c.LastTransitionTime.Time)
	}
	for _, c := range pod.Status.ContainerStatuses {
		if c.State.Terminated != nil {
			end = timeutil.Later(end, c.State.Terminated.FinishedAt.Time)
		}
	}
	return end
}

package standin

import (
	"cmp"
	"math/bits"
	"reflect"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/test/simulation/sim/agenda"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

type replicaSets struct {
	w     apiserver.Writer
	queue *agenda.Queue[key]
}

func startReplicaSets(s *apiserver.Store, a *agenda.Agenda) {
	c := &replicaSets{w: s.As("replicaset-controller")}
	c.queue = control(s, a, "ReplicaSet", c.sync)
	watch(s, func(_, pod *corev1.Pod) {
		if pod == nil || metav1.GetControllerOfNoCopy(pod) != nil {
			return
		}
		for _, set := range apiserver.List[*appsv1.ReplicaSet](s) {
			if set.Namespace == pod.Namespace && apiserver.Selects(set.Spec.Selector, pod.Labels) {
				c.queue.Add(client.ObjectKeyFromObject(set))
			}
		}
	})
}

func (c *replicaSets) sync(set *appsv1.ReplicaSet) {
	c.claimPods(set)
	pods := only(apiserver.Owned[*corev1.Pod](c.w.Store, set), apiserver.Active)
	missing := int(*set.Spec.Replicas) - len(pods)
	for range missing {
		c.w.Create(newPod(set, appsKind("ReplicaSet"), &set.Spec.Template))
	}
	if missing < 0 {
		sortForDeletion(pods)
		for _, pod := range pods[:-missing] {
			c.w.Delete(pod, nil)
		}
	}
	c.report(set)
}

// claimPods releases the pods that the selector no longer matches, and adopts those without a controller that it does.
func (c *replicaSets) claimPods(set *appsv1.ReplicaSet) {
	setOwners := func(pod *corev1.Pod, owners []metav1.OwnerReference) {
		pod = apiserver.Shallow(pod)
		pod.OwnerReferences = owners
		c.w.Update(pod)
	}
	for _, pod := range apiserver.Owned[*corev1.Pod](c.w.Store, set) {
		if apiserver.Active(pod) && !apiserver.Selects(set.Spec.Selector, pod.Labels) {
			setOwners(pod, nil)
		}
	}
	for _, pod := range c.w.PodsMatching(set.Namespace, set.Spec.Selector) {
		if apiserver.Active(pod) && metav1.GetControllerOfNoCopy(pod) == nil {
			setOwners(pod, ownedBy(set, appsKind("ReplicaSet")))
		}
	}
}

func (c *replicaSets) report(set *appsv1.ReplicaSet) {
	status := appsv1.ReplicaSetStatus{ObservedGeneration: set.Generation}
	for _, pod := range only(apiserver.Owned[*corev1.Pod](c.w.Store, set), apiserver.Active) {
		status.Replicas++
		status.FullyLabeledReplicas++
		if !apiserver.Ready(pod) {
			continue
		}
		status.ReadyReplicas++
		availableAt := readySince(pod).Add(time.Duration(set.Spec.MinReadySeconds) * time.Second)
		if availableAt.After(time.Now()) {
			c.queue.AddAt(client.ObjectKeyFromObject(set), availableAt)
		} else {
			status.AvailableReplicas++
		}
	}
	if !reflect.DeepEqual(status, set.Status) {
		set = apiserver.Shallow(set)
		set.Status = status
		c.w.Update(set)
	}
}

func readySince(pod *corev1.Pod) time.Time {
	if !apiserver.Ready(pod) {
		return time.Time{}
	}
	return apiserver.Condition(pod, corev1.PodReady).LastTransitionTime.Time
}

// sortForDeletion puts first the pods that a ReplicaSet gives up first. Like the real
// one it compares ages by their logarithms, and pods of a like age by their UIDs.
func sortForDeletion(pods []*corev1.Pod) {
	onNode := map[string]int{}
	for _, pod := range pods {
		onNode[pod.Spec.NodeName]++
	}
	progress := func(pod *corev1.Pod) int32 {
		steps := []bool{pod.Spec.NodeName != "", pod.Status.Phase == corev1.PodRunning, apiserver.Ready(pod)}
		return count(steps, func(done bool) bool { return done })
	}
	cost := func(pod *corev1.Pod) int {
		// An absent or unreadable cost is 0.
		n, _ := strconv.Atoi(pod.Annotations[corev1.PodDeletionCost])
		return n
	}
	restarts := func(pod *corev1.Pod) int32 {
		if len(pod.Status.ContainerStatuses) == 0 {
			return 0
		}
		return pod.Status.ContainerStatuses[0].RestartCount
	}
	age := func(since time.Time) int { return bits.Len64(uint64(time.Since(since))) }
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(
			cmp.Compare(progress(a), progress(b)),
			cmp.Compare(cost(a), cost(b)),
			cmp.Compare(onNode[b.Spec.NodeName], onNode[a.Spec.NodeName]),
			cmp.Compare(age(readySince(a)), age(readySince(b))),
			cmp.Compare(restarts(b), restarts(a)),
			cmp.Compare(age(a.CreationTimestamp.Time), age(b.CreationTimestamp.Time)),
			cmp.Compare(a.UID, b.UID),
		)
	})
}

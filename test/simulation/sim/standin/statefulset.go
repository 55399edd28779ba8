package standin

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/test/simulation/sim/agenda"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

type statefulSets struct {
	w      apiserver.Writer
	hashes templateHashes
}

func startStatefulSets(s *apiserver.Store, a *agenda.Agenda) {
	c := &statefulSets{w: s.As("statefulset-controller"), hashes: templateHashes{}}
	control(s, a, "StatefulSet", c.sync)
}

func (c *statefulSets) sync(set *appsv1.StatefulSet) {
	revision := set.Name + "-" + c.hashes.of(set, &set.Spec.Template)
	if c.fill(set, revision) {
		c.retire(set, revision)
	}
	c.report(set, revision)
}

// fill creates missing pods. It reports false while OrderedReady waits for one.
func (c *statefulSets) fill(set *appsv1.StatefulSet, revision string) bool {
	for i := range int(*set.Spec.Replicas) {
		name := fmt.Sprintf("%s-%d", set.Name, i)
		pod := apiserver.Get[*corev1.Pod](c.w.Store, set.Namespace, name)
		if pod == nil {
			pod = newPod(set, appsKind("StatefulSet"), &set.Spec.Template)
			pod.Name = name
			pod.Labels = with(pod.Labels, appsv1.ControllerRevisionHashLabelKey, revision)
			pod.Labels[appsv1.StatefulSetPodNameLabel] = name
			pod.Labels[appsv1.PodIndexLabel] = strconv.Itoa(i)
			c.w.Create(pod)
		} else if apiserver.Finished(pod) {
			c.w.Delete(pod, nil)
		}
		if !healthy(pod) && set.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement {
			return false
		}
	}
	return true
}

// retire deletes surplus and outdated pods, from the highest ordinal down.
func (c *statefulSets) retire(set *appsv1.StatefulSet, revision string) {
	pods := apiserver.Owned[*corev1.Pod](c.w.Store, set)
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return ordinal(b) - ordinal(a) })
	rolls := set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType
	for _, pod := range pods {
		surplus := ordinal(pod) >= int(*set.Spec.Replicas)
		outdated := rolls && pod.Labels[appsv1.ControllerRevisionHashLabelKey] != revision
		if surplus || outdated {
			c.w.Delete(pod, nil)
		}
		if surplus && set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement {
			continue
		}
		if surplus || outdated || !healthy(pod) {
			return
		}
	}
}

func ordinal(pod *corev1.Pod) int {
	// The controller wrote the label, so it is a number.
	i, _ := strconv.Atoi(pod.Labels[appsv1.PodIndexLabel])
	return i
}

func (c *statefulSets) report(set *appsv1.StatefulSet, revision string) {
	pods := apiserver.Owned[*corev1.Pod](c.w.Store, set)
	of := func(revision string) int32 {
		return count(pods, func(pod *corev1.Pod) bool {
			return apiserver.Active(pod) && pod.Labels[appsv1.ControllerRevisionHashLabelKey] == revision
		})
	}
	status := appsv1.StatefulSetStatus{
		ObservedGeneration: set.Generation, Replicas: int32(len(pods)), UpdatedReplicas: of(revision),
		ReadyReplicas: count(pods, apiserver.Ready), AvailableReplicas: count(pods, apiserver.Ready),
		CurrentRevision: cmp.Or(set.Status.CurrentRevision, revision), UpdateRevision: revision,
	}
	if status.UpdatedReplicas == status.Replicas && status.ReadyReplicas == status.Replicas {
		status.CurrentRevision = revision
	}
	status.CurrentReplicas = of(status.CurrentRevision)
	if !reflect.DeepEqual(status, set.Status) {
		set = apiserver.Shallow(set)
		set.Status = status
		c.w.Update(set)
	}
}

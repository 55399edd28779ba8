package observer

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Workload is what a Deployment of a fixed size promises its users. One that is scaled
// cannot be judged, since the store does not say who deleted a pod.
type Workload struct {
	Replicas int
	// MinAvailable is its disruption budget. If that is zero it has none, and its strategy's MaxUnavailable applies.
	MinAvailable, MaxUnavailable int
}

// history is what has happened to the pods of a Workload.
type history struct {
	// readyAt holds when each pod that has ever been Ready first was.
	readyAt map[types.UID]time.Time
	// owed names, oldest first, the Ready pods that were removed by choice and have no Ready successor yet.
	owed []string
	// struckAt is when it last lost a Ready pod that nobody chose to remove.
	struckAt time.Time
}

// handover is what a workload needs before a node that it has left may end. Either of the two will do.
type handover struct {
	// ready is how many Ready pods it had, and everReady how many will have been Ready once each pod that left has a successor.
	ready, everReady int
	// moved is false until a pod has left.
	moved bool
}

func (o *Observer) readyPods(app string) (pods []*corev1.Pod) {
	for _, pod := range o.pods {
		if pod.Labels["app"] == app && healthy(pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (o *Observer) podChanged(before, after *corev1.Pod, now time.Time) {
	if healthy(after) {
		o.podIsReady(after, now)
	}
	if !healthy(before) || healthy(after) {
		return
	}
	h := o.histories[before.Labels["app"]]
	if h == nil {
		return
	}
	m := o.machineOf(before.Spec.NodeName)
	removed := after == nil || after.DeletionTimestamp != nil
	if !removed || m == nil || o.forcedOut(m) {
		h.struckAt = now
		return
	}
	o.tookDown(before, m, len(o.readyPods(before.Labels["app"])), now)
}

func (o *Observer) podIsReady(pod *corev1.Pod, now time.Time) {
	h := o.histories[pod.Labels["app"]]
	if h == nil || !h.readyAt[pod.UID].IsZero() {
		return
	}
	h.readyAt[pod.UID] = now
	h.owed = h.owed[min(1, len(h.owed)):]
}

// tookDown judges the removal of a Ready pod by choice, which leaves so many Ready.
func (o *Observer) tookDown(pod *corev1.Pod, from *machine, left int, now time.Time) {
	app := pod.Labels["app"]
	w, h := o.config.Workloads[app], o.histories[app]
	if left >= w.Replicas {
		return
	}
	// Kubernetes answers for evictions under a budget, which it judges on counts that may be a moment old.
	if left < w.MinAvailable && !evicted(pod) {
		o.violate(PodBudget, "pod %s was removed, which leaves %d healthy of the %d that %s needs", pod.Name, left, w.MinAvailable, app)
	}
	// A controller whose cache is behind may not know that this pod serves, or that another has stopped.
	if now.Sub(h.readyAt[pod.UID]) < latency || now.Sub(h.struckAt) < latency {
		return
	}
	h.owed = append(h.owed, pod.Name)
	// A sick pod that recovers makes up for one that is owed.
	h.owed = h.owed[max(0, len(h.owed)-(w.Replicas-left)):]
	switch {
	case w.Replicas == 1:
		o.violate(SingleReplica, "pod %s was removed before its successor was Ready", pod.Name)
	case w.MinAvailable == 0 && len(h.owed) > w.MaxUnavailable:
		o.violate(Allowance, "pods %v were removed and have no Ready successors, and %s allows %d", h.owed, app, w.MaxUnavailable)
	}
	if due := from.handovers[app]; due != nil {
		due.moved = true
		due.everReady = max(due.everReady, len(h.readyAt)) + 1
	}
}

// beginHandovers notes how each workload stands when a node is chosen to go.
func (o *Observer) beginHandovers(m *machine) {
	m.handovers = map[string]*handover{}
	for app, w := range o.config.Workloads {
		m.handovers[app] = &handover{ready: min(w.Replicas, len(o.readyPods(app)))}
	}
}

// checkHandovers judges the end of an instance: when the claim announces it or, failing that, when the account shows it.
func (o *Observer) checkHandovers(m *machine, now time.Time) {
	if m.handovers == nil || o.forcedOut(m) {
		return
	}
	for app, due := range m.handovers {
		pods := o.readyPods(app)
		ready := len(pods)
		for _, pod := range slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != m.node }) {
			ready--
			o.tookDown(pod, m, ready, now)
		}
		if !due.moved {
			continue
		}
		if ready < due.ready && len(o.histories[app].readyAt) < due.everReady {
			o.violate(SuccessorsFirst, "node %s (%s) ended while %s had %d of its %d pods Ready", m.node, m.reason, app, ready, due.ready)
		} else {
			o.confirmed["handover of "+app]++
		}
	}
	m.handovers = nil
}

func (o *Observer) machineOf(node string) *machine {
	for _, m := range o.machines {
		if m.node == node {
			return m
		}
	}
	return nil
}

// forcedOut reports whether the node has to go, whatever becomes of its pods.
func (o *Observer) forcedOut(m *machine) bool {
	involuntary := m.reason != "" && !(&departure{Reason: m.reason}).voluntary()
	return involuntary || o.truth(m.ID).Reclaimed
}

// PodsAreKnown reports whether the workloads' pods have been Ready for so long that no controller can have missed it.
func (o *Observer) PodsAreKnown() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for app, h := range o.histories {
		if slices.ContainsFunc(o.readyPods(app), func(pod *corev1.Pod) bool { return time.Since(h.readyAt[pod.UID]) < latency }) {
			return false
		}
	}
	return true
}

// evicted reports whether the pod has left through the Eviction API. One that Tenon deletes has the same condition, for another reason.
func evicted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && c.Reason != "DeletionByTenon"
	})
}

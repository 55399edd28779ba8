package standin

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/test/simulation/sim/agenda"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

// orphanedPodDelay is how long the pod garbage collector waits before it believes that a node is gone.
const orphanedPodDelay = 40 * time.Second

// nodeLifecycle turns a node's conditions into taints, evicts by taint, and removes the pods of nodes that are gone.
type nodeLifecycle struct {
	w     apiserver.Writer
	queue *agenda.Queue[string]
}

func startNodeLifecycle(s *apiserver.Store, a *agenda.Agenda) {
	c := &nodeLifecycle{w: s.As("node-controller")}
	c.queue = agenda.NewQueue(a, c.sync)
	watch(s, func(old, now *corev1.Node) {
		if now != nil {
			c.queue.Add(now.Name)
		} else {
			a.After(orphanedPodDelay, func() { c.collectPods(old.Name) })
		}
	})
}

// NodeCondition returns one of a node's conditions, or the zero value.
func NodeCondition(node *corev1.Node, kind corev1.NodeConditionType) corev1.NodeCondition {
	for _, c := range node.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.NodeCondition{}
}

// NodeReady reports whether a node's Ready condition is true.
func NodeReady(node *corev1.Node) bool { return holds(node, corev1.NodeReady) }

func holds(node *corev1.Node, kind corev1.NodeConditionType) bool {
	return NodeCondition(node, kind).Status == corev1.ConditionTrue
}

func (c *nodeLifecycle) sync(name string) {
	node := apiserver.Get[*corev1.Node](c.w.Store, "", name)
	if node == nil {
		return
	}
	if taints := taintsByCondition(node); !slices.Equal(taints, node.Spec.Taints) {
		node = apiserver.Shallow(node)
		node.Spec.Taints = taints
		c.w.Update(node)
	}
	for _, pod := range c.w.PodsOn(name) {
		if !NodeReady(node) && apiserver.Ready(pod) {
			pod = apiserver.Shallow(pod)
			apiserver.SetCondition(pod, corev1.PodReady, false, "")
			c.w.Update(pod)
		}
		c.evictByTaint(node, pod)
	}
}

func taintsByCondition(node *corev1.Node) []corev1.Taint {
	taints := slices.Clone(node.Spec.Taints)
	set := func(key string, effect corev1.TaintEffect, wanted bool) {
		same := func(t corev1.Taint) bool { return t.Key == key && t.Effect == effect }
		if !wanted {
			taints = slices.DeleteFunc(taints, same)
		} else if !slices.ContainsFunc(taints, same) {
			taints = append(taints, corev1.Taint{Key: key, Effect: effect, TimeAdded: new(apiserver.Now())})
		}
	}
	ready := NodeCondition(node, corev1.NodeReady).Status
	for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute} {
		set(corev1.TaintNodeNotReady, effect, ready == corev1.ConditionFalse)
		set(corev1.TaintNodeUnreachable, effect, ready == corev1.ConditionUnknown)
	}
	set(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule, node.Spec.Unschedulable)
	set(corev1.TaintNodeDiskPressure, corev1.TaintEffectNoSchedule, holds(node, corev1.NodeDiskPressure))
	set(corev1.TaintNodeMemoryPressure, corev1.TaintEffectNoSchedule, holds(node, corev1.NodeMemoryPressure))
	set(corev1.TaintNodePIDPressure, corev1.TaintEffectNoSchedule, holds(node, corev1.NodePIDPressure))
	return taints
}

func (c *nodeLifecycle) evictByTaint(node *corev1.Node, pod *corev1.Pod) {
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectNoExecute || !apiserver.Active(pod) {
			continue
		}
		i := slices.IndexFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return apiserver.Tolerates(t, taint) })
		if i >= 0 {
			seconds := pod.Spec.Tolerations[i].TolerationSeconds
			if seconds == nil || taint.TimeAdded == nil {
				continue
			}
			if due := taint.TimeAdded.Add(time.Duration(*seconds) * time.Second); due.After(time.Now()) {
				c.queue.AddAt(node.Name, due)
				continue
			}
		}
		pod = apiserver.Shallow(pod)
		apiserver.SetCondition(pod, corev1.DisruptionTarget, true, "DeletionByTaintManager")
		c.w.Delete(pod, nil)
		return
	}
}

func (c *nodeLifecycle) collectPods(node string) {
	if apiserver.Get[*corev1.Node](c.w.Store, "", node) != nil {
		return
	}
	for _, pod := range c.w.PodsOn(node) {
		c.w.As("pod-gc").Delete(pod, new(int64(0)))
	}
}

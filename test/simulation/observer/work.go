package observer

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
	"github.com/tenon-sh/tenon/test/simulation/sim/standin"
)

// The rules about work that is lost.
const (
	WorkLost        Rule = "a voluntary departure ended a running Job or a pod without a controller"
	UnmarkedRemoval Rule = "a pod was removed without the DisruptionTarget condition"
)

// watchWork follows the pods that Tenon removes, and those that end with their instances.
func (o *Observer) watchWork() {
	o.c.Store.Watch(func(change apiserver.Change) {
		old, isPod := change.Old.(*corev1.Pod)
		if !isPod || change.Actor != sim.Tenon || change.Verb != apiserver.Deleted && change.Verb != apiserver.Evicted {
			return
		}
		if change.Verb == apiserver.Deleted && apiserver.Condition(old, corev1.DisruptionTarget).Status != corev1.ConditionTrue {
			o.report(UnmarkedRemoval, "pod %s", old.Name)
		}
		o.checkWork(old)
	})
	o.c.Kubelets.OnEnd = append(o.c.Kubelets.OnEnd, func(m *standin.Machine) {
		if instance, _ := o.c.AWS.Instance(m.Instance.ID); m.NodeName != "" && instance.StateReason == "Client.UserInitiatedShutdown" {
			for _, pod := range o.c.Store.PodsOn(m.NodeName) {
				o.checkWork(pod)
			}
		}
	})
}

// checkWork judges the end of a pod.
func (o *Observer) checkWork(pod *corev1.Pod) {
	owner := metav1.GetControllerOf(pod)
	_, superseded := pod.Annotations[v1.AnnotationSuperseded]
	irreplaceable := owner == nil && !superseded || owner != nil && owner.Kind == "Job"
	if !irreplaceable || !o.c.Serving(pod) || pod.Annotations[v1.AnnotationAllowEviction] == "true" {
		return
	}
	if reason := o.leavingByChoice(pod.Spec.NodeName); reason != "" {
		o.report(WorkLost, "node %s (%s) took pod %s with it", pod.Spec.NodeName, reason, pod.Name)
	}
}

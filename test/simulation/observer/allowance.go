package observer

import (
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
	"github.com/tenon-sh/tenon/test/simulation/sim/standin"
)

// workload is what a Deployment or a StatefulSet promises its users.
type workload struct {
	replicas int
	// unavailable is how many pods its own update would take down, and at least 1.
	unavailable int
	surges      bool
	// ordered is set for a StatefulSet that creates no pod while an earlier one is not Ready.
	ordered bool
}

func scaled(share *intstr.IntOrString, total int, roundUp bool) int {
	// The scenario writes only counts and percentages.
	n, _ := intstr.GetScaledValueFromIntOrPercent(share, total, roundUp)
	return n
}

func (o *Observer) workload(app string) (workload, bool) {
	if set := sim.Get[*appsv1.StatefulSet](o.c, app); set != nil {
		return workload{replicas: int(*set.Spec.Replicas), unavailable: 1, ordered: set.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement}, true
	}
	d := sim.Get[*appsv1.Deployment](o.c, app)
	if d == nil {
		return workload{}, false
	}
	w := workload{replicas: int(*d.Spec.Replicas)}
	share := sim.Share("25%")
	if rolling := d.Spec.Strategy.RollingUpdate; rolling != nil {
		share = rolling.MaxUnavailable
		w.surges = scaled(rolling.MaxSurge, w.replicas, true) > 0
	}
	w.unavailable = max(1, scaled(share, w.replicas, false))
	return w, true
}

// protected returns how many Ready pods a workload's PDB demands, or false if it has none.
func (o *Observer) protected(app string, w workload) (int, bool) {
	budget := sim.Get[*policyv1.PodDisruptionBudget](o.c, app)
	switch {
	case budget == nil:
		return 0, false
	case budget.Spec.MinAvailable != nil:
		return scaled(budget.Spec.MinAvailable, w.replicas, true), true
	}
	return max(0, w.replicas-scaled(budget.Spec.MaxUnavailable, w.replicas, true)), true
}

func (o *Observer) podChanged(change apiserver.Change, pod *corev1.Pod) {
	app := pod.Labels[sim.AppLabel]
	if apiserver.Ready(pod) && !o.wasReady.Has(pod.UID) {
		o.wasReady.Insert(pod.UID)
		o.readied[app]++
		if w, _ := o.workload(app); o.c.Ready(app)+o.sickPods(app)+o.sickRemoved[app] > w.replicas {
			o.sickRemoved[app] = max(0, o.sickRemoved[app]-1)
		}
		o.debts[app] = o.debts[app][min(1, len(o.debts[app])):]
	}
	old, existed := change.Old.(*corev1.Pod)
	removed := existed && apiserver.Active(old) && (change.New == nil || pod.DeletionTimestamp != nil)
	if !removed || change.Actor != sim.Tenon {
		return
	}
	if o.Sick.Has(pod.UID) {
		o.sickRemoved[app]++
	}
	if !o.c.Serving(old) {
		if app == o.Outage.App && o.Outage.Ended.IsZero() {
			o.triedAt = time.Now()
		}
		return
	}
	if o.leavingByChoice(pod.Spec.NodeName) != "" || !o.isLeaving(pod.Spec.NodeName) {
		o.tookDown(pod, o.seemReady(app))
	}
}

func (o *Observer) isLeaving(node string) bool {
	for _, claim := range o.c.Claims("") {
		if claim.Status.NodeName == node {
			return claim.Leaving()
		}
	}
	return true
}

// tookDown judges the loss of a Ready pod by Tenon's choice, which leaves so many Ready.
func (o *Observer) tookDown(pod *corev1.Pod, ready int) {
	app := pod.Labels[sim.AppLabel]
	w, replicated := o.workload(app)
	if !replicated || ready >= w.replicas {
		return
	}
	// A single replica that was surged owes one Ready pod, however far its workload has been scaled up since.
	if metav1.HasAnnotation(pod.ObjectMeta, v1.AnnotationSuperseded) && ready > 0 {
		return
	}
	// A scale-down, or a pod that has recovered, settles debts too.
	debts := append(o.debts[app], pod.Name)
	debts = debts[max(0, len(debts)-(w.replicas-ready)):]
	o.debts[app] = debts

	owed := o.owedBy[pod.Spec.NodeName]
	if owed == nil {
		owed = map[string]int{}
		o.owedBy[pod.Spec.NodeName] = owed
	}
	owed[app] = max(owed[app], o.readied[app]) + 1

	demanded, hasBudget := o.protected(app, w)
	switch {
	case w.replicas == 1 && w.surges:
		o.report(SingleReplicaDown, "pod %s was removed before its successor was Ready", pod.Name)
	case hasBudget && ready < demanded:
		o.report(UnderAllowance, "removing pod %s left %d Ready, and the PDB demands %d", pod.Name, ready, demanded)
	case !hasBudget && len(debts) > w.unavailable:
		o.report(UnderAllowance, "pods %v were removed and have no Ready successors, and %s allows %d", debts, app, w.unavailable)
	}
}

func (o *Observer) instanceEnds(m *standin.Machine) {
	instance, _ := o.c.AWS.Instance(m.Instance.ID)
	reason := o.leavingByChoice(m.NodeName)
	if m.NodeName == "" || reason == "" || instance.StateReason != "Client.UserInitiatedShutdown" {
		return
	}
	lost := map[string]int{}
	for _, pod := range o.c.Store.PodsOn(m.NodeName) {
		if !o.c.Serving(pod) {
			continue
		}
		if len(o.c.Store.BudgetsOf(pod)) > 0 {
			o.report(EndedUnderPod, "node %s (%s) ended under pod %s", m.NodeName, reason, pod.Name)
		}
		app := pod.Labels[sim.AppLabel]
		lost[app]++
		o.tookDown(pod, o.c.Ready(app)-lost[app])
	}
	owed := o.owedBy[m.NodeName]
	for _, app := range slices.Sorted(maps.Keys(owed)) {
		w, _ := o.workload(app)
		ready := o.c.Ready(app) - lost[app]
		if o.readied[app] < owed[app] && ready < o.attainable(m.NodeName, app, w) && !o.makesRoom(m.NodeName, app) {
			o.report(OldNodeLost, "node %s (%s) ended while %s had %d of %d pods Ready", m.NodeName, reason, app, ready, w.replicas)
		}
	}
	delete(o.owedBy, m.NodeName)
}

// attainable returns how many Ready pods a workload can have once a node has left. Under a limit, that is as many as it had before.
func (o *Observer) attainable(node, app string, w workload) int {
	for _, claim := range o.c.Claims("") {
		if began, known := o.starts[claim.Name]; known && claim.Status.NodeName == node && o.waitsForLimit(app) {
			return began.ready[app]
		}
	}
	return w.replicas
}

// makesRoom reports whether a node of a failed change ends while a successor has no node. It could
// not take that pod back, and in a pool at its limit no other is launched before it has gone.
func (o *Observer) makesRoom(node, app string) bool {
	rolledBack := slices.ContainsFunc(o.c.Claims(""), func(claim *v1.NodeClaim) bool {
		return claim.Status.NodeName == node && claim.Status.Departure != nil && claim.Status.Departure.Rollback
	})
	return rolledBack && slices.ContainsFunc(o.c.Pods(app), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
}

// seemReady counts the pods that Kubernetes calls Ready. It goes on doing so for a while after an instance has ended without warning.
func (o *Observer) seemReady(app string) int {
	return len(slices.DeleteFunc(o.c.Pods(app), func(pod *corev1.Pod) bool { return !apiserver.Active(pod) || !apiserver.Ready(pod) }))
}

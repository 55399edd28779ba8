package observer

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
	"github.com/tenon-sh/tenon/test/simulation/sim/standin"
)

const (
	// enoughEvidence is how many failed Job pods must be noticed. Any other sign of a fault counts as that many.
	enoughEvidence = 3
	// oneAttempt is longer than a failed move takes to be noticed and taken back, with the slowest probe that is generated.
	oneAttempt = time.Hour
)

// show notes evidence against the bad image, unless the pool has no rollout that could judge it.
func (o *Observer) show(poolName string, weight int) {
	pool := o.c.Pool(poolName)
	if pool != nil && o.imageOf(pool) == o.Bad && pool.Status.Rollout.Phase != v1.PhaseComplete {
		o.shown[poolName] += weight
	}
}

func (o *Observer) imageOf(pool *v1.NodePool) sim.Image {
	return o.Images[pool.Spec.Template.Spec.NodeClassRef.Name]
}

func (o *Observer) onBadImage(m *standin.Machine) bool {
	return m != nil && o.Bad != "" && o.Bad.Runs(&m.Instance)
}

func (o *Observer) noteFaultOfPod(change apiserver.Change, pod *corev1.Pod) {
	m := o.c.Kubelets.Machine(pod.Spec.NodeName)
	if m == nil || change.Actor != "kubelet" || pod.DeletionTimestamp != nil || change.New == nil {
		return
	}
	app := pod.Labels[sim.AppLabel]
	pool := m.Instance.Tags[v1.TagNodePool]
	if app == o.Victim && pool == o.BadPool {
		o.noteMisplaced(pod)
	}
	if pod.Status.Phase == corev1.PodSucceeded {
		o.succeeded.Insert(app)
	}
	harmed := app == o.Victim || m.Instance.Image.Fault.CrashesPods
	if !o.onBadImage(m) || !harmed {
		return
	}
	// Nothing tells a sick pod's successor that the image breaks from one that is sick as well.
	if !o.Sick.Has(pod.UID) && o.sickRemoved[app] > 0 {
		o.sickRemoved[app]--
		o.Sick.Insert(pod.UID)
	}
	if o.Sick.Has(pod.UID) {
		return
	}
	// A Job that has never succeeded may be broken itself.
	if pod.Status.Phase == corev1.PodFailed && o.succeeded.Has(app) {
		o.show(pool, 1)
	} else if pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		o.show(pool, enoughEvidence)
	}
}

func (o *Observer) noteMisplaced(pod *corev1.Pod) {
	if _, known := o.misplaced[pod.UID]; known {
		return
	}
	for _, at := range o.misplaced {
		if time.Since(at) > oneAttempt {
			o.report(MoveRepeated, "pod %s landed in pool %s, where its workload had failed over %s before", pod.Name, o.BadPool, oneAttempt)
		}
	}
	o.misplaced[pod.UID] = time.Now()
}

func (o *Observer) noteFaultOfNode(node *corev1.Node) {
	m := o.c.Kubelets.Machine(node.Name)
	if !o.onBadImage(m) || m.Ended {
		return
	}
	wentDown := standin.NodeCondition(node, corev1.NodeReady).Status == corev1.ConditionFalse && node.Labels[v1.LabelInitialized] != ""
	if wentDown || standin.NodeCondition(node, corev1.NodeDiskPressure).Status == corev1.ConditionTrue {
		o.show(m.Instance.Tags[v1.TagNodePool], enoughEvidence)
	}
}

func (o *Observer) noteFaultOfClaim(claim *v1.NodeClaim) {
	d := claim.Status.Departure
	if d == nil || d.Reason != v1.ReasonFailedToStart || claim.Status.Instance == nil {
		return
	}
	if instance, known := o.c.AWS.Instance(claim.Status.Instance.ID); known && instance.Image.Fault.NeverJoins {
		o.show(claim.Spec.NodePool, enoughEvidence)
	}
}

// checkVerdict judges a rollout's failure as it is written.
func (o *Observer) checkVerdict(old, pool *v1.NodePool) {
	if len(pool.Status.Rollout.ClosedNodes) > 0 && o.Outage.App != "" && o.Outage.Ended.IsZero() {
		o.triedAt = time.Now()
	}
	failure := pool.Status.Rollout.Failure
	if failure == nil || old.Status.Rollout.Failure != nil || failure.Reason == v1.FailureUndone || o.targetsBad(pool) {
		return
	}
	// An outage that ends while a pod is being tried on an old node looks just like a bad image.
	ended := o.Outage.Ended
	if !ended.IsZero() && ended.Sub(o.triedAt) < oneAttempt && time.Since(ended) < oneAttempt {
		o.c.Note("EXCUSED: the outage of %s ended while it was tried on an old node", o.Outage.App)
		o.misled = true
		o.Undone.Insert(pool.Name)
		return
	}
	o.report(GoodChangeFailed, "pool %s: %s: %s", pool.Name, failure.Reason, failure.Message)
}

// Misled reports whether a good change failed because an outage ended while it was being looked into.
func (o *Observer) Misled() bool { return o.misled }

// targetsBad reads the revision where it can, since the class may have been edited after the verdict was reached.
func (o *Observer) targetsBad(pool *v1.NodePool) bool {
	target := sim.Get[*v1.NodePoolRevision](o.c, pool.Status.Rollout.TargetRevision)
	if target == nil {
		return o.imageOf(pool) == o.Bad
	}
	return slices.ContainsFunc(target.Spec.Resolved.AMIs, func(image v1.AMI) bool { return image.ID == string(o.Bad) })
}

// badChangeLeft returns what remains of a bad image in a pool in which it has shown its fault.
func (o *Observer) badChangeLeft(pool *v1.NodePool) []Violation {
	if o.shown[pool.Name] < enoughEvidence {
		return nil
	}
	var left []Violation
	if slices.ContainsFunc(pool.Status.BakedImages, func(b v1.BakedImage) bool { return b.ID == string(o.Bad) }) {
		left = append(left, Violation{Rule: BadImageListed, Detail: "pool " + pool.Name})
	}
	if o.imageOf(pool) == o.Bad && pool.Status.Rollout.Phase == v1.PhaseComplete {
		return append(left, Violation{Rule: BadChangeKept, Detail: "the rollout of pool " + pool.Name + " is Complete"})
	}
	for _, node := range o.c.Nodes(pool.Name) {
		if o.onBadImage(o.c.Machine(node.Name)) && !o.RevisionsLost && !o.pinned(node.Name) {
			return append(left, Violation{Rule: BadChangeKept, Detail: "node " + node.Name + " still runs the bad image"})
		}
	}
	return left
}

// pinned reports whether a node has a Ready pod that may not be moved, for reasons that are not Tenon's doing.
func (o *Observer) pinned(node string) bool {
	return slices.ContainsFunc(o.c.Store.PodsOn(node), func(pod *corev1.Pod) bool {
		app := pod.Labels[sim.AppLabel]
		w, replicated := o.workload(app)
		if !replicated || !apiserver.Active(pod) {
			return false
		}
		sick := o.sickPods(app)
		demanded, hasBudget := o.protected(app, w)
		surges := w.replicas == 1 && w.surges && sick == 0
		noneToSpare := hasBudget && w.replicas-sick <= demanded && !surges
		return noneToSpare || (w.ordered && sick > 0)
	})
}

func (o *Observer) sickPods(app string) int {
	return len(slices.DeleteFunc(o.c.Pods(app), func(pod *corev1.Pod) bool { return !o.Sick.Has(pod.UID) }))
}

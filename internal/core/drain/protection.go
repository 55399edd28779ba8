package drain

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// The kinds of Blocker.
const (
	DoNotDisrupt        = "DoNotDisrupt"
	RunningJob          = "RunningJob"
	NoController        = "NoController"
	LocalVolume         = "LocalVolume"
	PodDisruptionBudget = "PodDisruptionBudget"
)

// Blocker is what keeps a pod or node from being disrupted.
type Blocker struct {
	Kind    string
	Message string
	// Until is when it ends by itself, or zero where that is unknown.
	Until time.Time
}

// Blockerf returns a Blocker whose end is unknown.
func Blockerf(kind, format string, args ...any) *Blocker {
	return &Blocker{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// NodeProtection returns the annotation, among those of a Node or its claim, that
// protects it from disruption for this reason, or nil.
func NodeProtection(annotations map[string]string, reason v1.DisruptionReason) *Blocker {
	consolidating := reason == v1.ReasonEmpty || reason == v1.ReasonUnderutilized
	for _, p := range nodeProtections() {
		applies := consolidating || p.key != v1.AnnotationKarpenterDoNotConsolidate
		if applies && p.read(annotations).protects {
			return &Blocker{Kind: DoNotDisrupt, Message: "the node is annotated " + p.describe(annotations)}
		}
	}
	return nil
}

// Blocker returns what keeps the pod's node from being drained now, or nil.
func (p Policy) Blocker(pod *corev1.Pod, budgets *Budgets, now time.Time) *Blocker {
	if b := p.Protection(pod, now); b != nil {
		return b
	}
	if pod.DeletionTimestamp != nil || cluster.HasFinished(pod) || p.deletedInRollback(pod) || p.failedOnDriftedNode(pod, now) {
		return nil
	}
	if p.endsWithInstance(pod) {
		return p.unmovableBlocker(pod, budgets)
	}
	b := budgets.blocker(pod)
	if b == nil || !budgets.selectsOnly(pod) {
		return b
	}
	// A budget over this pod alone is satisfied by a successor that starts first.
	if Superseded(pod) || p.MaySurge(pod) {
		return nil
	}
	return b
}

// Protection returns the annotation that protects the pod, or the work that would be lost with it, or nil.
func (p Policy) Protection(pod *corev1.Pod, now time.Time) *Blocker {
	if pod.DeletionTimestamp != nil || cluster.HasFinished(pod) {
		return nil
	}
	for _, annotation := range podProtections() {
		if b := annotation.blocker(pod, now); b != nil && p.honours(annotation, pod) {
			return b
		}
	}
	return p.lostWorkBlocker(pod, now)
}

func (p Policy) honours(annotation protection, pod *corev1.Pod) bool {
	if p.deletedInRollback(pod) {
		return false
	}
	if annotation.key != v1.AnnotationSafeToEvict {
		return true
	}
	// The Cluster Autoscaler reads it only for nodes that could stay, and never on a pod that comes with its node.
	return p.Reason.Voluntary() && !ownedBy(pod, cluster.KindDaemonSet) && !isStatic(pod)
}

func (p protection) blocker(pod *corev1.Pod, now time.Time) *Blocker {
	value := p.read(pod.Annotations)
	if !value.protects {
		return nil
	}
	b := Blockerf(DoNotDisrupt, "pod %s is annotated %s", Name(pod), p.describe(pod.Annotations))
	if value.duration == 0 || pod.Status.StartTime == nil {
		return b
	}
	b.Until = pod.Status.StartTime.Add(value.duration)
	if !now.Before(b.Until) {
		return nil
	}
	b.Message += " until " + b.Until.UTC().Format(time.RFC3339)
	return b
}

package drain

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// The kinds of Obstacle.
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

// NodeProtection returns the annotation, among those of a Node or its claim, that
// shields it from disruption for this reason, or nil.
func NodeProtection(annotations map[string]string, reason v1.DisruptionReason) *Blocker {
	consolidating := reason == v1.ReasonEmpty || reason == v1.ReasonUnderutilized
	for _, p := range nodeProtectors() {
		if p.read(annotations).shields && (consolidating || p.key != v1.AnnotationKarpenterDoNotConsolidate) {
			return &Blocker{Kind: DoNotDisrupt, Message: "the node is annotated " + p.describe(annotations)}
		}
	}
	return nil
}

// Blocker returns what keeps the pod's node from being drained now, or nil.
func (p Policy) Blocker(pod *corev1.Pod, budgets *Budgets, now time.Time) *Blocker {
	if o := p.Protection(pod, now); o != nil {
		return o
	}
	if pod.DeletionTimestamp != nil || finished(pod) || p.disposable(pod) || p.beyondBudget(pod, now) {
		return nil
	}
	if p.stays(pod) {
		return p.keepsNode(pod, budgets)
	}
	o := budgets.obstacle(pod)
	// A budget over this pod alone is satisfied by the successor.
	if o != nil && budgets.selectsOnly(pod) && (Superseded(pod) || p.MaySurge(pod)) {
		return nil
	}
	return o
}

// Protection returns the annotation that shields the pod, or the work that would be lost with it, or nil.
func (p Policy) Protection(pod *corev1.Pod, now time.Time) *Blocker {
	if pod.DeletionTimestamp != nil || finished(pod) {
		return nil
	}
	for _, protector := range podProtectors() {
		if o := protector.shield(pod, now); o != nil && p.heeds(protector, pod) {
			return o
		}
	}
	return p.work(pod, now)
}

func (p Policy) heeds(annotation protector, pod *corev1.Pod) bool {
	if p.disposable(pod) {
		return false
	}
	// The Cluster Autoscaler reads it only for nodes that could stay, and never on a pod that comes with its node.
	return annotation.key != v1.AnnotationSafeToEvict || p.Reason.Voluntary() && !ownedBy(pod, cluster.KindDaemonSet) && !static(pod)
}

func (p protector) shield(pod *corev1.Pod, now time.Time) *Blocker {
	r := p.read(pod.Annotations)
	if !r.shields {
		return nil
	}
	o := &Blocker{Kind: DoNotDisrupt, Message: fmt.Sprintf("pod %s is annotated %s", Name(pod), p.describe(pod.Annotations))}
	if r.span == 0 || pod.Status.StartTime == nil {
		return o
	}
	o.Until = pod.Status.StartTime.Add(r.span)
	if !now.Before(o.Until) {
		return nil
	}
	o.Message += " until " + o.Until.UTC().Format(time.RFC3339)
	return o
}

package drain

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// The kinds of Obstacle.
const (
	DoNotDisrupt        = "DoNotDisrupt"
	RunningJob          = "RunningJob"
	PodDisruptionBudget = "PodDisruptionBudget"
)

// Obstacle is what keeps a pod or node from being disrupted.
type Obstacle struct {
	Kind    string
	Message string
	// Until is when it ends by itself, or zero where that is unknown.
	Until time.Time
}

// NodeProtection returns the annotation, among those of a Node or its claim, that
// shields it from disruption for this reason, or nil.
func NodeProtection(annotations map[string]string, reason v1.DisruptionReason) *Obstacle {
	keys := []string{v1.AnnotationDoNotDisrupt, v1.AnnotationKarpenterDoNotDisrupt, v1.AnnotationKarpenterDoNotConsolidate}
	if reason != v1.ReasonEmpty && reason != v1.ReasonUnderutilized {
		keys = keys[:2]
	}
	for _, key := range keys {
		if annotations[key] == "true" {
			return &Obstacle{Kind: DoNotDisrupt, Message: "the node is annotated " + key}
		}
	}
	return nil
}

// Obstacle returns what keeps the pod's node from being drained now, or nil.
func (p Policy) Obstacle(pod *corev1.Pod, budgets *Budgets, now time.Time) *Obstacle {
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

// Protection returns the annotation or running Job that shields the pod, or nil.
func (p Policy) Protection(pod *corev1.Pod, now time.Time) *Obstacle {
	if pod.DeletionTimestamp != nil || finished(pod) || p.disposable(pod) {
		return nil
	}
	for _, key := range [...]string{v1.AnnotationDoNotDisrupt, v1.AnnotationKarpenterDoNotDisrupt, v1.AnnotationKarpenterDoNotEvict} {
		if o := annotated(pod, key, now); o != nil {
			return o
		}
	}
	if p.ProtectJobs && ownedBy(pod, "Job") && !AllowsEviction(pod) {
		return &Obstacle{Kind: RunningJob, Message: fmt.Sprintf("pod %s belongs to a running Job, and the pool sets protectJobs", Name(pod))}
	}
	return nil
}

func annotated(pod *corev1.Pod, key string, now time.Time) *Obstacle {
	value := pod.Annotations[key]
	if value == "" {
		return nil
	}
	o := &Obstacle{Kind: DoNotDisrupt, Message: fmt.Sprintf("pod %s is annotated %s", Name(pod), key)}
	if value == "true" {
		return o
	}
	span, err := time.ParseDuration(value)
	if err != nil || span <= 0 {
		return nil
	}
	if pod.Status.StartTime == nil {
		return o
	}
	o.Until = pod.Status.StartTime.Add(span)
	if !now.Before(o.Until) {
		return nil
	}
	o.Message += " until " + o.Until.UTC().Format(time.RFC3339)
	return o
}

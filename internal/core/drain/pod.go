// Package drain decides how pods leave a node: which are evicted, in what order, and what holds them back.
// It is pure, so that the choice of a node and its drain follow the same rules.
package drain

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// AllowsEviction reports whether the pod is annotated not to keep its node alive.
func AllowsEviction(pod *corev1.Pod) bool {
	return pod.Annotations[v1.AnnotationAllowEviction] == "true"
}

// Superseded reports whether the pod's Deployment has already been made to start its successor.
func Superseded(pod *corev1.Pod) bool {
	_, ok := pod.Annotations[v1.AnnotationSuperseded]
	return ok
}

func static(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror || ownedBy(pod, "Node")
}

// ToleratesByName reports whether the pod tolerates a drain's taint by its key.
func ToleratesByName(pod *corev1.Pod) bool {
	byName, _ := tolerance(pod)
	return byName
}

// CameBack reports whether the pod was scheduled to its node in spite of a drain that began at that time.
func CameBack(pod *corev1.Pod, drainStartedAt time.Time) bool {
	byName, blanket := tolerance(pod)
	return (byName || blanket) && !pod.CreationTimestamp.Time.Before(drainStartedAt.Truncate(time.Second))
}

// tolerance reports whether the pod tolerates a drain's taint by its key, or along with every other taint.
func tolerance(pod *corev1.Pod) (byName, blanket bool) {
	for _, t := range pod.Spec.Tolerations {
		if t.Effect != "" && t.Effect != corev1.TaintEffectNoSchedule {
			continue
		}
		byName = byName || t.Key == v1.TaintDisrupted || t.Key == v1.TaintKarpenterDisrupted
		blanket = blanket || t.Key == "" && t.Operator == corev1.TolerationOpExists
	}
	return byName, blanket
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func ownedBy(pod *corev1.Pod, kind string) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == kind
}

// tier ranks a pod by how much others may depend on it.
func tier(pod *corev1.Pod) int {
	t := 0
	if class := pod.Spec.PriorityClassName; strings.HasPrefix(class, "system-") && strings.HasSuffix(class, "-critical") {
		t += 2
	}
	if ownedBy(pod, cluster.KindDaemonSet) {
		t++
	}
	return t
}

// Infrastructure reports whether other pods may depend on this one: it is critical, or a DaemonSet's.
func Infrastructure(pod *corev1.Pod) bool {
	return tier(pod) > 0
}

func priority(pod *corev1.Pod) int32 {
	if pod.Spec.Priority == nil {
		return 0
	}
	return *pod.Spec.Priority
}

// GracePeriod returns how long the pod asks for to shut down.
func GracePeriod(pod *corev1.Pod) time.Duration {
	if pod.Spec.TerminationGracePeriodSeconds == nil {
		return corev1.DefaultTerminationGracePeriodSeconds * time.Second
	}
	return time.Duration(*pod.Spec.TerminationGracePeriodSeconds) * time.Second
}

// Name returns the pod's namespace/name.
func Name(pod *corev1.Pod) string {
	return pod.Namespace + "/" + pod.Name
}

// Unreachable reports whether the node's kubelet has stopped reporting.
func Unreachable(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
	})
}

package drain

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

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

func isStatic(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror || ownedBy(pod, "Node")
}

// ToleratesByName reports whether the pod tolerates a drain's taint by its key.
func ToleratesByName(pod *corev1.Pod) bool {
	byName, _ := drainTolerations(pod)
	return byName
}

// CameBack reports whether the pod was scheduled to its node in spite of a drain that began at that time.
func CameBack(pod *corev1.Pod, drainStartedAt time.Time) bool {
	byName, blanket := drainTolerations(pod)
	tolerates := byName || blanket
	return tolerates && !pod.CreationTimestamp.Time.Before(drainStartedAt.Truncate(time.Second))
}

// drainTolerations reports whether the pod tolerates a drain's taint by its key, or along with every other taint.
func drainTolerations(pod *corev1.Pod) (byName, blanket bool) {
	for _, t := range pod.Spec.Tolerations {
		if t.Effect != "" && t.Effect != corev1.TaintEffectNoSchedule {
			continue
		}
		byName = byName || t.Key == v1.TaintDisrupted || t.Key == v1.TaintKarpenterDisrupted
		matchesEveryKey := t.Key == "" && t.Operator == corev1.TolerationOpExists
		blanket = blanket || matchesEveryKey
	}
	return byName, blanket
}

func ownedBy(pod *corev1.Pod, kind string) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == kind
}

// tier is a pod's place in the order of a drain. What other pods may depend on outlives them.
type tier int

const (
	// tierToleratesAll is first, while the node is still too full to be kube-scheduler's choice for the successors.
	tierToleratesAll tier = iota
	tierOrdinary
	tierDaemon
	tierCritical
	tierCriticalDaemon
	// tierLast has the pods that asked to stay, by tolerating the drain's taint by name, and those that no eviction can move.
	tierLast
)

// dependencyTier ranks a pod by how much others may depend on it.
func dependencyTier(pod *corev1.Pod) tier {
	class := pod.Spec.PriorityClassName
	critical := strings.HasPrefix(class, "system-") && strings.HasSuffix(class, "-critical")
	daemon := ownedBy(pod, cluster.KindDaemonSet)
	switch {
	case critical && daemon:
		return tierCriticalDaemon
	case critical:
		return tierCritical
	case daemon:
		return tierDaemon
	}
	return tierOrdinary
}

// Infrastructure reports whether other pods may depend on this one: it is critical, or a DaemonSet's.
func Infrastructure(pod *corev1.Pod) bool {
	return dependencyTier(pod) > tierOrdinary
}

// GracePeriod returns how long the pod asks for to shut down.
func GracePeriod(pod *corev1.Pod) time.Duration {
	return time.Duration(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)) * time.Second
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

package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// ReplacementHold is how other pods are kept off a replacement node, so that its room stays free for the pods of
// the node that it replaces.
type ReplacementHold int

const (
	// NotHeld nodes are open to all pods.
	NotHeld ReplacementHold = iota
	// HeldByTaint nodes are kube-scheduler's last choice.
	HeldByTaint
	// HeldByCordon nodes take only DaemonSets' pods, which tolerate a cordon and no taint of ours.
	HeldByCordon
)

func replacementHoldOf(node *corev1.Node) ReplacementHold {
	i := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintReserved })
	switch {
	case i < 0:
		return NotHeld
	case node.Spec.Taints[i].Value == v1.ReservedByCordon:
		return HeldByCordon
	}
	return HeldByTaint
}

// cordoned reports whether the Node is cordoned for another reason than a replacement hold.
func cordoned(node *corev1.Node) bool {
	onlyHeld := replacementHoldOf(node) == HeldByCordon && !metav1.HasAnnotation(node.ObjectMeta, v1.AnnotationCordonedByRollback)
	return node.Spec.Unschedulable && !onlyHeld
}

// Apply sets the hold on the Node. It neither takes over nor lifts a cordon that has another reason.
func (h ReplacementHold) Apply(node *corev1.Node) {
	otherCordon := cordoned(node)
	node.Spec.Unschedulable = otherCordon || h == HeldByCordon
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		// Kubernetes would remove the cordon's taint too, but only after the first pods had been turned away.
		staleCordon := t.Key == corev1.TaintNodeUnschedulable && !node.Spec.Unschedulable
		return t.Key == v1.TaintReserved || staleCordon
	})
	if h == NotHeld {
		return
	}
	taint := corev1.Taint{Key: v1.TaintReserved, Effect: corev1.TaintEffectPreferNoSchedule}
	if h == HeldByCordon && !otherCordon {
		taint.Value = v1.ReservedByCordon
	}
	node.Spec.Taints = append(node.Spec.Taints, taint)
}

// ReplacementHold returns the hold that is set on the Node.
func (n *Node) ReplacementHold() ReplacementHold {
	if n.Node == nil {
		return NotHeld
	}
	return replacementHoldOf(n.Node)
}

// Cordoned reports whether the Node is cordoned for another reason than a replacement hold.
func (n *Node) Cordoned() bool { return n.Node != nil && cordoned(n.Node) }

package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// ReplacementHold is how firmly a replacement is kept for the pods of the node that it replaces.
type ReplacementHold int

const (
	// NotHeld nodes are open to all pods.
	NotHeld ReplacementHold = iota
	// HeldByTaint nodes are kube-scheduler's last choice.
	HeldByTaint
	// HeldByCordon nodes take only DaemonSets' pods, which tolerate a cordon and no taint of ours.
	HeldByCordon
)

func reservationOf(node *corev1.Node) ReplacementHold {
	switch i := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintReserved }); {
	case i < 0:
		return NotHeld
	case node.Spec.Taints[i].Value == v1.ReservedByCordon:
		return HeldByCordon
	}
	return HeldByTaint
}

// cordoned reports whether the Node is cordoned for another reason than a reservation.
func cordoned(node *corev1.Node) bool {
	return node.Spec.Unschedulable && (reservationOf(node) != HeldByCordon || metav1.HasAnnotation(node.ObjectMeta, v1.AnnotationCordonedByRollback))
}

// Apply gives the Node the reservation. It neither takes over nor lifts another's cordon.
func (r ReplacementHold) Apply(node *corev1.Node) {
	foreign := cordoned(node)
	node.Spec.Unschedulable = foreign || r == HeldByCordon
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		// Kubernetes would remove the cordon's taint too, but only after the first pods had been turned away.
		return t.Key == v1.TaintReserved || t.Key == corev1.TaintNodeUnschedulable && !node.Spec.Unschedulable
	})
	if r == NotHeld {
		return
	}
	taint := corev1.Taint{Key: v1.TaintReserved, Effect: corev1.TaintEffectPreferNoSchedule}
	if r == HeldByCordon && !foreign {
		taint.Value = v1.ReservedByCordon
	}
	node.Spec.Taints = append(node.Spec.Taints, taint)
}

// ReplacementHold returns the one that the Node has.
func (n *Node) ReplacementHold() ReplacementHold {
	if n.Node == nil {
		return NotHeld
	}
	return reservationOf(n.Node)
}

// Cordoned reports whether the Node is cordoned for another reason than a reservation.
func (n *Node) Cordoned() bool { return n.Node != nil && cordoned(n.Node) }

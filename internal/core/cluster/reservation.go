package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Reservation is how firmly a replacement is kept for the pods of the node that it replaces.
type Reservation int

const (
	// Unreserved nodes are open to all pods.
	Unreserved Reservation = iota
	// ReservedByTaint nodes are kube-scheduler's last choice.
	ReservedByTaint
	// ReservedByCordon nodes take only DaemonSets' pods, which tolerate a cordon and no taint of ours.
	ReservedByCordon
)

func reservationOf(node *corev1.Node) Reservation {
	switch i := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintReserved }); {
	case i < 0:
		return Unreserved
	case node.Spec.Taints[i].Value == v1.ReservedByCordon:
		return ReservedByCordon
	}
	return ReservedByTaint
}

// cordoned reports whether the Node is cordoned for another reason than a reservation.
func cordoned(node *corev1.Node) bool {
	return node.Spec.Unschedulable && (reservationOf(node) != ReservedByCordon || metav1.HasAnnotation(node.ObjectMeta, v1.AnnotationCordonedByRollback))
}

// Apply gives the Node the reservation. It neither takes over nor lifts another's cordon.
func (r Reservation) Apply(node *corev1.Node) {
	foreign := cordoned(node)
	node.Spec.Unschedulable = foreign || r == ReservedByCordon
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		// Kubernetes would remove the cordon's taint too, but only after the first pods had been turned away.
		return t.Key == v1.TaintReserved || t.Key == corev1.TaintNodeUnschedulable && !node.Spec.Unschedulable
	})
	if r == Unreserved {
		return
	}
	taint := corev1.Taint{Key: v1.TaintReserved, Effect: corev1.TaintEffectPreferNoSchedule}
	if r == ReservedByCordon && !foreign {
		taint.Value = v1.ReservedByCordon
	}
	node.Spec.Taints = append(node.Spec.Taints, taint)
}

// Reservation returns the one that the Node has.
func (n *Node) Reservation() Reservation {
	if n.Node == nil {
		return Unreserved
	}
	return reservationOf(n.Node)
}

// Cordoned reports whether the Node is cordoned for another reason than a reservation.
func (n *Node) Cordoned() bool { return n.Node != nil && cordoned(n.Node) }

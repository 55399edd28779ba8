package cluster

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// ClosedToJobs reports whether the node carries v1.TaintAwaitingJobs.
func (n *Node) ClosedToJobs() bool { return n.Node != nil && HasTaint(n.Node, v1.TaintAwaitingJobs) }

// SetClosedToJobs puts v1.TaintAwaitingJobs on the Node, or takes it off.
func SetClosedToJobs(node *corev1.Node, closed bool) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isAwaitingJobs)
	if closed {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: v1.TaintAwaitingJobs, Effect: corev1.TaintEffectNoSchedule})
	}
}

// CloseToJobsUntil puts v1.TaintAwaitingJobs, with an expiry time, on a Node that Tenon does not own. The controller
// removes the taint at that time.
func CloseToJobsUntil(node *corev1.Node, until time.Time) {
	taint := corev1.Taint{Key: v1.TaintAwaitingJobs, Value: strconv.FormatInt(until.Unix(), 10), Effect: corev1.TaintEffectNoSchedule}
	node.Spec.Taints = append(slices.DeleteFunc(node.Spec.Taints, isAwaitingJobs), taint)
}

// ClosedToJobsUntil returns the time that CloseToJobsUntil was given, or zero.
func ClosedToJobsUntil(node *corev1.Node) time.Time {
	i := slices.IndexFunc(node.Spec.Taints, isAwaitingJobs)
	if i < 0 {
		return time.Time{}
	}
	seconds, err := strconv.ParseInt(node.Spec.Taints[i].Value, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}

func isAwaitingJobs(t corev1.Taint) bool { return t.Key == v1.TaintAwaitingJobs }

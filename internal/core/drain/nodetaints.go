package drain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// excludedByTenon tells our load balancer exclusion from one that the user set, which has to stay.
const excludedByTenon = "tenon"

// drainTaintKeys returns the keys of the taints that a draining node gets. On Karpenter's own
// nodes, Karpenter's taint is left out, since Karpenter removes one that it has not set.
func drainTaintKeys(node *corev1.Node) []string {
	if metav1.HasLabel(node.ObjectMeta, v1.LabelDeparting) {
		return []string{v1.TaintDisrupted}
	}
	return []string{v1.TaintDisrupted, v1.TaintKarpenterDisrupted}
}

// TaintNode keeps new pods off the node.
func TaintNode(node *corev1.Node) {
	for _, key := range drainTaintKeys(node) {
		if !cluster.HasTaint(node, key) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		}
	}
}

// NodeIsTainted reports whether the node has all that TaintNode gives it.
func NodeIsTainted(node *corev1.Node) bool {
	for _, key := range drainTaintKeys(node) {
		if !cluster.HasTaint(node, key) {
			return false
		}
	}
	return true
}

// IsolateNode taints the node and takes it out of load balancers.
func IsolateNode(node *corev1.Node) {
	TaintNode(node)
	if !metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) {
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, excludedByTenon)
	}
}

// NodeIsIsolated reports whether the node has all that IsolateNode gives it.
func NodeIsIsolated(node *corev1.Node) bool {
	return NodeIsTainted(node) && metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers)
}

// ReopenNode undoes IsolateNode. Pods may need the node back, so it is not left closed to Jobs either.
func ReopenNode(node *corev1.Node) {
	cluster.SetClosedToJobs(node, false)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return slices.Contains(drainTaintKeys(node), t.Key)
	})
	if node.Labels[corev1.LabelNodeExcludeBalancers] == excludedByTenon {
		delete(node.Labels, corev1.LabelNodeExcludeBalancers)
	}
}

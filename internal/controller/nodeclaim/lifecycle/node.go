package lifecycle

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// labelDoNotSyncTaints is how custom user data says that it sets the node's taints itself.
const labelDoNotSyncTaints = "karpenter.sh/do-not-sync-taints"

// syncNode gives a Node the labels, annotations and taints of its claim and revision, and the finalizer. A kubelet
// may not set every label itself, and user data holds nothing that is particular to a claim.
func syncNode(node *corev1.Node, claim *v1.NodeClaim, rev *v1.NodePoolRevisionSpec) {
	template := &rev.Template
	node.Labels = labels.Merge(node.Labels, template.Metadata.LabelSet())
	maps.Copy(node.Labels, claim.Spec.Labels)
	maps.Copy(node.Labels, claim.Status.Instance.Labels)
	node.Labels[v1.LabelNodePool] = claim.Spec.NodePool
	node.Labels[v1.LabelKarpenterNodePool] = claim.Spec.NodePool
	node.Labels[v1.LabelRegistered] = "true"
	node.Annotations = labels.Merge(node.Annotations, template.Metadata.Annotations)
	node.Annotations[v1.AnnotationNodeClaim] = claim.Name

	// Kubernetes evicts a pod that is bound just after a NoExecute taint is lifted, if it learns of the pod first.
	// Custom user data may have set one, so it becomes NoSchedule here, a step before it is removed.
	if hasUnregisteredTaint(node) {
		node.Spec.Taints = append(slices.DeleteFunc(node.Spec.Taints, isUnregisteredTaint),
			corev1.Taint{Key: v1.TaintUnregistered, Effect: corev1.TaintEffectNoSchedule})
	}

	firstSync := controllerutil.AddFinalizer(node, v1.Finalizer)
	if firstSync && len(claim.Spec.Replaces) > 0 {
		// Package termination lifts the cordon when it moves pods to this replacement.
		cluster.HeldByCordon.Apply(node)
	}
	if node.Labels[labelDoNotSyncTaints] == "true" {
		return
	}
	taints := v1.CoreTaints(template.Spec.Taints)
	// A startup taint that is put back after its agent has removed it stays for good.
	// Generated user data has set them already, and so has an earlier sync.
	if firstSync && rev.Class.Family() == v1.FamilyCustom {
		taints = append(taints, v1.CoreTaints(template.Spec.StartupTaints)...)
	}
	for _, taint := range taints {
		if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
	}
}

// exchangeForCordon lifts the taint that keeps all pods off a new Node, and cordons it.
func exchangeForCordon(node *corev1.Node) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isUnregisteredTaint)
	cluster.HeldByCordon.Apply(node)
	// Kubernetes would add it, but perhaps only after the cordon has been lifted, and turn the first pods away.
	if !cluster.HasTaint(node, corev1.TaintNodeUnschedulable) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
}

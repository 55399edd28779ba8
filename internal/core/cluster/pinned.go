package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// Residents returns the pods that are pinned to this node: DaemonSet pods, static pods, and pods that an operator has
// created for it.
func (n *Node) Residents() []*Pod {
	return sliceutil.Filter(n.Pods, func(p *Pod) bool { return !p.Terminating() && p.pinnedTo(n) })
}

func (p *Pod) pinnedTo(n *Node) bool {
	if p.Daemon() || p.Static() || p.CreatedOnNode() {
		return true
	}
	if slices.ContainsFunc(p.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Node" }) {
		return true
	}
	if _, selects := p.Spec.NodeSelector[corev1.LabelHostname]; selects {
		return true
	}
	a := p.Spec.Affinity
	if a == nil || a.NodeAffinity == nil || a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	namesNode := func(r corev1.NodeSelectorRequirement) bool {
		if r.Operator != corev1.NodeSelectorOpIn || len(r.Values) != 1 {
			return false
		}
		return r.Values[0] == n.Name() || r.Key == corev1.LabelHostname
	}
	// The selector terms are alternatives, so each of them has to name the node.
	for _, t := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		if !slices.ContainsFunc(t.MatchFields, namesNode) && !slices.ContainsFunc(t.MatchExpressions, namesNode) {
			return false
		}
	}
	return true
}

// nodeNameField is how managed fields name spec.nodeName.
const nodeNameField = `"f:nodeName"`

// CreatedOnNode reports whether the pod's creator has set spec.nodeName. A scheduler's binding leaves no managed field.
func (p *Pod) CreatedOnNode() bool { return createdOnNode(p.Pod) }

// PinnedByTemplate reports whether the pod's template sets spec.nodeName, so that its successor could run on no other node.
func (p *Pod) PinnedByTemplate() bool { return keepsReplicas(p.workload.Kind) && p.CreatedOnNode() }

func createdOnNode(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		return e.FieldsV1 != nil && strings.Contains(e.FieldsV1.GetRawString(), nodeNameField)
	})
}

// trimmedManagedFields returns as much of an object's managed fields as decisions read.
func trimmedManagedFields(obj metav1.Object) []metav1.ManagedFieldsEntry {
	if pod, ok := obj.(*corev1.Pod); !ok || !createdOnNode(pod) {
		return nil
	}
	return []metav1.ManagedFieldsEntry{{FieldsV1: metav1.NewFieldsV1(`{"f:spec":{` + nodeNameField + `:{}}}`)}}
}

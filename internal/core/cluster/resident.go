package cluster

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Residents returns the pods that were made for this very node: those of DaemonSets, static pods,
// and pods that an operator has tied to it.
func (n *Node) Residents() []*Pod {
	return slices.DeleteFunc(slices.Clone(n.Pods), func(p *Pod) bool { return p.Terminating() || !p.madeFor(n) })
}

func (p *Pod) madeFor(n *Node) bool {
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
		return r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 && (r.Values[0] == n.Name() || r.Key == corev1.LabelHostname)
	}
	return !slices.ContainsFunc(a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms, func(t corev1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(t.MatchFields, namesNode) && !slices.ContainsFunc(t.MatchExpressions, namesNode)
	})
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

// managedFieldsOf returns as much of an object's managed fields as decisions read.
func managedFieldsOf(obj metav1.Object) []metav1.ManagedFieldsEntry {
	if pod, ok := obj.(*corev1.Pod); !ok || !createdOnNode(pod) {
		return nil
	}
	return []metav1.ManagedFieldsEntry{{FieldsV1: metav1.NewFieldsV1(`{"f:spec":{` + nodeNameField + `:{}}}`)}}
}

// DaemonSet returns the name of the apps/v1 DaemonSet that controls the pod. Other groups have kinds of that name too.
func (p *Pod) DaemonSet() (_ types.NamespacedName, ok bool) {
	if !p.daemon {
		return types.NamespacedName{}, false
	}
	owner := metav1.GetControllerOfNoCopy(p.Pod)
	ok = owner.APIVersion == "" || owner.APIVersion == appsv1.SchemeGroupVersion.String()
	return types.NamespacedName{Namespace: p.Namespace, Name: owner.Name}, ok
}

// labelTemplateGeneration is on each pod of a DaemonSet. The DaemonSet has its present value in an annotation.
const labelTemplateGeneration = "pod-template-generation"

// KindDaemonSet is the kind of the workload of a DaemonSet's pod.
const KindDaemonSet = "DaemonSet"

// TemplatePodOf returns the pod that the DaemonSet's template promises, under the DaemonSet's name.
func (s *Snapshot) TemplatePodOf(ds *appsv1.DaemonSet) *Pod {
	pod := &corev1.Pod{ObjectMeta: ds.Spec.Template.ObjectMeta, Spec: WithDefaultRequests(ds.Spec.Template.Spec, s.LimitRanges[ds.Namespace])}
	pod.Namespace, pod.Name = ds.Namespace, ds.Name
	return NewPod(pod)
}

// LivePodOf returns the newest pod that was made from the DaemonSet's present template, or nil.
// It has what admission adds, which the template lacks.
func (s *Snapshot) LivePodOf(ds *appsv1.DaemonSet) *Pod {
	p := s.DaemonPods[types.NamespacedName{Namespace: ds.Namespace, Name: ds.Name}]
	if p == nil || p.Labels[labelTemplateGeneration] != ds.Annotations[appsv1.DeprecatedTemplateGeneration] {
		return nil
	}
	return p
}

// noteDaemonPod keeps the newest pod of each DaemonSet, even after it has gone.
func (m *Cache) noteDaemonPod(p *Pod) {
	name, ok := p.DaemonSet()
	if !ok {
		return
	}
	if known := m.daemonPods[name]; known == nil || compareAge(p, known) >= 0 {
		m.daemonPods[name] = p
	}
}

// compareAge puts the newer of two DaemonSet pods last. Ties are broken so that the order of their arrival does not matter.
func compareAge(a, b *Pod) int {
	generation := func(p *Pod) int {
		n, _ := strconv.Atoi(p.Labels[labelTemplateGeneration]) // Without the label, all are of one generation.
		return n
	}
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(generation(a), generation(b)), cmp.Compare(a.Key(), b.Key()))
}

package clustertest

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DaemonPod returns the unschedulable pod <set>-<node> that the DaemonSet controller would make for the node.
func DaemonPod(set *appsv1.DaemonSet, node string) *corev1.Pod {
	p := replica(set.Name, set.Name+"-"+node, "0", []PodOption{OwnedBy("DaemonSet")})
	p.Spec = *set.Spec.Template.Spec.DeepCopy()
	byName := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
	Affinity(p).NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{byName}}},
	}
	return p
}

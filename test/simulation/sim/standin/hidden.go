package standin

import corev1 "k8s.io/api/core/v1"

// AnnotationHiddenNeed makes kube-scheduler keep a pod off every node that lacks the same annotation. It
// stands for the filters that Tenon has no model of, such as storage capacity or an extender.
const AnnotationHiddenNeed = "simulation.tenon.sh/hidden-need"

func meetsHiddenNeed(pod *corev1.Pod, node *corev1.Node) bool {
	need := pod.Annotations[AnnotationHiddenNeed]
	return need == "" || node.Annotations[AnnotationHiddenNeed] == need
}

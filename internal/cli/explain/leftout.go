package explain

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// leftOutOf returns the pods that the snapshot lacks. No decision needs them, but kubectl shows them, so users ask about them.
func leftOutOf(s *cluster.Snapshot, all []*corev1.Pod) []*cluster.Pod {
	present := sets.New[string]()
	for _, pod := range podsOf(s) {
		present.Insert(pod.Key())
	}
	var leftOut []*cluster.Pod
	for _, pod := range all {
		if !present.Has(pod.Namespace + "/" + pod.Name) {
			leftOut = append(leftOut, cluster.NewPod(pod))
		}
	}
	return leftOut
}

func podsOf(s *cluster.Snapshot) []*cluster.Pod {
	var pods []*cluster.Pod
	pods = append(pods, s.Pending...)
	for _, n := range s.Nodes {
		pods = append(pods, n.Pods...)
	}
	return pods
}

func hasFinished(pod *cluster.Pod) bool {
	return cluster.HasFinished(pod.Pod)
}

// needsNode reports whether the pod has no node and still wants one.
func needsNode(pod *cluster.Pod) bool {
	return pod.Spec.NodeName == "" && !hasFinished(pod) && !pod.Terminating()
}

// leftOutPod explains a pod that snapshots leave out. It returns nil for any other.
func (v *View) leftOutPod(pod *cluster.Pod) *Pod {
	var report *Pod
	switch node := pod.Spec.NodeName; {
	case hasFinished(pod):
		outcome := strings.TrimSuffix(fmt.Sprintf("%s, %s", pod.Status.Phase, pod.Status.Reason), ", ")
		report = newPod(pod, PodFinished, fmt.Sprintf("it has finished (%s), and needs no node", outcome))
	case node == "" && pod.Terminating():
		report = newPod(pod, PodTerminating, "it is being deleted, and needs no node; if that lasts, check its finalizers")
	case node != "" && v.Snapshot.Node(node) == nil:
		report = newPod(pod, PodNodeMissing, fmt.Sprintf("it is bound to a node that does not exist, %s, and no node is launched for it; "+
			"Kubernetes deletes such a pod within minutes, so correct spec.nodeName if you set it", node))
	default:
		return nil
	}
	report.Node = pod.Spec.NodeName
	return report
}

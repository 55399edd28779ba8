package cluster

import (
	"fmt"
	"hash/fnv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// PodShapeOf returns a hash of the pod's namespace, images, requests and scheduling constraints. Replicas share it, and
// so do the pods of Jobs that are written alike. The images are included so that one application's failures are not
// held against another.
func (s *Snapshot) PodShapeOf(p *Pod) string {
	sum := fnv.New64a()
	constraints := corev1.PodSpec{
		SchedulerName: p.Spec.SchedulerName, NodeSelector: p.Spec.NodeSelector, Affinity: p.Spec.Affinity,
		Tolerations: p.Spec.Tolerations, TopologySpreadConstraints: p.Spec.TopologySpreadConstraints,
	}
	encoded, _ := constraints.Marshal() // It has no way to fail, and it sorts maps.
	_, _ = sum.Write(encoded)
	fmt.Fprintln(sum, p.Namespace, p.Requests.Amounts(), p.Ports)
	for i := range p.Spec.Containers {
		fmt.Fprintln(sum, p.Spec.Containers[i].Image)
	}
	for _, name := range p.VolumeClaims {
		// Each replica has volume claims of its own, so only their class and size count.
		if claim := s.VolumeClaims[types.NamespacedName{Namespace: p.Namespace, Name: name}]; claim != nil {
			fmt.Fprintln(sum, ptr.Deref(claim.Spec.StorageClassName, ""), claim.Spec.Resources.Requests.Storage().Value())
		}
	}
	return fmt.Sprintf("%016x", sum.Sum64())
}

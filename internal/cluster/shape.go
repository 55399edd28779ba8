package cluster

import (
	"fmt"
	"hash/fnv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/moment"
)

// ShapeOf returns a digest of the pod's namespace, its images, and all that it asks of a node. Replicas share
// it, and so do the pods of Jobs that are written alike. The images keep one application's trouble from another.
func (s *Snapshot) ShapeOf(p *Pod) string {
	sum := fnv.New64a()
	asked := corev1.PodSpec{
		SchedulerName: p.Spec.SchedulerName, NodeSelector: p.Spec.NodeSelector, Affinity: p.Spec.Affinity,
		Tolerations: p.Spec.Tolerations, TopologySpreadConstraints: p.Spec.TopologySpreadConstraints,
	}
	encoded, _ := asked.Marshal() // It has no way to fail, and it sorts maps.
	_, _ = sum.Write(encoded)
	fmt.Fprintln(sum, p.Namespace, p.Requests.Amounts(), p.Ports)
	for i := range p.Spec.Containers {
		fmt.Fprintln(sum, p.Spec.Containers[i].Image)
	}
	for _, name := range p.Claims {
		// Each replica has claims of its own, so only their kind counts.
		if claim := s.VolumeClaims[types.NamespacedName{Namespace: p.Namespace, Name: name}]; claim != nil {
			fmt.Fprintln(sum, ptr.Deref(claim.Spec.StorageClassName, ""), claim.Spec.Resources.Requests.Storage().Value())
		}
	}
	return fmt.Sprintf("%016x", sum.Sum64())
}

// RefusedAt returns the time in the pod's v1.AnnotationRefusedAt, or zero.
func (p *Pod) RefusedAt() time.Time {
	text, refused := p.Annotations[v1.AnnotationRefusedAt]
	if !refused {
		return time.Time{}
	}
	at, _ := time.Parse(time.RFC3339, text) // Another value is not the controller's, which writes it again if need be.
	return at
}

// RefusedAt returns up to when nodes have refused the pod, or zero. A running pod is taken to be refused like
// the rest of its workload, since to find out would cost it its place.
func (s *Snapshot) RefusedAt(p *Pod) time.Time {
	if p.Spec.NodeName == "" {
		return p.RefusedAt()
	}
	return s.Refusals[p.Workload()]
}

// refusals returns the latest refusal among the pods of each workload.
func (m *Mirror) refusals() map[v1.Workload]time.Time {
	latest := map[v1.Workload]time.Time{}
	for key := range m.refused {
		p := m.pods[key]
		latest[p.Workload()] = moment.Later(latest[p.Workload()], p.RefusedAt())
	}
	return latest
}

// SchedulerMessage returns what kube-scheduler last said about a pod that it found no node for.
func (p *Pod) SchedulerMessage() string { return p.condition(corev1.PodScheduled).Message }

// UpSince returns when an initialized node began to take pods.
func (n *Node) UpSince() time.Time {
	if n.Claim == nil {
		return n.Node.CreationTimestamp.Time
	}
	return n.InitializedAt()
}

// wastedNodeLife is how long a node that did not take its pods stays for them. If the cause passes meanwhile, they need no other launch.
const wastedNodeLife = time.Hour

// KeptForWaitingPod returns until when the node of a wasted launch stays, and a pod that it stays for. For any other node the time is zero.
func (s *Snapshot) KeptForWaitingPod(n *Node) (until time.Time, _ *Pod) {
	pool := s.Pool(n.Pool())
	if pool == nil {
		return time.Time{}, nil
	}
	for _, w := range pool.Status.Launches.Wasted {
		if w.Claim != n.Claim.Name || w.LandedAt != nil {
			continue
		}
		for _, p := range s.Pending {
			if p.Unschedulable() && s.ShapeOf(p) == w.PodShape {
				return w.JoinedAt.Add(wastedNodeLife), p
			}
		}
	}
	return time.Time{}, nil
}

package cluster

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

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
func (m *Cache) refusals() map[v1.Workload]time.Time {
	latest := map[v1.Workload]time.Time{}
	for key := range m.refused {
		p := m.pods[key]
		latest[p.Workload()] = timeutil.Later(latest[p.Workload()], p.RefusedAt())
	}
	return latest
}

// SchedulerMessage returns what kube-scheduler last said about a pod that it found no node for.
func (p *Pod) SchedulerMessage() string { return p.condition(corev1.PodScheduled).Message }

// BoundAt returns when a pod that has a node was bound to it.
func (p *Pod) BoundAt() time.Time { return p.condition(corev1.PodScheduled).LastTransitionTime.Time }

// UpSince returns when an initialized node began to take pods.
func (n *Node) UpSince() time.Time {
	if n.Claim == nil {
		return n.Node.CreationTimestamp.Time
	}
	return n.InitializedAt()
}

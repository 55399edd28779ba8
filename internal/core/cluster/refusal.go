package cluster

import (
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// RefusedAt returns the time in the pod's v1.AnnotationRefusedAt, or zero.
func (p *Pod) RefusedAt() time.Time {
	text, refused := p.Annotations[v1.AnnotationRefusedAt]
	if !refused {
		return time.Time{}
	}
	at, _ := time.Parse(time.RFC3339, text) // A malformed value counts as none, and the controller overwrites it if need be.
	return at
}

// RefusedAt returns when kube-scheduler was last seen to keep the pod off nodes that seemed to have room, or zero.
// A running pod gets the latest time of its workload, because only evicting it would show whether it is refused too.
func (s *Snapshot) RefusedAt(p *Pod) time.Time {
	if p.Spec.NodeName == "" {
		return p.RefusedAt()
	}
	return s.Refusals[p.Workload()]
}

// refusals returns the latest refusal among the pods of each workload.
func (c *Cache) refusals() map[v1.Workload]time.Time {
	latest := map[v1.Workload]time.Time{}
	for key := range c.refused {
		p := c.pods[key]
		latest[p.Workload()] = timeutil.Later(latest[p.Workload()], p.RefusedAt())
	}
	return latest
}

package cluster

import (
	"strings"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// wastedNodeLife is how long a node that did not take its pods stays for them. If the cause passes meanwhile, they need no other launch.
const wastedNodeLife = time.Hour

// KeptForWaitingPod returns until when the node of a wasted launch stays, and a pod that it stays for. For any other node the time is zero.
func (s *Snapshot) KeptForWaitingPod(n *Node) (until time.Time, _ *Pod) {
	pool := s.Pool(n.Pool())
	if pool == nil {
		return time.Time{}, nil
	}
	for i := range pool.Status.Launches.Wasted {
		w := &pool.Status.Launches.Wasted[i]
		if w.Claim != n.Claim.Name || w.LandedAt != nil {
			continue
		}
		if p := s.WaitingPod(w); p != nil {
			return w.JoinedAt.Add(wastedNodeLife), p
		}
	}
	return time.Time{}, nil
}

// WaitingPod returns an unschedulable pod of the shape on which launches were wasted, or nil.
func (s *Snapshot) WaitingPod(w *v1.WastedLaunch) *Pod {
	for _, p := range s.Pending {
		if p.Unschedulable() && s.HasShape(p, w) {
			return p
		}
	}
	return nil
}

// HasShape reports whether the pod is of the shape on which launches were wasted. The namespace spares most pods the digest.
func (s *Snapshot) HasShape(p *Pod, w *v1.WastedLaunch) bool {
	return strings.HasPrefix(w.Pod, p.Namespace+"/") && s.ShapeOf(p) == w.PodShape
}

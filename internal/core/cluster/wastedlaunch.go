package cluster

import (
	"strings"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// wastedNodeTTL is how long a node is kept after the pods that it was launched for did not land on it. If the cause
// passes meanwhile, they need no other launch.
const wastedNodeTTL = time.Hour

// KeptForWaitingPod reports whether the node of a wasted launch is kept for a pod that is still pending. It returns
// until when, and the pod. For any other node the time is zero.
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
			return w.JoinedAt.Add(wastedNodeTTL), p
		}
	}
	return time.Time{}, nil
}

// WaitingPod returns an unschedulable pod that is like the one the launch was wasted on, or nil.
func (s *Snapshot) WaitingPod(w *v1.WastedLaunch) *Pod {
	for _, p := range s.Pending {
		if p.Unschedulable() && s.HasPodShape(p, w) {
			return p
		}
	}
	return nil
}

// HasPodShape reports whether the pod has the same shape as the one the launch was wasted on. The namespace is compared
// first, which saves hashing most pods.
func (s *Snapshot) HasPodShape(p *Pod, w *v1.WastedLaunch) bool {
	return strings.HasPrefix(w.Pod, p.Namespace+"/") && s.PodShapeOf(p) == w.PodShape
}

// Package repair decides which nodes have been unhealthy for too long. It halts when many are, since the cause
// is then likely to lie elsewhere, and new nodes would fare no better. Start reading at FindUnhealthy.
package repair

import (
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

// drainTimeout is how long a node whose kubelet still answers gets to hand over its pods.
const drainTimeout = 10 * time.Minute

// Unhealthy is a node that is repaired if its fault lasts.
type Unhealthy struct {
	Node  *cluster.Node
	Fault Fault
	// WhyHalted is empty if the node may be repaired.
	WhyHalted string
}

// Departure skips the drain if no kubelet could stop the pods. A node that is still Ready gets its replacement first.
func (u Unhealthy) Departure(now time.Time) v1.Departure {
	d := v1.Departure{Reason: v1.ReasonUnhealthy, Message: u.Fault.Message, Deadline: new(metav1.NewTime(now.Add(drainTimeout)))}
	switch {
	case drain.Unreachable(u.Node.Node):
		d.Deadline.Time = now
	case u.Node.Ready():
		d.Phase = v1.PhaseReplacing
	}
	return d
}

// FindUnhealthy returns the unhealthy nodes. Those that are starting or leaving count neither way.
func FindUnhealthy(s *cluster.Snapshot) []Unhealthy {
	var found []Unhealthy
	var total int
	sizeByPool := map[string]int{}
	unhealthyByPool := map[string]int{}
	for _, n := range s.Nodes {
		if n.Claim == nil || n.Node == nil || n.Claim.Leaving() || !n.Claim.Reached(v1.ConditionInitialized) {
			continue
		}
		pool := s.Pool(n.Claim.Spec.NodePool)
		if pool == nil {
			continue
		}
		total++
		sizeByPool[pool.Name]++
		if f := mostUrgentFault(n.Node, pool.Spec.Disruption.Repair); f != nil {
			unhealthyByPool[pool.Name]++
			found = append(found, Unhealthy{Node: n, Fault: *f})
		}
	}
	localVolumes := sync.OnceValue(func() map[string]*drain.Blocker { return drain.LocalVolumes(s) })
	for i := range found {
		u := &found[i]
		pool := u.Node.Claim.Spec.NodePool
		switch {
		case drain.TooManySuspects(unhealthyByPool[pool], sizeByPool[pool]):
			u.WhyHalted = fmt.Sprintf("%d of the pool's %d nodes are unhealthy", unhealthyByPool[pool], sizeByPool[pool])
		case drain.TooManySuspects(len(found), total):
			u.WhyHalted = fmt.Sprintf("%d of the cluster's %d nodes are unhealthy", len(found), total)
		case localVolumes()[u.Node.Name()] != nil:
			// A reboot may bring the data back, and the pod that mounts it could start on no other node.
			u.WhyHalted = localVolumes()[u.Node.Name()].Message
		}
	}
	return found
}

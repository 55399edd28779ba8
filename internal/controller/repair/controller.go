// Package repair replaces nodes that have been unhealthy for too long. It halts when many
// are, since the cause is then likely to lie elsewhere, and new nodes would fare no better.
// Start reading at Reconciler.reconcile.
package repair

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

// minInterval can be long, because a fault is tolerated for minutes.
const minInterval = time.Second

// drainTimeout is how long a node whose kubelet still answers gets to hand over its pods.
const drainTimeout = 10 * time.Minute

// Reconciler starts the departures of unhealthy nodes.
type Reconciler struct {
	State  *state.State
	Claims *claims.Manager
	Clock  clock.Clock

	unhealthy, halted *prometheus.GaugeVec
	// announced holds the claims whose halted repair has had its event.
	announced sets.Set[string]
}

// SetupWithManager adds the loop "repair".
func (r *Reconciler) SetupWithManager(mgr loop.Manager) error {
	r.unhealthy = mgr.Metrics.Gauge("tenon_nodes_unhealthy", "Nodes with a condition that calls for repair if it lasts.", "nodepool")
	r.halted = mgr.Metrics.Gauge("tenon_repairs_halted",
		"Nodes that are due for repair and stay, because too many are unhealthy or for a local volume.", "nodepool")
	return mgr.AddLoops(loop.Spec{Name: "repair", Reconcile: r.reconcile, MinInterval: minInterval})
}

func (r *Reconciler) reconcile(ctx context.Context) (requeueAfter time.Duration, _ error) {
	now := r.Clock.Now()
	var due []unhealthyNode
	announced := sets.New[string]()
	r.unhealthy.Reset()
	r.halted.Reset()
	for _, u := range findUnhealthy(r.State.Snapshot()) {
		claim := u.node.Claim
		r.unhealthy.WithLabelValues(claim.Spec.NodePool).Inc()
		switch {
		case now.Before(u.fault.repairAt):
			requeueAfter = loop.MinRequeue(requeueAfter, u.fault.repairAt.Sub(now))
		case u.whyHalted == "":
			due = append(due, u)
		default:
			r.halted.WithLabelValues(claim.Spec.NodePool).Inc()
			announced.Insert(claim.Name)
			if !r.announced.Has(claim.Name) {
				r.Claims.Announce(claim, corev1.EventTypeWarning, "RepairHalted", u.fault.message+", but "+u.whyHalted)
			}
		}
	}
	r.announced = announced
	return requeueAfter, loop.ParallelDo(due, func(u unhealthyNode) error {
		_, err := r.Claims.StartDeparture(ctx, u.node.Claim, u.departure(now))
		return err
	})
}

// unhealthyNode is a node that is repaired if its fault lasts.
type unhealthyNode struct {
	node  *cluster.Node
	fault fault
	// whyHalted is empty if the node may be repaired.
	whyHalted string
}

// departure skips the drain if no kubelet could stop the pods. A node that is still Ready gets its replacement first.
func (u unhealthyNode) departure(now time.Time) v1.Departure {
	d := v1.Departure{Reason: v1.ReasonUnhealthy, Message: u.fault.message, Deadline: new(metav1.NewTime(now.Add(drainTimeout)))}
	switch {
	case drain.Unreachable(u.node.Node):
		d.Deadline.Time = now
	case u.node.Ready():
		d.Phase = v1.PhaseReplacing
	}
	return d
}

// findUnhealthy returns the unhealthy nodes. Those that are starting or leaving count neither way.
func findUnhealthy(s *cluster.Snapshot) []unhealthyNode {
	var found []unhealthyNode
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
			found = append(found, unhealthyNode{node: n, fault: *f})
		}
	}
	localVolumes := sync.OnceValue(func() map[string]*drain.Blocker { return drain.LocalVolumes(s) })
	for i := range found {
		u := &found[i]
		pool := u.node.Claim.Spec.NodePool
		switch {
		case drain.TooManySuspects(unhealthyByPool[pool], sizeByPool[pool]):
			u.whyHalted = fmt.Sprintf("%d of the pool's %d nodes are unhealthy", unhealthyByPool[pool], sizeByPool[pool])
		case drain.TooManySuspects(len(found), total):
			u.whyHalted = fmt.Sprintf("%d of the cluster's %d nodes are unhealthy", len(found), total)
		case localVolumes()[u.node.Name()] != nil:
			// A reboot may bring the data back, and the pod that mounts it could start on no other node.
			u.whyHalted = localVolumes()[u.node.Name()].Message
		}
	}
	return found
}

// Package repair replaces nodes that have been unhealthy for too long. It halts when many
// are, since the cause is then likely to lie elsewhere, and new nodes would fare no better.
package repair

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

// drainTime is how long a node whose kubelet still answers gets to hand over its pods.
const drainTime = 10 * time.Minute

// Reconciler starts the departures of unhealthy nodes.
type Reconciler struct {
	State  *state.State
	Claims *claims.Manager
	Clock  clock.Clock

	unhealthy, halted *prometheus.GaugeVec
	// announced holds the claims whose halted repair has had its event.
	announced map[string]bool
}

// SetupWithManager adds the loop "repair".
func (r *Reconciler) SetupWithManager(mgr loop.Manager, registry prometheus.Registerer) error {
	gauge := func(name, help string) *prometheus.GaugeVec {
		return promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"nodepool"})
	}
	r.unhealthy = gauge("tenon_nodes_unhealthy", "Nodes with a condition that calls for repair if it lasts.")
	r.halted = gauge("tenon_repairs_halted", "Nodes that are due for repair and stay, because too many are unhealthy or for a local volume.")
	return mgr.AddLoops(loop.Spec{Name: "repair", Reconcile: r.pass, MinInterval: time.Second})
}

func (r *Reconciler) pass(ctx context.Context) (again time.Duration, _ error) {
	now := r.Clock.Now()
	var due []patient
	announced := map[string]bool{}
	r.unhealthy.Reset()
	r.halted.Reset()
	for _, p := range triage(r.State.Snapshot()) {
		r.unhealthy.WithLabelValues(p.Claim.Spec.NodePool).Inc()
		switch {
		case now.Before(p.repairAt):
			again = loop.MinRequeue(again, p.repairAt.Sub(now))
		case p.halted == "":
			due = append(due, p)
		default:
			r.halted.WithLabelValues(p.Claim.Spec.NodePool).Inc()
			if announced[p.Claim.Name] = true; !r.announced[p.Claim.Name] {
				r.Claims.Announce(p.Claim, corev1.EventTypeWarning, "RepairHalted", p.message+", but "+p.halted)
			}
		}
	}
	r.announced = announced
	return again, loop.ParallelDo(due, func(p patient) error {
		_, err := r.Claims.StartDeparture(ctx, p.Claim, p.departure(now))
		return err
	})
}

// patient is an unhealthy node.
type patient struct {
	*cluster.Node
	fault
	// halted says why it may not be repaired.
	halted string
}

func (p patient) departure(now time.Time) v1.Departure {
	d := v1.Departure{Reason: v1.ReasonUnhealthy, Message: p.message, Deadline: new(metav1.NewTime(now.Add(drainTime)))}
	switch {
	case drain.Unreachable(p.Node.Node):
		d.Deadline.Time = now
	case p.Ready():
		d.Phase = v1.PhaseReplacing
	}
	return d
}

// triage returns the unhealthy nodes. Those that are starting or leaving count neither way.
func triage(s *cluster.Snapshot) []patient {
	var patients []patient
	var total int
	size, sick := map[string]int{}, map[string]int{}
	for _, n := range s.Nodes {
		if n.Claim == nil || n.Node == nil || n.Claim.Leaving() || !n.Claim.Reached(v1.ConditionInitialized) {
			continue
		}
		pool := s.Pool(n.Claim.Spec.NodePool)
		if pool == nil {
			continue
		}
		total++
		size[pool.Name]++
		if f := diagnose(n.Node, pool.Spec.Disruption.Repair); f != nil {
			sick[pool.Name]++
			patients = append(patients, patient{Node: n, fault: *f})
		}
	}
	localVolumes := sync.OnceValue(func() map[string]*drain.Blocker { return drain.LocalVolumes(s) })
	for i := range patients {
		if pool := patients[i].Claim.Spec.NodePool; drain.TooManySuspects(sick[pool], size[pool]) {
			patients[i].halted = fmt.Sprintf("%d of the pool's %d nodes are unhealthy", sick[pool], size[pool])
		} else if drain.TooManySuspects(len(patients), total) {
			patients[i].halted = fmt.Sprintf("%d of the cluster's %d nodes are unhealthy", len(patients), total)
		} else if volume := localVolumes()[patients[i].Name()]; volume != nil {
			// A reboot may bring the data back, and the pod that mounts it could start on no other node.
			patients[i].halted = volume.Message
		}
	}
	return patients
}

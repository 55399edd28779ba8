// Package repair starts the departures of the nodes that internal/core/repair finds due. Start reading at Reconciler.reconcile.
package repair

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/repair"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

// minInterval can be long, because a fault is tolerated for minutes.
const minInterval = time.Second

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
	var due []repair.Unhealthy
	announced := sets.New[string]()
	r.unhealthy.Reset()
	r.halted.Reset()
	for _, u := range repair.FindUnhealthy(r.State.Snapshot()) {
		claim := u.Node.Claim
		r.unhealthy.WithLabelValues(claim.Spec.NodePool).Inc()
		switch {
		case now.Before(u.Fault.RepairAt):
			requeueAfter = loop.MinRequeue(requeueAfter, u.Fault.RepairAt.Sub(now))
		case u.WhyHalted == "":
			due = append(due, u)
		default:
			r.halted.WithLabelValues(claim.Spec.NodePool).Inc()
			announced.Insert(claim.Name)
			if !r.announced.Has(claim.Name) {
				r.Claims.Announce(claim, corev1.EventTypeWarning, "RepairHalted", u.Fault.Message+", but "+u.WhyHalted)
			}
		}
	}
	r.announced = announced
	return requeueAfter, loop.ParallelDo(due, func(u repair.Unhealthy) error {
		_, err := r.Claims.StartDeparture(ctx, u.Node.Claim, u.Departure(now))
		return err
	})
}

package termination

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

type metrics struct {
	departing   *prometheus.GaugeVec
	terminated  *prometheus.CounterVec
	abandoned   *prometheus.CounterVec
	drainedPods *prometheus.CounterVec
	duration    *prometheus.HistogramVec
}

func newMetrics(r prometheus.Registerer) *metrics {
	with := promauto.With(r)
	return &metrics{
		departing: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "tenon_nodes_departing", Help: "Nodes that are on their way out.",
		}, []string{"nodepool", "reason", "phase"}),
		terminated: with.NewCounterVec(prometheus.CounterOpts{
			Name: "tenon_nodes_terminated_total", Help: "Nodes whose instance has ended.",
		}, []string{"nodepool", "reason"}),
		abandoned: with.NewCounterVec(prometheus.CounterOpts{
			Name: "tenon_departures_abandoned_total", Help: "Departures that were called off.",
		}, []string{"nodepool", "reason", "cause"}),
		drainedPods: with.NewCounterVec(prometheus.CounterOpts{
			Name: "tenon_pods_drained_total", Help: "Pods that drains have evicted or deleted.",
		}, []string{"nodepool", "reason", "method"}),
		duration: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tenon_departure_duration_seconds", Help: "Time from the choice of a node to the end of its instance.",
			Buckets: prometheus.ExponentialBuckets(5, 2, 12),
		}, []string{"reason"}),
	}
}

func (m *metrics) countDepartures(nodes []*cluster.Node) {
	m.departing.Reset()
	for _, n := range nodes {
		if d := departureOf(n); d != nil {
			// A departure with no phase is about to drain.
			m.departing.WithLabelValues(n.Claim.Spec.NodePool, string(d.Reason), string(cmp.Or(d.Phase, v1.PhaseDraining))).Inc()
		}
	}
}

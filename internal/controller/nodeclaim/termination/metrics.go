package termination

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

type metrics struct {
	departing   *prometheus.GaugeVec
	terminated  *prometheus.CounterVec
	abandoned   *prometheus.CounterVec
	drainedPods *prometheus.CounterVec
	duration    *prometheus.HistogramVec
}

func newMetrics(registry loop.Metrics) *metrics {
	return &metrics{
		departing:   registry.Gauge("tenon_nodes_departing", "Nodes that are on their way out.", "nodepool", "reason", "phase"),
		terminated:  registry.Counter("tenon_nodes_terminated_total", "Nodes whose instance has ended.", "nodepool", "reason"),
		abandoned:   registry.Counter("tenon_departures_abandoned_total", "Departures that were called off.", "nodepool", "reason", "cause"),
		drainedPods: registry.Counter("tenon_pods_drained_total", "Pods that drains have evicted or deleted.", "nodepool", "reason", "method"),
		duration: registry.Histogram("tenon_departure_duration_seconds",
			"Time from the choice of a node to the end of its instance.", prometheus.ExponentialBuckets(5, 2, 12), "reason"),
	}
}

func (m *metrics) countDepartures(nodes []*cluster.Node) {
	m.departing.Reset()
	for _, n := range nodes {
		if d := n.Departure(); d != nil {
			// A departure with no phase is about to drain.
			m.departing.WithLabelValues(n.Claim.Spec.NodePool, string(d.Reason), string(cmp.Or(d.Phase, v1.PhaseDraining))).Inc()
		}
	}
}

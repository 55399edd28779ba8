package launch

import (
	"github.com/prometheus/client_golang/prometheus"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
)

type metrics struct {
	launched    *prometheus.CounterVec
	errors      *prometheus.CounterVec
	waiting     *prometheus.GaugeVec
	ledgerBytes prometheus.Gauge
	// waitingCounts is what waiting was last set to.
	waitingCounts map[waitingLabels]int
}

type waitingLabels struct{ pool, reason string }

func newMetrics(registry loop.Metrics) *metrics {
	return &metrics{
		launched: registry.Counter("tenon_instances_launched_total", "Instances launched, by pool and capacity type.", "nodepool", "capacity_type"),
		errors:   registry.Counter("tenon_launch_errors_total", "Errors that EC2 Fleet answered with, by pool and code.", "nodepool", "code"),
		waiting: registry.Gauge("tenon_launch_waiting_claims",
			"Claims whose launch is held up, by the reason of their Launched condition.", "nodepool", "reason"),
		ledgerBytes: registry.Gauge("tenon_launch_records_bytes", "Size of the records of the launches that have no outcome yet.").WithLabelValues(),
	}
}

func (m *metrics) observe(unlaunched []*v1.NodeClaim, ledger *ledger) {
	counts := map[waitingLabels]int{}
	for _, claim := range unlaunched {
		if reason := waitingReason(claim); reason != "" {
			counts[waitingLabels{claim.Spec.NodePool, reason}]++
		}
	}
	// Reset would let a scrape see no series at all, which restarts an alert's wait.
	for labels := range m.waitingCounts {
		if counts[labels] == 0 {
			m.waiting.DeleteLabelValues(labels.pool, labels.reason)
		}
	}
	for labels, count := range counts {
		m.waiting.WithLabelValues(labels.pool, labels.reason).Set(float64(count))
	}
	m.waitingCounts = counts

	bytes := 0
	for _, rec := range ledger.records() {
		bytes += rec.size()
	}
	m.ledgerBytes.Set(float64(bytes))
}

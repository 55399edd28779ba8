package launch

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	v1 "github.com/tenon-sh/tenon/api/v1"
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

func newMetrics(registry prometheus.Registerer) *metrics {
	register := promauto.With(registry)
	return &metrics{
		launched: register.NewCounterVec(prometheus.CounterOpts{
			Name: "tenon_instances_launched_total", Help: "Instances launched, by pool and capacity type.",
		}, []string{"nodepool", "capacity_type"}),
		errors: register.NewCounterVec(prometheus.CounterOpts{
			Name: "tenon_launch_errors_total", Help: "Errors that EC2 Fleet answered with, by pool and code.",
		}, []string{"nodepool", "code"}),
		waiting: register.NewGaugeVec(prometheus.GaugeOpts{
			Name: "tenon_launch_waiting_claims", Help: "Claims whose launch is held up, by the reason of their Launched condition.",
		}, []string{"nodepool", "reason"}),
		ledgerBytes: register.NewGauge(prometheus.GaugeOpts{
			Name: "tenon_launch_records_bytes", Help: "Size of the records of the launches that have no outcome yet.",
		}),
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

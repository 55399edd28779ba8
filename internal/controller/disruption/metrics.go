package disruption

import (
	"math"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

type metrics struct {
	duration prometheus.Observer
	chosen   *prometheus.CounterVec
	saving   *prometheus.CounterVec

	held, allowed *prometheus.Desc
	// gauges are swapped whole, so that a scrape never sees half a pass.
	gauges atomic.Pointer[[]prometheus.Metric]
}

func newMetrics(registry loop.Metrics) *metrics {
	m := &metrics{
		duration: registry.Histogram("tenon_disruption_decision_duration_seconds",
			"Time taken to decide which nodes go.", prometheus.ExponentialBuckets(0.001, 3, 10)).WithLabelValues(),
		chosen: registry.Counter("tenon_disruption_chosen_nodes_total", "Nodes that the arbiter chose to go.", "nodepool", "reason"),
		saving: registry.Counter("tenon_disruption_planned_saving_total",
			"Sum of what consolidation expected each action to save, in dollars an hour.", "nodepool"),
		held: prometheus.NewDesc("tenon_disruption_held_nodes",
			"Nodes that stay, by the reason for which they were considered and by what keeps them.", []string{"nodepool", "reason", "blocker"}, nil),
		allowed: prometheus.NewDesc("tenon_disruption_allowed_nodes",
			"How many more nodes budgets and windows let go now.", []string{"nodepool", "reason"}, nil),
	}
	m.gauges.Store(&[]prometheus.Metric{})
	registry.MustRegister(m)
	return m
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	out <- m.held
	out <- m.allowed
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	for _, gauge := range *m.gauges.Load() {
		out <- gauge
	}
}

func (m *metrics) started(action disruption.Action) {
	pool := action.Nodes[0].Pool()
	m.chosen.WithLabelValues(pool, string(action.Reason)).Add(float64(len(action.Nodes)))
	m.saving.WithLabelValues(pool).Add(action.Saving)
}

func (m *metrics) observe(s *cluster.Snapshot, decision *disruption.Decision) {
	held := map[[3]string]float64{}
	for _, n := range s.Nodes {
		if n.Claim == nil {
			continue
		}
		if v := decision.Verdicts[n.Claim.Name]; v.Blocker != nil {
			held[[3]string{n.Pool(), string(v.Reason), v.Blocker.Reason}]++
		}
	}
	var gauges []prometheus.Metric
	for labels, nodes := range held {
		gauges = append(gauges, prometheus.MustNewConstMetric(m.held, prometheus.GaugeValue, nodes, labels[:]...))
	}
	for pool, byReason := range decision.Allowed {
		for reason, nodes := range byReason {
			value := float64(nodes)
			if nodes == disruption.Unlimited {
				value = math.Inf(1)
			}
			gauges = append(gauges, prometheus.MustNewConstMetric(m.allowed, prometheus.GaugeValue, value, pool, string(reason)))
		}
	}
	m.gauges.Store(&gauges)
}

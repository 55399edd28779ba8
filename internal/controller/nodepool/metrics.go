package nodepool

import (
	"strconv"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
)

// metrics exports the pools' statuses as of the last pass, so that a deleted pool leaves no series.
type metrics struct {
	pools             atomic.Pointer[[]*v1.NodePool]
	events, takenBack *prometheus.CounterVec

	nodes, cost, usage, limit, condition, phase, wave, waves *prometheus.Desc
}

func newMetrics(registry loop.Metrics) *metrics {
	gauge := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, append([]string{"nodepool"}, labels...), nil)
	}
	m := &metrics{
		events: registry.Counter("tenon_rollout_events_total",
			"Turns that rollouts have taken, such as RolloutStarted, WaveBaked and RolloutFailed.", "nodepool", "event"),
		takenBack: registry.Counter("tenon_moves_taken_back_total",
			"Workloads that failed on a pool's nodes after a move, and are Ready elsewhere again.", "nodepool"),
		nodes:     gauge("tenon_nodepool_nodes", "A pool's nodes, by state: all, ready, up_to_date, drifted or blocked.", "state"),
		cost:      gauge("tenon_nodepool_cost_dollars_per_hour", "What a pool's nodes cost together."),
		usage:     gauge("tenon_nodepool_usage", "The capacity of a pool's nodes together, in cores, bytes or pieces.", "resource"),
		limit:     gauge("tenon_nodepool_limit", "A pool's limits, in cores, bytes or pieces.", "resource"),
		condition: gauge("tenon_nodepool_condition", "1 while a pool's condition is true, and else 0.", "condition"),
		phase:     gauge("tenon_rollout_phase", "1 for the phase that a pool's rollout is in.", "phase"),
		wave:      gauge("tenon_rollout_wave", "The current wave of a pool's rollout, or 0."),
		waves:     gauge("tenon_rollout_waves", "How many waves a pool's rollout has, or 0."),
	}
	m.set(nil)
	registry.MustRegister(m)
	return m
}

func (m *metrics) set(pools []*v1.NodePool) { m.pools.Store(&pools) }

// Describe implements prometheus.Collector.
func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{m.nodes, m.cost, m.usage, m.limit, m.condition, m.phase, m.wave, m.waves} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	for _, pool := range *m.pools.Load() {
		emit := func(desc *prometheus.Desc, value float64, labels ...string) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append([]string{pool.Name}, labels...)...)
		}
		s := &pool.Status
		for state, n := range map[string]int32{"all": s.Nodes, "ready": s.Ready, "up_to_date": s.UpToDate, "drifted": s.Drifted, "blocked": s.Blocked} {
			emit(m.nodes, float64(n), state)
		}
		if cost, err := strconv.ParseFloat(s.CostPerHour, 64); err == nil {
			emit(m.cost, cost)
		}
		for name, q := range s.Resources {
			emit(m.usage, q.AsApproximateFloat64(), string(name))
		}
		for name, q := range pool.Spec.Limits {
			emit(m.limit, q.AsApproximateFloat64(), string(name))
		}
		for _, kind := range []string{v1.ConditionReady, v1.ConditionRolledOut, v1.ConditionReconciling, v1.ConditionStalled} {
			var value float64
			if meta.IsStatusConditionTrue(s.Conditions, kind) {
				value = 1
			}
			emit(m.condition, value, kind)
		}
		if s.Rollout.Phase != "" {
			emit(m.phase, 1, string(s.Rollout.Phase))
		}
		emit(m.wave, float64(s.Rollout.Wave))
		emit(m.waves, float64(len(s.Rollout.Waves)))
	}
}

package loop

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics creates metrics and registers them. For one without labels, WithLabelValues() returns its only series.
type Metrics struct{ prometheus.Registerer }

// Counter returns a new counter with the labels.
func (m Metrics) Counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.With(m).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

// Gauge returns a new gauge with the labels.
func (m Metrics) Gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.With(m).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
}

// Histogram returns a new histogram with the labels.
func (m Metrics) Histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	return promauto.With(m).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
}

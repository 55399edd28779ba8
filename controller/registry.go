package controller

import (
	"errors"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// registry remembers what was registered through it, so that a term or a run can take its metrics away.
type registry struct {
	parent prometheus.Registerer

	mu         sync.Mutex
	collectors []prometheus.Collector
	// failed gathers what MustRegister would panic over: a library must not take its host down.
	failed error
}

func (r *registry) Register(c prometheus.Collector) error {
	if err := r.parent.Register(c); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.collectors = append(r.collectors, c)
	return nil
}

func (r *registry) MustRegister(collectors ...prometheus.Collector) {
	for _, c := range collectors {
		err := r.Register(c)
		r.mu.Lock()
		r.failed = errors.Join(r.failed, err)
		r.mu.Unlock()
	}
}

func (r *registry) Unregister(c prometheus.Collector) bool { return r.parent.Unregister(c) }

func (r *registry) clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.collectors {
		r.parent.Unregister(c)
	}
	r.collectors = nil
}

package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// StuckAfter is how long a controller may stay in one pass, or fail every pass, before it counts as stuck.
// It is well over the time that a call to AWS can take with all its retries.
const StuckAfter = 10 * time.Minute

// troubledAfter is when a person who asks is told of the same. It outlasts a long poll of SQS.
const troubledAfter = 30 * time.Second

var errPanicked = errors.New("the pass panicked; the log has its stack")

// Monitor reports on the passes of controllers. controller-runtime's own metrics are global, and so
// cannot tell apart the clusters that one process serves.
type Monitor struct {
	clock    clock.PassiveClock
	registry prometheus.Registerer

	mu       sync.Mutex
	statuses []*status
}

// NewMonitor returns a Monitor that registers each controller's metrics.
func NewMonitor(registry prometheus.Registerer, c clock.PassiveClock) *Monitor {
	return &Monitor{clock: c, registry: registry}
}

// Instrument reports on a reconciler of single objects as on a loop.
func (m *Monitor) Instrument(name string, r reconcile.Reconciler) reconcile.Reconciler {
	s := m.add(name)
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
		err = s.observe(ctx, func() error {
			result, err = r.Reconcile(ctx, request)
			return err
		})
		return result, err
	})
}

// Hung returns an error for each controller that has been in one pass for StuckAfter. A restart cures that.
func (m *Monitor) Hung() error { return m.check(func(s *status) error { return s.hung(StuckAfter) }) }

// Failing returns an error for each controller that has failed every pass for StuckAfter. The cause is
// most often outside the process, such as a missing permission.
func (m *Monitor) Failing() error { return m.check((*status).failing) }

// Troubles describes each controller that has been in one pass, or has failed every pass, for troubledAfter.
// Unlike Failing it quotes errors, so it is not for an endpoint that asks for no credentials.
func (m *Monitor) Troubles() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var troubles []string
	for _, s := range m.statuses {
		if err := cmp.Or(s.hung(troubledAfter), s.lastingError()); err != nil {
			troubles = append(troubles, err.Error())
		}
	}
	return troubles
}

func (m *Monitor) check(problem func(*status) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var errs []error
	for _, s := range m.statuses {
		errs = append(errs, problem(s))
	}
	return errors.Join(errs...)
}

func (m *Monitor) add(name string) *status {
	registry := Metrics{prometheus.WrapRegistererWith(prometheus.Labels{"controller": name}, m.registry)}
	s := &status{
		name: name, clock: m.clock, running: map[*time.Time]bool{},
		passes:      registry.Counter("tenon_reconcile_total", "Passes that a controller has completed, whether or not they failed.").WithLabelValues(),
		errors:      registry.Counter("tenon_reconcile_errors_total", "Passes that failed, other than by acting on an object that had just changed.").WithLabelValues(),
		duration:    registry.Histogram("tenon_reconcile_duration_seconds", "Time taken by a pass.", prometheus.ExponentialBuckets(0.001, 4, 9)).WithLabelValues(),
		lastSuccess: registry.Gauge("tenon_reconcile_last_success_timestamp_seconds", "Unix time at which a pass last succeeded, or 0.").WithLabelValues(),
	}
	promauto.With(registry).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "tenon_reconcile_stuck", Help: "1 if a controller has been in one pass, or has failed every pass, for 10 minutes, else 0.",
	}, func() float64 {
		if s.hung(StuckAfter) != nil || s.failing() != nil {
			return 1
		}
		return 0
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	m.statuses = append(m.statuses, s)
	return s
}

// status follows the passes of one controller.
type status struct {
	name  string
	clock clock.PassiveClock

	passes      prometheus.Counter
	errors      prometheus.Counter
	duration    prometheus.Observer
	lastSuccess prometheus.Gauge

	mu sync.Mutex
	// running holds when each pass that is under way began. A controller of single objects may have several.
	running map[*time.Time]bool
	// failingSince is the end of the first pass that failed since the last that succeeded, or zero.
	failingSince time.Time
	// firstError is the first since then that is more than a conflict. Later ones often differ only in a request's ID.
	firstError error
}

// observe runs a pass and records how it went. A panic counts as a failure, and goes on to controller-runtime.
func (s *status) observe(ctx context.Context, pass func() error) error {
	started := new(s.clock.Now())
	s.mu.Lock()
	s.running[started] = true
	s.mu.Unlock()
	err := errPanicked
	defer func() { s.finish(ctx, started, err) }()
	err = pass()
	return err
}

func (s *status) finish(ctx context.Context, started *time.Time, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, started)
	if errors.Is(err, ErrSkipped) || ctx.Err() != nil {
		return
	}
	now := s.clock.Now()
	s.passes.Inc()
	s.duration.Observe(now.Sub(*started).Seconds())
	if err == nil {
		s.lastSuccess.Set(float64(now.Unix()))
		s.failingSince = time.Time{}
		s.firstError = nil
		return
	}
	if !isStale(err) {
		s.errors.Inc()
		s.firstError = cmp.Or(s.firstError, err)
	}
	if s.failingSince.IsZero() {
		s.failingSince = now
	}
}

func (s *status) hung(after time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for started := range s.running {
		if s.clock.Since(*started) >= after {
			return fmt.Errorf("controller %s has been in one pass since %s", s.name, started.UTC().Format(time.RFC3339))
		}
	}
	return nil
}

// failing leaves the errors to the log, because the health endpoint asks for no credentials.
func (s *status) failing() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failingSince.IsZero() || s.clock.Since(s.failingSince) < StuckAfter {
		return nil
	}
	return fmt.Errorf("controller %s has failed every pass since %s; the log says why", s.name, s.failingSince.UTC().Format(time.RFC3339))
}

func (s *status) lastingError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.firstError == nil || s.clock.Since(s.failingSince) < troubledAfter {
		return nil
	}
	return fmt.Errorf("controller %s has failed every pass since %s: %w", s.name, s.failingSince.UTC().Format(time.RFC3339), s.firstError)
}

// isStale reports whether all that went wrong is that objects had changed or gone since the snapshot.
func isStale(err error) bool {
	var joined interface{ Unwrap() []error }
	if !errors.As(err, &joined) {
		return apierrors.IsConflict(err) || apierrors.IsNotFound(err)
	}
	for _, part := range joined.Unwrap() {
		if !isStale(part) {
			return false
		}
	}
	return true
}

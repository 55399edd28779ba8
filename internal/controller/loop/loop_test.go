package loop

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// running is one loop, as a real controller on virtual time. It plays the loop's manager and cluster.
type running struct {
	manager.Manager
	t        *testing.T
	changed  chan struct{}
	monitor  *Monitor
	registry *prometheus.Registry
	passes   atomic.Int32
}

func (r *running) Subscribe() <-chan struct{}      { return r.changed }
func (r *running) WaitSynced(context.Context) bool { return true }
func (r *running) Size() int                       { return 1 }

func (r *running) Add(runnable manager.Runnable) error {
	go func() { assert.NoError(r.t, runnable.Start(r.t.Context())) }()
	return nil
}

func start(t *testing.T, minInterval time.Duration, pass Func) *running {
	r := &running{t: t, changed: make(chan struct{}), registry: prometheus.NewRegistry()}
	r.monitor = NewMonitor(r.registry, clock.RealClock{})
	mgr := Manager{Manager: r, Cluster: r, Monitor: r.monitor, Clock: clock.RealClock{}, Log: logr.Discard()}
	require.NoError(t, mgr.AddLoops(Spec{Name: "test", MinInterval: minInterval, Reconcile: func(ctx context.Context) (time.Duration, error) {
		r.passes.Add(1)
		return pass(ctx)
	}}))
	synctest.Wait()
	return r
}

// churn changes the cluster every 10 ms for a while.
func (r *running) churn(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		r.changed <- struct{}{}
	}
}

func (r *running) metric(name string) float64 {
	families, err := r.registry.Gather()
	require.NoError(r.t, err)
	for _, family := range families {
		if family.GetName() == name {
			m := family.Metric[0]
			return m.GetCounter().GetValue() + m.GetGauge().GetValue() + m.GetHistogram().GetSampleSum()
		}
	}
	r.t.Fatalf("no metric %s", name)
	return 0
}

func TestChangesMakeOnePassAnIntervalAndQuietMakesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, time.Second, func(context.Context) (time.Duration, error) { return 0, nil })
		r.churn(2500 * time.Millisecond)
		time.Sleep(time.Hour)
		// One at the start, two during the changes, and one that sees the last of them.
		assert.EqualValues(t, 4, r.passes.Load())
		assert.EqualValues(t, 4, r.metric("tenon_reconcile_total"))
		assert.Zero(t, r.metric("tenon_reconcile_errors_total"))
		assert.Zero(t, r.metric("tenon_reconcile_stuck"))
	})
}

func TestAFailingLoopKeepsItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		deadline := time.Now().Add(5 * time.Minute)
		var met atomic.Bool
		start(t, 0, func(context.Context) (time.Duration, error) {
			if late := time.Since(deadline); late >= 0 && late <= maxRest {
				met.Store(true)
			}
			return time.Until(deadline), errors.New("another node's trouble")
		})
		time.Sleep(6 * time.Minute)
		assert.True(t, met.Load())
	})
}

func TestALoopThatNeverSucceedsIsRetriedAndReported(t *testing.T) {
	denied := errors.New("denied")
	conflict := apierrors.NewConflict(schema.GroupResource{}, "a", denied)
	for name, tc := range map[string]struct {
		fail         func(pass int32) error
		countsErrors bool
	}{
		"every pass fails":                  {func(int32) error { return denied }, true},
		"every pass panics":                 {func(int32) error { panic("a bug") }, true},
		"it skips passes between its tries": {func(pass int32) error { return []error{ErrSkipped, denied}[pass%2] }, true},
		"every pass meets a conflict":       {func(int32) error { return errors.Join(conflict, conflict) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var cured atomic.Bool
				var pass atomic.Int32
				r := start(t, 0, func(context.Context) (time.Duration, error) {
					if cured.Load() {
						return 0, nil
					}
					return time.Minute, tc.fail(pass.Add(1))
				})
				time.Sleep(StuckAfter - time.Second)
				assert.NoError(t, r.monitor.Failing())
				time.Sleep(2 * time.Second)
				assert.ErrorContains(t, r.monitor.Failing(), "controller test has failed every pass")
				assert.NoError(t, r.monitor.Hung())
				assert.EqualValues(t, 1, r.metric("tenon_reconcile_stuck"))
				assert.Equal(t, tc.countsErrors, r.metric("tenon_reconcile_errors_total") > 0)
				assert.Zero(t, r.metric("tenon_reconcile_last_success_timestamp_seconds"))

				cured.Store(true)
				time.Sleep(time.Minute)
				assert.NoError(t, r.monitor.Failing())
				assert.Zero(t, r.metric("tenon_reconcile_stuck"))
				assert.InDelta(t, time.Now().Unix(), r.metric("tenon_reconcile_last_success_timestamp_seconds"), 60)
			})
		})
	}
}

func TestChangesDoNotHurryAFailingLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, 0, func(context.Context) (time.Duration, error) { return 0, errors.New("throttled") })
		r.churn(10 * time.Second)
		assert.LessOrEqual(t, r.passes.Load(), int32(14))
	})
}

func TestAPassThatHangsIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, 0, func(context.Context) (time.Duration, error) {
			time.Sleep(StuckAfter + time.Minute)
			return 0, nil
		})
		time.Sleep(StuckAfter - time.Second)
		assert.NoError(t, r.monitor.Hung())
		time.Sleep(time.Second)
		assert.ErrorContains(t, r.monitor.Hung(), "controller test has been in one pass")
		assert.EqualValues(t, 1, r.metric("tenon_reconcile_stuck"))
		time.Sleep(2 * time.Minute)
		assert.NoError(t, r.monitor.Hung())
		assert.InDelta(t, 660, r.metric("tenon_reconcile_duration_seconds"), 1)
	})
}

func TestIntervalsGrowWithTheCluster(t *testing.T) {
	for name, tc := range map[string]struct {
		interval time.Duration
		size     int
		want     time.Duration
	}{
		"a small cluster":          {50 * time.Millisecond, 10, 50 * time.Millisecond},
		"ten times as large":       {50 * time.Millisecond, 10_000, 500 * time.Millisecond},
		"never beyond the longest": {time.Second, 150_000, maxScaledInterval},
		"never shorter":            {time.Minute, 150_000, time.Minute},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, tc.want, ScaledInterval(tc.interval, tc.size)) })
	}
}

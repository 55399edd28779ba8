// Package status publishes what the controller holds only in memory, so that tenon status and tenon explain can read it.
// Start reading at Reconciler.reconcile.
package status

import (
	"context"
	"reflect"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

const (
	// minInterval is short, so that a shortage is published by the time that a pod's event tells of it.
	minInterval = 100 * time.Millisecond
	// The first few changes are written at once. In a storm, such as a spot reclaim of many nodes, the rest share writes.
	writeBurst    = 5
	writeInterval = 5 * time.Second
	// lessonsInterval spaces the look at what changes seldom and costs a snapshot.
	lessonsInterval = time.Second
	// recheckInterval is how soon a ConfigMap that someone has deleted or edited is put right, if nothing changes.
	recheckInterval = 5 * time.Minute
)

// Reconciler keeps the ConfigMap tenon-status current. It writes only when the content has changed.
type Reconciler struct {
	Client    client.Client
	APIReader client.Reader
	State     *state.State
	Clock     clock.Clock
	// SlowCalls may be nil.
	SlowCalls func() []string

	monitor *loop.Monitor
	writes  *rate.Limiter
	// published is what this leader has last stored, without the departures of earlier leaders.
	published   *state.ControllerStatus
	publishedAt time.Time
	lessons     state.Lessons
	lessonsAt   time.Time
}

// SetupWithManager adds the loop "status".
func (r *Reconciler) SetupWithManager(mgr loop.Manager) error {
	r.monitor = mgr.Monitor
	r.writes = rate.NewLimiter(rate.Every(writeInterval), writeBurst)
	return mgr.AddLoops(loop.Spec{Name: "status", Reconcile: r.reconcile, MinInterval: minInterval})
}

func (r *Reconciler) reconcile(ctx context.Context) (time.Duration, error) {
	now := r.Clock.Now()
	// A pass that comes too soon to look at the lessons asks for another, so that the last change is not missed.
	requeueAfter := r.lessonsAt.Add(lessonsInterval).Sub(now)
	if requeueAfter <= 0 {
		r.lessons = r.State.Lessons()
		r.lessonsAt = now
		requeueAfter = 0
	}
	current := r.observe()
	if reflect.DeepEqual(current, r.published) && now.Sub(r.publishedAt) < recheckInterval {
		return requeueAfter, nil
	}
	if !r.writes.AllowN(now, 1) {
		return time.Second, loop.ErrSkipped
	}
	stored, err := state.LoadControllerStatus(ctx, r.APIReader)
	if err != nil {
		return 0, err
	}
	merged := *current
	merged.Departures = state.AddDepartures(stored.Value.Departures, current.Departures...)
	if err := stored.Save(ctx, r.Client, merged); err != nil {
		return 0, err
	}
	r.published = current
	r.publishedAt = now
	return requeueAfter, nil
}

func (r *Reconciler) observe() *state.ControllerStatus {
	troubles := r.monitor.Troubles()
	if r.SlowCalls != nil {
		troubles = append(troubles, r.SlowCalls()...)
	}
	for i := range troubles {
		troubles[i] = format.Truncate(troubles[i], state.MaxMessage)
	}
	return &state.ControllerStatus{BackOffs: r.State.BackOffs(), Lessons: r.lessons, Troubles: troubles, Departures: r.State.Departures()}
}

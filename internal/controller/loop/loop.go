// Package loop runs a function that reconciles the whole cluster as a controller-runtime controller.
//
// Limits, budgets and batches span objects, so most of Tenon's reconcilers look at a snapshot of the
// cluster and not at one object. Such a controller has a single request in its work queue, which every
// change to the cluster adds again. One call of its function is a pass.
package loop

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

const (
	// firstRetry is short because most failures are conflicts, which the next snapshot has put right.
	firstRetry = 100 * time.Millisecond
	// lastRetry bounds the back-off of a loop that nothing else wakes.
	lastRetry = 30 * time.Second
	// maxRest bounds the rest after a slow or failed pass, since one object's trouble must not delay the others for long.
	maxRest = time.Second
	// smallCluster is the number of nodes and pods up to which intervals are not scaled.
	smallCluster = 1000
	// maxScaledInterval keeps even the largest cluster responsive.
	maxScaledInterval = 2 * time.Second
)

// ErrSkipped is what a pass returns when it has put its work off until later. Such a pass is neither a
// success nor a failure, so a loop that waits between its attempts does not seem healthy for that.
var ErrSkipped = errors.New("nothing is due yet")

// Func is one pass. It returns when it wants to run again though nothing changes, or 0.
type Func func(ctx context.Context) (requeueAfter time.Duration, err error)

// Spec describes a loop.
type Spec struct {
	// Name is the value of the label "controller" in metrics and logs.
	Name      string
	Reconcile Func
	// MinInterval is the least time from the end of one pass to the start of the next.
	MinInterval time.Duration
	// Unscaled keeps MinInterval the same in a cluster of any size. It is for passes that a pod is
	// waiting on, and that cost little when there is nothing to do.
	Unscaled bool
}

// Cluster is what a loop needs to know of the cluster's state.
type Cluster interface {
	// Subscribe returns a channel that holds a value whenever the state has changed since it was last read.
	Subscribe() <-chan struct{}
	// WaitSynced waits until the state is complete. It returns false if ctx ends first.
	WaitSynced(ctx context.Context) bool
	// Size returns how many nodes and pods there are.
	Size() int
}

// Manager adds loops to a controller-runtime manager.
type Manager struct {
	manager.Manager
	Cluster Cluster
	Monitor *Monitor
	Metrics Metrics
	Clock   clock.Clock
	Log     logr.Logger
}

// AddLoops adds loops. Each runs once the state is complete, and then after each change.
func (m Manager) AddLoops(specs ...Spec) error {
	var errs []error
	for _, spec := range specs {
		errs = append(errs, m.Add(&Loop{
			Spec:        spec,
			Changed:     m.Cluster.Subscribe(),
			manager:     m,
			status:      m.Monitor.add(spec.Name),
			failureRest: workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, maxRest),
		}))
	}
	return errors.Join(errs...)
}

// LogConstructor returns the logger of a controller's passes. controller-runtime's own account of
// starting and stopping, which has no request, is of use only when debugging.
func (m Manager) LogConstructor(name string) func(*reconcile.Request) logr.Logger {
	log := m.Log.WithValues("controller", name)
	return func(request *reconcile.Request) logr.Logger {
		if request == nil {
			return log.V(1)
		}
		return log
	}
}

// Loop is a controller with a single request.
type Loop struct {
	Spec Spec
	// Changed holds a value whenever the cluster has changed since it was last read.
	Changed <-chan struct{}

	manager Manager
	status  *status
	// failureRest slows a failing loop down. The work queue's back-off cannot, since each change cuts that short.
	failureRest workqueue.TypedRateLimiter[string]
	queue       workqueue.TypedRateLimitingInterface[reconcile.Request]
}

// Start runs the controller until ctx ends.
func (l *Loop) Start(ctx context.Context) error {
	if !l.manager.Cluster.WaitSynced(ctx) {
		return nil
	}
	c, err := controller.NewUnmanaged(l.Spec.Name, controller.Options{
		Reconciler:     l,
		RateLimiter:    workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, lastRetry),
		LogConstructor: l.manager.LogConstructor(l.Spec.Name),
		// One process may serve many clusters, and many terms of leadership.
		SkipNameValidation: new(true),
	})
	if err != nil {
		return err
	}
	if err := c.Watch(source.Func(l.enqueueChanges)); err != nil {
		return err
	}
	return c.Start(ctx)
}

func (l *Loop) enqueueChanges(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	l.queue = queue
	go func() {
		for ctx.Err() == nil {
			queue.Add(reconcile.Request{})
			select {
			case <-ctx.Done():
			case <-l.Changed:
			}
		}
	}()
	return nil
}

// Reconcile runs a pass and then rests. Changes that come meanwhile make one request, and so one further pass.
func (l *Loop) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// A pass that panics gets the longest rest.
	rest := maxRest
	defer func() {
		select {
		case <-ctx.Done():
		case <-l.manager.Clock.After(rest):
		}
	}()
	rest, requeueAfter, err := l.RunPass(ctx)
	// controller-runtime would ignore Result.RequeueAfter beside an error, and one node's error must not cost another its deadline.
	if requeueAfter > 0 {
		l.queue.AddAfter(request, requeueAfter)
	}
	return reconcile.Result{}, err
}

// RunPass runs one pass. The next must not start before the rest is over. It is due after a change or
// an error, or once requeueAfter is over unless that is 0.
func (l *Loop) RunPass(ctx context.Context) (rest, requeueAfter time.Duration, err error) {
	started := l.manager.Clock.Now()
	err = l.status.observe(ctx, func() error {
		requeueAfter, err = l.Spec.Reconcile(ctx)
		return err
	})
	// Resting as long as it worked keeps one loop from taking a whole core in a busy cluster.
	rest = max(l.minInterval(), min(l.manager.Clock.Since(started), maxRest))
	switch {
	case err == nil:
		l.failureRest.Forget(l.Spec.Name)
		return rest, requeueAfter, nil
	case errors.Is(err, ErrSkipped), ctx.Err() != nil:
		return rest, requeueAfter, nil
	}
	retry := l.failureRest.When(l.Spec.Name)
	rest = max(rest, retry)
	if isStale(err) {
		logr.FromContextOrDiscard(ctx).V(1).Info("Acted on a stale object; trying again", "error", err.Error())
		return rest, MinRequeue(requeueAfter, retry), nil
	}
	return rest, requeueAfter, err
}

func (l *Loop) minInterval() time.Duration {
	if l.Spec.Unscaled {
		return l.Spec.MinInterval
	}
	return ScaledInterval(l.Spec.MinInterval, l.manager.Cluster.Size())
}

// ScaledInterval lengthens the interval between passes in step with the size of the cluster. A larger cluster makes
// each pass dearer and also changes more often, so at a fixed interval the cost would grow with the square of its size.
func ScaledInterval(interval time.Duration, size int) time.Duration {
	return max(interval, min(interval*time.Duration(size)/smallCluster, maxScaledInterval))
}

// MinRequeue returns the shortest of the waits, where 0 asks for no further pass.
func MinRequeue(waits ...time.Duration) (shortest time.Duration) {
	for _, wait := range waits {
		if shortest <= 0 || (wait > 0 && wait < shortest) {
			shortest = wait
		}
	}
	return shortest
}

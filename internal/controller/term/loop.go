package term

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 30 * time.Second
	// maxRest bounds the rest after a slow pass.
	maxRest = time.Second
	// smallCluster is the number of nodes and pods up to which no gap is stretched.
	smallCluster = 1000
	// longestGap bounds a stretched gap.
	longestGap = 2 * time.Second
	// concurrency is how many objects one pass writes at a time.
	concurrency = 16
	// workerDelay is how long Each works before it adds a worker. It is well below one round
	// trip to a server, so only items that wait for nothing are done one after another.
	workerDelay = 100 * time.Microsecond
)

// Pass looks at the whole cluster once. It returns when it wants to run again
// though nothing changes, or 0.
type Pass func(ctx context.Context) (again time.Duration, err error)

// Loop runs pass once the state is complete, and then after each change, but no sooner
// than the stretched minGap after the last run. A failed pass is retried with back-off.
func (t *Term) Loop(mgr ctrl.Manager, name string, minGap time.Duration, pass Pass) error {
	return t.loop(mgr, name, func() time.Duration { return t.Stretch(minGap) }, pass)
}

// PromptLoop is Loop with the same gap in a cluster of any size. It is for passes that
// a pod is waiting on, and that cost little when there is nothing to do.
func (t *Term) PromptLoop(mgr ctrl.Manager, name string, minGap time.Duration, pass Pass) error {
	return t.loop(mgr, name, func() time.Duration { return minGap }, pass)
}

// Stretch lengthens a gap between passes in step with the cluster. A larger one makes each pass
// dearer and also changes more often, so at a fixed gap the cost would grow with the square of its size.
func (t *Term) Stretch(gap time.Duration) time.Duration { return stretch(gap, t.State.Size()) }

func stretch(gap time.Duration, size int) time.Duration {
	return max(gap, min(gap*time.Duration(size)/smallCluster, longestGap))
}

func (t *Term) loop(mgr ctrl.Manager, name string, minGap func() time.Duration, pass Pass) error {
	return mgr.Add(&Loop{
		Name: name, Changed: t.State.Subscribe(),
		term: t, log: t.Log.WithValues("controller", name), minGap: minGap, pass: pass, retry: firstRetry,
	})
}

// Loop is a reconciler that runs one pass after another.
type Loop struct {
	Name string
	// Changed holds a value whenever the state has changed since it was last read.
	Changed <-chan struct{}

	term   *Term
	log    logr.Logger
	minGap func() time.Duration
	pass   Pass
	retry  time.Duration
}

// Start runs passes until ctx ends.
func (l *Loop) Start(ctx context.Context) error {
	for ok := l.term.State.WaitSynced(ctx); ok; {
		rest, again := l.RunOnce(ctx)
		ok = l.term.idle(ctx, l.Changed, rest, again)
	}
	return nil
}

// RunOnce runs one pass. The next must not start before rest is up. It is due after
// a change, or once again is up unless that is 0.
func (l *Loop) RunOnce(ctx context.Context) (rest, again time.Duration) {
	started := l.term.Clock.Now()
	err := recovering(func() (err error) {
		again, err = l.pass(logr.NewContext(ctx, l.log))
		return err
	})
	// Resting as long as it worked keeps one loop from taking a whole core in a busy cluster.
	rest = max(l.minGap(), min(l.term.Clock.Since(started), maxRest))
	if err == nil {
		l.retry = firstRetry
	} else if ctx.Err() == nil {
		report(l.log, err)
		again = Sooner(again, l.retry)
		rest = max(rest, min(l.retry, maxRest))
		l.retry = min(2*l.retry, lastRetry)
	}
	return rest, again
}

// idle waits out the rest, and then for a change or for again to be up. It reports whether the term goes on.
func (t *Term) idle(ctx context.Context, changed <-chan struct{}, rest, again time.Duration) bool {
	var due <-chan time.Time
	if again > 0 {
		timer := t.Clock.NewTimer(again)
		defer timer.Stop()
		due = timer.C()
	}
	select {
	case <-ctx.Done():
	case <-t.Clock.After(rest):
	}
	select {
	case <-ctx.Done():
	case <-changed:
	case <-due:
	}
	return ctx.Err() == nil
}

// recovering keeps one cluster's odd object from taking down a host of many.
func recovering(do func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return do()
}

func report(log logr.Logger, err error) {
	if onlyStale(err) {
		log.V(1).Info("Acted on a stale object; trying again", "error", err.Error())
		return
	}
	log.Error(err, "Pass failed; trying again")
}

func onlyStale(err error) bool {
	var joined interface{ Unwrap() []error }
	if !errors.As(err, &joined) {
		return apierrors.IsConflict(err) || apierrors.IsNotFound(err)
	}
	for _, part := range joined.Unwrap() {
		if !onlyStale(part) {
			return false
		}
	}
	return true
}

// Sooner returns the shorter of two waits, where 0 stands for no wait at all being asked for.
func Sooner(a, b time.Duration) time.Duration {
	if a <= 0 || (b > 0 && b < a) {
		return b
	}
	return a
}

// Each calls do for all items and joins the errors. One failure stops no other. It takes
// the items in order, and works on several at a time once they turn out to be slow.
func Each[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var taken atomic.Int64
	var work func(workers int)
	work = func(workers int) {
		if workers < min(concurrency, len(items)) {
			defer startAfter(workerDelay, func() { work(workers + 1) })()
		}
		for i := taken.Add(1) - 1; i < int64(len(items)); i = taken.Add(1) - 1 {
			errs[i] = recovering(func() error { return do(items[i]) })
		}
	}
	work(1)
	return errors.Join(errs...)
}

// startAfter runs do in a goroutine after the delay. The function that it returns
// calls that off, or waits for do if it has started.
func startAfter(delay time.Duration, do func()) (finish func()) {
	done := make(chan struct{})
	timer := time.AfterFunc(delay, func() {
		defer close(done)
		do()
	})
	return func() {
		if !timer.Stop() {
			<-done
		}
	}
}

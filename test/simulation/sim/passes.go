package sim

import (
	"slices"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/kube/state"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

const (
	// While nothing changes, periodic passes are spaced out. A timer is late by at most the
	// quiet spell divided by timerSlack, and by no more than longestSlack.
	timerSlack   = 6
	longestSlack = 2 * time.Minute
	// tickSlack is the same for the tick, which wakes every loop and is the dearer for it.
	tickSlack = 2
	// reconcileRetry is the wait after a failed Reconcile.
	reconcileRetry = time.Second

	// queueLoop reads SQS. Its long poll would hold up all else, so it waits here for a message instead.
	queueLoop = "interruption"
	// queuePoll is how often it looks while the queue holds messages.
	queuePoll = time.Second
	// statusLoop runs only with Config.PublishStatus.
	statusLoop = "status"
)

// scheduledLoop is a loop and when it runs next.
type scheduledLoop struct {
	*loop.Loop
	ranAt, restsUntil time.Time
	// dueAt is zero if only a change wakes it.
	dueAt time.Time
}

// reconciler is one of controller-runtime's controllers and its work queue.
type reconciler struct {
	reconcile.Reconciler
	affected func(apiserver.Change) []string
	requests []*request
}

type request struct {
	name         string
	changed      bool
	ranAt, dueAt time.Time
}

func (r *reconciler) notice(change apiserver.Change) {
	for _, name := range r.affected(change) {
		if i := slices.IndexFunc(r.requests, func(q *request) bool { return q.name == name }); i >= 0 {
			r.requests[i].changed = true
		} else {
			r.requests = append(r.requests, &request{name: name, changed: true})
		}
	}
}

// spaced puts off a periodic pass by a share of the time for which nothing had changed when it last ran.
func (p *process) spaced(ranAt, dueAt time.Time, slack time.Duration) time.Time {
	if p.cluster.config.EveryPoll {
		return dueAt
	}
	return later(dueAt, ranAt.Add(min(ranAt.Sub(p.cluster.changedAt)/slack, longestSlack)))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// next returns the controller's next pass and its time. The seed chooses among those that are due together.
func (p *process) next() (time.Time, func()) {
	p.deliver()
	now := time.Now()
	first := later(now, p.spaced(p.tickedAt, p.tickedAt.Add(state.TickPeriod), tickSlack))
	pass := p.tick
	ties := 1
	wins := func(at time.Time) bool {
		at = later(at, now)
		if at.After(first) {
			return false
		}
		if at.Before(first) {
			first = at
			ties = 0
		}
		ties++
		return ties == 1 || p.cluster.order.IntN(ties) == 0
	}
	for _, l := range p.loops {
		changed := len(l.Changed) > 0
		timed := !changed && !l.dueAt.IsZero()
		if changed && wins(l.restsUntil) {
			pass = func() { p.runLoop(l) }
		}
		if timed && wins(later(l.restsUntil, p.spaced(l.ranAt, l.dueAt, timerSlack))) {
			pass = func() { p.runLoop(l) }
		}
	}
	for _, r := range p.reconcilers {
		for _, q := range r.requests {
			at := now
			if !q.changed {
				at = p.spaced(q.ranAt, q.dueAt, tickSlack)
			}
			if (q.changed || !q.dueAt.IsZero()) && wins(at) {
				pass = func() { p.reconcile(r, q) }
			}
		}
	}
	return first, pass
}

func (p *process) tick() {
	p.tickedAt = time.Now()
	p.refresher.Tick(p.ctx)
	p.finishPass()
}

func (p *process) runLoop(l *scheduledLoop) {
	select {
	case <-l.Changed:
	default:
	}
	l.ranAt = time.Now()
	if l.Spec.Name == queueLoop && l.dueAt.IsZero() && !l.restsUntil.IsZero() && p.cluster.queueIsIdle() {
		l.restsUntil = l.ranAt.Add(queuePoll)
		return
	}
	log := logr.FromContextOrDiscard(p.ctx).WithValues("controller", l.Spec.Name)
	rest, again, err := l.RunPass(logr.NewContext(p.ctx, log))
	if err != nil {
		log.Error(err, "Reconciler error")
		again = loop.MinRequeue(again, rest)
	}
	p.finishPass()
	if l.Spec.Name == queueLoop && again < queuePoll {
		rest = queuePoll
		again = 0
	}
	l.restsUntil = time.Now().Add(rest)
	l.dueAt = time.Time{}
	if again > 0 {
		l.dueAt = time.Now().Add(again)
	}
}

func (p *process) reconcile(r *reconciler, q *request) {
	*q = request{name: q.name, ranAt: time.Now()}
	result, err := r.Reconcile(p.ctx, reconcile.Request{NamespacedName: client.ObjectKey{Name: q.name}})
	if err != nil {
		p.cluster.record(Tenon, "reconciling "+q.name+" failed: "+err.Error())
		result.RequeueAfter = reconcileRetry
	}
	p.finishPass()
	if result.RequeueAfter > 0 {
		q.dueAt = time.Now().Add(result.RequeueAfter)
	}
}

// finishPass lets the calls that a pass has left in the background end, and notices if the process has died.
func (p *process) finishPass() {
	synctest.Wait()
	for p.calls.Load() > 0 {
		time.Sleep(callTime)
		synctest.Wait()
	}
	if p.ctx.Err() != nil {
		p.cluster.RestartController()
	}
}

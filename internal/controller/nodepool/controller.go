// Package nodepool keeps each pool's revisions, rollout and status, and finishes its deletion.
package nodepool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/term"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/kube/probe"
)

const (
	minGap = 200 * time.Millisecond
	// resync catches what only time changes, such as a window that opens or a protection that ends.
	resync = 30 * time.Second
)

type controller struct {
	*term.Term
	jobs     *jobs
	checks   *checks
	webhooks *webhooks
	outside  *outside
	metrics  *metrics
	stalls   stallClock
	// revisions are those of the last pass.
	revisions map[string]*v1.NodePoolRevision
}

// Setup adds the controller to the manager.
func Setup(mgr ctrl.Manager, t *term.Term) error {
	background, caller := newJobs(), probe.NewCaller(t.Live)
	c := &controller{
		Term: t, jobs: background, metrics: newMetrics(t.Metrics),
		checks:   &checks{jobs: background, caller: caller, clock: t.Clock, readings: map[checkKey]rollout.Reading{}},
		webhooks: &webhooks{Term: t, jobs: background, caller: caller, deliveries: map[deliveryKey]delivery{}},
		outside:  &outside{Term: t, jobs: background},
		stalls:   stallClock{pools: map[string]look{}},
	}
	return errors.Join(mgr.Add(background), t.Loop(mgr, "nodepool", minGap, c.pass))
}

// outcome is what a pass made of one pool.
type outcome struct {
	// pool has the status that is now stored.
	pool  *v1.NodePool
	drift map[string]drift.Report
	again time.Duration
}

func (c *controller) pass(ctx context.Context) (time.Duration, error) {
	// Asked first, so that a job that ends during the pass is followed by another pass.
	busy := c.jobs.busy()
	s, outcomes, err := c.stepPools(ctx)
	again, errs := resync, []error{err}
	var pools []*v1.NodePool
	for _, o := range outcomes {
		pools = append(pools, o.pool)
		again = term.Sooner(term.Sooner(again, o.again), c.checks.start(ctx, o.pool))
		again = term.Sooner(again, c.webhooks.start(ctx, o.pool))
	}
	c.checks.keep(pools)
	c.metrics.set(pools)
	c.outside.start(ctx, s)
	more, err := c.reportDrift(ctx, s, outcomes)
	errs = append(errs, err, c.cleanUp(ctx, s, pools))
	if more || busy || c.jobs.busy() {
		again = minGap
	}
	return again, errors.Join(errs...)
}

// stepPools holds the planning lock, so that neither the arbiter nor the provisioner acts on a
// release or a launch revision that is being taken back.
func (c *controller) stepPools(ctx context.Context) (*cluster.Snapshot, []outcome, error) {
	c.Planning.Lock()
	defer c.Planning.Unlock()
	s := c.State.Snapshot()
	var outcomes []outcome
	errs := []error{c.restoreRevisions(ctx, s)}
	now := c.Clock.Now()
	moves := move.NewTracker(s.WithForeignDepartures(), now)
	failedMoves := moves.Review()
	launches := newLaunches(s, now)
	maps.DeleteFunc(c.stalls.pools, func(pool string, _ look) bool { return s.Pool(pool) == nil })
	for _, pool := range s.Pools {
		o, err := c.step(ctx, s, pool, moves, failedMoves[pool.Name], launches)
		if at := moves.NextCheck(); !at.IsZero() {
			o.again = term.Sooner(o.again, at.Sub(now))
		}
		if err != nil {
			o = outcome{pool: pool.NodePool}
			errs = append(errs, fmt.Errorf("pool %s: %w", pool.Name, err))
		}
		outcomes = append(outcomes, o)
	}
	return s, outcomes, errors.Join(errs...)
}

func (c *controller) step(ctx context.Context, s *cluster.Snapshot, pool *cluster.Pool, moves *move.Tracker, failedMoves []v1.FailedMove, launches launches) (outcome, error) {
	stored := pool.DeepCopy()
	if !controllerutil.ContainsFinalizer(stored, v1.Finalizer) {
		if stored.DeletionTimestamp != nil {
			return outcome{pool: stored}, nil
		}
		err := c.Patch(ctx, stored, func() { controllerutil.AddFinalizer(stored, v1.Finalizer) }, client.MergeFromWithOptimisticLock{})
		if err != nil {
			return outcome{}, err
		}
	}
	// With some of its nodes uncounted, a rollout would seem further on than it is.
	if s.UndercountedPools().Has(pool.Name) {
		return outcome{pool: stored}, nil
	}
	now := c.Clock.Now()
	target, problem, err := c.target(ctx, s, pool)
	if err != nil {
		return outcome{}, err
	}
	stored.Status.FailedMoves = failedMoves
	stored.Status.Launches = launches.Review(pool)
	reviewed := *pool
	reviewed.NodePool = stored
	step := rollout.Next(rollout.Input{
		Snapshot: s, Pool: &reviewed, Target: target, Types: c.State.Types, Now: now,
		Failures: c.State.Failures.Of(pool.Name), Readings: c.checks.of(pool.NodePool),
	})
	stored.Status = step.Status
	stored.Status.Rollout.Unsent = c.webhooks.pending(stored)
	stored.Status.Warnings = append(disruption.StatusWarnings(s, pool.NodePool), taintWarnings(&stored.Status.Launches)...)
	nodes := s.NodesOf(pool.Name)
	stuck, stallsIn := c.noProgress(s, stored, step.Stuck, moves, now)
	again := summarize(stored, observation{
		class: pool.Class, nodes: nodes, drift: step.Drift, problem: problem, now: now,
		launches: cmp.Or(launches.problem(stored), c.launchProblem(stored, nodes, now)),
		stuck:    stuck, hadFailed: pool.Status.Rollout.Failure != nil || stalledFor(pool.NodePool, v1.ReasonRecovering),
	})
	again = term.Sooner(again, stallsIn)
	if !equality.Semantic.DeepEqual(pool.Status, stored.Status) {
		if err := c.Client.Status().Update(ctx, stored); err != nil {
			return outcome{}, fmt.Errorf("write status: %w", err)
		}
		c.State.Observe(stored)
		c.announce(pool.NodePool, stored, step.Notices)
		c.announceWaste(pool.NodePool, stored)
		c.announceFailedMoves(s, pool.NodePool, stored)
	}
	return outcome{pool: stored, drift: step.Drift, again: term.Sooner(again, step.Again)}, nil
}

// noProgress returns why the pool is stuck, or else when it may be. A host that leaves a pool's nodes alone can tell nothing of that.
func (c *controller) noProgress(s *cluster.Snapshot, pool *v1.NodePool, rolloutStuck bool, moves *move.Tracker, now time.Time) (*cause, time.Duration) {
	wasStalled := stalledFor(pool, v1.ReasonNoProgress)
	if !c.MayDisrupt(pool.Name) && !wasStalled {
		return nil, 0
	}
	return c.stalls.stalled(pool.Name, holdUps(s, pool, rolloutStuck, moves), wasStalled, now)
}

func stalledFor(pool *v1.NodePool, reason string) bool {
	stalled := meta.FindStatusCondition(pool.Status.Conditions, v1.ConditionStalled)
	return stalled != nil && stalled.Reason == reason
}

// announce records the events of a status that has just been stored.
func (c *controller) announce(before, after *v1.NodePool, notices []v1.RolloutNotice) {
	event := func(kind, reason, message string) {
		c.Events.Eventf(after, nil, kind, reason, "Reconcile", "%s", message)
	}
	for _, notice := range notices {
		kind := corev1.EventTypeNormal
		if notice.Event == v1.RolloutFailed {
			kind = corev1.EventTypeWarning
		}
		event(kind, string(notice.Event), notice.Message)
		c.metrics.events.WithLabelValues(after.Name, string(notice.Event)).Inc()
		c.Log.Info(notice.Message, "nodepool", after.Name, "event", notice.Event, "revision", notice.Revision)
	}
	for _, warning := range after.Status.Warnings {
		if !slices.Contains(before.Status.Warnings, warning) {
			event(corev1.EventTypeWarning, "SuspectSetting", warning)
		}
	}
	was, is := meta.FindStatusCondition(before.Status.Conditions, v1.ConditionStalled), meta.FindStatusCondition(after.Status.Conditions, v1.ConditionStalled)
	if is != nil && (was == nil || was.Reason != is.Reason) && after.Status.Rollout.Failure == nil {
		event(corev1.EventTypeWarning, is.Reason, is.Message)
	}
}

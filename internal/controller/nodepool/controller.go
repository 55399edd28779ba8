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

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/probe"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

const (
	minGap = 200 * time.Millisecond
	// resync catches what only time changes, such as a window that opens or a protection that ends.
	resync = 30 * time.Second
)

// Instances lists the cluster's instances.
type Instances interface {
	List(ctx context.Context) ([]instances.Instance, error)
}

// Templates deletes launch templates.
type Templates interface {
	DeletePool(ctx context.Context, pool string) error
}

// Reconciler keeps each pool's revisions, rollout and status.
type Reconciler struct {
	Client      client.Client
	APIReader   client.Reader
	Patcher     kube.Patcher
	State       *state.State
	Claims      *claims.Manager
	Events      events.EventRecorder
	Clock       clock.Clock
	ClusterName string
	Instances   Instances
	Templates   Templates
	// MayDisrupt reports whether this controller may replace or remove a pool's nodes of its own accord.
	MayDisrupt func(pool string) bool

	log      logr.Logger
	tasks    *loop.Background
	checks   *checks
	webhooks *webhooks
	outside  *outside
	metrics  *metrics
	stalls   stallClock
	// revisions are those of the last pass.
	revisions map[string]*v1.NodePoolRevision
}

// SetupWithManager adds the loop "nodepool".
func (r *Reconciler) SetupWithManager(mgr loop.Manager, registry prometheus.Registerer) error {
	caller := probe.NewCaller(r.APIReader)
	r.log = mgr.Log
	r.tasks = loop.NewBackground(r.State.Notify)
	r.metrics = newMetrics(registry)
	r.checks = &checks{tasks: r.tasks, caller: caller, clock: r.Clock, readings: map[checkKey]rollout.Reading{}}
	r.webhooks = &webhooks{
		tasks: r.tasks, caller: caller, clock: r.Clock, events: r.Events, clusterName: r.ClusterName, deliveries: map[deliveryKey]delivery{},
	}
	r.outside = &outside{tasks: r.tasks, clock: r.Clock, instances: r.Instances}
	r.stalls = stallClock{pools: map[string]look{}}
	return errors.Join(mgr.Add(r.tasks), mgr.AddLoops(loop.Spec{Name: "nodepool", Reconcile: r.pass, MinInterval: minGap}))
}

// outcome is what a pass made of one pool.
type outcome struct {
	// pool has the status that is now stored.
	pool  *v1.NodePool
	drift map[string]drift.Report
	again time.Duration
}

func (r *Reconciler) pass(ctx context.Context) (time.Duration, error) {
	_, tasksErr := r.tasks.TakeResults()
	s, outcomes, err := r.stepPools(ctx)
	again, errs := resync, []error{tasksErr, err}
	var pools []*v1.NodePool
	for _, o := range outcomes {
		pools = append(pools, o.pool)
		again = loop.MinRequeue(loop.MinRequeue(again, o.again), r.checks.start(ctx, o.pool))
		again = loop.MinRequeue(again, r.webhooks.start(ctx, o.pool))
	}
	r.checks.keep(pools)
	r.metrics.set(pools)
	r.outside.start(ctx, s)
	more, err := r.reportDrift(ctx, s, outcomes)
	errs = append(errs, err, r.cleanUp(ctx, s, pools))
	if more {
		again = minGap
	}
	return again, errors.Join(errs...)
}

// stepPools holds the planning lock, so that neither the arbiter nor the provisioner acts on a
// release or a launch revision that is being taken back.
func (r *Reconciler) stepPools(ctx context.Context) (*cluster.Snapshot, []outcome, error) {
	r.Claims.Planning.Lock()
	defer r.Claims.Planning.Unlock()
	s := r.State.Snapshot()
	var outcomes []outcome
	errs := []error{r.restoreRevisions(ctx, s)}
	now := r.Clock.Now()
	moves := move.NewTracker(s.WithForeignDepartures(), now)
	failedMoves := moves.Review()
	launches := newLaunches(s, now)
	maps.DeleteFunc(r.stalls.pools, func(pool string, _ look) bool { return s.Pool(pool) == nil })
	for _, pool := range s.Pools {
		o, err := r.step(ctx, s, pool, moves, failedMoves[pool.Name], launches)
		if at := moves.NextCheck(); !at.IsZero() {
			o.again = loop.MinRequeue(o.again, at.Sub(now))
		}
		if err != nil {
			o = outcome{pool: pool.NodePool}
			errs = append(errs, fmt.Errorf("pool %s: %w", pool.Name, err))
		}
		outcomes = append(outcomes, o)
	}
	return s, outcomes, errors.Join(errs...)
}

func (r *Reconciler) step(ctx context.Context, s *cluster.Snapshot, pool *cluster.Pool, moves *move.Tracker, failedMoves []v1.FailedMove, launches launches) (outcome, error) {
	stored := pool.DeepCopy()
	if !controllerutil.ContainsFinalizer(stored, v1.Finalizer) {
		if stored.DeletionTimestamp != nil {
			return outcome{pool: stored}, nil
		}
		err := r.Patcher.Patch(ctx, stored, kube.FailOnConflict, func() { controllerutil.AddFinalizer(stored, v1.Finalizer) })
		if err != nil {
			return outcome{}, err
		}
	}
	// With some of its nodes uncounted, a rollout would seem further on than it is.
	if s.UndercountedPools().Has(pool.Name) {
		return outcome{pool: stored}, nil
	}
	now := r.Clock.Now()
	target, problem, err := r.target(ctx, s, pool)
	if err != nil {
		return outcome{}, err
	}
	stored.Status.FailedMoves = failedMoves
	stored.Status.Launches = launches.Review(pool)
	reviewed := *pool
	reviewed.NodePool = stored
	step := rollout.Next(rollout.Input{
		Snapshot: s, Pool: &reviewed, Target: target, Types: r.State.Types, Now: now,
		Failures: r.State.Failures.Of(pool.Name), Readings: r.checks.of(pool.NodePool),
	})
	stored.Status = step.Status
	stored.Status.Rollout.Unsent = r.webhooks.pending(stored)
	stored.Status.Warnings = append(disruption.StatusWarnings(s, pool.NodePool), taintWarnings(&stored.Status.Launches)...)
	nodes := s.NodesOf(pool.Name)
	stuck, stallsIn := r.noProgress(s, stored, step.Stuck, moves, now)
	again := summarize(stored, observation{
		class: pool.Class, nodes: nodes, drift: step.Drift, problem: problem, now: now,
		launches: cmp.Or(launches.problem(stored), r.launchProblem(stored, nodes, now)),
		stuck:    stuck, hadFailed: pool.Status.Rollout.Failure != nil || stalledFor(pool.NodePool, v1.ReasonRecovering),
	})
	again = loop.MinRequeue(again, stallsIn)
	if !equality.Semantic.DeepEqual(pool.Status, stored.Status) {
		if err := r.Client.Status().Update(ctx, stored); err != nil {
			return outcome{}, fmt.Errorf("write status: %w", err)
		}
		r.State.Observe(stored)
		r.announce(pool.NodePool, stored, step.Notices)
		r.announceWaste(pool.NodePool, stored)
		r.announceFailedMoves(s, pool.NodePool, stored)
	}
	return outcome{pool: stored, drift: step.Drift, again: loop.MinRequeue(again, step.Again)}, nil
}

// noProgress returns why the pool is stuck, or else when it may be. A host that leaves a pool's nodes alone can tell nothing of that.
func (r *Reconciler) noProgress(s *cluster.Snapshot, pool *v1.NodePool, rolloutStuck bool, moves *move.Tracker, now time.Time) (*cause, time.Duration) {
	wasStalled := stalledFor(pool, v1.ReasonNoProgress)
	if !r.MayDisrupt(pool.Name) && !wasStalled {
		return nil, 0
	}
	return r.stalls.stalled(pool.Name, holdUps(s, pool, rolloutStuck, moves), wasStalled, now)
}

func stalledFor(pool *v1.NodePool, reason string) bool {
	stalled := meta.FindStatusCondition(pool.Status.Conditions, v1.ConditionStalled)
	return stalled != nil && stalled.Reason == reason
}

// announce records the events of a status that has just been stored.
func (r *Reconciler) announce(before, after *v1.NodePool, notices []v1.RolloutNotice) {
	event := func(kind, reason, message string) {
		r.Events.Eventf(after, nil, kind, reason, "Reconcile", "%s", message)
	}
	for _, notice := range notices {
		kind := corev1.EventTypeNormal
		if notice.Event == v1.RolloutFailed {
			kind = corev1.EventTypeWarning
		}
		event(kind, string(notice.Event), notice.Message)
		r.metrics.events.WithLabelValues(after.Name, string(notice.Event)).Inc()
		r.log.Info(notice.Message, "nodepool", after.Name, "event", notice.Event, "revision", notice.Revision)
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

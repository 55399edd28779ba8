// Package disruption asks internal/core/disruption which nodes should go, starts their departures, and tells users
// what keeps the others. Package termination carries the departures out. Start reading at Reconciler.reconcile.
package disruption

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
	"github.com/tenon-sh/tenon/internal/kube/store"
)

const (
	// minInterval lets the changes of a busy cluster gather, since each pass judges every node.
	minInterval = 250 * time.Millisecond
	// resyncInterval bounds the wait for what changes with time alone, such as a wave's release or a budget's schedule.
	resyncInterval = 10 * time.Second
	// maxTaintSyncs keeps a Node that cannot be patched from holding up the actions. At worst, a spare node is launched.
	maxTaintSyncs = 3
)

// Reconciler starts the voluntary departures that disruption.Decide chooses.
type Reconciler struct {
	Client    client.Client
	APIReader client.Reader
	Patcher   kube.Patcher
	State     *state.State
	Claims    *claims.Manager
	Events    events.EventRecorder
	Clock     clock.Clock
	// OnlyPools is set by a temporary controller, and accepts the pools whose nodes it may disrupt.
	OnlyPools func(pool string) bool

	// ledger is nil until it has been read. Only the leader writes it, so it is read again only after a write has failed.
	ledger   *store.ConfigMap[disruption.Ledger]
	activity podActivity
	// announced is by claim.
	announced    map[string]announcements
	daemonEvents loop.EventDeduplicator
	throttle     searchThrottle
	metrics      *metrics
}

// SetupWithManager adds the loop "disruption".
func (r *Reconciler) SetupWithManager(mgr loop.Manager) error {
	r.metrics = newMetrics(mgr.Metrics)
	return mgr.AddLoops(loop.Spec{Name: "disruption", Reconcile: r.reconcile, MinInterval: minInterval})
}

func (r *Reconciler) mayDisrupt(pool string) bool { return r.OnlyPools == nil || r.OnlyPools(pool) }

func (r *Reconciler) reconcile(ctx context.Context) (time.Duration, error) {
	ledger, err := r.loadLedger(ctx)
	if err != nil {
		return 0, err
	}
	if ledger.Since.IsZero() {
		ledger.Since = r.Clock.Now().UTC().Truncate(time.Second)
	}
	// Most passes start nothing, so the first decision is made without the planning lock, which provisioning needs.
	s, decision := r.decide(ledger, false)
	// The taints come before any eviction, so that the evicted pods avoid the nodes that go next.
	taintErr := r.patchTaints(ctx, r.taintUpdates(s, &decision))
	if len(decision.Actions) == 0 {
		err = r.saveLedger(ctx, decision.Ledger)
	} else {
		s, decision, err = r.startActions(ctx, ledger)
	}
	r.metrics.observe(s, &decision)
	r.daemonEvents.Record(r.Events, daemonEvents(&decision), maxWrites, r.Clock.Now())
	r.announceProtections(s, &decision)
	err = errors.Join(taintErr, err, r.syncClaimStatuses(ctx, s, &decision))
	if decision.NextCheck.IsZero() {
		return resyncInterval, err
	}
	// A check that is overdue must not come out as 0, which asks for no further pass.
	return min(resyncInterval, max(decision.NextCheck.Sub(r.Clock.Now()), time.Millisecond)), err
}

func (r *Reconciler) decide(ledger disruption.Ledger, acting bool) (*cluster.Snapshot, disruption.Decision) {
	s := r.State.Snapshot()
	now := r.Clock.Now()
	in := rollout.DisruptionInput(s, ledger, now)
	in.PodEvents = r.activity.observe(s, now)
	in.CachedVerdicts = r.throttle.cachedVerdicts(now, acting)
	in.Only = r.OnlyPools
	decision := disruption.Decide(s, in, now)
	took := r.Clock.Since(now)
	r.metrics.duration.Observe(took.Seconds())
	if in.CachedVerdicts == nil {
		r.throttle.recordSearch(decision.Verdicts, took, now.Add(took))
	} else {
		decision.NextCheck = timeutil.Earlier(decision.NextCheck, r.throttle.nextSearch)
	}
	return s, decision
}

// decideOnCurrentTaints makes the decision that is acted on. Plans move no pod to a node with the candidate taint, so
// one that is left on a node that now stays, as after a rollback, would have a node launched in vain. A plan
// cannot just overlook that taint, because kube-scheduler steers the moved pods away until it is off.
func (r *Reconciler) decideOnCurrentTaints(ctx context.Context, ledger disruption.Ledger) (*cluster.Snapshot, disruption.Decision) {
	launches := func(action disruption.Action) bool { return len(action.Replacements) > 0 }
	s, decision := r.decide(ledger, true)
	for range maxTaintSyncs {
		if !slices.ContainsFunc(decision.Actions, launches) {
			break
		}
		updates := r.taintUpdates(s, &decision)
		if !slices.ContainsFunc(updates, taintUpdate.removesCandidateTaint) {
			break
		}
		if err := r.patchTaints(ctx, updates); err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot update the taints before a launch")
		}
		s, decision = r.decide(ledger, true)
	}
	return s, decision
}

// startActions decides again, on a snapshot that no other planner can change, and starts the actions.
func (r *Reconciler) startActions(ctx context.Context, ledger disruption.Ledger) (*cluster.Snapshot, disruption.Decision, error) {
	r.Claims.Planning.Lock()
	defer r.Claims.Planning.Unlock()
	rereadErr := r.State.RereadFailedWrites(ctx, r.APIReader)
	s, decision := r.decideOnCurrentTaints(ctx, ledger)
	if rereadErr != nil {
		decision.Actions = nil
		return s, decision, rereadErr
	}
	confirmed, err := r.confirmActions(ctx, s, decision.Actions)
	decision.Actions = confirmed
	if len(confirmed) == 0 {
		return s, decision, err
	}
	// The ledger is written first, so that no crash lets a rate forget an action.
	if err := r.saveLedger(ctx, decision.Ledger); err != nil {
		return s, decision, err
	}
	return s, decision, loop.ParallelDo(decision.Actions, func(action disruption.Action) error {
		first := action.Nodes[0]
		if err := r.Claims.StartAction(ctx, action); err != nil {
			return fmt.Errorf("start to remove node %s: %w", first.Name(), err)
		}
		r.metrics.started(action)
		logr.FromContextOrDiscard(ctx).Info("Chose nodes to go", "reason", action.Reason, "detail", action.Message,
			"first", first.Name(), "nodes", len(action.Nodes), "replacements", len(action.Replacements))
		return nil
	})
}

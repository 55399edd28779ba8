// Package disruption asks internal/core/disruption which nodes should go, hands those to the executor,
// and tells users what keeps the others.
package disruption

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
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
	passGap = 250 * time.Millisecond
	// heartbeat bounds the wait for what changes with time alone, such as a wave's release or a budget's schedule.
	heartbeat = 10 * time.Second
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
	activity activity
	notices  notices
	metrics  *metrics
	pace     searchPace
	told     map[types.UID]told
}

// SetupWithManager adds the loop "disruption".
func (r *Reconciler) SetupWithManager(mgr loop.Manager, registry prometheus.Registerer) error {
	r.metrics = newMetrics(registry)
	return mgr.AddLoops(loop.Spec{Name: "disruption", Reconcile: r.pass, MinInterval: passGap})
}

func (r *Reconciler) mayDisrupt(pool string) bool { return r.OnlyPools == nil || r.OnlyPools(pool) }

func (r *Reconciler) pass(ctx context.Context) (time.Duration, error) {
	ledger, err := r.loadLedger(ctx)
	if err != nil {
		return 0, err
	}
	// Most passes start nothing, so the first look is taken without holding up provisioning.
	if ledger.Since.IsZero() {
		ledger.Since = r.Clock.Now().UTC().Truncate(time.Second)
	}
	s, decision := r.decide(ledger, false)
	// Marks come before any eviction, whose pod they steer.
	markErr := r.markAll(ctx, s, &decision)
	if len(decision.Actions) == 0 {
		err = r.saveLedger(ctx, decision.Ledger)
	} else {
		s, decision, err = r.act(ctx, ledger)
	}
	r.metrics.observe(s, &decision)
	r.tellDaemons(&decision)
	r.notices.announce(r, s, &decision)
	err = errors.Join(markErr, err, r.noteAll(ctx, s, &decision))
	if decision.NextCheck.IsZero() {
		return heartbeat, err
	}
	return min(heartbeat, max(decision.NextCheck.Sub(r.Clock.Now()), time.Millisecond)), err
}

func (r *Reconciler) decide(ledger disruption.Ledger, acting bool) (*cluster.Snapshot, disruption.Decision) {
	s, now := r.State.Snapshot(), r.Clock.Now()
	in := rollout.DisruptionInput(s, ledger, now)
	in.PodEvents, in.CachedVerdicts = r.activity.observe(s, now), r.pace.standIn(now, acting)
	in.Only = r.OnlyPools
	decision := disruption.Decide(s, in, now)
	took := r.Clock.Since(now)
	r.metrics.duration.Observe(took.Seconds())
	if in.CachedVerdicts == nil {
		r.pace.searched(decision.Verdicts, took, now.Add(took))
	} else {
		decision.NextCheck = timeutil.Earlier(decision.NextCheck, r.pace.next)
	}
	return s, decision
}

// act decides again, on a snapshot that no other planner can change, and starts the actions.
func (r *Reconciler) act(ctx context.Context, ledger disruption.Ledger) (*cluster.Snapshot, disruption.Decision, error) {
	r.Claims.Planning.Lock()
	defer r.Claims.Planning.Unlock()
	s, decision := r.decide(ledger, true)
	var err error
	if decision.Actions, err = r.confirm(ctx, s, decision.Actions); len(decision.Actions) == 0 {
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

// Package disruption asks internal/core/disruption which nodes should go, hands those to the executor,
// and tells users what keeps the others.
package disruption

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/tenon-sh/tenon/internal/controller/nodeclaim/termination"
	"github.com/tenon-sh/tenon/internal/controller/term"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	passGap = 250 * time.Millisecond
	// heartbeat bounds the wait for what changes with time alone, such as a wave's release or a budget's schedule.
	heartbeat = 10 * time.Second
)

type arbiter struct {
	*term.Term
	ledger   ledgerStore
	activity activity
	notices  notices
	metrics  *metrics
	pace     searchPace
	told     map[types.UID]told
}

// Setup adds the arbiter to a term's manager.
func Setup(mgr ctrl.Manager, t *term.Term) error {
	a := &arbiter{Term: t, ledger: ledgerStore{reader: t.Live, writer: t.Client}, metrics: newMetrics(t.Metrics)}
	return t.Loop(mgr, "arbiter", passGap, a.pass)
}

// InputFor returns what a resident controller decides on, besides the snapshot.
func InputFor(s *cluster.Snapshot, ledger disruption.Ledger, now time.Time) disruption.Input {
	return disruption.Input{Candidates: rollout.Candidates(s, now), Canaries: rollout.Canaries(s), Ledger: ledger}
}

func (a *arbiter) pass(ctx context.Context) (time.Duration, error) {
	ledger, err := a.ledger.load(ctx)
	if err != nil {
		return 0, err
	}
	// Most passes start nothing, so the first look is taken without holding up provisioning.
	if ledger.Since.IsZero() {
		ledger.Since = a.Clock.Now().UTC().Truncate(time.Second)
	}
	s, decision := a.decide(ledger, false)
	// Marks come before any eviction, whose pod they steer.
	markErr := a.markAll(ctx, s, &decision)
	if len(decision.Actions) == 0 {
		err = a.ledger.save(ctx, decision.Ledger)
	} else {
		s, decision, err = a.act(ctx, ledger)
	}
	a.metrics.observe(s, &decision)
	a.tellDaemons(&decision)
	a.notices.announce(a.Term, s, &decision)
	err = errors.Join(markErr, err, a.noteAll(ctx, s, &decision))
	if decision.NextCheck.IsZero() {
		return heartbeat, err
	}
	return min(heartbeat, max(decision.NextCheck.Sub(a.Clock.Now()), time.Millisecond)), err
}

func (a *arbiter) decide(ledger disruption.Ledger, acting bool) (*cluster.Snapshot, disruption.Decision) {
	s, now := a.State.Snapshot(), a.Clock.Now()
	in := InputFor(s, ledger, now)
	in.PodEvents, in.CachedVerdicts = a.activity.observe(s, now), a.pace.standIn(now, acting)
	if a.Guest != nil {
		in.Only = a.MayDisrupt
	}
	decision := disruption.Decide(s, in, now)
	took := a.Clock.Since(now)
	a.metrics.duration.Observe(took.Seconds())
	if in.CachedVerdicts == nil {
		a.pace.searched(decision.Verdicts, took, now.Add(took))
	} else {
		decision.NextCheck = timeutil.Earlier(decision.NextCheck, a.pace.next)
	}
	return s, decision
}

// act decides again, on a snapshot that no other planner can change, and starts the actions.
func (a *arbiter) act(ctx context.Context, ledger disruption.Ledger) (*cluster.Snapshot, disruption.Decision, error) {
	a.Planning.Lock()
	defer a.Planning.Unlock()
	s, decision := a.decide(ledger, true)
	var err error
	if decision.Actions, err = a.confirm(ctx, s, decision.Actions); len(decision.Actions) == 0 {
		return s, decision, err
	}
	// The ledger is written first, so that no crash lets a rate forget an action.
	if err := a.ledger.save(ctx, decision.Ledger); err != nil {
		return s, decision, err
	}
	return s, decision, term.Each(decision.Actions, func(action disruption.Action) error {
		first := action.Nodes[0]
		if err := termination.Start(ctx, a.Term, action); err != nil {
			return fmt.Errorf("start to remove node %s: %w", first.Name(), err)
		}
		a.metrics.started(action)
		logr.FromContextOrDiscard(ctx).Info("Chose nodes to go", "reason", action.Reason, "detail", action.Message,
			"first", first.Name(), "nodes", len(action.Nodes), "replacements", len(action.Replacements))
		return nil
	})
}

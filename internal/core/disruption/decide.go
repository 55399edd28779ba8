package disruption

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// Decide returns the actions to start now. They can all run at once: none counts on room,
// limits or budget that another uses.
func Decide(s *cluster.Snapshot, in Input, now time.Time) Decision {
	a := newArbiter(s, in, now)
	if a.decidesAllReasons() {
		a.classifyPendingDaemons()
	}

	// Collect the candidates. Nothing is planned until a queue is asked for an action.
	var queues []queue
	var consolidations []*consolidation
	for _, p := range a.pools {
		if !a.manages(p) {
			continue
		}
		queues = append(queues, a.replacementQueues(p)...)
		if a.decidesAllReasons() && !p.Closing() {
			c := a.newConsolidation(p)
			queues = append(queues, c.queues()...)
			consolidations = append(consolidations, c)
		}
	}

	// Start every action that the rules, the budgets and the free room allow.
	a.startRoundRobin(queues)

	// Say why the other nodes stay.
	for _, c := range consolidations {
		c.explainRemaining()
	}
	a.explainPendingDaemons()
	return a.finish()
}

// Input is what Decide needs besides the snapshot. The zero value is valid.
type Input struct {
	// Candidates are the nodes that rollouts want replaced, in the order in which each pool should take them.
	Candidates []Candidate
	// Canaries names the claims that are testing a new revision, and so must not be consolidated.
	Canaries sets.Set[string]
	// Ledger is the one that the last Decision returned.
	Ledger Ledger
	// PodEvents holds, by claim, the time of a pod's arrival or departure that its status does not show yet.
	PodEvents map[string]time.Time
	// CachedVerdicts, if set, holds the verdicts of an earlier pass. They replace the search for
	// savings, which is most of a pass's cost, so no node starts to leave as Underutilized.
	CachedVerdicts map[string]Verdict
	// Only, if set, limits decisions to the pools that it accepts, and there to drift and the pool's deletion.
	Only func(pool string) bool
}

// Candidate is a node that should be replaced.
type Candidate struct {
	Node    *cluster.Node
	Reason  v1.DisruptionReason
	Message string
	// Revision is that of the replacement. Empty leaves the choice to the pool.
	Revision string
	// Rollback marks a rollback. It ignores windows, freezes, rates and minNodeAge, and nodes that
	// are not Ready use no budget.
	Rollback bool
	// MaxSurge is how many replacements may exceed the pool's limits at a time. With 0 the node is drained first.
	MaxSurge int
	// Canary moves all pods to a new node, even those that would fit elsewhere.
	Canary bool
	// Unproven says that the replacement's revision has not passed a bake yet.
	Unproven bool
	// Group, if set, lets only one pool start candidates of that group in one pass.
	Group string
}

// Decision is the outcome of one pass.
type Decision struct {
	Actions []Action
	// Verdicts has, by claim, an entry for each node considered. Leaving nodes have none.
	Verdicts map[string]Verdict
	// Allowed holds, by pool and reason, how many more nodes may start to leave, or Unlimited.
	Allowed map[string]map[v1.DisruptionReason]int
	// Daemons says what is done for each DaemonSet's pod that is pending.
	Daemons []*PendingDaemon
	// Ledger must be stored before the actions start.
	Ledger Ledger
	// NextCheck is the first time at which a blocker ends or a node expires, or zero.
	NextCheck time.Time
}

// Action is some nodes that leave together, and the nodes that take their place.
type Action struct {
	Reason       v1.DisruptionReason
	Message      string
	Nodes        []*cluster.Node
	Replacements []v1.NodeClaimSpec
	// DrainFirst launches the replacements only once the nodes are gone.
	DrainFirst bool
	// Rollback marks a rollback.
	Rollback bool
	// Saving is what consolidation expects to save, in dollars an hour.
	Saving float64
}

// Verdict says why a node leaves or stays.
type Verdict struct {
	// Reason is why it leaves, or the reason for which it was considered.
	Reason v1.DisruptionReason
	// Message gives the details. It is empty for a node that was considered and need not leave.
	Message string
	// Blocker is what keeps it. Nil means that it leaves now.
	Blocker *Blocker
}

// StatusBlocker returns the blocker to show in the claim's status. It returns nil for a node that
// was only considered for consolidation, since nothing is wrong when such a node stays.
func (v Verdict) StatusBlocker() *v1.Blocker {
	if isConsolidation(v.Reason) {
		return nil
	}
	return v.Blocker.forStatus()
}

// Starts reports whether the node is part of an action.
func (v Verdict) Starts() bool { return v.Reason != "" && v.Blocker == nil }

// Queued reports whether the node will leave as soon as others have.
func (v Verdict) Queued() bool { return v.Message != "" && v.Blocker.Queued() }

// voluntaryReasons lists the reasons that budgets apply to, the most important first.
func voluntaryReasons() []v1.DisruptionReason {
	return []v1.DisruptionReason{v1.ReasonPoolDeleted, v1.ReasonDrifted, v1.ReasonExpired, v1.ReasonDaemonSetPending, v1.ReasonEmpty, v1.ReasonUnderutilized}
}

func isConsolidation(reason v1.DisruptionReason) bool {
	return reason == v1.ReasonEmpty || reason == v1.ReasonUnderutilized
}

// queue yields the actions of one pool for one reason. Each is planned only when it is asked for,
// so it sees the room and the budget that earlier actions have left.
type queue struct {
	pool    string
	reason  v1.DisruptionReason
	actions iter.Seq[Action]
}

// key is the queue's name in Ledger.QueueOrder.
func (q queue) key() string { return q.pool + "/" + string(q.reason) }

// startRoundRobin starts one action from each queue in turn, beginning with the one that was served
// longest ago. So a queue with work waits for each other queue at most once, however small the budget.
func (a *arbiter) startRoundRobin(queues []queue) {
	slices.SortStableFunc(queues, func(x, y queue) int {
		return cmp.Compare(slices.Index(a.ledger.QueueOrder, x.key()), slices.Index(a.ledger.QueueOrder, y.key()))
	})
	pulls := make([]func() (Action, bool), len(queues))
	for i, q := range queues {
		pull, stop := iter.Pull(q.actions)
		defer stop()
		pulls[i] = pull
	}
	for {
		startedBefore := len(a.decision.Actions)
		for i, pull := range pulls {
			if action, ok := pull(); ok {
				a.start(action)
				a.ledger.markServed(queues[i].key())
			}
		}
		if len(a.decision.Actions) == startedBefore {
			return
		}
	}
}

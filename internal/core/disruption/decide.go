// Package disruption is the arbiter: it decides which nodes go, and when. Rollouts, expiry, pool deletion,
// DaemonSets that lack room and consolidation only nominate nodes, and one set of rules holds for them all.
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

// Candidate asks for a node to be replaced.
type Candidate struct {
	Node    *cluster.Node
	Reason  v1.DisruptionReason
	Message string
	// Revision is that of the replacement. Empty leaves the choice to the pool.
	Revision string
	// Urgent marks a rollback. It heeds no window, freeze, rate or minNodeAge, and nodes that
	// are not Ready use no budget.
	Urgent bool
	// MaxSurge is how many replacements may exceed the pool's limits at a time. 0 drains first.
	MaxSurge int
	// Canary moves all pods to a new node, even those that would fit elsewhere.
	Canary bool
	// Unproven says that the replacement's revision has not passed a bake yet.
	Unproven bool
	// Group, where set, lets only one pool start nominations of that group in one pass.
	Group string
}

// Action is some nodes that go together, and the nodes that take their place.
type Action struct {
	Reason       v1.DisruptionReason
	Message      string
	Nodes        []*cluster.Node
	Replacements []v1.NodeClaimSpec
	// DrainFirst launches the replacements only once the nodes are gone.
	DrainFirst bool
	// Urgent marks a rollback.
	Urgent bool
	// Saving is what consolidation expects to save, in dollars an hour.
	Saving float64
}

// Input is what Decide needs besides the snapshot. The zero value will do.
type Input struct {
	// Candidates are the rollouts', in the order in which each pool should take them.
	Candidates []Candidate
	// Canaries names the claims that must not be consolidated.
	Canaries sets.Set[string]
	// Ledger is the one that the last Decision returned.
	Ledger Ledger
	// PodEvents holds, by claim, pod events that are later than its status says.
	PodEvents map[string]time.Time
	// CachedVerdicts, where set, holds the verdicts of an earlier pass. They stand in for the search for
	// savings, which is most of a pass's cost, so no node starts to go as Underutilized.
	CachedVerdicts map[string]Verdict
	// Only, where set, limits decisions to drift in the pools that it accepts, and to their deletion.
	Only func(pool string) bool
}

// Verdict says why a node goes or stays.
type Verdict struct {
	// Reason is why it goes, or the reason for which it was considered.
	Reason v1.DisruptionReason
	// Message gives the particulars, where the node is wanted gone.
	Message string
	// Blocker is what keeps it. Nil means that it goes now.
	Blocker *Blocker
}

// StatusBlocker returns the hold on a node that has to go. Staying is no fault in a node that was only
// considered for consolidation, so it returns nil for those.
func (v Verdict) StatusBlocker() *v1.Blocker {
	if consolidates(v.Reason) {
		return nil
	}
	return v.Blocker.blocker()
}

// Starts reports whether the node is part of an action.
func (v Verdict) Starts() bool { return v.Reason != "" && v.Blocker == nil }

// Queued reports whether the node will go as soon as others have.
func (v Verdict) Queued() bool { return v.Message != "" && v.Blocker.Queued() }

// Decision is the outcome of one pass.
type Decision struct {
	Actions []Action
	// Verdicts has, by claim, an entry for each node considered. Leaving nodes have none.
	Verdicts map[string]Verdict
	// Allowed holds, by pool and reason, how many more nodes may start to go, or Unlimited.
	Allowed map[string]map[v1.DisruptionReason]int
	// Daemons says what is done for each DaemonSet's pod that is pending.
	Daemons []*PendingDaemon
	// Ledger must be stored before the actions start.
	Ledger Ledger
	// NextCheck is the first time at which a hold ends or a node comes due, or zero.
	NextCheck time.Time
}

func consolidates(reason v1.DisruptionReason) bool {
	return reason == v1.ReasonEmpty || reason == v1.ReasonUnderutilized
}

// Decide returns the actions to start now. They can all run at once: none counts on room,
// limits or budget that another uses.
func Decide(s *cluster.Snapshot, in Input, now time.Time) Decision {
	a := newArbiter(s, in, now)
	if in.Only == nil {
		a.surveyDaemons()
	}
	var queues []queue
	var searches []*search
	for _, p := range a.pools {
		if !a.manages(p) {
			continue
		}
		queues = append(queues, a.nominate(p)...)
		if in.Only == nil && !p.Closing() {
			empty, search := a.consolidation(p)
			queues = append(queues, queue{p.Name, v1.ReasonEmpty, a.removeEmpty(empty)}, queue{p.Name, v1.ReasonUnderutilized, search.actions()})
			searches = append(searches, search)
		}
	}
	a.takeTurns(queues)
	for _, search := range searches {
		search.lookAhead()
	}
	a.reportDaemons()
	return a.finish()
}

// queue yields the actions of one pool for one reason. Each is planned when it is asked for,
// on what the actions before it have left.
type queue struct {
	pool    string
	reason  v1.DisruptionReason
	actions iter.Seq[Action]
}

func (q queue) key() string { return turnKey(q.pool, q.reason) }

// takeTurns takes one action from each queue in turn, starting with the one that was served
// longest ago. So a queue with work waits for each other queue at most once, whatever the budget.
func (a *arbiter) takeTurns(queues []queue) {
	slices.SortStableFunc(queues, func(x, y queue) int {
		return cmp.Compare(slices.Index(a.Ledger.QueueOrder, x.key()), slices.Index(a.Ledger.QueueOrder, y.key()))
	})
	nexts := make([]func() (Action, bool), len(queues))
	for i, q := range queues {
		next, stop := iter.Pull(q.actions)
		defer stop()
		nexts[i] = next
	}
	for served := true; served; {
		served = false
		for i, next := range nexts {
			if action, ok := next(); ok {
				a.start(action)
				a.Ledger.serve(queues[i].key())
				served = true
			}
		}
	}
}

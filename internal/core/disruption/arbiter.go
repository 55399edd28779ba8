package disruption

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// arbiter is the state of one pass of Decide.
type arbiter struct {
	snapshot *cluster.Snapshot
	in       Input
	now      time.Time

	pools          []*pool
	poolByName     map[string]*pool
	nodeByClaim    map[string]*cluster.Node
	clusterBudgets *budgetTracker
	inspector      Inspector
	// cachedPlanner is nil until planner is called, because many passes plan nothing.
	cachedPlanner *Planner

	// toReplace holds the nodes of all Candidates, and started the nodes of the actions so far.
	toReplace, started sets.Set[*cluster.Node]
	// poolByGroup holds the pool that has started each Candidate.Group.
	poolByGroup map[string]string

	ledger   Ledger
	decision Decision
}

// pool is a pool with its state in one pass.
type pool struct {
	*cluster.Pool
	nodes    []*cluster.Node
	budgets  *budgetTracker
	calendar calendar
	// surgeInUse counts the replacements whose predecessors still count against the pool's limits.
	surgeInUse int
	// restrictions caches the answers of the calendar.
	restrictions map[restrictionKey]*Blocker
	// lost marks a placeholder for a pool whose object has vanished and left nodes behind.
	lost bool
	// spare is nil unless the pool has a scaleDownHalfLife.
	spare *spareCapacity
}

type restrictionKey struct {
	reason   v1.DisruptionReason
	rollback bool
}

func newArbiter(s *cluster.Snapshot, in Input, now time.Time) *arbiter {
	a := &arbiter{
		snapshot:       s,
		in:             in,
		now:            now,
		poolByName:     map[string]*pool{},
		nodeByClaim:    make(map[string]*cluster.Node, len(s.Nodes)),
		clusterBudgets: newBudgetTracker(clusterRules(s.Settings), now),
		inspector:      NewInspector(s, now),
		toReplace:      sets.New[*cluster.Node](),
		started:        sets.New[*cluster.Node](),
		poolByGroup:    map[string]string{},
		ledger:         in.Ledger.clone(),
		decision:       Decision{Verdicts: make(map[string]Verdict, len(s.Nodes))},
	}
	for _, declared := range s.Pools {
		a.addPool(declared)
	}
	for _, n := range s.Nodes {
		if n.Claim == nil {
			continue
		}
		a.nodeByClaim[n.Claim.Name] = n
		if a.poolByName[n.Pool()] == nil && n.Claim.Reached(v1.ConditionPoolLost) {
			deleted := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: n.Pool(), DeletionTimestamp: &metav1.Time{Time: now}}}
			placeholder := a.addPool(&cluster.Pool{NodePool: deleted})
			placeholder.lost = true
		}
	}
	for _, n := range s.Nodes {
		if n.Claim != nil {
			a.addNode(n)
		}
	}
	for _, p := range a.pools {
		// A replacement whose action was called off has no predecessor, yet still uses the surge.
		p.surgeInUse = max(p.surgeInUse, p.nodesOverLimits())
	}
	a.loadStarts()
	a.resetChurnGuardIfStale()
	a.resetLaunchAttemptsIfStale(&a.ledger.ChurnGuard.Launches)
	a.resetLaunchAttemptsIfStale(&a.ledger.ChurnGuard.Removals)
	return a
}

func (a *arbiter) addPool(declared *cluster.Pool) *pool {
	rules := poolRules(declared.NodePool)
	p := &pool{
		Pool:         declared,
		budgets:      newBudgetTracker(rules, a.now),
		calendar:     calendar{pool: rules, cluster: a.clusterBudgets.rules},
		restrictions: map[restrictionKey]*Blocker{},
	}
	a.pools = append(a.pools, p)
	a.poolByName[p.Name] = p
	return p
}

func (a *arbiter) addNode(n *cluster.Node) {
	predecessors := a.leavingPredecessors(n)
	isSurge := firstUndrained(predecessors) != nil
	a.clusterBudgets.addNode(n, isSurge)
	if p := a.poolByName[n.Pool()]; p != nil {
		p.nodes = append(p.nodes, n)
		p.budgets.addNode(n, isSurge)
		if len(predecessors) > 0 {
			p.surgeInUse++
		}
	}
}

// leavingPredecessors returns the nodes that this one replaces and that are still leaving.
func (a *arbiter) leavingPredecessors(n *cluster.Node) (leaving []*cluster.Node) {
	if n.Claim == nil {
		return nil
	}
	for _, name := range n.Claim.Spec.Replaces {
		if old := a.nodeByClaim[name]; old != nil && old.Leaving() {
			leaving = append(leaving, old)
		}
	}
	return leaving
}

func firstUndrained(leaving []*cluster.Node) *cluster.Node {
	for _, old := range leaving {
		if !old.Terminating() {
			return old
		}
	}
	return nil
}

// nodesOverLimits returns how many of the pool's nodes do not fit within its tightest limit.
func (p *pool) nodesOverLimits() (most int) {
	for name, quantity := range p.Spec.Limits {
		remaining := cluster.Units(name, quantity)
		over := 0
		for _, n := range p.nodes {
			need := n.Capacity().CountAgainst(name)
			remaining -= need
			if need > 0 && remaining < 0 {
				over++
			}
		}
		most = max(most, over)
	}
	return most
}

// maxSurge returns rollout.maxSurge as a number of nodes.
func (p *pool) maxSurge() int { return p.Spec.Rollout.Surge(p.budgets.total) }

// decidesAllReasons is false in a controller that runs only for the length of a Terraform apply.
func (a *arbiter) decidesAllReasons() bool { return a.in.Only == nil }

// manages reports whether the arbiter decides on the pool's nodes. Those of a pool whose
// removal is forced leave without asking.
func (a *arbiter) manages(p *pool) bool {
	forceAt, hasDeadline := p.ForceAt()
	forced := hasDeadline && !a.now.Before(forceAt)
	if p.TearingDown() || forced {
		return false
	}
	return a.decidesAllReasons() || a.in.Only(p.Name)
}

func (a *arbiter) isCanary(n *cluster.Node) bool {
	return a.in.Canaries.Len() > 0 && n.Claim != nil && a.in.Canaries.Has(n.Claim.Name)
}

func (a *arbiter) planner() *Planner {
	if a.cachedPlanner == nil {
		a.cachedPlanner = NewPlanner(a.snapshot, a.now)
	}
	return a.cachedPlanner
}

// restriction returns the pause, freeze, window or budget of zero that blocks every node of the pool, or nil.
func (a *arbiter) restriction(p *pool, reason v1.DisruptionReason, rollback bool) *Blocker {
	key := restrictionKey{reason, rollback}
	b, cached := p.restrictions[key]
	if !cached {
		b = p.calendar.blockerWithEnd(reason, rollback, a.now)
		p.restrictions[key] = b
	}
	return b
}

// budgetBlocker returns the budget, of the pool or the cluster, that has no room for the node, or nil.
func (a *arbiter) budgetBlocker(p *pool, n *cluster.Node, reason v1.DisruptionReason, rollback bool) *Blocker {
	if b := p.budgets.blocker(n, reason, rollback); b != nil {
		return b
	}
	return a.clusterBudgets.blocker(n, reason, rollback)
}

// recordBlocked records why a node stays. Of several reasons to remove it, the most important is reported.
func (a *arbiter) recordBlocked(n *cluster.Node, v Verdict) {
	a.checkAgainAt(v.Blocker.Until)
	reasons := voluntaryReasons()
	old, exists := a.decision.Verdicts[n.Claim.Name]
	outranked := exists && slices.Index(reasons, old.Reason) < slices.Index(reasons, v.Reason)
	if !outranked && !a.started.Has(n) {
		a.decision.Verdicts[n.Claim.Name] = v
	}
}

func (a *arbiter) checkAgainAt(t time.Time) {
	if t.After(a.now) {
		a.decision.NextCheck = timeutil.Earlier(a.decision.NextCheck, t)
	}
}

// commitPlan makes later plans start from the result of this one, and returns the action that carries it out.
func (a *arbiter) commitPlan(reason v1.DisruptionReason, message string, plan scheduler.Plan, nodes ...*cluster.Node) Action {
	a.planner().Commit(plan, nodes...)
	action := Action{Reason: reason, Message: message, Nodes: nodes}
	replaces := make([]string, len(nodes))
	for i, n := range nodes {
		replaces[i] = n.Claim.Name
	}
	for _, planned := range plan.Nodes {
		planned.Spec.Replaces = replaces
		action.Replacements = append(action.Replacements, planned.Spec)
	}
	return action
}

// start adds the action to the decision, and charges it to the budgets, the surge and the ledger.
func (a *arbiter) start(action Action) {
	a.decision.Actions = append(a.decision.Actions, action)
	switch action.Reason {
	case v1.ReasonUnderutilized:
		a.recordChurn(action)
	case v1.ReasonDaemonSetPending:
		a.recordDaemonAttempt(action.Nodes[0])
	}
	for _, n := range action.Nodes {
		a.started.Insert(n)
		a.decision.Verdicts[n.Claim.Name] = Verdict{Reason: action.Reason, Message: action.Message}
		start := Start{At: a.now.UTC(), Pool: n.Pool(), Reason: action.Reason, Claim: n.Claim.Name, Nodes: 1}
		a.poolByName[n.Pool()].budgets.recordStart(n, start)
		a.clusterBudgets.recordStart(n, start)
		if a.ratePeriod(start) > 0 {
			a.ledger.Starts = append(a.ledger.Starts, start)
		}
	}
	for _, spec := range action.Replacements {
		a.poolByName[spec.NodePool].surgeInUse++
	}
}

// finish completes the decision with what is left of the budgets, and with the ledger.
func (a *arbiter) finish() Decision {
	a.decision.Allowed = make(map[string]map[v1.DisruptionReason]int, len(a.pools))
	for _, p := range a.pools {
		allowed := map[v1.DisruptionReason]int{}
		for _, reason := range voluntaryReasons() {
			allowed[reason] = min(p.budgets.remaining(reason), a.clusterBudgets.remaining(reason))
			if p.calendar.blockerAt(reason, false, a.now) != nil {
				allowed[reason] = 0
			}
		}
		a.decision.Allowed[p.Name] = allowed
	}
	a.compactLedger()
	a.decision.Ledger = a.ledger
	return a.decision
}

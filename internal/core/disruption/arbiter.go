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

// arbiter is the state of one pass.
type arbiter struct {
	Decision
	snapshot *cluster.Snapshot
	in       Input
	now      time.Time

	pools     []*pool
	byName    map[string]*pool
	byClaim   map[string]*cluster.Node
	cluster   *meter
	inspector Inspector
	// planned is built on first use.
	planned *Planner

	nominated, taken sets.Set[*cluster.Node]
	// groups holds the pool that has started each Nomination.Group.
	groups map[string]string
}

// pool is the state of one pool in one pass.
type pool struct {
	*cluster.Pool
	nodes    []*cluster.Node
	meter    *meter
	calendar calendar
	// surging counts the replacements whose predecessors still count against limits, and at least the nodes beyond them.
	surging      int
	restrictions map[restrictionKey]*Blocker
	// lost pools stand for ones that have vanished and left nodes behind.
	lost bool
	// reserve is nil unless the pool has a scaleDownHalfLife.
	reserve *reserve
}

type restrictionKey struct {
	reason   v1.DisruptionReason
	rollback bool
}

func newArbiter(s *cluster.Snapshot, in Input, now time.Time) *arbiter {
	a := &arbiter{
		Decision: Decision{Verdicts: make(map[string]Verdict, len(s.Nodes)), Ledger: in.Ledger.clone()},
		snapshot: s, in: in, now: now,
		byName: map[string]*pool{}, byClaim: make(map[string]*cluster.Node, len(s.Nodes)),
		cluster: newMeter(clusterRules(s.Settings), now), inspector: NewInspector(s, now),
		nominated: sets.New[*cluster.Node](), taken: sets.New[*cluster.Node](), groups: map[string]string{},
	}
	for _, declared := range s.Pools {
		a.addPool(declared)
	}
	for _, n := range s.Nodes {
		if n.Claim == nil {
			continue
		}
		a.byClaim[n.Claim.Name] = n
		if a.byName[n.Pool()] == nil && n.Claim.Reached(v1.ConditionPoolLost) {
			deleted := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: n.Pool(), DeletionTimestamp: &metav1.Time{Time: now}}}
			a.addPool(&cluster.Pool{NodePool: deleted}).lost = true
		}
	}
	for _, n := range s.Nodes {
		if n.Claim != nil {
			a.count(n)
		}
	}
	for _, p := range a.pools {
		// A replacement whose action was called off has no predecessor, yet still uses the surge.
		p.surging = max(p.surging, p.beyondLimits())
	}
	a.recallStarts()
	a.recallRounds()
	a.recallTries()
	return a
}

func (a *arbiter) addPool(declared *cluster.Pool) *pool {
	p := &pool{Pool: declared, meter: newMeter(poolRules(declared.NodePool), a.now), restrictions: map[restrictionKey]*Blocker{}}
	p.calendar = calendar{p.meter.rules, a.cluster.rules}
	a.pools = append(a.pools, p)
	a.byName[p.Name] = p
	return p
}

func (a *arbiter) count(n *cluster.Node) {
	predecessors := a.predecessors(n)
	awaited := undrained(predecessors) != nil
	a.cluster.count(n, awaited)
	if p := a.byName[n.Pool()]; p != nil {
		p.nodes = append(p.nodes, n)
		p.meter.count(n, awaited)
		if len(predecessors) > 0 {
			p.surging++
		}
	}
}

// predecessors returns the nodes that this one replaces and that are still leaving.
func (a *arbiter) predecessors(n *cluster.Node) (leaving []*cluster.Node) {
	if n.Claim == nil {
		return nil
	}
	for _, name := range n.Claim.Spec.Replaces {
		if old := a.byClaim[name]; old != nil && old.Leaving() {
			leaving = append(leaving, old)
		}
	}
	return leaving
}

// takesOver reports whether the node replaces one that is not gone yet. Its room may be owed to pods that are
// evicted and have no successors so far.
func (a *arbiter) takesOver(n *cluster.Node) bool { return len(a.predecessors(n)) > 0 }

// undrained returns one of the leaving nodes that is not drained yet, or nil.
func undrained(leaving []*cluster.Node) *cluster.Node {
	for _, old := range leaving {
		if !terminating(old) {
			return old
		}
	}
	return nil
}

// beyondLimits returns how many of the pool's nodes find one of its limits used up by the others.
func (p *pool) beyondLimits() (most int) {
	for name, quantity := range p.Spec.Limits {
		left, beyond := cluster.Units(name, quantity), 0
		for _, n := range p.nodes {
			need := n.Capacity().CountAgainst(name)
			if left -= need; need > 0 && left < 0 {
				beyond++
			}
		}
		most = max(most, beyond)
	}
	return most
}

// manages reports whether the pool's nodes are the arbiter's to decide on. Those of a pool whose
// removal is forced are not.
func (a *arbiter) manages(p *pool) bool {
	at, forced := p.ForceAt()
	if p.TearingDown() || forced && !a.now.Before(at) {
		return false
	}
	return a.in.Only == nil || a.in.Only(p.Name)
}

func (a *arbiter) planner() *Planner {
	if a.planned == nil {
		a.planned = NewPlanner(a.snapshot, a.now)
	}
	return a.planned
}

func (a *arbiter) restriction(p *pool, reason v1.DisruptionReason, rollback bool) *Blocker {
	key := restrictionKey{reason, rollback}
	h, known := p.restrictions[key]
	if !known {
		h = p.calendar.hold(reason, rollback, a.now)
		p.restrictions[key] = h
	}
	return h
}

// admit returns the budget, of the pool or the cluster, that keeps the nodes from going together.
func (a *arbiter) admit(p *pool, reason v1.DisruptionReason, urgent bool, nodes ...*cluster.Node) *Blocker {
	if h := p.meter.admit(nodes, reason, urgent); h != nil {
		return h
	}
	return a.cluster.admit(nodes, reason, urgent)
}

// keep records why a node stays. Of several reasons to remove it, the weightiest is reported.
func (a *arbiter) keep(n *cluster.Node, v Verdict) {
	a.checkAt(v.Blocker.Until)
	weight := func(reason v1.DisruptionReason) int { return -slices.Index(voluntaryReasons(), reason) }
	if old, ok := a.Verdicts[n.Claim.Name]; !a.taken.Has(n) && (!ok || weight(v.Reason) >= weight(old.Reason)) {
		a.Verdicts[n.Claim.Name] = v
	}
}

func (a *arbiter) checkAt(t time.Time) {
	if t.After(a.now) {
		a.NextCheck = timeutil.Earlier(a.NextCheck, t)
	}
}

// adopt builds the action that carries out a plan, and makes later plans start from its result.
func (a *arbiter) adopt(reason v1.DisruptionReason, message string, plan scheduler.Plan, nodes ...*cluster.Node) Action {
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

func (a *arbiter) start(action Action) {
	a.Actions = append(a.Actions, action)
	if action.Reason == v1.ReasonUnderutilized {
		a.noteRound(action.Nodes)
	}
	if action.Reason == v1.ReasonUnderutilized && len(action.Replacements) > 0 {
		a.Ledger.ChurnGuard.Tries = a.Ledger.ChurnGuard.Tries.after(a.stayingPrice(), a.now)
	}
	if action.Reason == v1.ReasonDaemonSetPending {
		a.noteDaemonTry(action.Nodes[0])
	}
	for _, n := range action.Nodes {
		a.taken.Insert(n)
		a.Verdicts[n.Claim.Name] = Verdict{Reason: action.Reason, Message: action.Message}
		start := Start{At: a.now.UTC(), Pool: n.Pool(), Reason: action.Reason, Claim: n.Claim.Name, Nodes: 1}
		p := a.byName[n.Pool()]
		p.meter.take(n, start)
		a.cluster.take(n, start)
		if a.period(start) > 0 {
			a.Ledger.Starts = append(a.Ledger.Starts, start)
		}
	}
	for _, spec := range action.Replacements {
		a.byName[spec.NodePool].surging++
	}
}

func (a *arbiter) finish() Decision {
	a.Allowed = make(map[string]map[v1.DisruptionReason]int, len(a.pools))
	for _, p := range a.pools {
		a.Allowed[p.Name] = map[v1.DisruptionReason]int{}
		for _, reason := range voluntaryReasons() {
			allowed := min(p.meter.allowed(reason), a.cluster.allowed(reason))
			if p.calendar.shut(reason, false, a.now) != nil {
				allowed = 0
			}
			a.Allowed[p.Name][reason] = allowed
		}
	}
	a.tidyLedger()
	return a.Decision
}

func terminating(n *cluster.Node) bool {
	d := n.Claim.Status.Departure
	return d != nil && d.Phase == v1.PhaseTerminating
}

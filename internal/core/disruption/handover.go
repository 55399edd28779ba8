package disruption

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	// openingPatience is how long a turn has to recheck its nodes and open its replacements.
	openingPatience = time.Minute
	// landingPatience is how long it then lasts without a pod leaving or landing. Some successors
	// come late, as a StatefulSet's do, and some never.
	landingPatience = 10 * time.Second
	// alike is the least bulk, as a share of the largest pod's on the move, of a pod that may move beside it.
	alike = 2.0 / 3
)

// EvictionSequencer steers evicted pods to the replacements that were sized for them.
//
// kube-scheduler binds a successor within milliseconds, to the emptiest node. With several
// replacements open it mixes the pods, and what is left of each is too small for the last ones.
// So replacements are reserved, and actions take turns: one opens its replacements, evicts what it
// may, and sees the successors bound. Booting, stopping and waiting for budgets need no turn.
//
// Where pods are to share room, the large ones go first, and the small ones fill what is left.
//
// The zero value is ready. Losing it in mid-turn costs at most one badly packed node.
type EvictionSequencer struct {
	// turns and served are by action. Served is when its last turn began.
	turns  map[string]*turn
	served map[string]time.Time
}

// EvictionPlan is what one step asks of the executor.
type EvictionPlan struct {
	// Waiting says, by action, why it must not start or go on to remove pods now.
	Waiting map[string]string
	// Holds has the nodes whose reservation is to change.
	Holds map[*cluster.Node]cluster.ReplacementHold
	// NextCheck is when time alone changes the answer, or zero.
	NextCheck time.Time

	// sorted holds the actions whose pods go by size, and floor is the bulk below which they wait.
	sorted map[string]bool
	floor  float64
}

// Defers reports whether a pod of the action has to wait until larger ones have landed.
func (st *EvictionPlan) Defers(action string, p *cluster.Pod) bool {
	return st.sorted[action] && p.Movable() && sizeOf(p.Requests).bulk() < st.floor
}

// DuePodsFunc returns the pods that a leaving node would start to lose now, if its action were not waiting.
type DuePodsFunc func(*cluster.Node) []*cluster.Pod

func (due DuePodsFunc) any(n *cluster.Node) bool { return len(due(n)) > 0 }

// handover is a voluntary action whose nodes are not drained yet.
type handover struct {
	*v1.Departure
	nodes []*cluster.Node
	// pods are still to move, and replacements are those that have joined.
	pods         []*cluster.Pod
	replacements []*cluster.Node
}

// turn is a handover as it was when its turn began.
type turn struct {
	*handover
	// bound counts the pods that each of its pods' controllers had on nodes.
	bound map[types.UID]int
	// awaited holds the controllers that have fewer now.
	awaited map[types.UID]bool
	// work falls whenever a pod leaves or lands, and that puts off the end.
	work   int
	end    time.Time
	opened bool
}

// Step ends and begins turns. Plan returns what provisioning makes of the snapshot.
func (h *EvictionSequencer) Step(s *cluster.Snapshot, due DuePodsFunc, plan func() scheduler.Plan, now time.Time) EvictionPlan {
	st := EvictionPlan{Waiting: map[string]string{}, Holds: map[*cluster.Node]cluster.ReplacementHold{}, sorted: map[string]bool{}}
	all := handoversOf(s)
	if h.turns == nil || len(all) == 0 {
		h.turns, h.served = map[string]*turn{}, map[string]time.Time{}
	}
	maps.DeleteFunc(h.served, func(action string, _ time.Time) bool { return all[action] == nil })
	h.endTurns(s, all, due, now)

	var queue []*handover
	wanted, contest := map[*cluster.Node]cluster.ReplacementHold{}, contest{s, plan, now, &st}
	for action, o := range all {
		for _, r := range o.replacements {
			wanted[r] = contest.reservation(o, r)
		}
		if h.turns[action] != nil || !slices.ContainsFunc(o.nodes, due.any) {
			continue
		}
		if rival := contest.rival(o); rival != nil {
			st.Waiting[action] = "pod " + rival.Key() + " has no node yet, and would take the room on the replacement"
		} else {
			queue = append(queue, o)
		}
	}
	h.beginTurns(s, queue, &st, now)

	for action, t := range h.turns {
		o := all[action]
		if o != nil && !o.Tentative() {
			t.open(o, wanted, &st, now)
		}
		if o != nil && o.sharesRoom() {
			st.sorted[action], st.floor = true, max(st.floor, alike*t.largest(o, due))
		}
		st.checkAt(t.end)
	}
	for _, n := range s.Nodes {
		// A starting node that replaces no other is cordoned only until its DaemonSets' pods are there.
		_, replaces := wanted[n]
		steered := n.Claim != nil && (replaces || n.Initialized() || len(n.Claim.Spec.Replaces) > 0)
		if steered && n.ReplacementHold() != wanted[n] {
			st.Holds[n] = wanted[n]
		}
	}
	return st
}

// open lifts the reservations of the turn's replacements, and has it wait until that shows.
func (t *turn) open(o *handover, wanted map[*cluster.Node]cluster.ReplacementHold, st *EvictionPlan, now time.Time) {
	for _, r := range o.replacements {
		if wanted[r] = cluster.NotHeld; r.ReplacementHold() != cluster.NotHeld {
			st.Waiting[o.Action] = "the replacement is being opened to pods"
		}
	}
	if !t.opened && st.Waiting[o.Action] == "" {
		t.opened, t.end = true, now.Add(landingPatience)
	}
}

func (st *EvictionPlan) checkAt(t time.Time) { st.NextCheck = timeutil.Earlier(st.NextCheck, t) }

// sharesRoom reports whether the pods fit only if they are packed well, unlike those of a node that one other replaces.
func (o *handover) sharesRoom() bool {
	return !o.Rollback && o.Reason != v1.ReasonPoolDeleted && (o.Reason == v1.ReasonUnderutilized || len(o.Replacements) != 1)
}

// largest returns the bulk of the largest pod that is about to leave, or whose successor has yet to land.
func (t *turn) largest(now *handover, due DuePodsFunc) (bulk float64) {
	for _, p := range t.pods {
		if owner := metav1.GetControllerOfNoCopy(p.Pod); owner != nil && t.awaited[owner.UID] {
			bulk = max(bulk, sizeOf(p.Requests).bulk())
		}
	}
	for _, n := range now.nodes {
		for _, p := range due(n) {
			bulk = max(bulk, sizeOf(p.Requests).bulk())
		}
	}
	return bulk
}

func handoversOf(s *cluster.Snapshot) map[string]*handover {
	all, byReplacement := map[string]*handover{}, map[string]*handover{}
	for _, n := range s.Nodes {
		if n.Claim == nil {
			continue
		}
		d := n.Claim.Status.Departure
		if d == nil || !d.Reason.Voluntary() || d.Phase == v1.PhaseTerminating {
			continue
		}
		o := all[d.Action]
		if o == nil {
			o = &handover{Departure: d}
			all[d.Action] = o
		}
		o.nodes, o.pods = append(o.nodes, n), append(o.pods, n.Movable()...)
		for _, name := range d.Replacements {
			byReplacement[name] = o
		}
	}
	for _, n := range s.Nodes {
		if n.Claim != nil && n.Node != nil && byReplacement[n.Claim.Name] != nil {
			o := byReplacement[n.Claim.Name]
			o.replacements = append(o.replacements, n)
		}
	}
	return all
}

// endTurns ends those that have nothing more to evict and whose successors are bound, or that have stalled.
func (h *EvictionSequencer) endTurns(s *cluster.Snapshot, all map[string]*handover, due DuePodsFunc, now time.Time) {
	bound := countBound(s, slices.Collect(maps.Values(h.turns)))
	for action, t := range h.turns {
		missing, left, busy := 0, 0, false
		for owner, had := range t.bound {
			missing += max(had-bound[owner], 0)
			t.awaited[owner] = bound[owner] < had
		}
		if o := all[action]; o != nil {
			left, busy = len(o.pods), slices.ContainsFunc(o.nodes, due.any)
		}
		if work := 2*left + missing; work < t.work {
			t.work, t.end = work, now.Add(landingPatience)
		}
		if missing == 0 && !busy || !now.Before(t.end) {
			delete(h.turns, action)
		}
	}
}

// beginTurns serves first the action whose last turn is longest ago. Others pass it only if they do not get in its way.
func (h *EvictionSequencer) beginTurns(s *cluster.Snapshot, queue []*handover, st *EvictionPlan, now time.Time) {
	slices.SortFunc(queue, func(a, b *handover) int {
		return cmp.Or(h.served[a.Action].Compare(h.served[b.Action]), a.StartedAt.Compare(b.StartedAt.Time), cmp.Compare(a.Action, b.Action))
	})
	var ahead []*handover
	for _, t := range h.turns {
		ahead = append(ahead, t.handover)
	}
	var begun []*turn
	for _, o := range queue {
		if slices.ContainsFunc(ahead, o.mixesWith) {
			st.Waiting[o.Action] = "the pods of other nodes are moving first"
		} else {
			t := &turn{handover: o, bound: map[types.UID]int{}, awaited: map[types.UID]bool{}, work: 2 * len(o.pods), end: now.Add(openingPatience)}
			for _, p := range o.pods {
				if owner := metav1.GetControllerOfNoCopy(p.Pod); owner != nil {
					t.bound[owner.UID] = 0
				}
			}
			h.turns[o.Action], h.served[o.Action], begun = t, now, append(begun, t)
		}
		ahead = append(ahead, o)
	}
	bound := countBound(s, begun)
	for _, t := range begun {
		for owner := range t.bound {
			t.bound[owner] = bound[owner]
		}
	}
}

// countBound counts the pods that the controllers of the turns' pods have on nodes.
func countBound(s *cluster.Snapshot, turns []*turn) map[types.UID]int {
	if len(turns) == 0 {
		return nil
	}
	bound := map[types.UID]int{}
	for _, n := range s.Nodes {
		for _, p := range n.Pods {
			if owner := metav1.GetControllerOfNoCopy(p.Pod); owner != nil && p.Movable() {
				bound[owner.UID]++
			}
		}
	}
	return bound
}

// mixesWith reports whether pods of one could take room that the other's need. Pods of one size can swap places.
func (o *handover) mixesWith(other *handover) bool {
	if len(o.pods) == 0 || len(other.pods) == 0 || len(o.replacements)+len(other.replacements) == 0 {
		return false
	}
	size := &o.pods[0].Requests
	differs := func(p *cluster.Pod) bool { return !size.Fits(&p.Requests) || !p.Requests.Fits(size) }
	return (slices.ContainsFunc(o.pods, differs) || slices.ContainsFunc(other.pods, differs)) && (o.mayLandOn(other) || other.mayLandOn(o))
}

func (o *handover) mayLandOn(other *handover) bool {
	return slices.ContainsFunc(other.replacements, func(r *cluster.Node) bool {
		return slices.ContainsFunc(o.pods, func(p *cluster.Pod) bool { return admits(r, p) })
	})
}

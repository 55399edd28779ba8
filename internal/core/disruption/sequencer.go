package disruption

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	// openTimeout is how long an action that has got a slot may take to be rechecked and to open its replacements.
	openTimeout = time.Minute
	// progressTimeout is how long the slot then lasts without a pod leaving or being bound. Some successors
	// come late, as a StatefulSet's do, and some never.
	progressTimeout = 10 * time.Second
	// similarSizeShare is how large a pod must be, as a share of the largest pod that is moving, to move beside it.
	similarSizeShare = 2.0 / 3
)

// EvictionSequencer steers evicted pods to the replacements that were sized for them.
//
// kube-scheduler binds a successor within milliseconds, too soon to set its nominatedNodeName, and picks the emptiest
// node. With several replacements open it mixes the pods, and what is left of each is too small for the last ones.
// So replacements are held closed, and actions that could interfere get a slot one after another. In its slot an
// action opens its replacements, evicts what it may, and waits until the successors are bound. It needs no slot
// while nodes boot, pods stop, or budgets refuse.
//
// Where pods are to share room, the large ones leave first, and the small ones fill what is left.
//
// The zero value is ready to use. Losing the state during a slot costs at most one badly packed node.
type EvictionSequencer struct {
	// Both maps are keyed by the action's name.
	slots      map[string]*slot
	lastSlotAt map[string]time.Time
}

// EvictionPlan is what one step of the sequencer asks of the termination controller.
type EvictionPlan struct {
	// Waiting says, by action, why it must not remove any pod now.
	Waiting map[string]string
	// Holds has the nodes whose ReplacementHold is to change.
	Holds map[*cluster.Node]cluster.ReplacementHold
	// NextCheck is when time alone changes the answer, or zero.
	NextCheck time.Time

	// largestFirst holds the actions whose pods wait while they are smaller than minPodSize.
	largestFirst sets.Set[string]
	minPodSize   float64
}

// Defers reports whether a pod of the action has to wait until the successors of larger ones are bound.
func (p *EvictionPlan) Defers(action string, pod *cluster.Pod) bool {
	return p.largestFirst.Has(action) && pod.Movable() && cpuEquivalent(pod.Requests) < p.minPodSize
}

func (p *EvictionPlan) checkAgainAt(t time.Time) { p.NextCheck = timeutil.Earlier(p.NextCheck, t) }

// DuePodsFunc returns the pods that a leaving node would start to lose now, if its action were not waiting.
type DuePodsFunc func(*cluster.Node) []*cluster.Pod

// runningAction is a voluntary action whose nodes are not drained yet.
type runningAction struct {
	// departure is that of one of the nodes. They agree in all that is read here.
	departure *v1.Departure
	nodes     []*cluster.Node
	// pods have yet to move.
	pods []*cluster.Pod
	// replacements are those that have joined the cluster.
	replacements []*cluster.Node
}

func (r *runningAction) name() string { return r.departure.Action }

func (r *runningAction) hasDuePods(due DuePodsFunc) bool {
	return slices.ContainsFunc(r.nodes, func(n *cluster.Node) bool { return len(due(n)) > 0 })
}

// slot is the time in which one action may evict pods.
type slot struct {
	// atStart is the action as it was when the slot began.
	atStart *runningAction
	// boundAtStart counts the pods that each of its pods' controllers then had on nodes.
	boundAtStart map[types.UID]int
	// shortOfPods is true for the controllers that have fewer now.
	shortOfPods map[types.UID]bool
	// stepsLeft falls with each eviction and each binding, which extends the deadline.
	stepsLeft int
	deadline  time.Time
	// opened is true once the replacements were seen to be open.
	opened bool
}

// stepsToMove counts an eviction and a binding for each pod that has yet to leave, and a binding for each unbound successor.
func stepsToMove(pods, unboundSuccessors int) int { return 2*pods + unboundSuccessors }

// Step ends and begins slots. Provision returns the scheduler's plan for the snapshot's pending pods.
func (q *EvictionSequencer) Step(s *cluster.Snapshot, due DuePodsFunc, provision func() scheduler.Plan, now time.Time) EvictionPlan {
	actions := runningActions(s)
	if q.slots == nil || len(actions) == 0 {
		q.slots = map[string]*slot{}
		q.lastSlotAt = map[string]time.Time{}
	}
	maps.DeleteFunc(q.lastSlotAt, func(name string, _ time.Time) bool { return actions[name] == nil })
	q.endSlots(s, actions, due, now)

	plan := EvictionPlan{Waiting: map[string]string{}, Holds: map[*cluster.Node]cluster.ReplacementHold{}, largestFirst: sets.New[string]()}
	guard := replacementGuard{snapshot: s, provision: provision, now: now, plan: &plan}
	wanted := map[*cluster.Node]cluster.ReplacementHold{}
	var wantSlot []*runningAction
	for name, action := range actions {
		for _, replacement := range action.replacements {
			wanted[replacement] = guard.holdFor(action, replacement)
		}
		if q.slots[name] != nil || !action.hasDuePods(due) {
			continue
		}
		if pod := guard.podToWaitFor(action); pod != nil {
			plan.Waiting[name] = "pod " + pod.Key() + " has no node yet, and would take the room on the replacement"
		} else {
			wantSlot = append(wantSlot, action)
		}
	}
	q.beginSlots(s, wantSlot, &plan, now)

	for name, slot := range q.slots {
		action := actions[name]
		if action != nil && !action.departure.Tentative() {
			slot.openReplacements(action, wanted, &plan, now)
		}
		if action != nil && action.needsTightPacking() {
			plan.largestFirst.Insert(name)
			plan.minPodSize = max(plan.minPodSize, similarSizeShare*slot.largestMovingPod(action, due))
		}
		plan.checkAgainAt(slot.deadline)
	}
	for _, n := range s.Nodes {
		if n.Claim == nil {
			continue
		}
		hold, isReplacement := wanted[n]
		// A starting node that replaces no other is cordoned until its DaemonSets' pods are there. That cordon is not ours to lift.
		ours := isReplacement || n.Initialized() || len(n.Claim.Spec.Replaces) > 0
		if ours && n.ReplacementHold() != hold {
			plan.Holds[n] = hold
		}
	}
	return plan
}

// openReplacements asks for the holds on the action's replacements to be lifted, and has it wait until the snapshot shows that.
func (s *slot) openReplacements(action *runningAction, wanted map[*cluster.Node]cluster.ReplacementHold, plan *EvictionPlan, now time.Time) {
	for _, replacement := range action.replacements {
		wanted[replacement] = cluster.NotHeld
		if replacement.ReplacementHold() != cluster.NotHeld {
			plan.Waiting[action.name()] = "the replacement is being opened to pods"
		}
	}
	if !s.opened && plan.Waiting[action.name()] == "" {
		s.opened = true
		s.deadline = now.Add(progressTimeout)
	}
}

// needsTightPacking reports whether the pods fit only if they are packed well. Those of a node that
// is replaced one for one fit in any order.
func (r *runningAction) needsTightPacking() bool {
	d := r.departure
	if d.Rollback || d.Reason == v1.ReasonPoolDeleted {
		return false
	}
	return d.Reason == v1.ReasonUnderutilized || len(d.Replacements) != 1
}

// largestMovingPod returns the size of the largest pod that is about to leave, or whose successor is not bound yet.
func (s *slot) largestMovingPod(action *runningAction, due DuePodsFunc) (size float64) {
	for _, p := range s.atStart.pods {
		if owner := metav1.GetControllerOfNoCopy(p.Pod); owner != nil && s.shortOfPods[owner.UID] {
			size = max(size, cpuEquivalent(p.Requests))
		}
	}
	for _, n := range action.nodes {
		for _, p := range due(n) {
			size = max(size, cpuEquivalent(p.Requests))
		}
	}
	return size
}

// runningActions returns the snapshot's actions by name.
func runningActions(s *cluster.Snapshot) map[string]*runningAction {
	byName := map[string]*runningAction{}
	byReplacement := map[string]*runningAction{}
	for _, n := range s.Nodes {
		d := n.Departure()
		if d == nil || !d.Reason.Voluntary() || d.Phase == v1.PhaseTerminating {
			continue
		}
		action := byName[d.Action]
		if action == nil {
			action = &runningAction{departure: d}
			byName[d.Action] = action
		}
		action.nodes = append(action.nodes, n)
		action.pods = append(action.pods, n.MovablePods()...)
		for _, claim := range d.Replacements {
			byReplacement[claim] = action
		}
	}
	for _, n := range s.Nodes {
		if n.Claim == nil || n.Node == nil {
			continue
		}
		if action := byReplacement[n.Claim.Name]; action != nil {
			action.replacements = append(action.replacements, n)
		}
	}
	return byName
}

// endSlots ends those that have nothing more to evict and whose successors are bound, and those that have timed out.
func (q *EvictionSequencer) endSlots(s *cluster.Snapshot, actions map[string]*runningAction, due DuePodsFunc, now time.Time) {
	if len(q.slots) == 0 {
		return
	}
	bound := boundPodsByController(s)
	for name, slot := range q.slots {
		unbound := 0
		for owner, had := range slot.boundAtStart {
			unbound += max(had-bound[owner], 0)
			slot.shortOfPods[owner] = bound[owner] < had
		}
		podsLeft := 0
		evicting := false
		if action := actions[name]; action != nil {
			podsLeft = len(action.pods)
			evicting = action.hasDuePods(due)
		}
		if steps := stepsToMove(podsLeft, unbound); steps < slot.stepsLeft {
			slot.stepsLeft = steps
			slot.deadline = now.Add(progressTimeout)
		}
		finished := unbound == 0 && !evicting
		if finished || !now.Before(slot.deadline) {
			delete(q.slots, name)
		}
	}
}

// beginSlots serves first the action whose last slot is longest ago. Another gets a slot too
// only if it interferes with no action that has one or is ahead of it.
func (q *EvictionSequencer) beginSlots(s *cluster.Snapshot, waiting []*runningAction, plan *EvictionPlan, now time.Time) {
	slices.SortFunc(waiting, func(a, b *runningAction) int {
		return cmp.Or(
			q.lastSlotAt[a.name()].Compare(q.lastSlotAt[b.name()]),
			a.departure.StartedAt.Compare(b.departure.StartedAt.Time),
			cmp.Compare(a.name(), b.name()))
	})
	var ahead []*runningAction
	for _, slot := range q.slots {
		ahead = append(ahead, slot.atStart)
	}
	bound := sync.OnceValue(func() map[types.UID]int { return boundPodsByController(s) })
	for _, action := range waiting {
		if slices.ContainsFunc(ahead, action.interferesWith) {
			plan.Waiting[action.name()] = "the pods of other nodes are moving first"
		} else {
			q.slots[action.name()] = newSlot(action, bound(), now)
			q.lastSlotAt[action.name()] = now
		}
		ahead = append(ahead, action)
	}
}

func newSlot(action *runningAction, bound map[types.UID]int, now time.Time) *slot {
	s := &slot{
		atStart:      action,
		boundAtStart: map[types.UID]int{},
		shortOfPods:  map[types.UID]bool{},
		stepsLeft:    stepsToMove(len(action.pods), 0),
		deadline:     now.Add(openTimeout),
	}
	for _, p := range action.pods {
		if owner := metav1.GetControllerOfNoCopy(p.Pod); owner != nil {
			s.boundAtStart[owner.UID] = bound[owner.UID]
		}
	}
	return s
}

func boundPodsByController(s *cluster.Snapshot) map[types.UID]int {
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

// interferesWith reports whether pods of one action could take room that the other's need. Pods of one size can swap places harmlessly.
func (r *runningAction) interferesWith(other *runningAction) bool {
	if len(r.pods) == 0 || len(other.pods) == 0 || len(r.replacements)+len(other.replacements) == 0 {
		return false
	}
	size := &r.pods[0].Requests
	hasOtherSize := func(p *cluster.Pod) bool { return !size.Fits(&p.Requests) || !p.Requests.Fits(size) }
	if !slices.ContainsFunc(r.pods, hasOtherSize) && !slices.ContainsFunc(other.pods, hasOtherSize) {
		return false
	}
	return anyPodMatches(r.pods, other.replacements) || anyPodMatches(other.pods, r.replacements)
}

func anyPodMatches(pods []*cluster.Pod, nodes []*cluster.Node) bool {
	return slices.ContainsFunc(nodes, func(n *cluster.Node) bool {
		return slices.ContainsFunc(pods, func(p *cluster.Pod) bool { return matchesLabelsAndTaints(n, p) })
	})
}

package nodepool

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/move"
)

const (
	// stallTimeouts is how many times podReadyTimeout something may make no progress. A node's start and a pod's both fit in it.
	stallTimeouts = 3
	// protectedPatience is the same for a wait that do-not-disrupt or a running Job has asked for. Many jobs take hours.
	protectedPatience = 24 * time.Hour
)

// holdUp is something in a pool that is making no progress at present.
type holdUp struct {
	// key stays the same until it makes some.
	key string
	// pods is how many are left on its node. Only a new low is progress, since a blocked node's pods come and go.
	pods     int
	message  string
	patience time.Duration
	// retrying is true during a try whose end is bounded. The clock runs on, and nobody is called meanwhile.
	retrying bool
	// suspended is true while the user's own rules hide what else may hold. The clock stands still, and keeps its time.
	suspended bool
}

// holdUps returns what is waiting in the pool for something other than the time, a person or the user's own rules.
func holdUps(s *cluster.Snapshot, pool *v1.NodePool, rolloutStuck bool, moves *move.Tracker) []holdUp {
	timing, nodes := health.TimingOf(&pool.Spec.Rollout), s.NodesOf(pool.Name)
	anyLeaving := slices.ContainsFunc(s.Nodes, (*cluster.Node).Leaving)
	// The rollout speaks for the nodes that it holds.
	held := func(n *cluster.Node) bool { return s.DrainPaused(n) && !moves.SuccessorsStarting(n) }
	nodes = slices.DeleteFunc(slices.Clone(nodes), held)
	var all []holdUp
	for _, m := range pool.Status.FailedMoves {
		if m.Open() {
			message := fmt.Sprintf("%s has not recovered from a move: %s. Repair it or give it room, or run `tenon rollout retry %s`", m.Workload, m.Message, pool.Name)
			all = append(all, holdUp{key: "move " + m.Workload.String(), message: message, patience: patienceFor("", timing)})
		}
	}
	for _, n := range nodes {
		if h, waits := nodeHoldUp(n, timing, anyLeaving); waits && !moves.SuccessorsStarting(n) {
			all = append(all, h)
		}
	}
	if r := &pool.Status.Rollout; rolloutStuck {
		var blocker v1.Blocker
		if len(r.Blockers) > 0 {
			blocker = r.Blockers[0].Blocker
		}
		all = append(all, holdUp{
			key:      fmt.Sprint("rollout ", r.TargetRevision, r.Wave, r.Done, r.Phase),
			message:  withRemedy(r.NextStep, blocker.Reason),
			patience: patienceFor(blocker.Reason, timing),
			retrying: slices.ContainsFunc(nodes, (*cluster.Node).Leaving) || anyLeaving && disruption.WaitsItsTurn(blocker.Reason) && !r.Inconclusive,
		})
	}
	return all
}

func nodeHoldUp(n *cluster.Node, timing health.Timing, anyLeaving bool) (_ holdUp, held bool) {
	blocker, d := n.Claim.Status.Blocker, n.Claim.Status.Departure
	if blocker == nil && d == nil {
		return holdUp{}, false
	}
	last := n.Claim.Status.Abandoned
	h := holdUp{key: "claim " + n.Claim.Name, pods: len(n.Movable()), patience: patienceFor("", timing)}
	switch {
	case d.Tentative() && last != nil && last.Reason == d.Reason:
		// Another try at what has failed before is no progress yet.
		h.message = fmt.Sprintf("Node %s cannot leave: %s", n.Name(), last.Message)
	case d.Tentative(), d != nil && blocker == nil && (d.Waiting == "" || isStopping(n, d)):
		h.retrying = true
	case blocker == nil:
		h.message = fmt.Sprintf("Node %s cannot leave: %s", n.Name(), d.Waiting)
	case disruption.Scheduled(blocker.Reason):
		h.suspended = true
	case anyLeaving && disruption.WaitsItsTurn(blocker.Reason):
		return holdUp{}, false
	default:
		h.message = withRemedy(fmt.Sprintf("Node %s cannot leave: %s", n.Name(), blocker.Message), blocker.Reason)
		h.patience = patienceFor(blocker.Reason, timing)
	}
	return h, true
}

// isStopping reports whether the drain waits only for what ends by itself: grace periods, volumes and load balancers.
func isStopping(n *cluster.Node, d *v1.Departure) bool {
	return d.Phase != v1.PhaseTerminating && (d.DrainedAt != nil || slices.ContainsFunc(n.Pods, (*cluster.Pod).Terminating))
}

func patienceFor(blocker string, timing health.Timing) time.Duration {
	switch blocker {
	case drain.DoNotDisrupt, drain.RunningJob:
		return protectedPatience
	case disruption.HeldByLimit:
		// Nothing that Tenon does will end it.
		return timing.Toleration
	}
	return stallTimeouts * timing.ReadyTimeout
}

// withRemedy adds the way out, where the blocker's own message has none.
func withRemedy(message, blocker string) string {
	switch blocker {
	case drain.PodDisruptionBudget:
		return message + ". Make the pods that it selects Ready, or relax it"
	case drain.RunningJob:
		return message + ". Let it finish, annotate it " + v1.AnnotationAllowEviction + "=true, or set spec.template.spec.terminationGracePeriod"
	case drain.DoNotDisrupt:
		return message + ". Remove the protection, or set spec.template.spec.terminationGracePeriod"
	case move.HeldByOrder:
		return message + ". Make that pod Ready, or delete the NodeClaim to drain the node regardless"
	case disruption.HeldByBudget:
		return message + ". Repair or delete the nodes that are not Ready, or raise the budget"
	}
	return message
}

// stallClock times the hold-ups of the pools. It lives in memory, since a pool is not stuck for the time that no
// controller ran. Losing it delays a verdict, and takes none back.
type stallClock struct {
	pools map[string]look
}

// look is what the clock saw of one pool.
type look struct {
	at time.Time
	// lasted holds, by key, for how long each hold-up had lasted. A key that is missing from one look is forgotten.
	lasted     map[string]time.Duration
	fewestPods map[string]int
	suspended  sets.Set[string]
}

// stalled returns the hold-up that has lasted too long, or else when the first will have.
// Those of a pool that was Stalled over one when this clock first saw it have lasted too long already.
func (c *stallClock) stalled(pool string, all []holdUp, wasStalled bool, now time.Time) (_ *cause, due time.Duration) {
	last, watched := c.pools[pool]
	this := look{at: now, lasted: make(map[string]time.Duration, len(all)), fewestPods: make(map[string]int, len(all)), suspended: sets.New[string]()}
	var found *cause
	for _, h := range all {
		lasted, known := last.lasted[h.key]
		fewest := h.pods
		if known {
			fewest = min(fewest, last.fewestPods[h.key])
		}
		switch {
		case !watched && wasStalled:
			lasted = h.patience
		case fewest < last.fewestPods[h.key]:
			lasted = 0
		case known && !last.suspended.Has(h.key):
			lasted += now.Sub(last.at)
		}
		this.lasted[h.key] = lasted
		this.fewestPods[h.key] = fewest
		switch {
		case h.suspended:
			this.suspended.Insert(h.key)
		case lasted < h.patience:
			due = loop.MinRequeue(due, h.patience-lasted)
		case !h.retrying:
			found = cmp.Or(found, &cause{v1.ReasonNoProgress, h.message})
		}
	}
	c.pools[pool] = this
	return found, due
}

// recovering returns the cause of a pool that was Stalled over a failed change which has been reverted or corrected, while pods suffer from it.
func recovering(pool *v1.NodePool, nodes []*cluster.Node) *cause {
	for _, m := range pool.Status.FailedMoves {
		if m.Open() {
			return &cause{v1.ReasonRecovering, fmt.Sprintf("%s has not recovered from the failed change yet: %s", m.Workload, m.Message)}
		}
	}
	for _, n := range nodes {
		unready := slices.IndexFunc(n.Pods, func(p *cluster.Pod) bool { return p.Movable() && !p.Ready() })
		if unready >= 0 && slices.Contains(pool.Status.Rollout.RejectedNodes, n.Claim.Name) {
			return &cause{v1.ReasonRecovering, fmt.Sprintf("Pod %s is not Ready on node %s of the failed change, which is being replaced", n.Pods[unready].Key(), n.Name())}
		}
	}
	return nil
}

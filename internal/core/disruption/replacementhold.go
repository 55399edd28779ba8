package disruption

import (
	"slices"
	"strings"
	"time"

	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

const (
	// cordonTimeout is how long an initialized replacement stays cordoned: enough for other pending pods' own nodes to start.
	cordonTimeout = 2 * time.Minute
	// bindingGrace is the time that pods which are still pending then get to take its room, so that the recheck sees them there.
	bindingGrace = 15 * time.Second
)

// replacementGuard keeps a replacement's room from unrelated pending pods. They would be bound the
// moment that it opened, ahead of the pods that it is for.
type replacementGuard struct {
	snapshot  *cluster.Snapshot
	provision func() scheduler.Plan
	now       time.Time
	// plan is told when to check again.
	plan *EvictionPlan
}

// holdFor returns the hold that a replacement should have while its action has no slot. A cordon
// keeps pods off, and is never put back once lifted. The taint only makes them prefer other nodes.
func (g replacementGuard) holdFor(action *runningAction, replacement *cluster.Node) cluster.ReplacementHold {
	draining := !action.departure.Tentative()
	switch {
	case draining && len(action.pods) == 0 && !slices.ContainsFunc(action.nodes, hasStoppingStatefulPod):
		return cluster.NotHeld
	case draining || action.departure.Rollback:
		return cluster.HeldByTaint
	case !replacement.Initialized():
		// Registration cordons it, and a snapshot from before that must not undo it.
		return cluster.HeldByCordon
	case replacement.ReplacementHold() != cluster.HeldByCordon:
		return cluster.HeldByTaint
	}
	cordonEnd := replacement.InitializedAt().Add(cordonTimeout)
	if !g.now.Before(cordonEnd) {
		return cluster.HeldByTaint
	}
	g.plan.checkAgainAt(cordonEnd)
	// No other node is launched for a pod that provisioning has planned on the leftover room, so it must not be kept off.
	plannedHere := func(p *cluster.Pod) bool { return g.plannedNode(p) == replacement }
	if slices.ContainsFunc(g.competingPods(action, replacement), plannedHere) {
		return cluster.HeldByTaint
	}
	return cluster.HeldByCordon
}

// hasStoppingStatefulPod reports whether a successor is still to come: a StatefulSet creates it only once the old pod is gone.
func hasStoppingStatefulPod(n *cluster.Node) bool {
	return slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool { return p.Terminating() && p.Workload().Kind == cluster.KindStatefulSet })
}

// podToWaitFor returns a pending pod that should be bound before the action's drain starts, or nil. A rollback waits for none.
func (g replacementGuard) podToWaitFor(action *runningAction) *cluster.Pod {
	if !action.departure.Tentative() || action.departure.Rollback || len(action.pods) == 0 {
		return nil
	}
	for _, replacement := range action.replacements {
		competing := g.competingPods(action, replacement)
		deadline := replacement.InitializedAt().Add(cordonTimeout + bindingGrace)
		if len(competing) > 0 && replacement.Initialized() && g.now.Before(deadline) {
			g.plan.checkAgainAt(deadline)
			return competing[0]
		}
	}
	return nil
}

// competingPods returns the pending pods that kube-scheduler could bind to the replacement once it is open.
func (g replacementGuard) competingPods(action *runningAction, replacement *cluster.Node) []*cluster.Pod {
	free := replacement.Free()
	return sliceutil.Filter(withoutReplicasOf(g.snapshot.Pending, action.nodes), func(p *cluster.Pod) bool {
		return p.Movable() && p.Unschedulable() && free.Fits(&p.Requests) && matchesLabelsAndTaints(replacement, p) && !g.noNodeWouldHelp(p)
	})
}

// noNodeWouldHelp reports whether the pod stays pending whatever is launched, as when its volume is missing.
func (g replacementGuard) noNodeWouldHelp(p *cluster.Pod) bool {
	pending := g.provision().Pending
	i, found := slices.BinarySearchFunc(pending, p.Key(), func(e scheduler.Pending, key string) int { return strings.Compare(e.Pod.Key(), key) })
	return found && !pending[i].Temporary
}

// plannedNode returns the existing node that provisioning counts on for the pod, or nil.
func (g replacementGuard) plannedNode(p *cluster.Pod) *cluster.Node {
	placed := g.provision().Placed
	i, found := slices.BinarySearchFunc(placed, p.Key(), func(e scheduler.Placement, key string) int { return strings.Compare(e.Pod.Key(), key) })
	if !found {
		return nil
	}
	return placed[i].Node
}

// matchesLabelsAndTaints reports whether the node's labels and taints let the pod on. It ignores a cordon.
func matchesLabelsAndTaints(n *cluster.Node, p *cluster.Pod) bool {
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(p.Pod).Match(n.Node) // A rule that does not parse matches no node.
	return matches && p.ToleratesAllButCordon(n.Node)
}

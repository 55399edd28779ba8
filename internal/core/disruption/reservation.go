package disruption

import (
	"slices"
	"strings"
	"time"

	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

const (
	// cordonPatience is how long an initialized replacement stays cordoned: enough for other pods' nodes to start.
	cordonPatience = 2 * time.Minute
	// bindingGrace is the time that waiting pods then get to take its room, so that the recheck sees them.
	bindingGrace = 15 * time.Second
)

// contest keeps a replacement's room from pods that wait for a node. They would be bound the
// moment that it opened, ahead of the pods that it is for.
type contest struct {
	snapshot *cluster.Snapshot
	plan     func() scheduler.Plan
	now      time.Time
	steering *EvictionPlan
}

// reservation returns the one that a replacement has outside its action's turns. A cordon is never put back.
func (c contest) reservation(o *handover, r *cluster.Node) cluster.ReplacementHold {
	switch {
	case !o.Tentative() && len(o.pods) == 0 && !slices.ContainsFunc(o.nodes, awaitsSuccessor):
		return cluster.NotHeld
	case !o.Tentative() || o.Rollback:
		return cluster.HeldByTaint
	case !r.Initialized():
		// Registration cordons it, and a snapshot from before that must not undo it.
		return cluster.HeldByCordon
	case r.ReplacementHold() != cluster.HeldByCordon:
		return cluster.HeldByTaint
	}
	// A pod that provisioning counts on the leftover room for gets no other node, so it must not wait.
	if c.before(r.InitializedAt().Add(cordonPatience)) && !slices.ContainsFunc(c.takers(o, r), func(p *cluster.Pod) bool { return c.plannedOn(p) == r }) {
		return cluster.HeldByCordon
	}
	return cluster.HeldByTaint
}

// awaitsSuccessor reports whether a pod is stopping whose controller, unlike a ReplicaSet, may start no other until it has.
func awaitsSuccessor(n *cluster.Node) bool {
	return slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool { return p.Terminating() && p.Workload().Kind == "StatefulSet" })
}

// rival returns a pod that the start of the drain should wait for, or nil. A rollback waits for none.
func (c contest) rival(o *handover) *cluster.Pod {
	if !o.Tentative() || o.Rollback || len(o.pods) == 0 {
		return nil
	}
	for _, r := range o.replacements {
		if takers := c.takers(o, r); len(takers) > 0 && r.Initialized() && c.before(r.InitializedAt().Add(cordonPatience+bindingGrace)) {
			return takers[0]
		}
	}
	return nil
}

// takers returns the pending pods that kube-scheduler could bind to the node once it is open.
func (c contest) takers(o *handover, r *cluster.Node) []*cluster.Pod {
	free := r.Free()
	var takers []*cluster.Pod
	for _, p := range strangers(c.snapshot.Pending, o.nodes) {
		if p.Movable() && p.Unschedulable() && free.Fits(&p.Requests) && admits(r, p) && !c.hopeless(p) {
			takers = append(takers, p)
		}
	}
	return takers
}

// hopeless reports whether no node would help the pod, as when its volume is missing.
func (c contest) hopeless(p *cluster.Pod) bool {
	pending := c.plan().Pending
	i, found := slices.BinarySearchFunc(pending, p.Key(), func(e scheduler.Pending, key string) int { return strings.Compare(e.Pod.Key(), key) })
	return found && !pending[i].Temporary
}

func (c contest) plannedOn(p *cluster.Pod) *cluster.Node {
	placed := c.plan().Placed
	if i, found := slices.BinarySearchFunc(placed, p.Key(), func(e scheduler.Placement, key string) int { return strings.Compare(e.Pod.Key(), key) }); found {
		return placed[i].Node
	}
	return nil
}

func (c contest) before(t time.Time) bool {
	if c.now.Before(t) {
		c.steering.checkAt(t)
	}
	return c.now.Before(t)
}

// admits reports whether the node's labels and taints let the pod on, but for a cordon.
func admits(n *cluster.Node, p *cluster.Pod) bool {
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(p.Pod).Match(n.Node) // A rule that does not parse matches no node.
	return matches && p.ToleratesAllButCordon(n.Node)
}

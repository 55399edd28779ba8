package termination

import (
	"context"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

// sequenceEvictions sets p.evictionPlan, which has parallel drains take turns. Otherwise kube-scheduler would put one
// drain's pods on another's replacement. For the same reason it adds tasks that cordon or taint a replacement until its action's turn.
func (p *pass) sequenceEvictions(ctx context.Context) {
	cache := map[*cluster.Node][]*cluster.Pod{}
	duePods := func(n *cluster.Node) []*cluster.Pod {
		if _, ok := cache[n]; !ok {
			cache[n] = p.podsDueToMove(n)
		}
		return cache[n]
	}
	p.evictionPlan = p.memory.sequencer.Step(p.snapshot, duePods, p.provisionPlan, p.now)
	p.timer.requeueAt(p.evictionPlan.NextCheck)
	for _, n := range p.snapshot.Nodes {
		if hold, ok := p.evictionPlan.Holds[n]; ok {
			p.addTask(func() error { return p.patchNode(ctx, n, hold.Apply) })
		}
	}
}

// podsDueToMove returns the pods that would get successors now if it were the node's turn.
// For a node whose drain is ready to start, those are all its movable pods.
func (p *pass) podsDueToMove(n *cluster.Node) []*cluster.Pod {
	if n.Node == nil {
		return nil
	}
	if d := n.Departure(); d.Phase != v1.PhaseDraining {
		starting, failure := p.checkReplacements(d)
		if len(starting) > 0 || failure != nil || !drain.NodeIsTainted(n.Node) {
			return nil
		}
		return n.MovablePods()
	}
	plan := p.drainPlans[n]
	isDue := func(pod *cluster.Pod) bool {
		refusal, requested := p.memory.removalRequests.get(pod.UID)
		if requested && refusal == "" {
			return true // It is leaving already, and the snapshot has yet to show that.
		}
		toDelete := slices.ContainsFunc(plan.nextPods.Delete, func(d drain.Deletion) bool { return d.Pod == pod.Pod })
		toEvict := refusal == "" && slices.Contains(plan.permit.Evict, pod)
		return toDelete || toEvict || slices.Contains(plan.permit.Surge, pod)
	}
	return slices.DeleteFunc(n.MovablePods(), func(pod *cluster.Pod) bool { return !isDue(pod) })
}

// withoutDeferred leaves out the pods that must wait until the successors of larger pods are bound.
func (p *pass) withoutDeferred(n *cluster.Node, pods []*cluster.Pod) []*cluster.Pod {
	action := n.Departure().Action
	return slices.DeleteFunc(slices.Clone(pods), func(pod *cluster.Pod) bool { return p.evictionPlan.Defers(action, pod) })
}

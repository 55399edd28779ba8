package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
	"github.com/tenon-sh/tenon/internal/core/scheduler/topology"
)

// nodeInfo is a node that pods can be planned on: one of the snapshot, or a new one.
type nodeInfo struct {
	// Every simulation scans all nodes for free and the flags that follow, so those stay together in one cache line.
	free cluster.Resources
	// removed is true once its removal is part of the plan.
	removed bool
	// canReceivePods is true of an existing node to which a simulation may move pods.
	canReceivePods bool
	// overheadPending is true of an existing node until countOverhead has run.
	overheadPending bool

	// existing is nil on a new node.
	existing *existingNode
	// pool is nil if the node is not Tenon's.
	pool *offering.Pool
	// ports are the host ports that are taken.
	ports []corev1.ContainerPort
	// assignments are the pods planned on it, and load is what they request.
	assignments []assignment
	load        cluster.Resources
	topology    topology.Node

	// The rest is set on a new node.
	option offering.Option
	// zonePinned is true if it must stay in its zone, to spread the pool's minNodes.
	zonePinned bool
	// whileEmpty says which types suit a node that was added for minNodes, as long as it has no pods.
	whileEmpty *filter.Constraints
}

// assignment is some pods of one batch that are planned on a node.
type assignment struct {
	batch *podBatch
	// constraints are those that the batch had in force at the time.
	constraints *filter.Constraints
	// first indexes the batch's pods.
	first, count int
	// journalIndex is the assignment's place in the journal, or committed.
	journalIndex int
}

// committed is the journalIndex of an assignment that can no longer be undone.
const committed = -1

func (a assignment) pods() []*cluster.Pod {
	if a.batch.placeholder {
		return nil
	}
	return a.batch.pods[a.first : a.first+a.count]
}

func (n *nodeInfo) initExisting(id int, e *existingNode) {
	n.existing = e
	n.pool = e.pool
	n.free = e.node.Free()
	n.overheadPending = true
	n.topology = topology.Node{ID: int32(id), Existing: e.node, Info: n}
	n.canReceivePods = e.node.Ready()
	if n.canReceivePods && e.pool != nil {
		n.canReceivePods = !e.pool.Closing() && !mayBeWastedLaunch(e.pool, e.node)
	}
}

// setOption makes a new node one of the option, keeping its pods.
func (n *nodeInfo) setOption(o *offering.Option) {
	n.option = *o
	n.pool = o.Target.Template.Pool
	n.free = o.Room
	n.free.Add(&n.load, -1)
	n.topology.Option = &n.option
	n.topology.Info = n
	n.topology.ForgetLabels()
}

// countOverhead works out what takes room on an existing node besides its pods' requests: host ports, awaited
// daemons and volume attachments. That is slow, so it waits until a pod might go there.
func (n *nodeInfo) countOverhead() {
	if !n.overheadPending {
		return
	}
	n.overheadPending = false
	e := n.existing
	for _, p := range e.node.Pods {
		n.ports = append(n.ports, p.Ports...)
	}
	for _, p := range missingDaemons(e) {
		// One that a running node has no room for stays pending, and must not make the node look full.
		if e.initializing || n.free.Fits(&p.Requests) {
			e.awaitedDaemons = append(e.awaitedDaemons, p)
			n.free.Add(&p.Requests, -1)
			n.ports = append(n.ports, p.Ports...)
		}
	}
	n.free = e.inputs.volumes().WithFreeAttachments(n.free, e.node)
}

// addPods counts some of the batch's pods as being on the node. A negative count takes them off.
func (n *nodeInfo) addPods(b *podBatch, count int) {
	b.placed += count
	n.free.Add(&b.requests, -int64(count))
	n.load.Add(&b.requests, int64(count))
	b.topology.AddPods(&n.topology, count)
}

// mayHaveRoom is the quick check that rules out most nodes.
func (n *nodeInfo) mayHaveRoom(cpu, memory int64) bool {
	return cpu <= max(n.free.CPU, 0) && memory <= max(n.free.Memory, 0)
}

// satisfiesPodConstraints reports whether the pods on the node and around it let one more of the batch in.
func (n *nodeInfo) satisfiesPodConstraints(b *podBatch) bool {
	return b.topology.Admits(&n.topology) && !b.class.required.Ports.Conflict(n.ports)
}

// satisfiesNodeConstraints reports whether the node is sure to pass the filters, whatever EC2 has yet to choose for it.
func (n *nodeInfo) satisfiesNodeConstraints(c *filter.Constraints) bool {
	if n.existing != nil {
		return !c.Passing(n.existing).Empty()
	}
	types := c.Purchasable(n.option.Target)
	return types.Has(n.option.Type) && types.HasAll(n.option.Fallbacks)
}

// MayPass implements topology.NodeInfo.
func (n *nodeInfo) MayPass(c *filter.Constraints) bool {
	if n.existing != nil {
		return n.existing.mayPass(c)
	}
	types := c.PassingAt(n.option.Target)
	return types.Has(n.option.Type) || slices.ContainsFunc(n.option.RequiredFallbacks(), types.Has)
}

// Label implements topology.NodeInfo.
func (n *nodeInfo) Label(key string) (string, bool) {
	if n.existing != nil {
		return n.existing.label(key)
	}
	return n.option.Target.Label(n.option.Type, key)
}

// PlannedPods implements topology.NodeInfo.
func (n *nodeInfo) PlannedPods() []*cluster.Pod {
	var pods []*cluster.Pod
	for _, a := range n.assignments {
		pods = append(pods, a.pods()...)
	}
	return pods
}

// AwaitedDaemons implements topology.NodeInfo.
func (n *nodeInfo) AwaitedDaemons() []*cluster.Pod {
	if n.existing != nil {
		n.countOverhead()
		return n.existing.awaitedDaemons
	}
	var pods []*cluster.Pod
	for _, d := range n.option.Target.Daemons() {
		if d.Types.Has(n.option.Type) {
			pods = append(pods, d.Pod)
		}
	}
	return pods
}

// zone is "" on a claim that EC2 has yet to answer.
func (n *nodeInfo) zone() string {
	if n.existing != nil {
		return n.existing.node.Zone()
	}
	return n.option.Target.Zone()
}

// likelyZone is the node's zone or, while EC2 has yet to answer, the one that its claim prefers.
func (n *nodeInfo) likelyZone() string {
	zone := n.zone()
	if zone == "" && n.existing != nil {
		if claim := n.existing.node.Claim; claim != nil && len(claim.Spec.Zones) > 0 {
			return claim.Spec.Zones[0]
		}
	}
	return zone
}

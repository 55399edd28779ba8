package scheduler

import (
	"cmp"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
	"github.com/tenon-sh/tenon/internal/core/scheduler/topology"
)

// state is the cluster as it would be if the plan so far were carried out. Every change goes
// into a journal, so that trials and simulations can be undone and the cluster is never copied.
type state struct {
	// nodes holds the snapshot's nodes, in its order, and then the new ones.
	nodes []*nodeInfo
	// fullestFirst holds the snapshot's nodes in the order in which they are offered pods: the least
	// free room first, and the candidates for disruption after all others.
	fullestFirst []*nodeInfo
	infoOf       map[*cluster.Node]*nodeInfo
	usage        *offering.Usage
	topology     *topology.Tracker
	journal      []change

	// Memory that fit and draftNode reuse.
	withRoom []*nodeInfo
	draft    nodeInfo
}

// change is one entry of the journal.
type change struct {
	kind changeKind
	node *nodeInfo
	// previous is the option that a resized node had before.
	previous *offering.Option
}

type changeKind uint8

const (
	podsAssigned changeKind = iota
	nodeAdded
	nodeRemoved
	nodeResized
)

func newState(in *inputs) *state {
	snapshot := in.snapshot
	s := &state{infoOf: make(map[*cluster.Node]*nodeInfo, len(snapshot.Nodes)), usage: offering.NewUsage(snapshot.Settings.Spec.Limits)}
	s.topology = topology.NewTracker(topology.Cluster{Namespaces: snapshot.Namespaces, Nodes: s.stayingNodes, Daemons: in.daemonPods, Templates: in.templates})
	infos := make([]nodeInfo, len(snapshot.Nodes))
	existing := make([]existingNode, len(snapshot.Nodes))
	for i, node := range snapshot.Nodes {
		n := &infos[i]
		existing[i] = newExistingNode(in, node)
		n.initExisting(i, &existing[i])
		s.nodes = append(s.nodes, n)
		s.infoOf[node] = n
		s.countNode(n, 1)
		s.topology.RegisterAntiAffinities(node.InverseAntiAffinities)
		if claim := node.Claim; claim != nil {
			s.usage.Charge(n.pool, new(node.Capacity()), 1)
			if claim.Status.Instance == nil {
				s.usage.Reserve(claim.Spec.Labels[v1.LabelReservationID], 1)
			}
		} else if pool := in.poolByName[node.Labels()[v1.LabelNodePool]]; pool != nil {
			// It has lost its claim, and is about to get another.
			s.usage.Charge(pool, new(node.Capacity()), 1)
		}
	}
	s.fullestFirst = slices.Clone(s.nodes)
	slices.SortFunc(s.fullestFirst, func(a, b *nodeInfo) int {
		// kube-scheduler fills a node last if it is waiting its turn to be disrupted.
		switch {
		case a.existing.disruptionCandidate == b.existing.disruptionCandidate:
			return cmp.Or(cmp.Compare(roughSize(&a.free), roughSize(&b.free)), cmp.Compare(a.topology.ID, b.topology.ID))
		case a.existing.disruptionCandidate:
			return 1
		}
		return -1
	})
	return s
}

func (s *state) stayingNodes(yield func(*topology.Node) bool) {
	for _, n := range s.nodes {
		if !n.removed && !yield(&n.topology) {
			return
		}
	}
}

// assign plans the batch's next pods on the node, without any check.
func (s *state) assign(b *podBatch, n *nodeInfo, count int) {
	n.assignments = append(n.assignments, assignment{batch: b, constraints: b.relaxation.constraints, first: b.placed, count: count, journalIndex: s.mark()})
	n.ports = append(n.ports, b.class.required.Ports...)
	n.addPods(b, count)
	s.journal = append(s.journal, change{kind: podsAssigned, node: n})
}

// addNode plans a new node of the option.
func (s *state) addNode(o *offering.Option) *nodeInfo {
	n := &nodeInfo{}
	n.topology.ID = int32(len(s.nodes))
	n.setOption(o)
	n.zonePinned = n.pool.BelowMinNodes() || n.pool.NeedsZone(n.zone())
	s.nodes = append(s.nodes, n)
	s.countNewNode(n, 1)
	s.journal = append(s.journal, change{kind: nodeAdded, node: n})
	return n
}

// resize gives a new node another option of its template: another type, another zone, or only another charge.
func (s *state) resize(n *nodeInfo, o *offering.Option) {
	s.journal = append(s.journal, change{kind: nodeResized, node: n, previous: new(n.option)})
	s.swapOption(n, o)
}

// remove takes an existing node and its pods out of the cluster. It still counts against limits, as a node that is leaving.
func (s *state) remove(n *nodeInfo) {
	n.removed = true
	s.countExistingNode(n, -1)
	s.journal = append(s.journal, change{kind: nodeRemoved, node: n})
}

// mark returns a point to roll back to. It grows with every change.
func (s *state) mark() int { return len(s.journal) }

// rollback undoes all changes since the mark.
func (s *state) rollback(mark int) {
	for _, c := range slices.Backward(s.journal[mark:]) {
		switch n := c.node; c.kind {
		case podsAssigned:
			a := n.assignments[len(n.assignments)-1]
			n.assignments = n.assignments[:len(n.assignments)-1]
			n.ports = n.ports[:len(n.ports)-len(a.batch.class.required.Ports)]
			n.addPods(a.batch, -a.count)
		case nodeAdded:
			s.countNewNode(n, -1)
			s.nodes = s.nodes[:len(s.nodes)-1]
		case nodeRemoved:
			n.removed = false
			s.countExistingNode(n, 1)
		case nodeResized:
			s.swapOption(n, c.previous)
		}
	}
	s.journal = s.journal[:mark]
}

// commit makes all changes final. Placeholder pods leave, since each simulation finds room for them anew.
func (s *state) commit() {
	for _, c := range s.journal {
		n := c.node
		for i := range n.assignments {
			a := &n.assignments[i]
			a.journalIndex = committed
			if a.batch.placeholder {
				n.addPods(a.batch, -a.count)
			}
		}
		n.assignments = slices.DeleteFunc(n.assignments, func(a assignment) bool { return a.batch.placeholder })
	}
	s.journal = s.journal[:0]
}

func (s *state) swapOption(n *nodeInfo, o *offering.Option) {
	s.countNewNode(n, -1)
	n.setOption(o)
	s.countNewNode(n, 1)
}

// countNode makes the node part of its pool and its topology domains. Here and below, a sign of -1 takes it out.
func (s *state) countNode(n *nodeInfo, sign int) {
	s.topology.AddNode(&n.topology, sign)
	if n.pool == nil {
		return
	}
	n.pool.AddNodes(n.likelyZone(), sign)
	if n.existing != nil || n.zonePinned {
		n.pool.MarkZoneCertain(n.zone(), sign)
	}
}

func (s *state) countNewNode(n *nodeInfo, sign int) {
	s.countNode(n, sign)
	s.usage.Charge(n.pool, &n.option.Charge, sign)
	s.usage.Reserve(n.option.Target.Capacity.Key.ReservationID, sign)
}

func (s *state) countExistingNode(n *nodeInfo, sign int) {
	s.countNode(n, sign)
	if node := n.existing.node; node.Claim != nil {
		s.usage.MarkLeaving(n.pool, new(node.Capacity()), -sign)
	}
	s.topology.AddPodsOf(&n.topology, sign)
}

package scheduler

import (
	"cmp"
	"slices"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/lp"
)

// urgentShare is the share of the seed's number of nodes from which a batch gets a place on every node.
// Batches that need many nodes must keep pace with each other, or the last nodes hold one pod each.
const urgentShare = 0.75

// turnsPerNode is into how many turns fill divides a node's free room, so that CPU-heavy and memory-heavy pods alternate.
const turnsPerNode = 8

// backlog is the pods that a packer has yet to place, summed up for choosing and filling the next node.
type backlog struct {
	// batches have the largest pods first. update works out all other fields from them.
	batches []*podBatch
	// seed is the batch of which the next node must take a pod: the one that needs the most nodes, or else the largest.
	seed *podBatch
	// urgent batches need nearly as many nodes as the seed, so they get a place on each node before the others.
	urgent []*podBatch
	// followers have pod affinity by hostname. They get a place as soon as the pods that they must be beside have one.
	followers []*podBatch
	// demand is what the pods request, and nodeDemand the part of it that their constraints would let on one node.
	demand, nodeDemand lp.Vector
	// locationMatters is true if some pod has a topology constraint over another key than the hostname.
	locationMatters bool
}

// update drops the batches that are placed and sums up the rest. It reports whether any are left.
func (l *backlog) update() bool {
	batches := slices.DeleteFunc(l.batches, func(b *podBatch) bool { return b.left() == 0 })
	*l = backlog{batches: batches, urgent: l.urgent[:0], followers: l.followers[:0]}
	if len(batches) == 0 {
		return false
	}
	l.seed = batches[0]
	for _, b := range batches {
		all, onOneNode := float64(b.left()), float64(min(b.left(), b.maxPerNode))
		for d, amount := range &b.vector {
			l.demand[d] += amount * all
			l.nodeDemand[d] += amount * onOneNode
		}
		if b.limitedOnlyByRoom() {
			continue
		}
		l.locationMatters = l.locationMatters || b.topology.DependsOnLocation()
		if b.nodesNeeded() > l.seed.nodesNeeded() {
			l.seed = b
		}
		if b.topology.HasHostnameAffinity() {
			l.followers = append(l.followers, b)
		} else if b.nodesNeeded() > 1 {
			l.urgent = append(l.urgent, b)
		}
	}
	nodes := float64(l.seed.nodesNeeded())
	l.urgent = slices.DeleteFunc(l.urgent, func(b *podBatch) bool { return float64(b.nodesNeeded()) < urgentShare*nodes })
	slices.SortStableFunc(l.urgent, func(a, b *podBatch) int { return cmp.Compare(b.nodesNeeded(), a.nodesNeeded()) })
	l.demand[dimNodes] = nodes
	l.nodeDemand[dimNodes] = 1
	return true
}

// dominantResource says whether some resources have more memory for their CPU than a node has.
type dominantResource int

const (
	cpuHeavy dominantResource = iota
	memoryHeavy
)

func (d dominantResource) other() dominantResource { return memoryHeavy - d }

func dominantResourceOf(cpu, memory float64, node *cluster.Resources) dominantResource {
	if memory*float64(node.CPU) > cpu*float64(node.Memory) {
		return memoryHeavy
	}
	return cpuHeavy
}

// fill puts the seed and as many more pods as fit on a new node. Each turn goes to the largest pod that
// has the same dominant resource as the node's free room, so that CPU and memory run out together.
func (l *backlog) fill(s *state, n *nodeInfo) {
	s.assignUpTo(l.seed, n, 1)
	for _, b := range l.urgent {
		s.assignUpTo(b, n, b.maxPerNode)
	}
	l.assignFollowers(s, n)
	// untried holds, for each dominant resource, the batches from the first that may still fit.
	untried := [...][]*podBatch{cpuHeavy: l.batches, memoryHeavy: l.batches}
	for n.free.Pods > 0 {
		wanted := dominantResourceOf(float64(n.free.CPU), float64(n.free.Memory), &n.option.Room)
		if len(untried[wanted]) == 0 {
			wanted = wanted.other()
		}
		if len(untried[wanted]) == 0 {
			return
		}
		untried[wanted] = l.takeTurn(s, n, untried[wanted], wanted)
	}
}

// takeTurn assigns a few pods of the first batch that has the dominant resource and fits. It returns the batches from that one on.
func (l *backlog) takeTurn(s *state, n *nodeInfo, batches []*podBatch, wanted dominantResource) []*podBatch {
	for i, b := range batches {
		if b.requests.CPU > n.free.CPU || b.requests.Memory > n.free.Memory || b.left() == 0 {
			continue
		}
		if dominantResourceOf(b.vector[dimCPU], b.vector[dimMemory], &n.option.Room) != wanted {
			continue
		}
		fitting := min(n.free.CPU/max(b.requests.CPU, 1), n.free.Memory/max(b.requests.Memory, 1))
		if s.assignUpTo(b, n, 1+int(fitting/turnsPerNode)) {
			l.assignFollowers(s, n)
			return batches[i:]
		}
	}
	return nil
}

func (l *backlog) assignFollowers(s *state, n *nodeInfo) {
	for _, b := range l.followers {
		s.assignUpTo(b, n, b.left())
	}
}

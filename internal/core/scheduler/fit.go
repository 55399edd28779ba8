package scheduler

import (
	"math"
	"slices"

	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// This file puts pods on nodes that are in the plan already: existing, starting or new.

// fit puts each batch's pods on the first of the nodes that takes them.
func (s *state) fit(batches []*podBatch, nodes []*nodeInfo) {
	if len(batches) == 0 || len(nodes) == 0 {
		return
	}
	nodes = s.withRoomForSmallest(batches, nodes)
	for again := len(nodes) > 0; again; {
		before := s.mark()
		for _, b := range batches {
			s.fitBatch(b, nodes)
		}
		again = s.mark() > before && slices.ContainsFunc(batches, (*podBatch).dependsOnOrder)
	}
}

// withRoomForSmallest leaves out the nodes that are too full for any of the pods, as most are. The next call overwrites its result.
func (s *state) withRoomForSmallest(batches []*podBatch, nodes []*nodeInfo) []*nodeInfo {
	cpu, memory := int64(math.MaxInt64), int64(math.MaxInt64)
	for _, b := range batches {
		cpu = min(cpu, b.requests.CPU)
		memory = min(memory, b.requests.Memory)
	}
	withRoom := s.withRoom[:0]
	for _, n := range nodes {
		if n.mayHaveRoom(cpu, memory) {
			withRoom = append(withRoom, n)
		}
	}
	s.withRoom = withRoom
	return withRoom
}

func (s *state) fitBatch(b *podBatch, nodes []*nodeInfo) {
	for _, n := range nodes {
		if b.left() == 0 {
			return
		}
		if !n.mayHaveRoom(b.requests.CPU, b.requests.Memory) {
			continue
		}
		if b.mode.noNewNode && n.existing == nil {
			continue
		}
		n.countOverhead()
		if n.free.Fits(&b.requests) && n.satisfiesPodConstraints(b) && n.satisfiesNodeConstraints(b.relaxation.constraints) {
			s.assignUpTo(b, n, b.left())
		}
	}
}

// assignUpTo plans as many of the batch's pods on the node as its room and the other pods allow, but no more than most.
// It reports whether that is any. The caller has checked the batch's node constraints.
func (s *state) assignUpTo(b *podBatch, n *nodeInfo, most int) bool {
	most = min(most, b.left())
	if most == 0 || !n.free.Fits(&b.requests) {
		return false
	}
	if b.limitedOnlyByRoom() {
		if most > 1 {
			most = min(most, n.free.FitCount(&b.requests))
		}
		s.assign(b, n, most)
		return true
	}
	assigned := 0
	for assigned < most && n.free.Fits(&b.requests) && n.satisfiesPodConstraints(b) {
		s.assign(b, n, 1)
		assigned++
	}
	return assigned > 0
}

// podConstraintsAllow reports whether the pods elsewhere, and the option's daemons, let a pod of the batch on a new node
// of the option. The caller checks that the pod has room there.
func (s *state) podConstraintsAllow(b *podBatch, o *offering.Option) bool {
	if b.limitedOnlyByRoom() {
		return true
	}
	n := s.draftNode(o)
	defer s.discardDraft()
	return n.satisfiesPodConstraints(b)
}

// draftNode returns an empty node of the option to try pods on. Its daemons are counted, but it adds no
// topology domain and belongs to no pool. There is one at a time, until discardDraft.
func (s *state) draftNode(o *offering.Option) *nodeInfo {
	n := &s.draft
	n.topology.ID = int32(len(s.nodes))
	n.setOption(o)
	s.topology.AddDaemons(&n.topology, 1)
	return n
}

func (s *state) discardDraft() { s.topology.AddDaemons(&s.draft.topology, -1) }

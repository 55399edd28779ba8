package scheduler

import (
	"sync"
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// Scheduler answers many questions about one snapshot. It is not safe for concurrent use.
type Scheduler struct {
	inputs     *inputs
	state      *state
	classifier *classifier
	optionSets *optionSets
	// replicaNodes is built on first need.
	replicaNodes func() cluster.ReplicaNodes
	// committedReplicas holds where earlier plans have put replicas.
	committedReplicas plannedReplicas

	// Consolidation runs thousands of simulations, which all reuse this memory.
	receivers []*nodeInfo
	scorer    scorer
}

func newScheduler(snapshot *cluster.Snapshot, now time.Time) *Scheduler {
	in := newInputs(snapshot, now)
	st := newState(in)
	return &Scheduler{
		inputs: in, state: st, classifier: newClassifier(in, st), optionSets: newOptionSets(in.templates),
		replicaNodes: sync.OnceValue(snapshot.ReplicaNodes), committedReplicas: plannedReplicas{},
	}
}

// Price returns what the node costs today, in dollars an hour. Where its offering is no
// longer listed, that is its price at launch.
func (s *Scheduler) Price(n *cluster.Node) float64 {
	if p := s.inputs.poolByName[n.Pool()]; p != nil && n.Claim.Status.Instance != nil {
		if o := p.OfferingOf(n.Claim.Status.Instance); o != nil {
			return o.Price
		}
	}
	return n.Price()
}

// ReplicaNodes returns the snapshot's index of replicas, which is built on first need.
func (s *Scheduler) ReplicaNodes() cluster.ReplicaNodes { return s.replicaNodes() }

// Receives reports whether pods that are not on the node yet are planned to go there.
func (s *Scheduler) Receives(n *cluster.Node) bool {
	info := s.state.infoOf[n]
	return info != nil && len(info.assignments) > 0
}

package rollout

import (
	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// Migration lends a pool's waves and gates to the move of another controller's nodes into it.
// It is gated whatever the pool's strategy, because that is only about drift.
type Migration struct {
	// Progress is the caller's to store between steps.
	Progress *v1.RolloutProgress
	rollout  *rollout
}

// NewMigration judges the new nodes, which are of in.Target, against the old ones. It works on a copy of progress.
func NewMigration(in Input, spec v1.Rollout, progress *v1.RolloutProgress, oldNodes, newNodes []*cluster.Node) Migration {
	spec.Strategy = v1.StrategyWaves
	r := newRollout(in, &spec)
	*r.status = v1.RolloutStatus{RolloutProgress: *progress.DeepCopy()}
	r.target, r.stable = in.Target, in.Target
	r.nodes = newNodes
	r.oldNodes, r.newNodes = oldNodes, newNodes
	if r.status.StartedAt == nil {
		r.status.StartedAt = r.stamp()
	}
	return Migration{Progress: &r.status.RolloutProgress, rollout: r}
}

// Waves continues the waves so far until they have released the total.
func Waves(spec *v1.Rollout, soFar []int32, total int) []int32 {
	return planWaves(spec, soFar, []int{total}, 0)
}

// EvaluateGates evaluates the gates. It returns their failure, or else why they are inconclusive, or neither if they pass.
func (m Migration) EvaluateGates() (failure *v1.RolloutFailure, inconclusive string) {
	r := m.rollout
	v := mergeVerdicts(r.launchGate(), r.healthGates(), r.checkGate())
	if v.failure != nil {
		v.failure.At = *r.stamp()
	}
	return v.failure, v.inconclusive
}

// TakeBacks returns the failed moves that take back the pods which have failed on new nodes. Call it once a gate has failed.
func (m Migration) TakeBacks() []v1.FailedMove {
	moves := m.rollout.healthGates().takeBacks
	return moves[:min(len(moves), maxAddedMoves)]
}

// BeginWave moves on to the next wave.
func (m Migration) BeginWave() { m.rollout.incrementWave() }

// RecordWorkloadHealth records what is healthy on nodes that are about to go.
func (m Migration) RecordWorkloadHealth(released []*cluster.Node) {
	m.rollout.recordWorkloadHealth(released)
}

// Bake starts the bake of a wave whose nodes are gone, once their pods are Ready again.
// It returns what the wave is waiting for, or "" once it has passed.
func (m Migration) Bake() string {
	r := m.rollout
	if why := r.whyPodsNotReady(); why != "" {
		return "waits to bake: " + why
	}
	if r.status.BakeStartedAt == nil {
		r.status.BakeStartedAt = r.stamp()
	}
	if end := r.bakeEnd(); r.now.Before(end) {
		return "bakes until " + formatTime(end)
	}
	if why := r.whyReadingsStale(); why != "" {
		return "is held: " + why
	}
	if r.whyNoEvidence() != "" {
		return "is held: no pod has run on a new node yet"
	}
	return ""
}

// NodesForEvidence returns the old nodes that have Ready pods, if the wave's bake time is over and no pod has run on a new node.
func (m Migration) NodesForEvidence() []*cluster.Node {
	r := m.rollout
	if r.status.BakeStartedAt == nil || r.now.Before(r.bakeEnd()) || r.whyNoEvidence() == "" {
		return nil
	}
	return sliceutil.Filter(r.oldNodes, hasReadyPods)
}

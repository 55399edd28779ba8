package rollout

import (
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// Migration lends a pool's waves and gates to the move of another controller's nodes into it.
// It is gated whatever the pool's strategy, which speaks only of drift.
type Migration struct {
	// Progress is the caller's to store between steps.
	Progress *v1.RolloutProgress
	rollout  *rollout
}

// NewMigration judges the fresh nodes, of in.Target, against the old ones. It works on a copy of progress.
func NewMigration(in Input, spec v1.Rollout, progress *v1.RolloutProgress, old, fresh []*cluster.Node) Migration {
	spec.Strategy = v1.StrategyWaves
	r := newRun(in, &spec)
	*r.status = v1.RolloutStatus{RolloutProgress: *progress.DeepCopy()}
	r.target, r.stable = in.Target, in.Target
	r.fleet = fleet{nodes: fresh, oldNodes: old, newNodes: fresh}
	if r.status.StartedAt == nil {
		r.status.StartedAt = r.stamp()
	}
	return Migration{&r.status.RolloutProgress, r}
}

// Waves continues the waves so far until they have released the total.
func Waves(spec *v1.Rollout, sofar []int32, total int) []int32 {
	return planWaves(spec, sofar, []int{total}, 0)
}

// Judge returns the gate that has failed, or else what keeps the gates from passing, if anything.
func (t Migration) Judge() (failure *v1.RolloutFailure, doubt string) {
	v := mergeVerdicts(t.rollout.launchGate(), t.rollout.healthGates(), t.rollout.checkGate())
	if v.failure != nil {
		v.failure.At = *t.rollout.stamp()
	}
	return v.failure, v.inconclusive
}

// Broken returns the failed moves that put back the pods which have failed on new nodes. It is asked once a gate has failed.
func (t Migration) Broken() []v1.FailedMove {
	broken := t.rollout.healthGates().takeBacks
	return broken[:min(len(broken), maxAddedMoves)]
}

// BeginWave moves on to the next wave.
func (t Migration) BeginWave() { t.rollout.incrementWave() }

// Watch records what is healthy on nodes that are about to go.
func (t Migration) Watch(released []*cluster.Node) { t.rollout.recordWorkloadHealth(released) }

// Bake takes a wave whose nodes are gone through the landing of its pods and its bake.
// It returns what the wave is waiting for, or "" once it is through.
func (t Migration) Bake() string {
	r := t.rollout
	if unlanded := r.whyPodsNotReady(); unlanded != "" {
		return "waits to bake: " + unlanded
	}
	if r.status.BakeStartedAt == nil {
		r.status.BakeStartedAt = r.stamp()
	}
	if end := r.bakeEnd(); r.waitUntil(end) {
		return "bakes until " + formatTime(end)
	}
	if stale := r.whyReadingsStale(); stale != "" {
		return "is held: " + stale
	}
	if t.rollout.whyNoEvidence() != "" {
		return "is held: no pod has run on a new node yet"
	}
	return ""
}

// NodesForEvidence returns, for a wave that has had its bake time without a pod on a new node, the old nodes whose pods could supply one.
func (t Migration) NodesForEvidence() []*cluster.Node {
	r := t.rollout
	if r.status.BakeStartedAt == nil || r.waitUntil(r.bakeEnd()) || r.whyNoEvidence() == "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.oldNodes), func(n *cluster.Node) bool { return !hasReadyPods(n) })
}

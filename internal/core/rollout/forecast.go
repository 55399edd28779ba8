package rollout

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// Forecast is what a rollout would do to a pool.
type Forecast struct {
	// Nodes counts the pool's nodes. Those that are already leaving are left out, here and below.
	Nodes int
	// Replace and InPlace are the nodes that differ. InPlace includes label edits that go in waves.
	Replace, InPlace []*cluster.Node
	// Drift holds why, by claim name.
	Drift map[string]drift.Report
	// Waves holds how many of those nodes are released in all by each wave that is left.
	Waves []int32
	// Start and End allow for the start delay, budgets and windows, and assume prompt approvals.
	// They are zero where no wave is needed, or where a pause has no end.
	Start, End time.Time
	// Approval says why the rollout would wait for a person before it starts, or is empty.
	Approval string
	// OverLimit is true if it would replace more nodes than maxReplacedNodes, and is not approved.
	OverLimit bool
	// Continues is true if a rollout that has released a wave goes on, and Restarts if it gives way to a new one.
	Continues, Restarts bool
}

// Predict returns what the controller would do if the pool, which may be an edited copy, had this
// target. The target need not be in the snapshot, and needs a name only to match approvedRevision.
func Predict(s *cluster.Snapshot, pool *v1.NodePool, target *v1.NodePoolRevision, now time.Time) Forecast {
	r := newRollout(Input{Snapshot: s, Pool: &cluster.Pool{NodePool: pool}, Target: target, Now: now}, &pool.Spec.Rollout)
	r.nodes = staying(s.NodesOf(pool.Name))
	running := r.status.Wave > 0 && r.status.Failure == nil
	r.retarget(target)
	r.recoverStable()
	r.handleRestart()
	continues := running && r.status.Wave > 0
	// A rollout that has released a wave is past the question of approval.
	approved := r.status.Approved || r.status.Wave > 0
	if !continues {
		r.status.RolloutProgress = v1.RolloutProgress{StartedAt: r.stamp()}
	}
	r.status.Approved = approved
	r.status.RejectedNodes = nil
	r.computeDrift()
	r.classifyNodes()

	f := Forecast{Nodes: len(r.nodes), Drift: r.targetDrift, Continues: continues, Restarts: running && !continues}
	for _, n := range r.nodes {
		switch r.targetDrift[n.Claim.Name].Action() {
		case v1.DriftReplace:
			f.Replace = append(f.Replace, n)
		case v1.DriftInPlace, v1.DriftInPlaceGated:
			f.InPlace = append(f.InPlace, n)
		}
	}
	if len(r.oldNodes) == 0 {
		return f
	}
	r.countDone()
	r.replanWaves()
	for _, total := range r.status.Waves {
		if left := total - r.status.Done; left > 0 {
			f.Waves = append(f.Waves, left)
		}
	}
	f.Approval = r.whyApprovalNeeded()
	limit, limited := r.spec.ReplacementLimit(f.Nodes)
	f.OverLimit = f.Approval != "" && limited && len(f.Replace) > limit
	if end, ok := r.estimateEnd(now); ok {
		f.End = end
		f.Start, _ = disruption.NextOpening(pool, s.Settings, v1.ReasonDrifted, timeutil.Later(now, r.status.StartedAt.Add(r.startDelay())))
	}
	return f
}

// estimatedReplaceTime is what estimates allow for launching a node and draining another.
const estimatedReplaceTime = 3 * time.Minute

// estimatedEnd returns status.rollout.estimatedEnd. It counts from recorded times and whole minutes, so that the
// status does not change with every step.
func (r *rollout) estimatedEnd() *metav1.Time {
	s := r.status
	if s.Failure != nil || s.StartedAt == nil || s.Phase.Held() || s.Phase == v1.PhaseUntried {
		return nil
	}
	end, ok := r.estimateEnd(r.now.Truncate(time.Minute))
	if !ok {
		return nil
	}
	return &metav1.Time{Time: end.Truncate(time.Second)}
}

// estimateEnd plays the remaining waves through budgets and windows. It returns false if there are none, or a pause has no end.
func (r *rollout) estimateEnd(earliest time.Time) (time.Time, bool) {
	s := r.status
	var wavePace pace
	if r.gated() {
		wavePace = paceOf(r.spec, len(s.Waves))
	}
	at := timeutil.Later(earliest, s.StartedAt.Add(r.startDelay()))
	done := s.Done
	for i := int(s.BakedWaves); i < len(s.Waves); i++ {
		underWay := i < int(s.Wave)
		if underWay && s.BakeStartedAt != nil {
			at = timeutil.Later(earliest, r.bakeEnd())
			continue
		}
		releasedAt := at
		if underWay {
			releasedAt = s.WaveStartedAt.Time
		}
		opening, ok := disruption.NextOpening(r.pool.NodePool, r.snapshot.Settings, v1.ReasonDrifted, timeutil.Later(at, releasedAt))
		if !ok {
			return time.Time{}, false
		}
		atOnce := max(1, disruption.Concurrency(r.pool.NodePool, r.snapshot.Settings, v1.ReasonDrifted, len(r.nodes), opening))
		rounds := 1 + max(int(s.Waves[i]-done)-1, 0)/atOnce
		bakeStart := opening.Add(time.Duration(rounds) * estimatedReplaceTime)
		if i == 0 && r.gated() {
			bakeStart = bakeStart.Add(r.timing.Probation)
		}
		at = wavePace.bakeEnd(releasedAt, bakeStart)
		done = s.Waves[i]
	}
	return at, int(s.BakedWaves) < len(s.Waves)
}

package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/format"
)

// advance takes every turn that is due, and then enters the phase in which the rollout rests.
func (r *rollout) advance() {
	s := r.status
	r.classifyNodes()
	if s.StartedAt != nil && s.Failure == nil {
		r.refresh()
	}
	for {
		st := next(r.observe())
		if st.action == wait {
			r.enterPhase(st)
			return
		}
		r.apply(st.action)
	}
}

// refresh brings the waves up to date with the nodes, and has the gates judge.
func (r *rollout) refresh() {
	r.countDone()
	r.replanWaves()
	r.pickCanaries()
	r.recordRecentJobs()
	r.stopWaitingForSickWorkloads()
	r.verdict = r.evaluateGates()
	r.status.Inconclusive = r.verdict.inconclusive != ""
	r.status.ClosedNodes = r.nodesToCloseForJobControl()
	r.addFailedMoves(r.verdict.controls)
}

func (r *rollout) apply(do action) {
	s := r.status
	switch do {
	case begin:
		s.StartedAt = r.stamp()
		s.Change = cmp.Or(describeDrift(r.oldNodes, r.targetDrift), r.describeDeclaredChange())
		r.refresh()
	case startWave:
		r.startWave()
	case refill:
		r.fillWave(r.whyPodsNotReady() == "" && !r.anyInFlight())
		r.refilled = true
	case startBake:
		s.BakeStartedAt = r.stamp()
	case passWave:
		r.passWave()
	case adopt:
		r.adoptTarget()
		r.fillWave(false)
		r.refilled = true
	case finish:
		r.finish()
	case fail:
		r.fail(*r.verdict.failure)
	}
}

func (r *rollout) enterPhase(st decision) {
	s, before := r.status, r.status.Phase
	s.Phase, s.NextStep = st.phase, st.message
	r.waitUntil(st.until)
	r.result.Stuck = st.stuck
	switch st.phase {
	case before:
	case v1.PhaseAwaitingApproval:
		r.notify(v1.RolloutHeld, st.message)
	case v1.PhaseRolledBack:
		r.notify(v1.RolloutRolledBack, "Rolled back to revision "+r.stable.Name)
	}
}

// observe works out only the facts that the rollout's progress leaves a use for.
func (r *rollout) observe() facts {
	s := r.status
	f := facts{now: r.Now, pool: r.Pool.Name, target: r.target.Name, progress: &s.RolloutProgress, spec: r.spec}
	if r.stable != nil {
		f.stable = r.stable.Name
	}
	if s.Failure != nil {
		f.noRollback, f.remedy = r.whyNoRollback(), r.remedy()
		f.nodesToRollBack = r.listNodesToRollBack(f.noRollback == "")
		return f
	}
	f.needed, f.rejectedNodes = r.isNeeded(), len(s.RejectedNodes)
	f.superseded = r.stableIsLost || r.stable != nil && r.stable.Name != r.target.Name
	f.waitsForSchedule = r.onlyWaitsForSchedule()
	if s.StartedAt == nil {
		return f
	}
	f.gated, f.untried, f.verdict = r.gated(), r.isUntried(), r.verdict
	f.paused, f.waitsFor = r.whyPaused(), r.nextWaveWaitsFor()
	f.promoted = s.Promoted || r.spec.PromotedRevision == r.target.Name
	if s.Wave == 0 {
		f.oldNodes, f.approval = len(staying(r.oldNodes)), r.whyApprovalNeeded()
		if r.stable != nil {
			f.startAt = s.StartedAt.Add(r.spec.StartDelay.Or(defaultStartDelay))
		}
		return f
	}
	f.oldNodes, f.refilled, f.waveProgress = len(r.oldNodes), r.refilled, r.describeWave()
	if s.BakedWaves < s.Wave && (r.refilled || f.verdict.inconclusive != "") {
		r.observeBake(&f)
	}
	return f
}

// observeBake also drops a bake that has lost what it was of, so that it starts anew.
func (r *rollout) observeBake(f *facts) {
	s := r.status
	// Blocked nodes take turns at being released, and each turn would start anew a bake that has nothing to judge.
	blockedWithoutEvidence := s.Wave == 1 && len(s.ReleasedNodes) > 0 && !r.skipBake && r.whyNoEvidence() != "" && !slices.ContainsFunc(r.newNodes, r.isStarting)
	f.replaced, f.skipBake = r.waveIsReplaced() && !blockedWithoutEvidence, r.skipBake
	noCanary := s.Wave == 1 && !slices.ContainsFunc(staying(r.newNodes), (*cluster.Node).Initialized) && len(r.newNodes)+len(r.oldNodes) > 0
	if !f.replaced || noCanary || f.untried {
		s.BakeStartedAt = nil
	}
	switch {
	case !f.replaced || !f.gated:
	case s.BakeStartedAt != nil:
		f.bakeEnd, f.missingEvidence = r.bakeEnd(), r.whyReadingsStale()
		if !r.skipBake {
			f.missingEvidence = cmp.Or(f.missingEvidence, r.whyNoEvidence())
		}
	case noCanary:
		f.podsNotReady = cmp.Or(r.whyPodsNotReady(), "no new node has started yet")
	default:
		f.podsNotReady = r.whyPodsNotReady()
	}
}

func (r *rollout) isNeeded() bool {
	if len(staying(r.oldNodes)) > 0 {
		return true
	}
	return r.gated() && r.changesLaunches() && (len(staying(r.newNodes)) > 0 || r.poolIsEmpty())
}

// changesLaunches reports whether a node of the stable revision could not be of the target.
func (r *rollout) changesLaunches() bool {
	return r.stable != nil && r.stable != r.target && len(r.replacingChanges(r.stable, r.target)) > 0
}

// poolIsEmpty reports whether the pool has no node that is there to stay.
func (r *rollout) poolIsEmpty() bool {
	return !slices.ContainsFunc(r.nodes, func(n *cluster.Node) bool {
		return !n.Leaving() && !slices.Contains(r.status.RejectedNodes, n.Claim.Name)
	})
}

func (r *rollout) isUntried() bool {
	return r.gated() && r.status.BakedWaves == 0 && r.poolIsEmpty() && len(r.status.ReleasedNodes) == 0 && r.changesLaunches()
}

func (r *rollout) describeDeclaredChange() string {
	if r.stable == nil {
		return ""
	}
	all := drift.Between(&r.stable.Spec, &r.target.Spec, r.spec.Ignore)
	return cmp.Or(all.AtLeast(v1.DriftReplace).String(), all.String())
}

func (r *rollout) whyApprovalNeeded() string {
	if r.status.Approved || r.spec.ApprovedRevision == r.target.Name || r.spec.PromotedRevision == r.target.Name {
		return ""
	}
	if r.spec.Strategy == v1.StrategyManual {
		return fmt.Sprintf("%s drifted, and spec.rollout.strategy is Manual", format.Count(len(r.oldNodes), "node"))
	}
	replaced := 0
	for _, n := range staying(r.oldNodes) {
		if r.targetDrift[n.Claim.Name].Action() == v1.DriftReplace {
			replaced++
		}
	}
	if limit, set := r.spec.ReplacementLimit(len(staying(r.nodes))); set && replaced > limit {
		return fmt.Sprintf("%s would be replaced, and spec.rollout.maxReplacedNodes allows %d", format.Count(replaced, "node"), limit)
	}
	return ""
}

func (r *rollout) whyPaused() string {
	switch {
	case r.spec.Paused:
		return "Paused; remove spec.rollout.paused to go on"
	case r.Pool.RolloutPaused():
		return fmt.Sprintf("Paused; run `tenon rollout resume %s` to go on", r.Pool.Name)
	}
	return ""
}

// nextWaveWaitsFor returns what, outside this pool's rollout, the next wave has to wait for.
func (r *rollout) nextWaveWaitsFor() string {
	if r.Target == nil {
		return "the class to be resolved"
	}
	if r.status.Wave > 0 {
		return ""
	}
	if pool := r.awaitedPool(); pool != "" {
		return "the verdict of NodePool " + pool + " on the same change of the class"
	}
	return ""
}

// onlyWaitsForSchedule reports whether a pause, a window or the like is all that the released nodes wait for.
func (r *rollout) onlyWaitsForSchedule() bool {
	blockers := r.blockers()
	if len(blockers) > 0 {
		return !slices.ContainsFunc(blockers, func(b v1.RolloutBlocker) bool { return !disruption.Scheduled(b.Reason) })
	}
	return len(r.status.ReleasedNodes) > 0 && disruption.Restriction(r.Pool.NodePool, r.Snapshot.Settings, v1.ReasonDrifted, r.Now) != nil
}

func (r *rollout) describeWave() string {
	s := r.status
	text := fmt.Sprintf("Wave %d of %d: %d of %d nodes done", s.Wave, len(s.Waves), s.Done, s.Waves[s.Wave-1])
	if blockers := r.blockers(); len(blockers) > 0 {
		return fmt.Sprintf("%s, %d held: %s", text, blockers[0].Nodes, blockers[0].Message)
	}
	return text
}

func (r *rollout) incrementWave() {
	s := r.status
	s.Wave++
	s.WaveStartedAt, s.BakeStartedAt, s.SkippedNodes = r.stamp(), nil, nil
	r.skipBake, r.refilled = false, false
	for workload := range s.Workloads {
		s.Workloads[workload] = 0 // Still judged, and no longer waited for.
	}
}

func (r *rollout) startWave() {
	s := r.status
	switch {
	case s.Wave > 0:
	case len(staying(r.oldNodes)) > 0:
		r.notify(v1.RolloutStarted, fmt.Sprintf("Rolling out to %s in %s: %s", format.Count(len(r.oldNodes), "node"), format.Count(len(s.Waves), "wave"), s.Change))
	default:
		r.notify(v1.RolloutStarted, "Trying on the pool's first nodes: "+s.Change)
	}
	r.incrementWave()
	r.classifyNodes()
	r.pickCanaries()
	r.fillWave(true)
	if len(s.ReleasedNodes) > 0 {
		r.notify(v1.WaveReleased, fmt.Sprintf("Wave %d of %d released %s", s.Wave, len(s.Waves), format.Count(len(s.ReleasedNodes), "node")))
	}
}

func (r *rollout) passWave() {
	s := r.status
	s.BakedWaves, s.Canaries = s.Wave, nil
	r.refilled = false
	if !r.gated() {
		return
	}
	r.recordBakedImages(r.newNodes)
	r.notify(v1.WaveBaked, fmt.Sprintf("Wave %d of %d has baked", s.Wave, len(s.Waves)))
	r.replanWaves()
}

func (r *rollout) bakeEnd() time.Time {
	s := r.status
	return paceOf(r.spec, len(s.Waves)).bakeEnd(s.WaveStartedAt.Time, s.BakeStartedAt.Time)
}

func (r *rollout) finish() {
	s := r.status
	if s.Wave > 0 {
		r.recordHistory(v1.OutcomeComplete, "")
		r.notify(v1.RolloutFinished, fmt.Sprintf("Rolled out to %s: %s", format.Count(max(int(s.Done), len(r.newNodes)), "node"), s.Change))
	}
	r.adoptTarget()
	s.RolloutProgress = v1.RolloutProgress{}
}

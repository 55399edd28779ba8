package rollout

import (
	"cmp"
	"fmt"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// observe gathers the facts for next. Some are costly, so it leaves out those that next does not read at this stage.
func (r *rollout) observe() facts {
	s := r.status
	f := facts{now: r.now, pool: r.pool.Name, target: r.target.Name, progress: &s.RolloutProgress, spec: r.spec}
	if r.stable != nil {
		f.stable = r.stable.Name
	}
	if s.Failure != nil {
		f.noRollback = r.whyNoRollback()
		f.remedy = r.remedy()
		r.listNodesToRollBack(f.noRollback == "")
		f.nodesToRollBack = len(s.RejectedNodes) + len(s.ReleasedNodes)
		return f
	}

	f.needed = r.isNeeded()
	f.rejectedNodes = len(s.RejectedNodes)
	f.superseded = r.stableIsLost || r.hasDistinctStable()
	f.waitsForSchedule = r.onlyWaitsForSchedule()
	if s.StartedAt == nil {
		return f
	}

	f.gated = r.gated()
	f.untried = r.isUntried()
	f.verdict = r.verdict
	f.paused = r.whyPaused()
	f.waitsFor = r.nextWaveWaitsFor()
	f.promoted = s.Promoted || r.spec.PromotedRevision == r.target.Name
	if s.Wave == 0 {
		f.oldNodes = len(staying(r.oldNodes))
		f.approval = r.whyApprovalNeeded()
		if r.stable != nil {
			f.startAt = s.StartedAt.Add(r.startDelay())
		}
		return f
	}

	f.oldNodes = len(r.oldNodes)
	f.refilled = r.refilled
	f.waveProgress = r.describeWave()
	refillIsDue := !r.refilled && f.verdict.inconclusive == ""
	if s.BakedWaves < s.Wave && !refillIsDue {
		r.observeBake(&f)
	}
	return f
}

// observeBake adds the facts about the current wave's bake. It also resets a bake whose wave has nodes to replace
// again or has lost its canaries, so that the bake time counts only while there is something to judge.
func (r *rollout) observeBake(f *facts) {
	s := r.status
	f.skipBake = r.skipBake
	f.replaced = r.waveIsReplaced() && !r.firstWaveIsBlockedWithoutEvidence()
	hasNodes := len(r.newNodes)+len(r.oldNodes) > 0
	noCanary := s.Wave == 1 && hasNodes && !slices.ContainsFunc(staying(r.newNodes), (*cluster.Node).Initialized)
	if !f.replaced || noCanary || f.untried {
		s.BakeStartedAt = nil
	}
	if !f.replaced || !f.gated {
		return
	}
	if s.BakeStartedAt == nil {
		f.podsNotReady = r.whyPodsNotReady()
		if noCanary {
			f.podsNotReady = cmp.Or(f.podsNotReady, "no new node has started yet")
		}
		return
	}
	f.bakeEnd = r.bakeEnd()
	f.missingEvidence = r.whyReadingsStale()
	if !r.skipBake {
		f.missingEvidence = cmp.Or(f.missingEvidence, r.whyNoEvidence())
	}
}

// firstWaveIsBlockedWithoutEvidence reports whether the first wave has released nodes left, and no pod has run or is starting
// on a new node. Such a wave must not bake: blocked nodes take turns at being released, and each turn would restart the bake.
func (r *rollout) firstWaveIsBlockedWithoutEvidence() bool {
	if r.status.Wave != 1 || len(r.status.ReleasedNodes) == 0 || r.skipBake {
		return false
	}
	return r.whyNoEvidence() != "" && !slices.ContainsFunc(r.newNodes, r.isStarting)
}

// isNeeded reports whether there are nodes to replace, or a target that has yet to pass the gates on new launches.
func (r *rollout) isNeeded() bool {
	if len(staying(r.oldNodes)) > 0 {
		return true
	}
	launchesWillTest := len(staying(r.newNodes)) > 0 || r.poolIsEmpty()
	return r.gated() && r.changesLaunches() && launchesWillTest
}

// poolIsEmpty reports whether all of the pool's nodes, if it has any, are leaving or rejected.
func (r *rollout) poolIsEmpty() bool {
	return !slices.ContainsFunc(r.nodes, func(n *cluster.Node) bool {
		return !n.Leaving() && !slices.Contains(r.status.RejectedNodes, n.Claim.Name)
	})
}

// isUntried reports whether the target needs a gated wave, and the pool has no node to try it on.
func (r *rollout) isUntried() bool {
	return r.gated() && r.status.BakedWaves == 0 && r.poolIsEmpty() && len(r.status.ReleasedNodes) == 0 && r.changesLaunches()
}

func (r *rollout) whyApprovalNeeded() string {
	if r.status.Approved || r.spec.ApprovedRevision == r.target.Name || r.spec.PromotedRevision == r.target.Name {
		return ""
	}
	if r.spec.Strategy == v1.StrategyManual {
		return fmt.Sprintf("%s drifted, and spec.rollout.strategy is Manual", format.Count(len(r.oldNodes), "node"))
	}
	replaced := len(sliceutil.Filter(staying(r.oldNodes), r.needsReplacement))
	if limit, set := r.spec.ReplacementLimit(len(staying(r.nodes))); set && replaced > limit {
		return fmt.Sprintf("%s would be replaced, and spec.rollout.maxReplacedNodes allows %d", format.Count(replaced, "node"), limit)
	}
	return ""
}

func (r *rollout) whyPaused() string {
	switch {
	case r.spec.Paused:
		return "Paused; remove spec.rollout.paused to go on"
	case r.pool.RolloutPaused():
		return fmt.Sprintf("Paused; run `tenon rollout resume %s` to go on", r.pool.Name)
	}
	return ""
}

// nextWaveWaitsFor names what the next wave has to wait for outside this pool's rollout, or returns "".
func (r *rollout) nextWaveWaitsFor() string {
	if r.declared == nil {
		return "the class to be resolved"
	}
	if r.status.Wave > 0 {
		return ""
	}
	return r.awaitedVerdict()
}

// awaitedVerdict names the other pool's canary that this pool's first wave waits for, or returns "".
// Pools that release their first waves together learn only afterwards which of them goes first.
func (r *rollout) awaitedVerdict() string {
	if r.status.BakedWaves > 0 {
		return ""
	}
	if pool := r.awaitedPool(); pool != "" {
		return "the verdict of NodePool " + pool + " on the same change of the class"
	}
	return ""
}

// onlyWaitsForSchedule reports whether the released nodes wait for nothing but the user's own rules, such as a pause or a window.
func (r *rollout) onlyWaitsForSchedule() bool {
	if blockers := r.blockers(); len(blockers) > 0 {
		return !slices.ContainsFunc(blockers, func(b v1.RolloutBlocker) bool { return !disruption.IsConfiguredWait(b.Reason) })
	}
	if len(r.status.ReleasedNodes) == 0 {
		return false
	}
	// The wait for another pool's canary has a deadline of its own.
	return !r.scheduleAllowsDisruption() || r.awaitedVerdict() != ""
}

func (r *rollout) scheduleAllowsDisruption() bool {
	return disruption.Restriction(r.pool.NodePool, r.snapshot.Settings, v1.ReasonDrifted, r.now) == nil
}

func (r *rollout) describeWave() string {
	s := r.status
	text := fmt.Sprintf("Wave %d of %d: %d of %d nodes done", s.Wave, len(s.Waves), s.Done, s.Waves[s.Wave-1])
	if blockers := r.blockers(); len(blockers) > 0 {
		return fmt.Sprintf("%s, %d held: %s", text, blockers[0].Nodes, blockers[0].Message)
	}
	if verdict := r.awaitedVerdict(); verdict != "" && len(s.ReleasedNodes) > 0 {
		return text + "; it waits for " + verdict
	}
	return text
}

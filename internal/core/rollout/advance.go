package rollout

import (
	"cmp"
	"fmt"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/format"
)

// advance applies the actions that next decides on, until the rollout has to wait.
func (r *rollout) advance() {
	s := r.status
	if r.pool.Closing() {
		s.ReleasedNodes, s.Canaries, s.ClosedNodes = nil, nil, nil
		s.EstimatedEnd = nil
		return
	}
	r.classifyNodes()
	if s.StartedAt != nil && s.Failure == nil {
		r.refresh()
	}
	d := next(r.observe())
	for d.action != wait {
		r.apply(d.action)
		d = next(r.observe())
	}
	r.enterPhase(d)
	s.Blockers = r.blockers()
	s.EstimatedEnd = r.estimatedEnd()
}

// refresh brings the waves up to date with the nodes, evaluates the gates, and starts the controls that they ask for.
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

func (r *rollout) apply(a action) {
	s := r.status
	switch a {
	case begin:
		s.StartedAt = r.stamp()
		s.Change = cmp.Or(describeDrift(r.oldNodes, r.targetDrift), r.describeDeclaredChange())
		r.refresh()
	case startWave:
		r.startWave()
	case refill:
		// Whether a canary is missing shows only once the wave has come to rest.
		addCanaries := r.whyPodsNotReady() == "" && !r.anyInFlight()
		r.fillWave(addCanaries)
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

func (r *rollout) enterPhase(d decision) {
	changed := r.status.Phase != d.phase
	r.status.Phase = d.phase
	r.status.NextStep = d.message
	r.result.Stuck = d.stuck
	r.requeueAt(d.until)
	switch {
	case changed && d.phase == v1.PhaseAwaitingApproval:
		r.notify(v1.RolloutHeld, d.message)
	case changed && d.phase == v1.PhaseRolledBack:
		r.notify(v1.RolloutRolledBack, "Rolled back to revision "+r.stable.Name)
	}
}

func (r *rollout) incrementWave() {
	s := r.status
	s.Wave++
	s.WaveStartedAt = r.stamp()
	s.BakeStartedAt = nil
	s.SkippedNodes = nil
	r.skipBake = false
	r.refilled = false
	// The gates still judge the workloads of earlier waves, but this wave does not wait for their pods.
	for version := range s.Workloads {
		s.Workloads[version] = 0
	}
}

func (r *rollout) startWave() {
	s := r.status
	if s.Wave == 0 {
		message := "Trying on the pool's first nodes: " + s.Change
		if len(staying(r.oldNodes)) > 0 {
			message = fmt.Sprintf("Rolling out to %s in %s: %s", format.Count(len(r.oldNodes), "node"), format.Count(len(s.Waves), "wave"), s.Change)
		}
		r.notify(v1.RolloutStarted, message)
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
	s.BakedWaves = s.Wave
	s.Canaries = nil
	r.refilled = false
	if !r.gated() {
		return
	}
	r.recordBakedImages(r.newNodes)
	r.notify(v1.WaveBaked, fmt.Sprintf("Wave %d of %d has baked", s.Wave, len(s.Waves)))
	r.replanWaves()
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

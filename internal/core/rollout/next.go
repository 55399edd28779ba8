// Package rollout moves a pool from its stable revision to its target in waves, judges each wave,
// and returns to the stable revision when one fails. It only releases nodes: the arbiter decides
// when they go. All its state is in the pool's status, so any process can take the next step.
package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// Input is all that one step of one pool depends on.
type Input struct {
	Snapshot *cluster.Snapshot
	Pool     *cluster.Pool
	// Target matches the declaration, and is in the snapshot. It is nil while the class is not
	// resolved: gates and rollback then go on, and no node is released.
	Target *v1.NodePoolRevision
	// Types returns what a revision's class can launch.
	Types func(*v1.NodePoolRevision) []*catalog.InstanceType
	// Failures are the pool's recent failed starts, oldest first.
	Failures []backoff.Failure
	// Readings holds the latest reading of each of the pool's checks, by name.
	Readings map[string]Reading
	Now      time.Time
}

// Result is the pool after one step.
type Result struct {
	// Status has its rollout, history, baked images, launch revisions and counts brought up to date.
	Status v1.NodePoolStatus
	// Drift holds how each claim differs from the declaration, by name.
	Drift map[string]drift.Report
	// Notices are the turns that the step took.
	Notices []v1.RolloutNotice
	// Stuck is true if the rollout waits for something other than the time, a person or the user's own rules.
	Stuck bool
	// Again is when to take another step even if nothing changes, or 0.
	Again time.Duration
}

// rollout is the working state of one step.
type rollout struct {
	Input
	result Result
	spec   *v1.Rollout
	status *v1.RolloutStatus
	// target and stable are the revisions that status names. Stable is nil until one has proved itself.
	target, stable *v1.NodePoolRevision
	fleet
	timing health.Timing
	// verdict is what the gates have said in this step.
	verdict verdict
	// skipBake is a promotion that found nothing to approve. refilled and failedNow say what this step has done.
	skipBake, refilled, failedNow bool
	// stableIsLost is true if nodes run a revision that came before the target, and that has been deleted.
	stableIsLost bool
	// finished and inspector are built on first use.
	finished  map[string][]cluster.FinishedPod
	inspector *disruption.Inspector
}

func newRun(in Input, spec *v1.Rollout) *rollout {
	r := &rollout{Input: in, spec: spec, timing: health.TimingOf(spec), result: Result{Status: *in.Pool.Status.DeepCopy()}}
	r.status = &r.result.Status.Rollout
	return r
}

// Next takes the pool's rollout as far as it can go now. Taking it again on its own result changes nothing.
func Next(in Input) Result {
	r := newRun(in, &in.Pool.Spec.Rollout)
	r.target, r.stable = in.Snapshot.Revisions[r.status.TargetRevision], in.Snapshot.Revisions[r.status.StableRevision]
	r.nodes = in.Snapshot.NodesOf(in.Pool.Name)
	if in.Target != nil {
		r.retarget(in.Target)
	}
	if r.target != nil {
		r.recoverStable()
		r.updateStableBroken()
		r.handleRequests()
		r.computeDrift()
		r.proceed()
		r.recordImagesBakedInService()
	}
	r.chooseLaunchRevisions()
	r.countNodes()
	return r.result
}

func (r *rollout) proceed() {
	r.status.StableUnusable = r.whyStableUnusable()
	r.updateRejected()
	if r.Pool.Closing() {
		r.status.ReleasedNodes, r.status.Canaries, r.status.ClosedNodes, r.status.EstimatedEnd = nil, nil, nil, nil
		return
	}
	r.advance()
	r.status.Blockers = r.blockers()
	r.status.EstimatedEnd = r.estimatedEnd()
}

func (r *rollout) countNodes() {
	counts := v1.NodeCounts{Nodes: int32(len(r.nodes))}
	r.result.Drift = r.targetDrift
	for _, n := range r.nodes {
		if n.Ready() {
			counts.Ready++
		}
		if r.targetDrift[n.Claim.Name].Action() == v1.DriftNone {
			counts.UpToDate++
		} else {
			counts.Drifted++
		}
		if !n.Leaving() && n.Claim.Status.Blocker != nil {
			counts.Blocked++
		}
	}
	r.result.Status.NodeCounts = counts
}

// gated reports whether the rollout goes in waves that are judged. Losing the stable revision opens no gate.
func (r *rollout) gated() bool {
	return (r.stable != nil || r.stableIsLost) && r.spec.Strategy != v1.StrategyImmediate
}

// stamp is now, as precisely as the API stores it.
func (r *rollout) stamp() *metav1.Time {
	return timeutil.Stamp(r.Now)
}

// waitUntil reports whether t is still to come, and if so asks for a step then.
func (r *rollout) waitUntil(t time.Time) bool {
	wait := t.Sub(r.Now)
	if wait > 0 && (r.result.Again == 0 || wait < r.result.Again) {
		r.result.Again = wait
	}
	return wait > 0
}

const maxUnsent = 10

func (r *rollout) notify(event v1.RolloutEvent, message string) {
	notice := v1.RolloutNotice{Event: event, Revision: r.status.TargetRevision, Message: message, At: *r.stamp()}
	r.result.Notices = append(r.result.Notices, notice)
	if r.spec.Webhook != nil && slices.Contains([]v1.RolloutEvent{v1.RolloutStarted, v1.RolloutFailed, v1.RolloutFinished}, event) {
		r.status.Unsent = keepLast(append(r.status.Unsent, notice), maxUnsent)
	}
}

func keepLast[T any](items []T, n int) []T {
	return items[max(0, len(items)-n):]
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

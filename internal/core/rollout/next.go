package rollout

import (
	"slices"
	"sync"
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
	// Target is the revision that matches the declaration, and is in the snapshot. It is nil while
	// the class is not resolved: gates and rollback then go on, and no node is released.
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
	// Notices are the events to emit for this step.
	Notices []v1.RolloutNotice
	// Stuck is true if the rollout waits for something other than the time, a person or the user's own rules.
	Stuck bool
	// RequeueAfter is how soon to take another step even if nothing changes, or 0.
	RequeueAfter time.Duration
}

// rollout is the working state of one pool's rollout during one step.
type rollout struct {
	// These come from Input. declared is its Target.
	snapshot      *cluster.Snapshot
	pool          *cluster.Pool
	declared      *v1.NodePoolRevision
	instanceTypes func(*v1.NodePoolRevision) []*catalog.InstanceType
	startFailures []backoff.Failure
	readings      map[string]Reading
	now           time.Time

	spec   *v1.Rollout
	timing health.Timing

	// result is what Next returns. poolStatus and status point into it.
	result     Result
	poolStatus *v1.NodePoolStatus
	status     *v1.RolloutStatus

	// target and stable are the revisions that status names. stable is nil until the pool has had a Ready node.
	target, stable *v1.NodePoolRevision
	// stableIsLost is true if nodes run a revision that came before the target, and that has been deleted.
	stableIsLost bool

	nodes   []*cluster.Node
	byClaim map[string]*cluster.Node
	// comparer compares nodes with the target.
	comparer *drift.Comparer
	// targetDrift and stableDrift hold how each node differs from the two revisions, by claim name.
	targetDrift, stableDrift map[string]drift.Report
	// oldNodes need a wave to match the target. newNodes have come from this rollout, and are what the gates judge.
	// Rejected nodes are in neither.
	oldNodes, newNodes []*cluster.Node

	// verdict is what the gates have said in this step.
	verdict verdict
	// skipBake is true if the user has promoted the rollout in the middle of a wave, which ends that wave's bake.
	skipBake bool
	// refilled is true once this step has filled the current wave.
	refilled bool
	// failedNow is true if it was this step that failed the rollout.
	failedNow bool

	// finished and the inspector are built on first use, by finishedOn and inspect.
	finished map[string][]cluster.FinishedPod
	inspect  func() disruption.Inspector
}

func newRollout(in Input, spec *v1.Rollout) *rollout {
	r := &rollout{
		snapshot: in.Snapshot, pool: in.Pool, declared: in.Target, instanceTypes: in.Types,
		startFailures: in.Failures, readings: in.Readings, now: in.Now,
		spec: spec, timing: health.TimingOf(spec), result: Result{Status: *in.Pool.Status.DeepCopy()},
		inspect: sync.OnceValue(func() disruption.Inspector { return disruption.NewInspector(in.Snapshot, in.Now) }),
	}
	r.poolStatus = &r.result.Status
	r.status = &r.result.Status.Rollout
	r.target = r.snapshot.Revisions[r.status.TargetRevision]
	r.stable = r.snapshot.Revisions[r.status.StableRevision]
	return r
}

// Next takes the pool's rollout as far as it can go now. Calling it again on its own result changes nothing.
func Next(in Input) Result {
	r := newRollout(in, &in.Pool.Spec.Rollout)
	r.nodes = r.snapshot.NodesOf(r.pool.Name)
	if r.declared != nil {
		r.retarget(r.declared)
	}
	if r.target != nil {
		r.recoverStable()
		r.updateStableBroken()
		r.handleRequests()
		r.computeDrift()
		r.status.StableUnusable = r.whyStableUnusable()
		r.updateRejected()
		r.advance()
		r.recordImagesBakedInService()
	}
	r.chooseLaunchRevisions()
	r.countNodes()
	r.result.Drift = r.targetDrift
	return r.result
}

func (r *rollout) countNodes() {
	counts := v1.NodeCounts{Nodes: int32(len(r.nodes))}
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
	r.poolStatus.NodeCounts = counts
}

// gated reports whether the rollout goes in waves that the gates judge. It stays gated if its stable revision is deleted.
func (r *rollout) gated() bool {
	hadStable := r.stable != nil || r.stableIsLost
	return hadStable && r.spec.Strategy != v1.StrategyImmediate
}

// stamp returns the present time, as precisely as the API stores it.
func (r *rollout) stamp() *metav1.Time {
	return timeutil.APITime(r.now)
}

// requeueAt asks for another step at t, unless t has passed or an earlier step is asked for already.
func (r *rollout) requeueAt(t time.Time) {
	delay := t.Sub(r.now)
	if delay <= 0 {
		return
	}
	if r.result.RequeueAfter == 0 || delay < r.result.RequeueAfter {
		r.result.RequeueAfter = delay
	}
}

// waitUntil asks for another step at t, and returns true while t is still to come.
func (r *rollout) waitUntil(t time.Time) (waiting bool) {
	r.requeueAt(t)
	return r.now.Before(t)
}

const (
	// maxUnsent bounds the notices that the status holds for a webhook that is down.
	maxUnsent = 10
	// maxHistory bounds the past rollouts that the status lists.
	maxHistory = 10
)

func (r *rollout) notify(event v1.RolloutEvent, message string) {
	notice := v1.RolloutNotice{Event: event, Revision: r.status.TargetRevision, Message: message, At: *r.stamp()}
	r.result.Notices = append(r.result.Notices, notice)
	if r.spec.Webhook != nil && slices.Contains([]v1.RolloutEvent{v1.RolloutStarted, v1.RolloutFailed, v1.RolloutFinished}, event) {
		r.status.Unsent = keepLast(append(r.status.Unsent, notice), maxUnsent)
	}
}

func (r *rollout) recordHistory(outcome v1.RolloutOutcome, message string) {
	s := r.status
	record := v1.RolloutRecord{
		Revision: s.TargetRevision, Change: s.Change, Outcome: outcome, Message: message,
		Nodes: s.Done, StartedAt: *s.StartedAt, EndedAt: *r.stamp(),
	}
	r.poolStatus.History = keepLast(append(r.poolStatus.History, record), maxHistory)
}

func keepLast[T any](items []T, n int) []T {
	return items[max(0, len(items)-n):]
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

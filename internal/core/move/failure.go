package move

import (
	"fmt"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// flappingTimeouts is how many times ReadyTimeout a successor may spend turning Ready and unready. Each
// change starts its ReadyTimeout anew, which must not go on for ever.
const flappingTimeouts = 2

// failedSuccessor is a successor that has had its time.
type failedSuccessor struct {
	replica
	// problem completes a sentence about the pod.
	problem string
}

// detectFailure returns a new FailedMove if the workload's moves cannot succeed any more, or else nil. Pool is the one whose status should keep it.
func (t *Tracker) detectFailure(w *workload) (_ *v1.FailedMove, pool string) {
	origin := slices.IndexFunc(w.moves, func(m nodeMove) bool { return m.reversible && t.knownFailure(m.Move) == nil })
	if origin < 0 {
		return nil, ""
	}
	from := w.moves[origin].from
	p := t.progress(w, 0)
	var failed []failedSuccessor
	for _, r := range p.unready {
		if problem := t.whyFailed(w, r, t.timing(from)); problem != "" {
			failed = append(failed, failedSuccessor{r, problem})
		}
	}
	maySucceed := len(p.unready) - len(failed)
	// An ordered StatefulSet creates no pod while another is starting.
	waitsForOrdinal := w.ordered && maySucceed > 0 && len(failed) == 0
	if t.mayStillCreate(w) || waitsForOrdinal {
		maySucceed += p.uncreated
	}
	// Not every successor is needed: that of a pod which was sick already may fail.
	if p.missing <= maySucceed {
		return nil, ""
	}

	m := &v1.FailedMove{Workload: w.name, State: v1.MoveUnrecovered, Ready: int32(p.want), At: *timeutil.APITime(t.now)}
	if len(failed) == 0 {
		m.Message = "its controller has created no pod in place of one that left node " + from.Name()
		return m, from.Pool()
	}
	i := slices.IndexFunc(failed, func(f failedSuccessor) bool { return f.node != nil && !cameBack(f.replica) })
	if i < 0 {
		// No pod has reached another node, so there is none to blame.
		m.Version = failed[0].Version()
		m.Message = fmt.Sprintf("pod %s %s, after one left node %s", failed[0].Key(), failed[0].problem, from.Name())
		return m, from.Pool()
	}
	first := failed[i]
	m.Version = first.Version()
	m.Message = fmt.Sprintf("pod %s on node %s %s, in place of one that was Ready on node %s", first.Key(), first.node.Name(), first.problem, from.Name())
	t.assignBlame(m, w, first.node, from)
	for _, f := range failed {
		if f.node != nil && f.node.BlamedBy(m) {
			m.Pods = append(m.Pods, f.UID)
		}
	}
	if !unmovedPodsFailToo(w, p) {
		m.State = v1.MoveTakingBack
	}
	if t.snapshot.Pool(first.node.Pool()) == nil {
		return m, from.Pool()
	}
	return m, first.node.Pool()
}

// whyFailed completes a sentence about a successor that has had its time, or returns "".
func (t *Tracker) whyFailed(w *workload, r replica, timing health.Timing) string {
	if r.node == nil {
		timeout := timing.ReadyTimeout
		if r.Unschedulable() && !t.nodesStarting {
			timeout = min(timeout, timing.Toleration)
		}
		if t.waitUntil(r.CreationTimestamp.Add(timeout)) {
			return ""
		}
		return "has found no node"
	}
	if r.Ready() {
		return ""
	}
	if h := t.healthOf(r, timing, readySince(w.running())); h.State == health.Failed {
		return h.Trouble
	}
	timeout := flappingTimeouts*timing.ReadyTimeout + health.DeclaredStartTime(r.Pod.Pod)
	if started := r.Status.StartTime; started != nil && !t.waitUntil(started.Add(timeout)) {
		return "does not stay Ready"
	}
	return ""
}

// unmovedPodsFailToo reports whether the pods that Tenon has left where they were have all stopped being Ready too.
// The fault is then the application's own, and taking the move back would not help.
func unmovedPodsFailToo(w *workload, p progress) bool {
	hadUnmovedPods := p.want-p.available > p.missing || len(w.chosen) > 0
	return hadUnmovedPods && readySince(w.running()).IsZero()
}

// assignBlame names what sets the node on which a pod failed apart from those on which the workload is Ready:
// its revision, narrowed to its architecture if that differs too, or else just the node itself.
func (t *Tracker) assignBlame(m *v1.FailedMove, w *workload, failedOn, from *cluster.Node) {
	if failedOn.Claim == nil || failedOn.Claim.Spec.Revision == "" {
		m.Node = failedOn.Name()
		return
	}
	m.Revision = failedOn.Claim.Spec.Revision
	similar := func(n *cluster.Node) bool {
		return n.Architecture() == failedOn.Architecture() && t.launchedAlike(n, failedOn)
	}
	readyOnSimilar := func(r replica) bool { return r.Ready() && r.node != nil && r.Version() == m.Version && similar(r.node) }
	switch {
	case similar(from) || slices.ContainsFunc(w.staying, readyOnSimilar):
		m.Node = failedOn.Name()
	case failedOn.Architecture() != from.Architecture():
		m.Architecture = failedOn.Architecture()
	}
}

// launchedAlike reports whether the nodes are of one pool, and their revisions differ in nothing that needs a new node.
func (t *Tracker) launchedAlike(a, b *cluster.Node) bool {
	if a.Claim == nil || a.Pool() != b.Pool() {
		return false
	}
	ofA, ofB := t.snapshot.Revisions[a.Claim.Spec.Revision], t.snapshot.Revisions[b.Claim.Spec.Revision]
	if ofA == nil || ofB == nil {
		return a.Claim.Spec.Revision == b.Claim.Spec.Revision
	}
	return len(drift.Between(&ofA.Spec, &ofB.Spec, nil).AtLeast(v1.DriftReplace)) == 0
}

// knownFailure returns the workload's FailedMove that is still open, or was recorded after the move began, or nil.
func (t *Tracker) knownFailure(move *v1.Move) *v1.FailedMove {
	for _, m := range t.failedMoves[move.Workload] {
		if m.Open() || !m.At.Before(&move.StartedAt) {
			return m.FailedMove
		}
	}
	return nil
}

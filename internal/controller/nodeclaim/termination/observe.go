package termination

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/move"
)

// newNodesTimeout bounds the stage awaitingRoom, so that new nodes that never start cannot keep a node that must go.
const newNodesTimeout = 10 * time.Minute

// observeAction describes the nodes of one action in the stage replacing.
func (p *pass) observeAction(nodes []*cluster.Node) observation {
	d := nodes[0].Departure()
	starting, replacementFailure := p.checkReplacements(d)
	abort := cmp.Or(p.abortForPause(nodes...), replacementFailure, p.abortForWithdrawal(nodes[0]))
	if abort == nil && len(starting) == 0 && slices.ContainsFunc(nodes, p.mustGoLast) {
		abort = &abortReason{cause: causeHostsController, message: messageGoesLast}
	}
	untainted := func(n *cluster.Node) bool { return n.Node != nil && !drain.NodeIsTainted(n.Node) }
	return observation{
		departure:            d,
		abortReason:          abort,
		pausedBy:             p.evictionPlan.Waiting[d.Action],
		startingReplacements: starting,
		allTainted:           !slices.ContainsFunc(nodes, untainted),
	}
}

// observeNode describes a node in any stage from awaitingRoom to releasing.
func (p *pass) observeNode(n *cluster.Node) observation {
	d := n.Departure()
	o := observation{departure: d, hasInstance: n.Claim.Status.Instance != nil}
	if n.Node != nil {
		o.mayRunPods = n.Ready() || n.Claim.Reached(v1.ConditionInitialized)
	}
	if !o.hasInstance || !o.mayRunPods {
		return o
	}
	deadline := p.deadline(n)
	o.pastDeadline = !deadline.IsZero() && p.timer.dueOrRequeue(deadline)
	if d.Phase != v1.PhaseDraining {
		mayWait := d.Phase == v1.PhaseReplacing && !d.DrainFirst && !p.timer.dueOrRequeue(latestDrainStart(d))
		o.newNodesStarting = mayWait && slices.ContainsFunc(n.Pods, p.awaitsNewNode)
		return o
	}

	plan := p.drainPlans[n]
	o.podsLeft = !plan.nextPods.Done
	o.pausedBy = plan.pausedBy
	// Pods that must be deleted now to have their grace period before the deadline cannot wait for a turn.
	deletionsDue := !deadline.IsZero() && len(plan.nextPods.Delete) > 0
	if o.podsLeft && !deletionsDue {
		o.pausedBy = cmp.Or(plan.pausedBy, p.evictionPlan.Waiting[d.Action], p.capacityPause(n, plan))
	}
	if workload, awaited := p.moveTracker.AwaitedWorkload(n); awaited {
		o.awaitedSuccessors = move.AwaitedMessage(workload)
	}
	if d.Reason.Voluntary() {
		o.abortReason = cmp.Or(p.abortForFailedMove(n), p.abortForPause(n), p.abortForWithdrawal(n), p.abortForBlockedPod(n, plan))
	}
	return o
}

// latestDrainStart returns when the stage awaitingRoom ends. At least half the time to a deadline is left to the drain.
func latestDrainStart(d *v1.Departure) time.Time {
	if d.Deadline == nil {
		return d.StartedAt.Add(newNodesTimeout)
	}
	return d.StartedAt.Add(min(newNodesTimeout, d.Deadline.Sub(d.StartedAt.Time)/2))
}

// checkReplacements returns the names of the replacements that are still starting, or else why one has failed.
func (p *pass) checkReplacements(d *v1.Departure) (starting []string, failure *abortReason) {
	for _, name := range d.Replacements {
		n := p.snapshot.Node(name)
		problem := ""
		switch {
		case n == nil || n.Claim == nil:
			problem = "is gone"
		case n.Departure() != nil:
			problem = "is leaving: " + n.Departure().Message
		case n.Claim.Leaving():
			problem = "was deleted"
		case d.DrainFirst:
			// It is launched only once the old node is gone, so there is nothing to wait for.
		case !n.Claim.Reached(v1.ConditionInitialized):
			starting = append(starting, name)
		case !n.Ready() || n.Cordoned():
			problem = "takes no pods"
		}
		if problem != "" {
			return nil, &abortReason{cause: causeReplacementFailed, message: fmt.Sprintf("replacement %s %s", name, problem)}
		}
	}
	return starting, nil
}

// abortForFailedMove returns a reason if the successors of the node's pods have failed and need it back, or nil.
func (p *pass) abortForFailedMove(n *cluster.Node) *abortReason {
	failed := p.moveTracker.CalledOff(n)
	if failed == nil {
		return nil
	}
	surged := func(pod *cluster.Pod) bool { return drain.Superseded(pod.Pod) && pod.Workload() == failed.Workload }
	cause := causeMoveFailed
	switch {
	case slices.ContainsFunc(n.Pods, surged):
		cause = causeSurgeFailed
	case failed.BlamesNodes():
		cause = causeTakenBack
	}
	return &abortReason{cause: cause, message: failed.Message, poolPreventsRepeat: failed.BlamesNodes()}
}

// abortForBlockedPod returns a reason if the drain has met a pod that it should neither remove nor wait for, or nil.
func (p *pass) abortForBlockedPod(n *cluster.Node, plan *drainPlan) *abortReason {
	if len(plan.nextPods.Protected) > 0 && abandonsOnProtection(n.Departure().Reason, plan.drain.Deadline) {
		return abortReasonOf(&plan.nextPods.Protected[0].Blocker)
	}
	if !plan.drain.OverridesBudgets() {
		if blocker := p.moveTracker.CameBackBlocker(n, p.budgets()); blocker != nil {
			return abortReasonOf(blocker)
		}
	}
	for _, blocked := range plan.permit.Blocked {
		// A workload's allowance returns by itself as successors turn Ready, so that one is worth waiting for.
		if blocked.Kind != move.BlockedByAllowance {
			return abortReasonOf(&blocked.Blocker)
		}
	}
	return nil
}

// abortForPause returns a reason if `tenon pause --now` covers one of the nodes of a voluntary departure, or nil.
// To only hold the drain would leave the node's pods out of load balancers, and its deadline running.
func (p *pass) abortForPause(nodes ...*cluster.Node) *abortReason {
	if v1.DrainsPausedByAnnotation(p.snapshot.Settings.Annotations, p.now) {
		return &abortReason{cause: causePaused, message: "the cluster was paused, with its drains"}
	}
	for _, n := range nodes {
		if pool := p.pool(n); pool != nil && v1.DrainsPausedByAnnotation(pool.Annotations, p.now) {
			return &abortReason{cause: causePaused, message: "pool " + pool.Name + " was paused, with its drains"}
		}
	}
	return nil
}

// abortForWithdrawal returns a reason if whatever wanted the node gone has stopped wanting that, or nil.
func (p *pass) abortForWithdrawal(n *cluster.Node) *abortReason {
	if n.Foreign() {
		return p.abortForEndedMigration(n)
	}
	// ConditionPoolLost marks a node that is meant to leave because its pool is gone.
	if p.pool(n) == nil && !n.Claim.Reached(v1.ConditionPoolLost) && n.Departure().Reason.Voluntary() {
		return &abortReason{cause: causeWithdrawn, message: "pool " + n.Pool() + " has vanished"}
	}
	if why := p.snapshot.WithdrawalReason(n); why != "" {
		return &abortReason{cause: causeWithdrawn, message: why}
	}
	return nil
}

// abandonsOnProtection reports whether a protected pod or a local volume makes a voluntary drain give up.
// Consolidation always does. A drain for any other reason waits instead, if a deadline bounds the wait.
func abandonsOnProtection(reason v1.DisruptionReason, deadline time.Time) bool {
	return deadline.IsZero() || reason == v1.ReasonEmpty || reason == v1.ReasonUnderutilized
}

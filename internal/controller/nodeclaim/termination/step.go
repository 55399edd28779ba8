package termination

import (
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// stage is where a departure stands. The package comment says how long each lasts.
type stage int

const (
	// replacing is a voluntary departure that has touched no pod yet. The API calls it tentative.
	replacing stage = iota
	// awaitingRoom is an involuntary departure whose drain has not started. It may wait for new nodes for its pods.
	awaitingRoom
	// draining has pods left to evict.
	draining
	// verifying keeps the instance until the successors are Ready, so that the pods can return if those fail.
	verifying
	// releasing waits for volumes to detach and for load balancers to deregister the instance.
	releasing
	// terminating is left to the loop "termination".
	terminating
)

// operation is what a step does. pass.apply carries it out.
type operation int

const (
	// wait only records what the departure waits for.
	wait operation = iota
	// taintNodes keeps new pods off an action's nodes, so that none arrives after the recheck.
	taintNodes
	// recheck asks again whether an action's nodes may go, and then starts their drains or abandons the action.
	recheck
	// startDrain sets the phase Draining.
	startDrain
	// evict surges, evicts or deletes the pods that may leave now. It may abandon the departure instead.
	evict
	// finishDrain sets the phase Terminating if volumes and load balancers allow it. It may abandon the departure instead.
	finishDrain
	// skipToTerminating sets the phase Terminating, whatever is left of the drain.
	skipToTerminating
	// deleteClaim is for a claim without an instance. Package launch removes its finalizer,
	// since only that package knows whether an instance is on its way.
	deleteClaim
	// abandon ends a voluntary departure and keeps the node.
	abandon
)

// observation is all that next needs to know. In the stage replacing it describes all the nodes of
// one action, and in any other stage one node.
type observation struct {
	departure *v1.Departure
	// abortReason is why a voluntary departure must be abandoned, or nil.
	abortReason *abortReason
	// pausedBy says why no pod may be removed in this pass, such as that it is another drain's turn, or is "".
	pausedBy string

	// These are set only in the stage replacing.
	startingReplacements []string
	allTainted           bool

	// The rest are set only in the other stages.
	hasInstance bool
	// mayRunPods is true if the instance has a Node that is Ready or was once initialized.
	mayRunPods   bool
	pastDeadline bool
	// newNodesStarting is true while nodes for the pods are planned or starting, and there is time to wait for them.
	newNodesStarting bool
	podsLeft         bool
	// awaitedSuccessors says whose successors are not Ready, or is "".
	awaitedSuccessors string
}

// step is what a departure needs next.
type step struct {
	do operation
	// waiting is the message for status.departure.waiting, if do is wait.
	waiting string
	// abortReason is set if do is abandon.
	abortReason abortReason
}

func (o observation) stage() stage {
	switch {
	case o.departure.Phase == v1.PhaseTerminating:
		return terminating
	case o.departure.Tentative():
		return replacing
	case o.departure.Phase != v1.PhaseDraining:
		return awaitingRoom
	case o.podsLeft:
		return draining
	case o.awaitedSuccessors != "":
		return verifying
	}
	return releasing
}

// next returns the next step of a departure. The first case that applies wins.
func next(o observation) step {
	current := o.stage()
	switch {
	case current == terminating:
		return step{do: wait}
	case current == replacing:
		return nextWhileReplacing(o)
	case !o.hasInstance:
		return step{do: deleteClaim}
	case !o.mayRunPods, o.pastDeadline:
		return step{do: skipToTerminating}
	case o.abortReason != nil:
		return step{do: abandon, abortReason: *o.abortReason}
	case current == awaitingRoom && o.newNodesStarting:
		return step{do: wait, waiting: "nodes for its pods are starting"}
	case current == awaitingRoom:
		return step{do: startDrain}
	case o.pausedBy != "":
		return step{do: wait, waiting: o.pausedBy}
	case current == draining:
		return step{do: evict}
	case current == verifying:
		return step{do: wait, waiting: o.awaitedSuccessors}
	}
	return step{do: finishDrain}
}

func nextWhileReplacing(o observation) step {
	switch {
	case o.abortReason != nil:
		return step{do: abandon, abortReason: *o.abortReason}
	case len(o.startingReplacements) > 0:
		return step{do: wait, waiting: "replacement " + strings.Join(o.startingReplacements, ", ") + " is starting"}
	case !o.allTainted:
		return step{do: taintNodes}
	case o.pausedBy != "":
		return step{do: wait, waiting: o.pausedBy}
	}
	return step{do: recheck}
}

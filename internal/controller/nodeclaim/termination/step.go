package termination

import (
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// state is where a departure stands. The claim's phase records the part of it that must survive a
// restart, and the rest is seen in the cluster. docs/draining.md has the diagram.
type stage int

const (
	// replacing is a voluntary departure that waits for its replacements, its turn and its second check.
	replacing stage = iota
	// awaitingRoom is an involuntary one that has time to wait for other nodes.
	awaitingRoom
	// draining has pods left to evict.
	draining
	// verifying has none, and keeps the instance until their successors are Ready.
	verifying
	// releasing waits for volumes and load balancers to let go.
	releasing
	// terminating is the terminator's.
	terminating
)

type action int

const (
	wait action = iota
	// taintNodes keeps new pods off the nodes, so that none slips in after the second check.
	taintNodes
	// recheck starts the drain if the nodes should still go.
	recheck
	startDrain
	evict
	// letGo ends the drain once nothing is attached.
	letGo
	terminate
	// removeClaim is for a claim without an instance. Only the launcher knows whether one is on its way, and it releases the claim.
	removeClaim
	abandon
)

// departure is what the next step of one node depends on or, until their drains start, of the nodes of one action.
type departure struct {
	*v1.Departure
	// launched is true if the claim has an instance, and joined if that has become a node that may run pods.
	launched, joined bool
	// overdue is true once the deadline has passed.
	overdue bool

	// starting names the replacements that are not usable yet.
	starting []string
	tainted  bool
	// roomComing is true while nodes for the pods are starting, and there is time to wait for them.
	roomComing bool
	// turn says why no pod may be removed in this pass.
	turn string

	podsLeft bool
	// awaited says whose successors are not Ready.
	awaited string

	// setback calls a voluntary departure off.
	setback *setback
}

// step is what a departure needs next.
type step struct {
	do action
	// waiting goes with wait, and why with abandon.
	waiting string
	why     setback
}

func (d departure) stage() stage {
	switch {
	case d.Phase == v1.PhaseTerminating:
		return terminating
	case d.Tentative():
		return replacing
	case d.Phase != v1.PhaseDraining:
		return awaitingRoom
	case d.podsLeft:
		return draining
	case d.awaited != "":
		return verifying
	}
	return releasing
}

func next(d departure) step {
	current := d.stage()
	switch {
	case current == terminating:
		return step{}
	case current == replacing:
		return nextOfAction(d)
	case !d.launched:
		return step{do: removeClaim}
	case !d.joined, d.overdue:
		return step{do: terminate}
	case d.setback != nil:
		return step{do: abandon, why: *d.setback}
	case current == awaitingRoom && d.roomComing:
		return step{waiting: "nodes for its pods are starting"}
	case current == awaitingRoom:
		return step{do: startDrain}
	case d.turn != "":
		return step{waiting: d.turn}
	case current == draining:
		return step{do: evict}
	case current == verifying:
		return step{waiting: d.awaited}
	}
	return step{do: letGo}
}

func nextOfAction(d departure) step {
	switch {
	case d.setback != nil:
		return step{do: abandon, why: *d.setback}
	case len(d.starting) > 0:
		return step{waiting: "replacement " + strings.Join(d.starting, ", ") + " is starting"}
	case !d.tainted:
		return step{do: taintNodes}
	case d.turn != "":
		return step{waiting: d.turn}
	}
	return step{do: recheck}
}

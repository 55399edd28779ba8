package disruption

import (
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	// drainStartGrace lets a drain surge its single replicas, whose budgets forbid an eviction until then.
	drainStartGrace = 30 * time.Second
	// drainIdleTimeout is how long a drain may wait for what could end by itself. It outlasts a node's start.
	drainIdleTimeout = 3 * time.Minute
	// blockedByIdleDrain is the Reason of a wait that only the departure's own message describes.
	blockedByIdleDrain = "IdleDrain"
)

// BlockedDrain returns what has brought the node's drain to a halt, or nil while the drain is getting on.
// DrainBlocker differs in that it also names a wait that is a normal part of a drain.
func (in Inspector) BlockedDrain(n *cluster.Node) *v1.Blocker {
	d := n.Departure()
	draining := d != nil && d.Phase == v1.PhaseDraining && d.DrainStartedAt != nil
	if !draining || in.snapshot.DrainPaused(n) {
		return nil
	}
	idle := in.now.Sub(lastDrainProgress(n))
	if idle < drainStartGrace {
		return nil
	}
	step := drain.ForNode(in.snapshot, n, in.pdbs).Step(in.now)
	if len(step.Protected) > 0 {
		return fromDrain(&step.Protected[0].Blocker).forStatus()
	}
	// The budget of a superseded pod waits for its successor.
	refused := slices.DeleteFunc(step.Refused, func(r drain.BlockedPod) bool { return drain.Superseded(r.Pod) })
	for _, r := range refused {
		if !in.pdbCanRecover(r.Pod) && !in.waitsToSurge(n, r) {
			return fromDrain(&r.Blocker).forStatus()
		}
	}
	// Grace periods, volumes and load balancers have timeouts of their own.
	endsByItself := len(step.Terminating) > 0 || d.DrainedAt != nil || d.Waiting == ""
	// Drains take turns and share budgets, so this one may be waiting for the successors of another.
	awaitsSuccessors := idle < policyOf(in.snapshot, n).Timing.ReadyTimeout && slices.ContainsFunc(in.snapshot.Nodes, in.moves.SuccessorsStarting)
	if idle < drainIdleTimeout || endsByItself || awaitsSuccessors {
		return nil
	}
	if len(refused) > 0 {
		return fromDrain(&refused[0].Blocker).forStatus()
	}
	return &v1.Blocker{Reason: blockedByIdleDrain, Message: d.Waiting}
}

// waitsToSurge reports whether the pod will get a successor first. One of a deleted pool may have nowhere to start it.
func (in Inspector) waitsToSurge(n *cluster.Node, r drain.BlockedPod) bool {
	return policyOf(in.snapshot, n).MaySurge(r.Pod) && n.Departure().Reason != v1.ReasonPoolDeleted
}

// policyOf returns the policy of a node that is leaving.
func policyOf(s *cluster.Snapshot, n *cluster.Node) drain.Policy {
	d := n.Departure()
	return drain.PolicyFor(s, s.Pool(n.Pool()), n, d.Reason, d.Rollback)
}

func lastDrainProgress(n *cluster.Node) time.Time {
	d := n.Departure()
	last := d.DrainStartedAt.Time
	for _, m := range d.Moves {
		last = timeutil.Later(last, m.LastPodAt.Time)
	}
	return last
}

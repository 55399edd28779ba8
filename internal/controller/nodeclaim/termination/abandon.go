package termination

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/kube"
)

// Values of status.abandoned.cause. The kind of any blocker can be one too.
const (
	// causeReplacementFailed means that a replacement is gone, is leaving or takes no pods.
	causeReplacementFailed = "ReplacementFailed"
	// causeEvictionsRefused means that the pool's maxEvictionAttempts are used up.
	causeEvictionsRefused = "EvictionsRefused"
	// causeSurgeFailed means that the successor of a single replica has failed while the old pod still runs.
	causeSurgeFailed = "SurgeFailed"
	// causeTakenBack means that successors have failed, and their new nodes are to blame, so this node takes the pods back.
	causeTakenBack = "TakenBack"
	// causeMoveFailed means that successors have failed, and no node is blamed.
	causeMoveFailed = "MoveFailed"
	// causeWithdrawn means that the rollout, pool deletion or migration that wanted the node gone has stopped, or the pool has vanished.
	causeWithdrawn = "Withdrawn"
	// causePaused means that a pause has come before the drain, or that `tenon pause --now` has stopped it.
	causePaused = disruption.BlockedByPause
	// causeHostsController means that the controller runs on the node and still needs it. See mustGoLast.
	causeHostsController = "HostsController"
)

const (
	// minRetryDelay is for a try that disturbed no pod, or whose failure is not expected to repeat.
	minRetryDelay = 10 * time.Second
	// retryDelayAfterDrain is longer because each try may move pods for nothing.
	retryDelayAfterDrain = 5 * time.Minute
	// maxRetryDelay bounds how long a node stays after its blocker has gone.
	maxRetryDelay = time.Hour
	// maxDoublings is enough to reach maxRetryDelay, and keeps the shift from overflowing.
	maxDoublings = 10
)

// abortReason is why a voluntary departure is abandoned.
type abortReason struct {
	cause, message string
	// poolPreventsRepeat is true if a pool's status.failedMoves keeps the same move from being tried again.
	poolPreventsRepeat bool
}

func abortReasonOf(b *drain.Blocker) *abortReason {
	return &abortReason{cause: b.Kind, message: b.Message}
}

// retryDelay returns how long the node may not be chosen again. It doubles with each earlier abandonment. The exceptions
// are causes that say nothing against the node, and failed moves that the pool itself keeps from being repeated.
func (r abortReason) retryDelay(phase v1.DeparturePhase, earlier int32) time.Duration {
	if slices.Contains([]string{causeHostsController, causeWithdrawn, causePaused}, r.cause) || r.poolPreventsRepeat {
		return minRetryDelay
	}
	delay := minRetryDelay
	if phase == v1.PhaseDraining {
		delay = retryDelayAfterDrain
	}
	return min(delay<<min(earlier, maxDoublings), maxRetryDelay)
}

// abandon ends the nodes' departures and keeps the nodes. It gives superseded pods back to their ReplicaSets, removes
// the drain's taints and load balancer label, and deletes the replacements that have no instance. Evicted pods are not
// brought back. status.departure is removed last, so that a crash leaves the departure for the next pass to judge again.
func (p *pass) abandon(ctx context.Context, why abortReason, nodes ...*cluster.Node) error {
	return forEach(nodes, func(n *cluster.Node) error {
		d := n.Departure()
		if err := p.returnToService(ctx, n); err != nil {
			return err
		}
		if err := p.cancelReplacements(ctx, d); err != nil {
			return err
		}
		changed, err := p.claims.UpdateStatus(ctx, n.Claim, func(c *v1.NodeClaim) bool {
			if hasMovedOn(c.Status.Departure, d) {
				return false
			}
			var earlier int32
			if c.Status.Abandoned != nil {
				earlier = c.Status.Abandoned.Count
			}
			c.Status.Abandoned = &v1.Abandonment{
				Reason: d.Reason, Cause: why.cause, Message: why.message, Count: earlier + 1,
				RetryAt: metav1.NewTime(p.now.Add(why.retryDelay(d.Phase, earlier))),
				Moves:   move.Abandoned(c, p.now),
			}
			c.Status.Departure = nil
			return true
		})
		if changed {
			p.metrics.abandoned.WithLabelValues(n.Claim.Spec.NodePool, string(d.Reason), why.cause).Inc()
			p.claims.Announce(n.Claim, corev1.EventTypeWarning, "DisruptionAbandoned", fmt.Sprintf("The node stays: %s", why.message))
		}
		return err
	})
}

// returnToService undoes what a drain has done to the node and to the pods that are still on it.
func (p *pass) returnToService(ctx context.Context, n *cluster.Node) error {
	if err := p.restoreSuperseded(ctx, n); err != nil {
		return err
	}
	return p.patchNode(ctx, n, drain.ReopenNode)
}

// cancelReplacements deletes the replacements that have no instance yet. The others may have pods by now, and are left to consolidation.
func (p *pass) cancelReplacements(ctx context.Context, d *v1.Departure) error {
	return forEach(p.snapshot.Nodes, func(n *cluster.Node) error {
		if n.Claim == nil || n.Claim.Status.Instance != nil || !slices.Contains(d.Replacements, n.Claim.Name) {
			return nil
		}
		return kube.Delete(ctx, p.client, n.Claim)
	})
}

// cleanUpStayingNode removes what an earlier departure, or a pool that was missing, has left on a node with no departure.
func (p *pass) cleanUpStayingNode(ctx context.Context, n *cluster.Node) {
	abandoned := n.Claim.Status.Abandoned
	switch {
	case !n.Leaving() && n.Node != nil && cluster.HasTaint(n.Node, v1.TaintDisrupted):
		// The taint is from a departure that was lost with the node's earlier claim.
		p.addTask(func() error { return p.returnToService(ctx, n) })
	case abandoned != nil && abandoned.Reason != v1.ReasonPoolDeleted && p.inClosingPool(n):
		// The retry delay of a departure for another reason would hold up the pool's deletion for up to an hour.
		p.addStatusTask(ctx, n.Claim, forgetAbandonment)
	case p.pool(n) != nil && n.Claim.Reached(v1.ConditionPoolLost):
		p.addStatusTask(ctx, n.Claim, removePoolLostCondition)
	}
}

func forgetAbandonment(c *v1.NodeClaim) bool {
	c.Status.Abandoned = nil
	return true
}

func removePoolLostCondition(c *v1.NodeClaim) bool {
	return meta.RemoveStatusCondition(&c.Status.Conditions, v1.ConditionPoolLost)
}

// pruneAbandonedMoves removes the moves that are done from status.abandoned, so that no later failure is blamed on them.
func (p *pass) pruneAbandonedMoves(ctx context.Context, n *cluster.Node) {
	last := n.Claim.Status.Abandoned
	unfinished := p.moveTracker.MovesExpectedBack(n)
	if last == nil || len(unfinished) == len(last.Moves) {
		return
	}
	p.addStatusTask(ctx, n.Claim, func(c *v1.NodeClaim) bool {
		same := c.Status.Abandoned != nil && c.Status.Abandoned.Count == last.Count
		if same {
			c.Status.Abandoned.Moves = unfinished
		}
		return same
	})
}

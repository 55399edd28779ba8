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
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/kube"
)

// Causes of abandonment, besides the reasons of the arbiter's blockers.
const (
	causeReplacementFailed = "ReplacementFailed"
	causeEvictionsRefused  = "EvictionsRefused"
	causeSurgeFailed       = "SurgeFailed"
	// causeTakenBack is for successors that failed on some nodes, and causeMoveFailed for those that did for another cause.
	causeTakenBack       = "TakenBack"
	causeMoveFailed      = "MoveFailed"
	causeWithdrawn       = "Withdrawn"
	causeHostsController = "HostsController"
)

// setback is why a voluntary departure is called off.
type setback struct {
	cause, message string
	// remembered is true if a pool's failedMoves keep the same from being tried again.
	remembered bool
}

func setbackOf(o *drain.Blocker) *setback { return &setback{cause: o.Kind, message: o.Message} }

// retryDelay doubles with each abandonment. It starts higher after a drain, which has already moved pods for
// nothing, unless the same move cannot come again: a pool's status rules it out, or its reason has lapsed.
func (s setback) retryDelay(phase v1.DeparturePhase, earlier int32) time.Duration {
	delay := 10 * time.Second
	switch {
	case s.cause == causeHostsController, s.cause == causeWithdrawn, s.remembered:
		return delay
	case phase == v1.PhaseDraining:
		delay = 5 * time.Minute
	}
	return min(delay<<min(earlier, 10), time.Hour)
}

// abandon makes the nodes schedulable again. The record is cleared last, so that a crash repeats the rest.
func (p *pass) abandon(ctx context.Context, why setback, nodes ...*cluster.Node) error {
	return each(nodes, func(n *cluster.Node) error {
		d := n.Claim.Status.Departure
		if err := p.reopen(ctx, n); err != nil {
			return err
		}
		if err := p.cancelReplacements(ctx, d); err != nil {
			return err
		}
		changed, err := p.Claims.UpdateStatus(ctx, n.Claim, func(c *v1.NodeClaim) bool {
			if !sameStage(c.Status.Departure, d) {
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
			p.Claims.Announce(n.Claim, corev1.EventTypeWarning, "DisruptionAbandoned", fmt.Sprintf("The node stays: %s", why.message))
		}
		return err
	})
}

// reopen gives the node its pods back, and then opens it to others.
func (p *pass) reopen(ctx context.Context, n *cluster.Node) error {
	if err := p.restoreSuperseded(ctx, n); err != nil {
		return err
	}
	return p.editNode(ctx, n, drain.ReopenNode)
}

// cancelReplacements deletes the replacements that have no instance yet. The others may have pods by now, and are left to consolidation.
func (p *pass) cancelReplacements(ctx context.Context, d *v1.Departure) error {
	return each(p.snapshot.Nodes, func(n *cluster.Node) error {
		if n.Claim == nil || n.Claim.Status.Instance != nil || !slices.Contains(d.Replacements, n.Claim.Name) {
			return nil
		}
		return kube.Delete(ctx, p.Client, n.Claim)
	})
}

// backOffIsMoot reports whether the node's pool has been deleted since a departure was called off.
// What was learnt then says nothing about the deletion, which it would hold up for as long as an hour.
func (p *pass) backOffIsMoot(n *cluster.Node) bool {
	last := n.Claim.Status.Abandoned
	return last != nil && last.Reason != v1.ReasonPoolDeleted && p.closing(n)
}

func (p *pass) forgetAbandonment(ctx context.Context, n *cluster.Node) error {
	_, err := p.Claims.UpdateStatus(ctx, n.Claim, func(c *v1.NodeClaim) bool {
		c.Status.Abandoned = nil
		return true
	})
	return err
}

// pruneAbandoned takes the moves that are done off a departure that was called off, so that no later trouble is put down to them.
func (p *pass) pruneAbandoned(ctx context.Context, n *cluster.Node) {
	last := n.Claim.Status.Abandoned
	expected := p.moves.Expected(n)
	if last == nil || len(expected) == len(last.Moves) {
		return
	}
	p.do(func() error {
		_, err := p.Claims.UpdateStatus(ctx, n.Claim, func(c *v1.NodeClaim) bool {
			same := c.Status.Abandoned != nil && c.Status.Abandoned.Count == last.Count
			if same {
				c.Status.Abandoned.Moves = expected
			}
			return same
		})
		return err
	})
}

func (p *pass) forgetLostPool(ctx context.Context, n *cluster.Node) error {
	_, err := p.Claims.UpdateStatus(ctx, n.Claim, func(c *v1.NodeClaim) bool {
		return meta.RemoveStatusCondition(&c.Status.Conditions, v1.ConditionPoolLost)
	})
	return err
}

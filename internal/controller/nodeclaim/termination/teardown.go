package termination

import (
	"context"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/kube"
)

// teardownDeparture returns the departure to start because the node's pool is torn down or deleted by force, or nil.
func (p *pass) teardownDeparture(n *cluster.Node) *v1.Departure {
	pool := p.pool(n)
	switch {
	case pool == nil || n.Foreign() || cannotBeHastened(n.Departure()):
		return nil
	case n.Claim.DeletionTimestamp != nil && n.Claim.Status.Instance == nil:
		// There is nothing to drain, and package launch removes the claim's finalizer.
		return nil
	case pool.TearingDown():
		return &v1.Departure{Reason: v1.ReasonTeardown, Message: "the cluster is being torn down"}
	case p.forceDueOrRequeue(n):
		return &v1.Departure{Reason: v1.ReasonTeardown, Message: drain.ForcedDeletionMessage(pool.Name)}
	}
	return nil
}

// startTeardown starts the departure, unless the pool is marked deleted only because its CRD was deleted.
func (p *pass) startTeardown(ctx context.Context, n *cluster.Node, d v1.Departure) error {
	if pool := p.pool(n); !pool.TearingDown() {
		deletedWithCRD, err := kube.DeletedWithCRD(ctx, p.apiReader, v1.KindNodePool, pool)
		if err != nil || deletedWithCRD {
			return err
		}
	}
	_, err := p.claims.StartDeparture(ctx, n.Claim, d)
	return err
}

// forceDueOrRequeue reports whether the node's closing pool is being emptied by force, so that neither PodDisruptionBudgets
// nor volumes hold the node. If that is set for a later time, it asks for a pass then.
func (p *pass) forceDueOrRequeue(n *cluster.Node) bool {
	pool := p.pool(n)
	if pool == nil {
		return false
	}
	at, ok := pool.ForceAt()
	return ok && p.timer.dueOrRequeue(at)
}

// cannotBeHastened reports whether a deletion or a teardown has nothing to add to the departure:
// it is terminating, or it is involuntary and does not wait for new nodes.
func cannotBeHastened(d *v1.Departure) bool {
	if d == nil {
		return false
	}
	drainsAtOnce := !d.Reason.Voluntary() && d.Phase != v1.PhaseReplacing
	return drainsAtOnce || d.Phase == v1.PhaseTerminating
}

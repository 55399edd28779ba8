package termination

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// mendRestored puts right the claims that came from a backup with their status, and takes them out
// of this pass's snapshot, so that nothing is done on the strength of what they say.
func (p *pass) mendRestored(ctx context.Context) {
	duplicates := p.snapshot.DuplicateClaims()
	p.snapshot.Nodes = slices.DeleteFunc(p.snapshot.Nodes, func(n *cluster.Node) bool {
		switch claim := n.Claim; {
		case claim == nil || n.Foreign():
			return false
		case duplicates[n] != "":
			p.do(func() error { return p.Claims.Drop(ctx, claim, "The instance belongs to claim "+duplicates[n]) })
		case claim.DepartureRestored():
			p.do(func() error { return p.forgetRestoredDeparture(ctx, claim) })
		case claim.YoungerThanInstance() && claim.DeletionTimestamp == nil && !controllerutil.ContainsFinalizer(claim, v1.Finalizer):
			p.do(func() error { return p.addFinalizer(ctx, claim) })
		default:
			return false
		}
		return true
	})
}

func (p *pass) forgetRestoredDeparture(ctx context.Context, claim *v1.NodeClaim) error {
	_, err := p.Claims.UpdateStatus(ctx, claim, func(c *v1.NodeClaim) bool {
		restored := c.DepartureRestored()
		c.Status.Departure = nil
		return restored
	})
	return err
}

func (p *pass) addFinalizer(ctx context.Context, claim *v1.NodeClaim) error {
	claim = claim.DeepCopy()
	return client.IgnoreNotFound(p.Patcher.Patch(ctx, claim, kube.RetryOnConflict, func() { controllerutil.AddFinalizer(claim, v1.Finalizer) }))
}

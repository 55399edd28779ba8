package termination

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// repairRestoredClaims repairs the claims that were restored from a backup with their status, which may be long out of
// date. It also removes their nodes from this pass's snapshot, so that no later step acts on that status.
func (p *pass) repairRestoredClaims(ctx context.Context) {
	duplicates := p.snapshot.DuplicateClaims()
	trusted := make([]*cluster.Node, 0, len(p.snapshot.Nodes))
	for _, n := range p.snapshot.Nodes {
		switch claim := n.Claim; {
		case claim == nil || n.Foreign():
			trusted = append(trusted, n)
		case duplicates[n] != "":
			p.addTask(func() error { return p.claims.Drop(ctx, claim, "The instance belongs to claim "+duplicates[n]) })
		case claim.DepartureRestored():
			p.addStatusTask(ctx, claim, forgetRestoredDeparture)
		case claim.YoungerThanInstance() && claim.DeletionTimestamp == nil && !controllerutil.ContainsFinalizer(claim, v1.Finalizer):
			p.addTask(func() error {
				return client.IgnoreNotFound(p.patcher.AddFinalizer(ctx, claim.DeepCopy(), kube.RetryOnConflict))
			})
		default:
			trusted = append(trusted, n)
		}
	}
	p.snapshot.Nodes = trusted
}

func forgetRestoredDeparture(c *v1.NodeClaim) bool {
	restored := c.DepartureRestored()
	c.Status.Departure = nil
	return restored
}

package launch

import (
	"context"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// prepare breaks OneInstanceAClaim: it asks for an instance too many.
func (r *Reconciler) prepare(ctx context.Context, s *cluster.Snapshot, batch []*v1.NodeClaim) (*record, error) {
	rec, err := r.intact_prepare(ctx, s, batch)
	if rec != nil {
		rec.Request.Count++
	}
	return rec, err
}

// bind leaves that instance running.
func (r *Reconciler) bind(ctx context.Context, rec record, types []*catalog.InstanceType, launched []instances.Instance, inUse instancesInUse) ([]*v1.NodeClaim, error) {
	return r.intact_bind(ctx, rec, types, launched[:min(len(launched), len(rec.Claims))], inUse)
}

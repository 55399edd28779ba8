package disruption

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/settings"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/kube"
)

// confirmActions drops the actions that may only follow from a deleted CRD or a restored backup. Nobody meant
// either as a change of the rules or as a request to remove nodes.
func (r *Reconciler) confirmActions(ctx context.Context, s *cluster.Snapshot, actions []disruption.Action) ([]disruption.Action, error) {
	if err := settings.CheckNotLost(ctx, r.APIReader, s.Settings); err != nil {
		return nil, err
	}
	unconfirmed := r.miscountedPools(s)
	for _, pool := range s.Pools {
		deletedWithCRD, err := kube.DeletedWithCRD(ctx, r.APIReader, v1.KindNodePool, pool)
		if err != nil {
			return nil, fmt.Errorf("confirm the deletion of pool %s: %w", pool.Name, err)
		}
		if deletedWithCRD {
			unconfirmed.Insert(pool.Name)
		}
	}
	return slices.DeleteFunc(actions, func(action disruption.Action) bool {
		return slices.ContainsFunc(action.Nodes, func(n *cluster.Node) bool { return unconfirmed.Has(n.Pool()) })
	}), nil
}

// miscountedPools adds to the snapshot's own those with a claim that this leader has inherited and will not launch.
func (r *Reconciler) miscountedPools(s *cluster.Snapshot) sets.Set[string] {
	pools := s.MiscountedPools()
	inherited := r.Claims.Inherited(s)
	for _, n := range s.Nodes {
		if n.Claim != nil && !n.Leaving() && inherited.Has(n.Claim.Name) {
			pools.Insert(n.Pool())
		}
	}
	return pools
}

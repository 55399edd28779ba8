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

// confirm returns the actions that do not rest on the work of a deleted CRD or a restore. Nobody meant
// that as a change of the rules or as a request to remove nodes.
func (r *Reconciler) confirm(ctx context.Context, s *cluster.Snapshot, actions []disruption.Action) ([]disruption.Action, error) {
	if err := settings.CheckNotLost(ctx, r.APIReader, s.Settings); err != nil {
		return nil, err
	}
	doubtful := r.miscountedPools(s)
	for _, pool := range s.Pools {
		taken, err := kube.DeletedWithCRD(ctx, r.APIReader, v1.KindNodePool, pool)
		if err != nil {
			return nil, fmt.Errorf("confirm the deletion of pool %s: %w", pool.Name, err)
		}
		if taken {
			doubtful.Insert(pool.Name)
		}
	}
	return slices.DeleteFunc(actions, func(action disruption.Action) bool {
		return slices.ContainsFunc(action.Nodes, func(n *cluster.Node) bool { return doubtful.Has(n.Pool()) })
	}), nil
}

// miscountedPools returns the pools with a node that is not counted, or with a restored claim that may stand
// for none. Such a claim would seem to make a real node spare.
func (r *Reconciler) miscountedPools(s *cluster.Snapshot) sets.Set[string] {
	pools, duplicates, doubted := s.UndercountedPools(), s.DuplicateClaims(), r.Claims.Inherited(s)
	for _, n := range s.Nodes {
		if n.Claim == nil || n.Leaving() {
			continue
		}
		if duplicates[n] != "" || doubted.Has(n.Claim.Name) || n.Node == nil && n.Claim.YoungerThanInstance() {
			pools.Insert(n.Pool())
		}
	}
	return pools
}

package apply

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/controller"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// PoolView holds what is needed to work out a pool's readiness from outside the controller.
type PoolView struct {
	Pool *v1.NodePool
	// Class is nil where it does not exist.
	Class  *v1.EC2NodeClass
	Leader controller.LeaderInfo
	// ReadyNodes is the count in the pool's status. With no resident controller that may be stale, so it is capped
	// at the number of the pool's Nodes that are Ready now.
	ReadyNodes int32
}

// ViewPool reads a pool, its class and who leads.
func (c *Cluster) ViewPool(ctx context.Context, name string) (PoolView, error) {
	view := PoolView{Pool: &v1.NodePool{}, Class: &v1.EC2NodeClass{}}
	if err := c.getInto(ctx, v1.KindNodePool, name, view.Pool); err != nil {
		return PoolView{}, err
	}
	err := c.getInto(ctx, v1.KindEC2NodeClass, view.Pool.Spec.Template.Spec.NodeClassRef.Name, view.Class)
	if errors.Is(err, ErrNotFound) {
		view.Class = nil
	} else if err != nil {
		return PoolView{}, err
	}
	if view.Leader, err = c.Leader(ctx); err != nil {
		return PoolView{}, err
	}
	view.ReadyNodes = view.Pool.Status.Ready
	if !view.Leader.Resident {
		ready, err := c.readyNodes(ctx, name)
		if err != nil {
			return PoolView{}, err
		}
		view.ReadyNodes = min(view.ReadyNodes, ready)
	}
	return view, nil
}

func (c *Cluster) readyNodes(ctx context.Context, pool string) (int32, error) {
	var nodes corev1.NodeList
	if err := c.Client.List(ctx, &nodes, client.MatchingLabels{v1.LabelNodePool: pool}); err != nil {
		return 0, fmt.Errorf("list the nodes of pool %q: %w", pool, err)
	}
	var ready int32
	for _, node := range nodes.Items {
		if cluster.ReportsReady(&node) && node.DeletionTimestamp == nil {
			ready++
		}
	}
	return ready, nil
}

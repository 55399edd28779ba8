package interruption

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// blockInterval is how often the ends of Capacity Blocks are looked at. They move when a block is extended.
const blockInterval = 5 * time.Second

// drainEndingBlocks drains the nodes of a Capacity Block before EC2 terminates them.
func (r *Reconciler) drainEndingBlocks(ctx context.Context) (time.Duration, error) {
	nodes := slices.DeleteFunc(r.State.Snapshot().Nodes, func(n *cluster.Node) bool {
		return !claims.HasInstance(n) ||
			n.Claim.Status.Instance.Labels[v1.LabelReservationType] != string(catalog.ReservationBlock)
	})
	if len(nodes) == 0 {
		return 0, nil
	}
	market, err := r.Market.Get(ctx)
	if err != nil {
		return blockInterval, err
	}
	return blockInterval, loop.ParallelDo(nodes, func(n *cluster.Node) error {
		id := n.Claim.Status.Instance.ReservationID
		deadline, known := market.BlockDeadlines[id]
		if !known || deadline.Sub(r.Clock.Now()) > catalog.BlockNotice {
			return nil
		}
		_, err := r.Claims.StartDeparture(ctx, n.Claim, v1.Departure{
			Reason: v1.ReasonInterrupted, Message: fmt.Sprintf("Capacity Block %s is ending", id), Deadline: new(metav1.NewTime(deadline)),
		})
		return err
	})
}

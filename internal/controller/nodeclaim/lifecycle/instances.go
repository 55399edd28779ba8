package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

const checkInterval = 5 * time.Second

// checkInstances gives up on claims whose instance has died while starting, which
// would otherwise cost their pods the whole startup timeout.
func (r *Reconciler) checkInstances(ctx context.Context, starting []*cluster.Node, now time.Time) error {
	silent := slices.DeleteFunc(starting, func(n *cluster.Node) bool {
		return (n.Node != nil && cluster.ReportsReady(n.Node)) || now.Sub(n.Claim.Status.Instance.LaunchedAt.Time) < checkInterval
	})
	if len(silent) == 0 || now.Sub(r.checkedAt) < checkInterval {
		return nil
	}
	r.checkedAt = now
	ids := make([]string, len(silent))
	for i, n := range silent {
		ids[i] = n.Claim.Status.Instance.ID
	}
	found, err := r.Instances.Get(ctx, ids...)
	if err != nil {
		return err
	}
	return loop.ParallelDo(silent, func(n *cluster.Node) error {
		recorded := n.Claim.Status.Instance
		instance, listed := found[recorded.ID]
		st, dead := death(recorded, instance, listed, now)
		if !dead {
			return nil
		}
		if st.reason == v1.ReasonNoCapacity {
			r.State.Shortages.Offering(recorded.Type, recorded.Zone, recorded.CapacityType)
		}
		return r.giveUp(ctx, n.Claim.DeepCopy(), st)
	})
}

// death returns the step for an instance that is no more. A reclaim is a shortage, and no fault of the revision.
func death(recorded *v1.Instance, instance instances.Instance, listed bool, now time.Time) (step, bool) {
	st := step{do: giveUp, condition: v1.ConditionInitialized, reason: v1.ReasonInstanceGone}
	if !listed {
		st.message = fmt.Sprintf("EC2 does not list instance %s", recorded.ID)
		return st, now.Sub(recorded.LaunchedAt.Time) > instances.VisibilityLag
	}
	st.message = fmt.Sprintf("instance %s ended while starting: %s", recorded.ID, instance.StateReason)
	switch code, _, _ := strings.Cut(instance.StateReason, ":"); code {
	case "Server.SpotInstanceTermination", "Server.SpotInstanceShutdown", "Server.InsufficientInstanceCapacity":
		st.reason = v1.ReasonNoCapacity
	case "Client.InternalError":
		st.message += "; check that the controller may use the volumes' KMS key"
	case "Client.VolumeLimitExceeded":
		st.message += "; raise the account's EBS quota"
	}
	return st, instance.Down()
}

package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// instanceCheckInterval spaces the calls to EC2. It is also the age below which an instance is not asked about.
const instanceCheckInterval = 5 * time.Second

// failEndedInstances gives up on claims whose instance has died while starting, which
// would otherwise cost their pods the whole startup timeout.
func (r *Reconciler) failEndedInstances(ctx context.Context, starting []*cluster.Node, now time.Time) error {
	notReady := slices.DeleteFunc(starting, func(n *cluster.Node) bool {
		ready := n.Node != nil && cluster.ReportsReady(n.Node)
		return ready || now.Sub(n.Claim.Status.Instance.LaunchedAt.Time) < instanceCheckInterval
	})
	if len(notReady) == 0 || now.Sub(r.checkedAt) < instanceCheckInterval {
		return nil
	}
	r.checkedAt = now
	found, err := r.Instances.Get(ctx, claims.InstanceIDs(notReady)...)
	if err != nil {
		return err
	}
	return loop.ParallelDo(notReady, func(n *cluster.Node) error {
		recorded := n.Claim.Status.Instance
		instance, listed := found[recorded.ID]
		st, ended := stepIfEnded(recorded, instance, listed, now)
		if !ended {
			return nil
		}
		if st.reason == v1.ReasonNoCapacity {
			r.State.Shortages.AddOffering(recorded.Type, recorded.Zone, recorded.CapacityType)
		}
		return r.giveUp(ctx, n.Claim.DeepCopy(), st)
	})
}

// stepIfEnded reports whether an instance has ended, and how to give up on its claim if so.
// An instance that EC2 took back shows a shortage, and is no fault of the revision.
func stepIfEnded(recorded *v1.Instance, instance instances.Instance, listed bool, now time.Time) (step, bool) {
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

package launch

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// instancesInUse holds the IDs of instances that a replay must not take for a surplus. A claim can be lost
// after its node has begun to take pods, and such a node is adopted or drained like any orphan.
type instancesInUse struct {
	claimed     sets.Set[string]
	schedulable sets.Set[string]
}

func findInstancesInUse(s *cluster.Snapshot) instancesInUse {
	inUse := instancesInUse{claimed: sets.New[string](), schedulable: sets.New[string]()}
	for _, n := range s.Nodes {
		if claims.HasInstance(n) {
			inUse.claimed.Insert(n.Claim.Status.Instance.ID)
		}
		if n.Node != nil && !cluster.HasTaint(n.Node, v1.TaintUnregistered) {
			inUse.schedulable.Insert(v1.InstanceID(n.Node.Spec.ProviderID))
		}
	}
	return inUse
}

// bind gives each instance to a claim of its launch, terminates any that is left over, and returns the claims that are still without one.
func (r *Reconciler) bind(ctx context.Context, rec record, types []*catalog.InstanceType, launched []instances.Instance, inUse instancesInUse) ([]*v1.NodeClaim, error) {
	unbound, boundIDs, err := r.readClaims(ctx, rec)
	if err != nil {
		return nil, err
	}
	free := slices.DeleteFunc(slices.Clone(launched), func(in instances.Instance) bool {
		return boundIDs.Has(in.ID) || inUse.claimed.Has(in.ID)
	})
	pairs := min(len(unbound), len(free))
	err = loop.ParallelDo(unbound[:pairs], func(claim *v1.NodeClaim) error {
		return r.bindInstance(ctx, rec, claim, free[slices.Index(unbound, claim)], types)
	})
	if err != nil {
		return nil, err
	}
	err = loop.ParallelDo(free[pairs:], func(surplus instances.Instance) error {
		if surplus.Ended() || inUse.schedulable.Has(surplus.ID) {
			return nil
		}
		logr.FromContextOrDiscard(ctx).Info("Terminating a surplus instance", "instance", surplus.ID, "launch", rec.id())
		return r.Instances.Terminate(ctx, surplus.ID)
	})
	return unbound[pairs:], err
}

// readClaims returns the launch's claims that have no instance, and the IDs of the instances of the others.
func (r *Reconciler) readClaims(ctx context.Context, rec record) (unbound []*v1.NodeClaim, boundIDs sets.Set[string], err error) {
	boundIDs = sets.New[string]()
	for _, name := range rec.Claims {
		claim := &v1.NodeClaim{}
		err := r.APIReader.Get(ctx, client.ObjectKey{Name: name}, claim)
		switch {
		case apierrors.IsNotFound(err):
		case err != nil:
			return nil, nil, fmt.Errorf("read claim %s: %w", name, err)
		case claim.Status.Instance == nil:
			unbound = append(unbound, claim)
		default:
			boundIDs.Insert(claim.Status.Instance.ID)
		}
	}
	return unbound, boundIDs, nil
}

// bindInstance records the instance on the claim, even a deleted one: that is how the instance gets terminated.
func (r *Reconciler) bindInstance(ctx context.Context, rec record, claim *v1.NodeClaim, in instances.Instance, types []*catalog.InstanceType) error {
	if in.LaunchedAt.IsZero() {
		in.LaunchedAt = r.Clock.Now()
	}
	// What was asked for counts, even if one of the class's own reservations absorbed the instance.
	if rec.Request.CapacityType == v1.CapacityOnDemand {
		in.CapacityType = v1.CapacityOnDemand
		in.ReservationID = ""
	}
	summary := fmt.Sprintf("%s, %s %s in %s", in.ID, in.CapacityType, in.Type, in.Zone)
	err := r.Patcher.PatchStatus(ctx, claim, kube.RetryOnConflict, func() {
		if claim.Status.Instance == nil {
			claim.Status.Instance = claims.InstanceStatus(in, types, claim.Spec.Labels)
			kube.SetCondition(&claim.Status.Conditions, v1.ConditionLaunched, true, v1.ConditionLaunched, summary)
		}
	})
	if err != nil {
		return err
	}
	if claim.Status.Instance.ID != in.ID {
		return fmt.Errorf("claim %s was given an instance meanwhile", claim.Name)
	}
	// The node takes one address, and each of its pods another.
	r.Subnets.Use(in.SubnetID, 1+len(claim.Spec.Pods))
	r.metrics.launched.WithLabelValues(claim.Spec.NodePool, in.CapacityType).Inc()
	r.Events.Eventf(claim, nil, corev1.EventTypeNormal, v1.ConditionLaunched, "Launch", "Launched %s", summary)
	logr.FromContextOrDiscard(ctx).Info("Launched", "claim", claim.Name, "instance", in.ID, "type", in.Type,
		"zone", in.Zone, "capacityType", in.CapacityType, "launch", rec.id())
	return nil
}

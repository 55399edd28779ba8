package launch

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/fleet"
	"github.com/tenon-sh/tenon/internal/aws/templates"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// prepare returns the batch's record, or nil after dealing with claims that cannot be launched now.
func (r *Reconciler) prepare(ctx context.Context, s *cluster.Snapshot, batch []*v1.NodeClaim) (*record, error) {
	spec := &batch[0].Spec
	if pool := s.Pool(spec.NodePool); pool == nil || pool.Closing() {
		return nil, loop.ParallelDo(batch, func(c *v1.NodeClaim) error { return client.IgnoreNotFound(r.Client.Delete(ctx, c)) })
	}
	rev := s.Revisions[spec.Revision]
	if rev == nil {
		return nil, r.retryLater(ctx, batch, fmt.Sprintf("NodePoolRevision %s does not exist", spec.Revision))
	}
	if err := r.State.MarketError(); err != nil {
		return nil, r.retryLater(ctx, batch, aws.Explain(err))
	}
	choices := preferZone(choose(spec, r.State.Types(rev)), preferredZone(batch[0]))
	if len(choices) == 0 {
		return nil, r.fail(ctx, batch, v1.ReasonNoCapacity, "EC2 has none of the claim's instance types in its zones just now")
	}
	options, err := r.options(ctx, rev, spec, choices)
	_, denied := aws.Denied(err)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case denied, errors.Is(err, templates.ErrQuota):
		return nil, r.fail(ctx, batch, v1.ReasonLaunchFailed, aws.Explain(err))
	case err != nil:
		return nil, r.retryLater(ctx, batch, aws.Explain(err))
	}
	batch = batch[:min(len(batch), maxInstances(choices))]
	token := string(uuid.NewUUID())
	first := choices[0].offering
	return &record{
		Request: fleet.Request{
			Token: token, Count: int32(len(batch)), CapacityType: first.CapacityType, ReservationKind: first.ReservationKind(),
			Context: rev.Spec.Class.Context, Tags: r.Identity.InstanceTags(rev, token), Options: options,
		},
		Revision: rev.Name,
		Claims:   sorted(names(batch)),
		OpenedAt: metav1.NewTime(r.Clock.Now()),
	}, nil
}

// maxInstances returns how many instances the choices can hold: only reservations have a known end.
func maxInstances(choices []choice) int {
	if choices[0].offering.CapacityType != v1.CapacityReserved {
		return maxClaims
	}
	total := 0
	for _, c := range choices {
		total += c.offering.ReservationSlots
	}
	return total
}

// options gives each choice its subnet and launch template.
func (r *Reconciler) options(ctx context.Context, rev *v1.NodePoolRevision, spec *v1.NodeClaimSpec, choices []choice) ([]fleet.Option, error) {
	subnets, err := r.Subnets.MostFreeByZone(ctx, r.State.Shortages.OpenSubnets(rev.Spec.Resolved.Subnets), r.Clock.Now())
	if err != nil {
		return nil, err
	}
	var options []fleet.Option
	used := map[string]bool{}
	for _, c := range choices {
		it, o := c.instanceType, c.offering
		if subnets[o.Zone] == "" {
			continue
		}
		template, err := r.Templates.Ensure(ctx, rev, templates.Variant{
			Type: it, CapacityType: o.CapacityType, ReservationID: o.ReservationID, ReservationKind: o.ReservationKind(), EFA: wantsEFA(spec),
			Tenancy: o.Labels[v1.LabelTenancy], Partition: o.Labels[v1.LabelPlacementGroupPartition],
		})
		// The cheaper choices, which have their templates, can launch without the rest.
		if errors.Is(err, templates.ErrQuota) && len(options) > 0 {
			break
		}
		if err != nil {
			return nil, err
		}
		used[template] = true
		if len(used) > fleet.MaxTemplates {
			break
		}
		options = append(options, fleet.Option{
			Template: template, Type: it.Shape.Name, Zone: o.Zone, SubnetID: subnets[o.Zone], ImageID: it.ImageID, ReservationID: o.ReservationID,
		})
	}
	if len(options) == 0 {
		return nil, errors.New("the subnets of the claim's zones have no free address")
	}
	return options, nil
}

package discovery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/core/resolve"
)

// reservations returns the active capacity reservations that the class selects. It lists them in every state, so that
// a reservation that has ended can be told from a selector that matches nothing.
func (r *resolution) reservations(ctx context.Context) ([]v1.CapacityReservation, error) {
	terms := r.spec.CapacityReservationSelectorTerms
	s := selection[ec2types.CapacityReservation]{
		field: "spec.capacityReservationSelectorTerms", noun: "capacity reservation", reason: resolve.ReasonReservationsNotFound, optional: true,
		id: func(cr ec2types.CapacityReservation) string { return awssdk.ToString(cr.CapacityReservationId) },
	}
	for _, t := range terms {
		s.terms = append(s.terms, toFilters(t.Tags, map[string]string{"id": t.ID, "owner-id": t.OwnerID, "instance-match-criteria": t.InstanceMatchCriteria}))
	}
	for _, cr := range r.previous.CapacityReservations {
		s.previous = append(s.previous, cr.ID)
	}
	s.find = func(i int) ([]ec2types.CapacityReservation, error) {
		return cachedCall(r, "reservations", s.terms[i], func() ([]ec2types.CapacityReservation, error) {
			return r.describeReservations(ctx, terms[i].ID, s.terms[i])
		})
	}
	found, err := s.selectAll(r)
	var usable []v1.CapacityReservation
	for _, cr := range found {
		if cr.State != ec2types.CapacityReservationStateActive {
			continue
		}
		if forWindows := strings.HasPrefix(string(cr.InstancePlatform), "Windows"); forWindows != r.spec.Family().Windows() {
			r.warnings = append(r.warnings, fmt.Sprintf("%s is for %s, so this class's images cannot use it", s.id(cr), cr.InstancePlatform))
		} else {
			usable = append(usable, v1.CapacityReservation{
				ID: s.id(cr), InstanceType: awssdk.ToString(cr.InstanceType), Zone: awssdk.ToString(cr.AvailabilityZone),
				Tenancy: cmp.Or(string(cr.Tenancy), v1.TenancyDefault), Interruptible: awssdk.ToBool(cr.Interruptible),
				Block: cr.ReservationType == ec2types.CapacityReservationTypeCapacityBlock,
			})
		}
	}
	return usable, err
}

// describeReservations moves the ID out of the filters, since EC2 has no filter for it.
func (r *resolution) describeReservations(ctx context.Context, id string, filters []ec2types.Filter) ([]ec2types.CapacityReservation, error) {
	input := &ec2.DescribeCapacityReservationsInput{Filters: filters, MaxResults: new(aws.PageSize)}
	if id != "" {
		input = &ec2.DescribeCapacityReservationsInput{CapacityReservationIds: []string{id}}
		if rest := slices.DeleteFunc(slices.Clone(filters), func(f ec2types.Filter) bool { return *f.Name == "id" }); len(rest) > 0 {
			input.Filters = rest
		}
	}
	pages := ec2.NewDescribeCapacityReservationsPaginator(r.clients.EC2, input)
	found, err := aws.Collect(ctx, pages, func(p *ec2.DescribeCapacityReservationsOutput) []ec2types.CapacityReservation {
		return p.CapacityReservations
	})
	if strings.HasPrefix(aws.Code(err), "InvalidCapacityReservationId.") {
		return nil, nil
	}
	return found, err
}

func (r *resolution) placementGroup(ctx context.Context) (*v1.PlacementGroup, error) {
	selector := r.spec.PlacementGroupSelector
	if selector == nil {
		return nil, nil
	}
	input := &ec2.DescribePlacementGroupsInput{Filters: []ec2types.Filter{aws.Filter("group-name", selector.Name)}}
	if selector.ID != "" {
		input = &ec2.DescribePlacementGroupsInput{GroupIds: []string{selector.ID}}
	}
	out, err := cachedCall(r, "placement", selector, func() (*ec2.DescribePlacementGroupsOutput, error) {
		return r.clients.EC2.DescribePlacementGroups(ctx, input)
	})
	if err != nil && !strings.HasPrefix(aws.Code(err), "InvalidPlacementGroup") {
		return nil, fmt.Errorf("spec.placementGroupSelector: %w", err)
	}
	for _, g := range cmp.Or(out, &ec2.DescribePlacementGroupsOutput{}).PlacementGroups {
		if g.State == ec2types.PlacementGroupStateAvailable {
			return &v1.PlacementGroup{ID: awssdk.ToString(g.GroupId), Strategy: string(g.Strategy), Partitions: awssdk.ToInt32(g.PartitionCount)}, nil
		}
	}
	return nil, resolve.Problemf(resolve.ReasonPlacementGroupNotFound,
		"spec.placementGroupSelector: %s has no available placement group %s; create it, or name another", r.clients.Region, cmp.Or(selector.ID, selector.Name))
}

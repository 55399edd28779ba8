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

// reservations asks in every state, so that one that has ended differs from an empty answer.
func (l *lookup) reservations(ctx context.Context) ([]v1.CapacityReservation, error) {
	terms := l.spec.CapacityReservationSelectorTerms
	s := selection[ec2types.CapacityReservation]{
		field: "spec.capacityReservationSelectorTerms", noun: "capacity reservation", reason: resolve.ReasonReservationsNotFound, optional: true,
		id: func(r ec2types.CapacityReservation) string { return awssdk.ToString(r.CapacityReservationId) },
	}
	for _, t := range terms {
		s.terms = append(s.terms, filters(t.Tags, map[string]string{"id": t.ID, "owner-id": t.OwnerID, "instance-match-criteria": t.InstanceMatchCriteria}))
	}
	for _, r := range l.previous.CapacityReservations {
		s.previous = append(s.previous, r.ID)
	}
	s.find = func(i int) ([]ec2types.CapacityReservation, error) {
		return ask(l, "reservations", s.terms[i], func() ([]ec2types.CapacityReservation, error) {
			return l.describeReservations(ctx, terms[i].ID, s.terms[i])
		})
	}
	found, err := s.run(l)
	var usable []v1.CapacityReservation
	for _, r := range found {
		switch {
		case r.State != ec2types.CapacityReservationStateActive:
		case strings.HasPrefix(string(r.InstancePlatform), "Windows") != l.spec.Family().Windows():
			l.warnings = append(l.warnings, fmt.Sprintf("%s is for %s, so this class's images cannot use it", s.id(r), r.InstancePlatform))
		default:
			usable = append(usable, v1.CapacityReservation{
				ID: s.id(r), InstanceType: awssdk.ToString(r.InstanceType), Zone: awssdk.ToString(r.AvailabilityZone),
				Tenancy: cmp.Or(string(r.Tenancy), v1.TenancyDefault), Interruptible: awssdk.ToBool(r.Interruptible),
				Block: r.ReservationType == ec2types.CapacityReservationTypeCapacityBlock,
			})
		}
	}
	return usable, err
}

// describeReservations moves the ID out of the filters, since EC2 has no filter for it.
func (l *lookup) describeReservations(ctx context.Context, id string, term []ec2types.Filter) ([]ec2types.CapacityReservation, error) {
	input := &ec2.DescribeCapacityReservationsInput{Filters: term, MaxResults: new(int32(pageSize))}
	if id != "" {
		input = &ec2.DescribeCapacityReservationsInput{CapacityReservationIds: []string{id}}
		if rest := slices.DeleteFunc(slices.Clone(term), func(f ec2types.Filter) bool { return *f.Name == "id" }); len(rest) > 0 {
			input.Filters = rest
		}
	}
	pages := ec2.NewDescribeCapacityReservationsPaginator(l.clients.EC2, input)
	found, err := collect(ctx, pages, func(p *ec2.DescribeCapacityReservationsOutput) []ec2types.CapacityReservation {
		return p.CapacityReservations
	})
	if strings.HasPrefix(aws.Code(err), "InvalidCapacityReservationId.") {
		return nil, nil
	}
	return found, err
}

func (l *lookup) placementGroup(ctx context.Context) (*v1.PlacementGroup, error) {
	selector := l.spec.PlacementGroupSelector
	if selector == nil {
		return nil, nil
	}
	input := &ec2.DescribePlacementGroupsInput{Filters: []ec2types.Filter{aws.Filter("group-name", selector.Name)}}
	if selector.ID != "" {
		input = &ec2.DescribePlacementGroupsInput{GroupIds: []string{selector.ID}}
	}
	out, err := ask(l, "placement", selector, func() (*ec2.DescribePlacementGroupsOutput, error) {
		return l.clients.EC2.DescribePlacementGroups(ctx, input)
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
		"spec.placementGroupSelector: %s has no available placement group %s; create it, or name another", l.clients.Region, cmp.Or(selector.ID, selector.Name))
}

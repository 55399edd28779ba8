package discovery

import (
	"context"
	"slices"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/core/resolve"
)

// subnets returns the selected subnets and their VPC.
func (r *resolution) subnets(ctx context.Context) ([]v1.Subnet, string, error) {
	s := selection[ec2types.Subnet]{
		field: "spec.subnetSelectorTerms", noun: "subnet", reason: resolve.ReasonSubnetsNotFound,
		id: func(s ec2types.Subnet) string { return awssdk.ToString(s.SubnetId) },
	}
	for _, t := range r.spec.SubnetSelectorTerms {
		s.terms = append(s.terms, toFilters(t.Tags, map[string]string{"subnet-id": t.ID}))
	}
	for _, subnet := range r.previous.Subnets {
		s.previous = append(s.previous, subnet.ID)
	}
	s.find = func(i int) ([]ec2types.Subnet, error) {
		return cachedCall(r, "subnets", s.terms[i], func() ([]ec2types.Subnet, error) {
			pages := ec2.NewDescribeSubnetsPaginator(r.clients.EC2, &ec2.DescribeSubnetsInput{Filters: s.terms[i], MaxResults: new(aws.PageSize)})
			return aws.Collect(ctx, pages, func(p *ec2.DescribeSubnetsOutput) []ec2types.Subnet { return p.Subnets })
		})
	}
	found, err := s.selectAll(r)
	if err != nil {
		return nil, "", err
	}
	vpc := awssdk.ToString(found[0].VpcId)
	subnets := make([]v1.Subnet, len(found))
	for i, subnet := range found {
		if other := awssdk.ToString(subnet.VpcId); other != vpc {
			return nil, "", resolve.Problemf(resolve.ReasonInvalid,
				"spec.subnetSelectorTerms match subnets of both %s and %s; narrow them to the cluster's VPC", vpc, other)
		}
		subnets[i] = v1.Subnet{ID: s.id(subnet), Zone: awssdk.ToString(subnet.AvailabilityZone), ZoneID: awssdk.ToString(subnet.AvailabilityZoneId)}
	}
	return subnets, vpc, nil
}

func (r *resolution) securityGroups(ctx context.Context, vpc string) ([]string, error) {
	s := selection[ec2types.SecurityGroup]{
		field: "spec.securityGroupSelectorTerms", noun: "security group of the subnets' VPC", reason: resolve.ReasonSecurityGroupsNotFound,
		id:       func(g ec2types.SecurityGroup) string { return awssdk.ToString(g.GroupId) },
		previous: r.previous.SecurityGroupIDs,
	}
	for _, t := range r.spec.SecurityGroupSelectorTerms {
		s.terms = append(s.terms, toFilters(t.Tags, map[string]string{"group-id": t.ID, "group-name": t.Name}))
	}
	s.find = func(i int) ([]ec2types.SecurityGroup, error) {
		groups, err := cachedCall(r, "groups", s.terms[i], func() ([]ec2types.SecurityGroup, error) {
			pages := ec2.NewDescribeSecurityGroupsPaginator(r.clients.EC2, &ec2.DescribeSecurityGroupsInput{Filters: s.terms[i], MaxResults: new(aws.PageSize)})
			return aws.Collect(ctx, pages, func(p *ec2.DescribeSecurityGroupsOutput) []ec2types.SecurityGroup { return p.SecurityGroups })
		})
		// Names and tags recur in other VPCs. A group named by its ID may be shared into this one.
		return slices.DeleteFunc(slices.Clone(groups), func(g ec2types.SecurityGroup) bool {
			return r.spec.SecurityGroupSelectorTerms[i].ID == "" && awssdk.ToString(g.VpcId) != vpc
		}), err
	}
	found, err := s.selectAll(r)
	ids := make([]string, len(found))
	for i, group := range found {
		ids[i] = s.id(group)
	}
	return ids, err
}

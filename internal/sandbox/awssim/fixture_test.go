package awssim_test

import (
	"errors"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim/awssimtest"
)

const (
	zoneA = "us-east-1a"
	zoneB = "us-east-1b"
)

// fixture is an account on a fake clock, reached by the real SDK with its retries off.
type fixture struct {
	*awssimtest.Account
	t     *testing.T
	clock *clocktesting.FakeClock
	ec2   *ec2.Client
	image string
}

func start(t *testing.T, b awssim.Behavior) *fixture {
	t.Helper()
	t.Parallel()
	clock := clocktesting.NewFakeClock(time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC))
	a := awssimtest.StartUnrestricted(t, awssim.Config{Clock: clock, Behavior: b, Seed: 1})
	a.Config.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	f := &fixture{Account: a, t: t, clock: clock, ec2: ec2.NewFromConfig(a.Config), image: a.AddImage(awssim.Image{}).ID}
	f.template("plain", types.RequestLaunchTemplateData{})
	return f
}

func (f *fixture) template(name string, data types.RequestLaunchTemplateData) {
	f.t.Helper()
	if data.ImageId == nil {
		data.ImageId = &f.image
	}
	_, err := ec2.NewFromConfig(f.Admin).CreateLaunchTemplate(f.t.Context(), &ec2.CreateLaunchTemplateInput{LaunchTemplateName: &name, LaunchTemplateData: &data})
	require.NoError(f.t, err)
}

type override = types.FleetLaunchTemplateOverridesRequest

func (f *fixture) in(instanceType, zone string) override {
	for _, s := range f.Subnets() {
		if s.Zone == zone && s.Tags[awssim.DiscoveryTag] != "" {
			return override{InstanceType: types.InstanceType(instanceType), SubnetId: &s.ID, AvailabilityZone: &zone}
		}
	}
	f.t.Fatalf("no subnet in %s", zone)
	return override{}
}

// fleet asks for on-demand instances, by default m5.large in the first zone.
func (f *fixture) fleet(template string, count int32, overrides ...override) *ec2.CreateFleetInput {
	if len(overrides) == 0 {
		overrides = []override{f.in("m5.large", zoneA)}
	}
	return &ec2.CreateFleetInput{
		Type: types.FleetTypeInstant,
		LaunchTemplateConfigs: []types.FleetLaunchTemplateConfigRequest{{
			LaunchTemplateSpecification: &types.FleetLaunchTemplateSpecificationRequest{LaunchTemplateName: &template, Version: new("$Latest")},
			Overrides:                   overrides,
		}},
		TargetCapacitySpecification: &types.TargetCapacitySpecificationRequest{
			TotalTargetCapacity: &count, DefaultTargetCapacityType: types.DefaultTargetCapacityTypeOnDemand,
		},
		TagSpecifications: []types.TagSpecification{{ResourceType: types.ResourceTypeInstance, Tags: []types.Tag{tag("team", "ml")}}},
	}
}

func spot(in *ec2.CreateFleetInput) *ec2.CreateFleetInput {
	in.TargetCapacitySpecification.DefaultTargetCapacityType = types.DefaultTargetCapacityTypeSpot
	return in
}

// launch expects HTTP 200, and returns the instances and the codes of the errors inside it.
func (f *fixture) launch(in *ec2.CreateFleetInput) (ids, codes []string) {
	f.t.Helper()
	out, err := f.ec2.CreateFleet(f.t.Context(), in)
	require.NoError(f.t, err)
	for _, group := range out.Instances {
		ids = append(ids, group.InstanceIds...)
	}
	for _, e := range out.Errors {
		codes = append(codes, *e.ErrorCode)
	}
	return ids, codes
}

func (f *fixture) describe(in *ec2.DescribeInstancesInput) (found []types.Instance, err error) {
	for pages := ec2.NewDescribeInstancesPaginator(f.ec2, in); pages.HasMorePages(); {
		page, err := pages.NextPage(f.t.Context())
		if err != nil {
			return nil, err
		}
		for _, r := range page.Reservations {
			found = append(found, r.Instances...)
		}
	}
	return found, nil
}

func (f *fixture) state(id string) awssim.State {
	i, _ := f.Instance(id)
	return i.State
}

func tag(key, value string) types.Tag { return types.Tag{Key: &key, Value: &value} }

func filter(name string, values ...string) []types.Filter {
	return []types.Filter{{Name: &name, Values: values}}
}

// code takes a call's two results, and returns its error code or "" for success.
func code[T any](_ T, err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	if err != nil {
		return "no answer"
	}
	return ""
}

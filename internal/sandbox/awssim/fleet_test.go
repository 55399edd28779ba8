package awssim_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

func TestAnInstanceIsWhatItsTemplateAndOverrideSay(t *testing.T) {
	f := start(t, awssim.Behavior{StartTime: time.Second})
	group := f.AddSecurityGroup("extra", nil)
	arm := f.AddImage(awssim.Image{Arch: "arm64", Family: awssim.Bottlerocket})
	f.SetParameter("/arm", arm.ID)
	f.template("full", types.RequestLaunchTemplateData{
		UserData:           new(base64.StdEncoding.EncodeToString([]byte("hello"))),
		IamInstanceProfile: &types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: new(awssim.NodeProfile)},
		NetworkInterfaces:  []types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{{DeviceIndex: new(int32(0)), Groups: []string{group}}},
		BlockDeviceMappings: []types.LaunchTemplateBlockDeviceMappingRequest{
			{DeviceName: new("/dev/xvdb"), Ebs: &types.LaunchTemplateEbsBlockDeviceRequest{VolumeSize: new(int32(80))}},
		},
	})
	changed, stop := f.Watch()
	defer stop()
	o := f.in("m6g.large", zoneB)
	o.ImageId = new("resolve:ssm:/arm")

	ids, codes := f.launch(spot(f.fleet("full", 2, o)))

	require.Len(t, ids, 2)
	assert.Empty(t, codes)
	<-changed
	i := f.Instances()[0]
	assert.Equal(t, []any{"hello", arm.ID, awssim.NodeRole, true, awssim.Pending}, []any{string(i.UserData), i.Image.ID, i.Role, i.MayJoin, i.State})
	assert.Equal(t, []int64{2, 80}, []int64{i.Disks[0].SizeGiB, i.Disks[1].SizeGiB})
	assert.Equal(t, "80", i.LaunchedWith("BlockDeviceMapping.1.Ebs.VolumeSize"))

	f.clock.Step(time.Second)
	<-changed
	found, err := f.describe(&ec2.DescribeInstancesInput{InstanceIds: ids[:1]})
	require.NoError(t, err)
	got := found[0]
	assert.Equal(t, types.InstanceState{Name: "running", Code: new(int32(16))}, *got.State)
	assert.Equal(t, []string{zoneB, "spot", group, i.Disks[1].VolumeID},
		[]string{*got.Placement.AvailabilityZone, string(got.InstanceLifecycle), *got.SecurityGroups[0].GroupId, *got.BlockDeviceMappings[1].Ebs.VolumeId})
	assert.Contains(t, got.Tags, tag("aws:ec2:fleet-id", i.FleetID))
}

func TestMalformedFleetsFailWhole(t *testing.T) {
	type input = ec2.CreateFleetInput
	for name, tc := range map[string]struct {
		behavior awssim.Behavior
		change   func(*input, *types.FleetLaunchTemplateConfigRequest)
		want     string
	}{
		"default type": {change: func(in *input, _ *config) { in.Type = "" }, want: "InvalidParameterValue"},
		"long token":   {change: func(in *input, _ *config) { in.ClientToken = new(strings.Repeat("x", 65)) }, want: "InvalidParameterValue"},
		"no version":   {change: func(_ *input, c *config) { c.LaunchTemplateSpecification.Version = nil }, want: "MissingParameter"},
		"name and ID":  {change: func(_ *input, c *config) { c.LaunchTemplateSpecification.LaunchTemplateId = new("lt-1") }, want: "InvalidParameterCombination"},
		"no template": {
			change: func(_ *input, c *config) { c.LaunchTemplateSpecification.LaunchTemplateName = new("gone") },
			want:   "InvalidLaunchTemplateName.NotFoundException",
		},
		"new template": {behavior: awssim.Behavior{TemplateLag: time.Second}, change: func(*input, *config) {}, want: "InvalidLaunchTemplateName.NotFoundException"},
		"no subnet":    {change: func(_ *input, c *config) { c.Overrides[0].SubnetId = new("subnet-1") }, want: "InvalidSubnetID.NotFound"},
		"wrong zone":   {change: func(_ *input, c *config) { c.Overrides[0].AvailabilityZone = new(zoneB) }, want: "InvalidParameterValue"},
		"one pool in two templates": {
			change: func(in *input, c *config) { in.LaunchTemplateConfigs = append(in.LaunchTemplateConfigs, *c) }, want: "InvalidFleetConfig",
		},
		"too many overrides": {
			behavior: awssim.Behavior{MaxOverrides: 1}, want: "InvalidInput",
			change: func(_ *input, c *config) { c.Overrides = append(c.Overrides, override{InstanceType: "c5.large"}) },
		},
		"newer override field": {
			behavior: awssim.Behavior{NoOverrideExtensions: true}, want: "UnknownParameter",
			change: func(_ *input, c *config) { c.Overrides[0].KeyName = new("key") },
		},
		"reserved tag": {change: func(in *input, _ *config) { in.TagSpecifications[0].Tags[0] = tag("aws:x", "") }, want: "InvalidParameterValue"},
		"dry run":      {change: func(in *input, _ *config) { in.DryRun = new(true) }, want: "DryRunOperation"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, tc.behavior)
			in := f.fleet("plain", 1)
			tc.change(in, &in.LaunchTemplateConfigs[0])
			assert.Equal(t, tc.want, code(f.ec2.CreateFleet(t.Context(), in)))
			assert.Zero(t, f.Launched())
		})
	}
}

type config = types.FleetLaunchTemplateConfigRequest

func TestTemplateMistakesSurfaceInsideA200(t *testing.T) {
	type data = types.RequestLaunchTemplateData
	type nic = types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest
	for name, tc := range map[string]struct {
		data data
		want string
	}{
		"unknown image":     {data{ImageId: new("ami-1")}, "InvalidAMIID.NotFound"},
		"malformed image":   {data{ImageId: new("latest")}, "InvalidAMIID.Malformed"},
		"unknown profile":   {data{IamInstanceProfile: &types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: new("none")}}, "InvalidParameterValue"},
		"unknown group":     {data{SecurityGroupIds: []string{"sg-1"}}, "InvalidGroup.NotFound"},
		"groups twice":      {data{SecurityGroupIds: []string{"sg-1"}, NetworkInterfaces: []nic{{DeviceIndex: new(int32(0))}}}, "InvalidParameterCombination"},
		"EFA on a plain VM": {data{NetworkInterfaces: []nic{{InterfaceType: new("efa")}}}, "InvalidFleetConfiguration"},
		"unknown placement": {data{Placement: &types.LaunchTemplatePlacementRequest{GroupName: new("none")}}, "InvalidPlacementGroup.Unknown"},
		"disk below its snapshot": {data{BlockDeviceMappings: []types.LaunchTemplateBlockDeviceMappingRequest{
			{DeviceName: new("/dev/xvda"), Ebs: &types.LaunchTemplateEbsBlockDeviceRequest{VolumeSize: new(int32(4))}},
		}}, "InvalidBlockDeviceMapping"},
		"spot tags on demand": {data{TagSpecifications: []types.LaunchTemplateTagSpecificationRequest{
			{ResourceType: types.ResourceTypeSpotInstancesRequest, Tags: []types.Tag{tag("a", "b")}},
		}}, "InvalidParameterValue"},
		"slash in a metadata tag": {data{
			MetadataOptions:   &types.LaunchTemplateInstanceMetadataOptionsRequest{InstanceMetadataTags: "enabled"},
			TagSpecifications: []types.LaunchTemplateTagSpecificationRequest{{ResourceType: types.ResourceTypeInstance, Tags: []types.Tag{tag("a/b", "")}}},
		}, "InvalidParameterValue"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, awssim.Behavior{})
			f.template("wrong", tc.data)
			ids, codes := f.launch(f.fleet("wrong", 1))
			assert.Empty(t, ids)
			assert.Equal(t, []string{"UnfulfillableCapacity", tc.want}, codes)
		})
	}
}

func TestShortagesFillPartly(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange  func(*fixture)
		spot     bool
		launched int
		want     string
	}{
		"sold out":        {func(f *fixture) { f.SellOut(awssim.Shortage{Left: 2}) }, false, 2, "InsufficientInstanceCapacity"},
		"on-demand quota": {func(f *fixture) { f.Limit(awssim.Quota{Group: "Standard", VCPUs: 7}) }, false, 3, "VcpuLimitExceeded"},
		"spot quota":      {func(f *fixture) { f.Limit(awssim.Quota{Group: "Standard", Spot: true, VCPUs: 2}) }, true, 1, "MaxSpotInstanceCountExceeded"},
		"full subnet": {func(f *fixture) {
			f.AddSubnet(awssim.Subnet{ID: *f.in("", zoneA).SubnetId, Zone: zoneA, Free: 4, Tags: map[string]string{awssim.DiscoveryTag: "x"}})
		}, false, 4, "InsufficientFreeAddressesInSubnet"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, awssim.Behavior{})
			tc.arrange(f)
			in := f.fleet("plain", 10)
			if tc.spot {
				spot(in)
			}
			ids, codes := f.launch(in)
			assert.Len(t, ids, tc.launched)
			assert.Equal(t, []string{tc.want}, codes)
		})
	}
}

func TestErrorsAccompanyAFullLaunch(t *testing.T) {
	f := start(t, awssim.Behavior{})
	lift := f.SellOut(awssim.Shortage{Launches: awssim.Launches{Type: "t3.*", Tags: map[string]string{"team": "ml"}}})
	f.SellOut(awssim.Shortage{Launches: awssim.Launches{Tags: map[string]string{"team": "web"}}})
	f.Withdraw("c5.*", zoneA)
	overrides := []override{f.in("m5.xlarge", zoneA), f.in("m5.large", zoneA), f.in("c5.large", zoneA), f.in("t3.medium", zoneB)}

	out, err := f.ec2.CreateFleet(t.Context(), f.fleet("plain", 3, overrides...))

	require.NoError(t, err)
	assert.EqualValues(t, "m5.large", out.Instances[0].InstanceType)
	assert.Len(t, out.Instances[0].InstanceIds, 3)
	require.Len(t, out.Errors, 2)
	assert.Equal(t, zoneB, *out.Errors[0].LaunchTemplateAndOverrides.Overrides.AvailabilityZone)
	assert.Equal(t, "Unsupported", *out.Errors[1].ErrorCode)

	lift()
	f.launch(f.fleet("plain", 1, overrides...))
	assert.Equal(t, "t3.medium", f.Instances()[3].Type)
}

func TestAllocationStrategiesOrderPools(t *testing.T) {
	f := start(t, awssim.Behavior{})
	dear, cheap := f.in("m5.xlarge", zoneA), f.in("m5.large", zoneA)
	dear.Priority, cheap.Priority = new(0.0), new(1.0)
	prioritized := f.fleet("plain", 1, cheap, dear)
	prioritized.OnDemandOptions = &types.OnDemandOptionsRequest{AllocationStrategy: "prioritized"}
	diversified := spot(f.fleet("plain", 2, dear, cheap))
	diversified.SpotOptions = &types.SpotOptionsRequest{AllocationStrategy: "diversified"}
	f.launch(prioritized)
	f.launch(diversified)
	var got []string
	for _, i := range f.Instances() {
		got = append(got, i.Type)
	}
	assert.Equal(t, []string{"m5.xlarge", "m5.large", "m5.xlarge"}, got)

	cheap.MaxPrice = new("0.0001")
	f.Behave(func(b *awssim.Behavior) { b.ErrorsAsCallError = true })
	assert.Equal(t, "SpotMaxPriceTooLow", code(f.ec2.CreateFleet(t.Context(), spot(f.fleet("plain", 1, cheap)))))
}

func TestClientTokens(t *testing.T) {
	f := start(t, awssim.Behavior{TokenLifetime: time.Hour})
	withToken := func(token string, count int32) *ec2.CreateFleetInput {
		in := f.fleet("plain", count)
		in.ClientToken = &token
		return in
	}
	f.Inject(awssim.Fault{Kind: awssim.LostReply, Action: "ec2:CreateFleet", Times: 1})
	assert.Equal(t, "no answer", code(f.ec2.CreateFleet(t.Context(), withToken("a", 2))))
	replayed, _ := f.launch(withToken("a", 2))
	assert.Len(t, replayed, 2)

	f.Behave(func(b *awssim.Behavior) { b.ReplayOmitsResult = true })
	replayed, _ = f.launch(withToken("a", 2))
	assert.Empty(t, replayed)
	assert.Equal(t, 2, f.Launched())

	lift := f.SellOut(awssim.Shortage{})
	f.launch(withToken("b", 1))
	lift()
	assert.Equal(t, "IdempotentParameterMismatch", code(f.ec2.CreateFleet(t.Context(), withToken("b", 2))), "even after launching nothing")

	f.clock.Step(time.Hour)
	f.launch(withToken("a", 2))
	assert.Equal(t, 4, f.Launched())
}

func TestReservations(t *testing.T) {
	f := start(t, awssim.Behavior{ReadLag: time.Second})
	running, _ := f.launch(f.fleet("plain", 1))
	open := f.AddReservation(awssim.Reservation{Type: "m5.large", Zone: zoneA, Count: 1})
	targeted := f.AddReservation(awssim.Reservation{Type: "m5.large", Zone: zoneA, Count: 2, Targeted: true, End: f.clock.Now().Add(time.Hour)})
	reservationOf := func(id string) string { i, _ := f.Instance(id); return i.ReservationID }
	available := func() int32 {
		out, err := f.ec2.DescribeCapacityReservations(t.Context(), &ec2.DescribeCapacityReservationsInput{Filters: filter("instance-match-criteria", "targeted")})
		require.NoError(t, err)
		return *out.CapacityReservations[0].AvailableInstanceCount
	}
	assert.Equal(t, open, reservationOf(running[0]), "an open reservation absorbs a running instance")

	f.SellOut(awssim.Shortage{})
	f.template("reserved", types.RequestLaunchTemplateData{CapacityReservationSpecification: &types.LaunchTemplateCapacityReservationSpecificationRequest{
		CapacityReservationPreference: "capacity-reservations-only", CapacityReservationTarget: &types.CapacityReservationTarget{CapacityReservationId: &targeted},
	}})
	ids, codes := f.launch(f.fleet("reserved", 3))
	require.Len(t, ids, 2)
	assert.Equal(t, []string{"ReservationCapacityExceeded"}, codes)
	assert.EqualValues(t, 2, available(), "the count lags")

	f.clock.Step(time.Hour)
	assert.Zero(t, available())
	assert.Empty(t, reservationOf(ids[0]))
	assert.Equal(t, awssim.Running, f.state(ids[0]))
}

func TestCapacityBlocksEndEarly(t *testing.T) {
	f := start(t, awssim.Behavior{})
	block := f.AddReservation(awssim.Reservation{Type: "m5.large", Zone: zoneA, Count: 1, Block: true, End: f.clock.Now().Add(time.Hour)})
	f.template("block", types.RequestLaunchTemplateData{CapacityReservationSpecification: &types.LaunchTemplateCapacityReservationSpecificationRequest{
		CapacityReservationTarget: &types.CapacityReservationTarget{CapacityReservationId: &block},
	}, InstanceMarketOptions: &types.LaunchTemplateInstanceMarketOptionsRequest{MarketType: "capacity-block"}})
	_, codes := f.launch(f.fleet("block", 1))
	assert.Equal(t, []string{"InvalidParameterValue"}, codes, "an on-demand fleet cannot enter it")
	in := f.fleet("block", 1)
	in.TargetCapacitySpecification.DefaultTargetCapacityType = types.DefaultTargetCapacityTypeCapacityBlock
	ids, _ := f.launch(in)
	f.EndReservationAt(block, f.clock.Now().Add(2*time.Hour))
	f.clock.Step(89 * time.Minute)
	assert.Equal(t, awssim.Running, f.state(ids[0]), "it was extended")
	f.clock.Step(time.Minute)
	assert.Equal(t, awssim.Terminated, f.state(ids[0]))
}

func TestInterruptibleReservationsTakeOnlyReservedCapacity(t *testing.T) {
	f := start(t, awssim.Behavior{})
	lent := f.AddReservation(awssim.Reservation{Type: "m5.large", Zone: zoneA, Count: 1, Interruptible: true})
	f.template("lent", types.RequestLaunchTemplateData{
		CapacityReservationSpecification: &types.LaunchTemplateCapacityReservationSpecificationRequest{
			CapacityReservationTarget: &types.CapacityReservationTarget{CapacityReservationId: &lent},
		},
		InstanceMarketOptions: &types.LaunchTemplateInstanceMarketOptionsRequest{MarketType: "interruptible-capacity-reservation"},
	})
	_, codes := f.launch(f.fleet("lent", 2))
	assert.Equal(t, []string{"InvalidParameterValue"}, codes)

	in := f.fleet("lent", 2)
	in.TargetCapacitySpecification.DefaultTargetCapacityType = types.DefaultTargetCapacityTypeReservedCapacity
	assert.Equal(t, "InvalidParameterCombination", code(f.ec2.CreateFleet(t.Context(), in)))
	in.ReservedCapacityOptions = &types.ReservedCapacityOptionsRequest{ReservationTypes: []types.FleetReservationType{"interruptible-capacity-reservation"}}
	ids, codes := f.launch(in)
	assert.Len(t, ids, 1)
	assert.Equal(t, []string{"ReservationCapacityExceeded"}, codes, "nothing falls back to on-demand")
}

func TestASpreadGroupHoldsSevenInstancesInEachZone(t *testing.T) {
	f := start(t, awssim.Behavior{})
	f.template("spread", types.RequestLaunchTemplateData{Placement: &types.LaunchTemplatePlacementRequest{GroupId: new(f.AddPlacementGroup("apart", "spread"))}})
	ids, codes := f.launch(f.fleet("spread", 20, f.in("m5.large", zoneA), f.in("m5.large", zoneB)))
	assert.Len(t, ids, 14)
	assert.Equal(t, []string{"InsufficientInstanceCapacity", "InsufficientInstanceCapacity"}, codes)
}

func TestAnInstanceCanDieAtOnce(t *testing.T) {
	f := start(t, awssim.Behavior{})
	f.FailAfterLaunch(awssim.BootFailure{Reason: "Client.VolumeLimitExceeded"})
	ids, codes := f.launch(f.fleet("plain", 1))
	assert.Empty(t, codes)
	found, err := f.describe(&ec2.DescribeInstancesInput{InstanceIds: ids})
	require.NoError(t, err)
	assert.Equal(t, "Client.VolumeLimitExceeded", *found[0].StateReason.Code)
	assert.Empty(t, f.Instances())
}

package awssim_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

func TestReadsLagAndTerminatedInstancesLinger(t *testing.T) {
	f := start(t, awssim.Behavior{ReadLag: time.Minute, StopTime: time.Minute})
	ids, _ := f.launch(f.fleet("plain", 1))
	terminate := func() string {
		return code(f.ec2.TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: ids}))
	}
	listed := func() int {
		found, err := f.describe(&ec2.DescribeInstancesInput{Filters: filter("instance-id", ids...)})
		require.NoError(t, err)
		return len(found)
	}
	const notFound = "InvalidInstanceID.NotFound"
	assert.Zero(t, listed())
	assert.Equal(t, notFound, code(f.describe(&ec2.DescribeInstancesInput{InstanceIds: ids})))
	assert.Equal(t, notFound, code(f.ec2.CreateTags(t.Context(), &ec2.CreateTagsInput{Resources: ids, Tags: []types.Tag{tag("a", "b")}})))
	assert.Equal(t, notFound, terminate())

	f.clock.Step(time.Minute)
	assert.Empty(t, terminate())
	assert.Equal(t, awssim.ShuttingDown, f.state(ids[0]))
	f.clock.Step(time.Hour)
	assert.Empty(t, terminate())
	assert.Equal(t, 1, listed())
	f.clock.Step(time.Minute)
	assert.Zero(t, listed())
}

func TestFilters(t *testing.T) {
	f := start(t, awssim.Behavior{})
	ids, _ := f.launch(f.fleet("plain", 3))
	_, err := f.ec2.CreateTags(t.Context(), &ec2.CreateTagsInput{Resources: ids[:1], Tags: []types.Tag{tag("team", "m*"), tag("x", "<&>")}})
	require.NoError(t, err)
	count := func(filters []types.Filter) int {
		found, err := f.describe(&ec2.DescribeInstancesInput{Filters: filters})
		require.NoError(t, err)
		return len(found)
	}
	assert.Equal(t, 3, count(filter("tag:team", "m*")))
	assert.Equal(t, 3, count(filter("tag:team", "none", "??")))
	assert.Equal(t, 1, count(filter("tag:team", `m\*`)))
	assert.Equal(t, 0, count(filter("tag:team", "ML")))
	assert.Equal(t, 1, count(filter("tag:x", "<&>")))
	assert.Equal(t, 0, count(append(filter("tag:team", "ml"), filter("tag-key", "x")...)))
	assert.False(t, f.Calls()[len(f.Calls())-1].Unfiltered)

	assert.Equal(t, 3, count(filter("instance-id")))
	assert.True(t, f.Calls()[len(f.Calls())-1].Unfiltered)
	f.Behave(func(b *awssim.Behavior) { b.ValuelessFilterMatchesNothing = true })
	assert.Equal(t, 0, count(filter("instance-id")))

	assert.Equal(t, "InvalidParameterValue", code(f.describe(&ec2.DescribeInstancesInput{Filters: filter("colour", "red")})))
	assert.Equal(t, "FilterLimitExceeded", code(f.describe(&ec2.DescribeInstancesInput{Filters: filter("instance-id", strings.Fields(strings.Repeat("i ", 201))...)})))
	assert.Equal(t, "InvalidParameterCombination", code(f.describe(&ec2.DescribeInstancesInput{InstanceIds: ids, MaxResults: new(int32(5))})))
	assert.Equal(t, "InvalidParameterValue", code(f.describe(&ec2.DescribeInstancesInput{MaxResults: new(int32(4))})))
}

func TestShortPagesLoseNothing(t *testing.T) {
	f := start(t, awssim.Behavior{ShortPages: true})
	ids, _ := f.launch(f.fleet("plain", 60))
	found, err := f.describe(&ec2.DescribeInstancesInput{MaxResults: new(int32(5))})
	require.NoError(t, err)
	var got []string
	for _, i := range found {
		got = append(got, *i.InstanceId)
	}
	assert.ElementsMatch(t, ids, got)
	assert.Greater(t, f.CallCounts()["ec2:DescribeInstances"], 12)
}

func TestAZoneOutageFailsDescribeCalls(t *testing.T) {
	f := start(t, awssim.Behavior{})
	ids, _ := f.launch(f.fleet("plain", 1))
	lift := f.FailZone(zoneB)
	assert.Equal(t, "Unavailable", code(f.describe(&ec2.DescribeInstancesInput{})))
	assert.Empty(t, code(f.describe(&ec2.DescribeInstancesInput{InstanceIds: ids})))
	lift()
	assert.Empty(t, code(f.describe(&ec2.DescribeInstancesInput{})))
}

func TestTerminationRules(t *testing.T) {
	f := start(t, awssim.Behavior{})
	inA, _ := f.launch(f.fleet("plain", 2))
	inB, _ := f.launch(f.fleet("plain", 1, f.in("m5.large", zoneB)))
	terminate := func(ids ...string) string {
		return code(f.ec2.TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: ids}))
	}
	assert.Equal(t, "InvalidInstanceID.NotFound", terminate(inA[0], "i-0123"))
	assert.Len(t, f.Instances(), 3)

	require.NoError(t, f.EditInstance(inA[0], func(i *awssim.Instance) { i.Protected = true }))
	assert.Equal(t, "OperationNotPermitted", terminate(inA[0], inA[1], inB[0]))
	assert.Equal(t, []awssim.State{awssim.Running, awssim.Running, awssim.Terminated}, []awssim.State{f.state(inA[0]), f.state(inA[1]), f.state(inB[0])})
}

func TestTagRules(t *testing.T) {
	f := start(t, awssim.Behavior{})
	ids, _ := f.launch(f.fleet("plain", 1))
	add := func(tags ...types.Tag) string {
		return code(f.ec2.CreateTags(t.Context(), &ec2.CreateTagsInput{Resources: ids, Tags: tags}))
	}
	var many []types.Tag
	for i := range 49 {
		many = append(many, tag(fmt.Sprint(i), ""))
	}
	assert.Empty(t, add(many...), "AWS's own tags do not count")
	assert.Equal(t, "TagLimitExceeded", add(tag("one more", "")))
	assert.Equal(t, "InvalidParameterValue", add(tag("team", strings.Repeat("x", 257))))

	_, err := f.ec2.DeleteTags(t.Context(), &ec2.DeleteTagsInput{Resources: ids, Tags: []types.Tag{{Key: new("0")}, tag("team", "other")}})
	require.NoError(t, err)
	assert.NotContains(t, f.Tags(ids[0]), "0")
	assert.Contains(t, f.Tags(ids[0]), "team")
}

func TestTemplateRules(t *testing.T) {
	f := start(t, awssim.Behavior{MaxTemplates: 2})
	create := func(name string, userData int) string {
		return code(f.ec2.CreateLaunchTemplate(t.Context(), &ec2.CreateLaunchTemplateInput{
			LaunchTemplateName: &name,
			LaunchTemplateData: &types.RequestLaunchTemplateData{UserData: new(base64.StdEncoding.EncodeToString(make([]byte, userData)))},
		}))
	}
	assert.Equal(t, "InvalidLaunchTemplateName.AlreadyExistsException", create("plain", 1))
	assert.Equal(t, "InvalidLaunchTemplateName.MalformedException", create("a b c", 1))
	assert.Equal(t, "InvalidUserData.Malformed", create("big", 16385))
	assert.Empty(t, create("big", 16384))
	assert.Equal(t, "LaunchTemplateLimitExceeded", create("third", 1))

	assert.Empty(t, code(f.ec2.DeleteLaunchTemplate(t.Context(), &ec2.DeleteLaunchTemplateInput{LaunchTemplateName: new("big")})))
	assert.Equal(t, "InvalidLaunchTemplateName.NotFoundException",
		code(f.ec2.DescribeLaunchTemplates(t.Context(), &ec2.DescribeLaunchTemplatesInput{LaunchTemplateNames: []string{"big"}})))
	id := f.LaunchTemplates()[0].ID
	f.DeleteLaunchTemplate(id)
	assert.Equal(t, "InvalidLaunchTemplateId.NotFound", code(f.ec2.DeleteLaunchTemplate(t.Context(), &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: &id})))
}

func TestTemplateVersionsKeepEveryField(t *testing.T) {
	f := start(t, awssim.Behavior{})
	const document = `{"ImageId": "ami-1", "KeyName": "k", "EbsOptimized": true, "SecurityGroupIds": ["sg-1", "sg-2"], "SecurityGroups": ["web"],
		"IamInstanceProfile": {"Name": "p"}, "Monitoring": {"Enabled": true}, "CpuOptions": {"CoreCount": 2}, "EnclaveOptions": {"Enabled": true},
		"MetadataOptions": {"HttpTokens": "required", "HttpPutResponseHopLimit": 2}, "Placement": {"Tenancy": "dedicated"},
		"BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 50, "KmsKeyId": "key"}}],
		"NetworkInterfaces": [{"Groups": ["sg-3"], "Ipv6AddressCount": 1, "AssociatePublicIpAddress": false}],
		"LicenseSpecifications": [{"LicenseConfigurationArn": "arn"}], "CreditSpecification": {"CpuCredits": "standard"},
		"TagSpecifications": [{"ResourceType": "instance", "Tags": [{"Key": "a", "Value": ""}]}]}`
	var sent types.RequestLaunchTemplateData
	var want types.ResponseLaunchTemplateData
	require.NoError(t, json.Unmarshal([]byte(document), &sent))
	require.NoError(t, json.Unmarshal([]byte(document), &want))
	f.template("mine", sent)
	name := new("mine")
	_, err := f.ec2.CreateLaunchTemplateVersion(t.Context(), &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateName: name, SourceVersion: new("1"), LaunchTemplateData: &types.RequestLaunchTemplateData{ImageId: new("ami-2")},
	})
	require.NoError(t, err)
	read := func(version string) types.ResponseLaunchTemplateData {
		out, err := f.ec2.DescribeLaunchTemplateVersions(t.Context(), &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateName: name, Versions: []string{version}})
		require.NoError(t, err)
		return *out.LaunchTemplateVersions[0].LaunchTemplateData
	}
	assert.Equal(t, want, read("$Default"))
	want.ImageId = new("ami-2")
	assert.Equal(t, want, read("$Latest"))

	assert.Empty(t, code(f.ec2.ModifyLaunchTemplate(t.Context(), &ec2.ModifyLaunchTemplateInput{LaunchTemplateName: name, DefaultVersion: new("2")})))
	assert.Equal(t, want, read("$Default"))
}

func TestImageSearch(t *testing.T) {
	f := start(t, awssim.Behavior{})
	f.AddImage(awssim.Image{Name: "amazon-eks-node-al2023-x86_64-standard-1.37-v20990101", Owner: "999999999999"})
	search := func(in ec2.DescribeImagesInput) int {
		in.Filters = filter("name", "amazon-eks-node-al2023-x86_64-standard-1.37-*")
		out, err := f.ec2.DescribeImages(t.Context(), &in)
		require.NoError(t, err)
		return len(out.Images)
	}
	assert.Equal(t, 3, search(ec2.DescribeImagesInput{}), "with the look-alike")
	assert.Equal(t, 2, search(ec2.DescribeImagesInput{Owners: []string{"amazon"}}))
	assert.Equal(t, 3, search(ec2.DescribeImagesInput{Owners: []string{"amazon"}, IncludeDeprecated: new(true)}))
}

func TestNetwork(t *testing.T) {
	f := start(t, awssim.Behavior{})
	f.launch(f.fleet("plain", 2))
	discovered := filter("tag:"+awssim.DiscoveryTag, awssim.ClusterName)
	subnets, err := f.ec2.DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{Filters: discovered})
	require.NoError(t, err)
	free := map[string]int32{}
	for _, s := range subnets.Subnets {
		free[*s.AvailabilityZone] = *s.AvailableIpAddressCount
	}
	assert.Equal(t, map[string]int32{zoneA: 4089, zoneB: 4091, "us-east-1c": 4091}, free)

	groups, err := f.ec2.DescribeSecurityGroups(t.Context(), &ec2.DescribeSecurityGroupsInput{Filters: discovered})
	require.NoError(t, err)
	assert.Len(t, groups.SecurityGroups, 1)

	f.Withdraw("m5.*", zoneA)
	offerings, err := f.ec2.DescribeInstanceTypeOfferings(t.Context(), &ec2.DescribeInstanceTypeOfferingsInput{
		LocationType: "availability-zone", Filters: filter("instance-type", "m5.large"),
	})
	require.NoError(t, err)
	require.Len(t, offerings.InstanceTypeOfferings, 2)
	assert.Equal(t, zoneB, *offerings.InstanceTypeOfferings[0].Location)
}

func TestThrottling(t *testing.T) {
	f := start(t, awssim.Behavior{Throttle: 1, FleetDrainsInstanceBucket: true})
	f.SellOut(awssim.Shortage{})
	untilThrottled := func(count int32) (calls int) {
		for code(f.ec2.CreateFleet(t.Context(), f.fleet("plain", count))) != "RequestLimitExceeded" {
			calls++
		}
		return calls
	}
	assert.Equal(t, 50, untilThrottled(1))
	f.clock.Step(time.Second)
	assert.Equal(t, 5, untilThrottled(1))
	f.clock.Step(time.Hour)
	assert.Equal(t, 2, untilThrottled(500))
	assert.Empty(t, code(f.describe(&ec2.DescribeInstancesInput{})), "each action has its own bucket")
}

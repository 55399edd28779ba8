package moto

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/discovery"
	"github.com/tenon-sh/tenon/internal/aws/events"
	"github.com/tenon-sh/tenon/internal/aws/fleet"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/aws/profiles"
	"github.com/tenon-sh/tenon/internal/aws/shapes"
	"github.com/tenon-sh/tenon/internal/aws/templates"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/catalog/builtin"
	"github.com/tenon-sh/tenon/internal/core/resolve"
)

const zone = "us-east-1a"

type account struct {
	*aws.Clients
	identity aws.Identity
}

func TestAgainstMoto(t *testing.T) {
	a := account{aws.NewClients(startMoto(t)), aws.Identity{
		Name: "moto", Endpoint: "https://cluster.invalid", UID: "uid-1", Account: "123456789012", Region: "us-east-1",
	}}
	t.Run("the built-in shapes are what the generator would write", a.testShapes)
	t.Run("launch, describe, tag and terminate", a.testInstances)
	t.Run("instance profiles", a.testProfiles)
	t.Run("interruption queue", a.testQueue)
}

func (a account) testShapes(t *testing.T) {
	described, err := shapes.Describe(t.Context(), a.EC2)
	require.NoError(t, err)
	assert.Empty(t, cmp.Diff(builtin.Shapes(), described))
}

// revision resolves a class against a network and an image that it makes.
func (a account) revision(t *testing.T) *v1.NodePoolRevision {
	ctx, tags := t.Context(), map[string]string{"karpenter.sh/discovery": "moto"}
	tagged := func(kind ec2types.ResourceType) []ec2types.TagSpecification {
		return []ec2types.TagSpecification{{ResourceType: kind, Tags: aws.EC2Tags(tags)}}
	}
	vpc, err := a.EC2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})
	require.NoError(t, err)
	subnet, err := a.EC2.CreateSubnet(ctx, &ec2.CreateSubnetInput{
		VpcId: vpc.Vpc.VpcId, CidrBlock: new("10.0.0.0/24"), AvailabilityZone: new(zone), TagSpecifications: tagged("subnet"),
	})
	require.NoError(t, err)
	group, err := a.EC2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		VpcId: vpc.Vpc.VpcId, GroupName: new("nodes"), Description: new("nodes"), TagSpecifications: tagged("security-group"),
	})
	require.NoError(t, err)
	images, err := a.EC2.DescribeImages(ctx, &ec2.DescribeImagesInput{
		Owners: []string{"amazon"}, Filters: []ec2types.Filter{aws.Filter("architecture", "x86_64"), {Name: new("name"), Values: []string{"al2023-*"}}},
	})
	require.NoError(t, err)
	require.NotEmpty(t, images.Images)

	class := &v1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}, Spec: v1.EC2NodeClassSpec{
		Role: "node", AMIFamily: v1.FamilyAL2023, AMISelectorTerms: []v1.AMISelectorTerm{{ID: *images.Images[0].ImageId}},
		SubnetSelectorTerms: []v1.SubnetSelectorTerm{{Tags: tags}}, SecurityGroupSelectorTerms: []v1.SecurityGroupSelectorTerm{{Tags: tags}},
	}}
	// Moto's EKS describes no usable cluster.
	var settings v1.ClusterSettingsSpec
	settings.Cluster = v1.ClusterOverrides{Endpoint: a.identity.Endpoint, CertificateAuthority: "Y2E=", ServiceCIDR: "10.100.0.0/16", KubernetesVersion: "1.37"}
	resolved, _, err := discovery.New(a.Clients, a.identity, clock.RealClock{}).Class(ctx, class, &settings, discovery.Options{})
	require.NoError(t, err)
	require.Len(t, resolved.Subnets, 1)
	require.Equal(t, *subnet.Subnet.SubnetId, resolved.Subnets[0].ID)
	require.Equal(t, []string{*group.GroupId}, resolved.SecurityGroupIDs)
	class.Status.Resolved = &resolved
	pool := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	return &v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: "default-1"}, Spec: resolve.Revision(pool, class)}
}

func (a account) testInstances(t *testing.T) {
	ctx, rev := t.Context(), a.revision(t)
	shape, _ := builtin.Shape("m5.large")
	launchTemplates, service := templates.New(a.Clients, a.identity), instances.New(a.Clients, a.identity)
	template, err := launchTemplates.Ensure(ctx, rev, templates.Variant{Type: &catalog.InstanceType{Shape: &shape}})
	require.NoError(t, err)
	option := fleet.Option{Template: template, Type: shape.Name, Zone: zone, SubnetID: rev.Spec.Resolved.Subnets[0].ID, ImageID: rev.Spec.Resolved.AMIs[0].ID}
	launch := func(owner aws.Identity, capacityType string) []instances.Instance {
		tags := owner.Tags()
		tags[v1.TagLaunch], tags["old"] = capacityType, "yes"
		result, err := fleet.Launcher{EC2: a.EC2}.Launch(ctx, fleet.Request{Token: owner.UID + capacityType, Count: 2, CapacityType: capacityType, Tags: tags, Options: []fleet.Option{option}})
		require.NoError(t, err)
		require.Empty(t, result.Errors)
		require.Len(t, result.Instances, 2)
		return result.Instances
	}
	rebuilt := a.identity
	rebuilt.UID = "uid-2"
	launch(rebuilt, v1.CapacityOnDemand)

	var ids []string
	for _, capacityType := range []string{v1.CapacityOnDemand, v1.CapacitySpot} {
		launched := launch(a.identity, capacityType)
		found, err := service.OfLaunch(ctx, capacityType)
		require.NoError(t, err)
		require.Len(t, found, 2)
		got := found[0]
		assert.Equal(t, []string{option.Type, zone, option.SubnetID, option.ImageID, capacityType}, []string{got.Type, got.Zone, got.SubnetID, got.ImageID, got.CapacityType})
		ids = append(ids, launched[0].ID, launched[1].ID)
	}
	attribute, err := a.EC2.DescribeInstanceAttribute(ctx, &ec2.DescribeInstanceAttributeInput{InstanceId: &ids[0], Attribute: "userData"})
	require.NoError(t, err)
	userData, err := base64.StdEncoding.DecodeString(*attribute.UserData.Value)
	require.NoError(t, err)
	assert.Contains(t, string(userData), a.identity.Endpoint)

	require.NoError(t, service.Tag(ctx, ids, map[string]string{"team": "a&b <c>"}, []string{"old"}))
	byID, err := service.Get(ctx, append(ids, "i-0123456789abcdef0")...)
	require.NoError(t, err)
	require.Len(t, byID, 4)
	assert.Equal(t, "a&b <c>", byID[ids[3]].Tags["team"])
	assert.NotContains(t, byID[ids[3]].Tags, "old")

	failed := service.TerminateAll(ctx, append(ids, "i-0123456789abcdef0"))
	require.Len(t, failed, 1)
	require.ErrorIs(t, failed["i-0123456789abcdef0"], instances.ErrNotFound)
	left, err := service.List(ctx)
	require.NoError(t, err)
	assert.Empty(t, left)
	left, err = instances.New(a.Clients, rebuilt).List(ctx)
	require.NoError(t, err)
	assert.Len(t, left, 2, "the other cluster's instances")

	require.NoError(t, launchTemplates.DeletePool(ctx, "default"))
	result, err := fleet.Launcher{EC2: a.EC2}.Launch(ctx, fleet.Request{Token: "late", Count: 1, Tags: a.identity.Tags(), Options: []fleet.Option{option}})
	require.NoError(t, err)
	require.True(t, result.Refused)
	assert.Equal(t, fleet.TemplateMissing, result.Errors[0].Kind())
}

func (a account) testProfiles(t *testing.T) {
	ctx, service := t.Context(), profiles.New(a.Clients, a.identity)
	_, err := a.IAM.CreateRole(ctx, &iam.CreateRoleInput{RoleName: new("node"), AssumeRolePolicyDocument: new("{}")})
	require.NoError(t, err)
	_, err = a.IAM.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: new("theirs")})
	require.NoError(t, err)

	require.NoError(t, service.Ensure(ctx, "default", "node"))
	require.NoError(t, service.Ensure(ctx, "default", "node"))
	require.NoError(t, service.Check(ctx, profiles.Name(a.identity, "default", "node")))
	require.ErrorContains(t, service.Ensure(ctx, "default", "missing"), "no IAM role missing")

	require.NoError(t, service.Prune(ctx, func(string, string) bool { return false }))
	left, err := a.IAM.ListInstanceProfiles(ctx, nil)
	require.NoError(t, err)
	require.Len(t, left.InstanceProfiles, 1)
	assert.Equal(t, "theirs", *left.InstanceProfiles[0].InstanceProfileName)
}

func (a account) testQueue(t *testing.T) {
	ctx := t.Context()
	_, err := events.Open(ctx, a.SQS, "events")
	require.ErrorIs(t, err, events.ErrNoQueue)
	created, err := a.SQS.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: new("events")})
	require.NoError(t, err)
	const id = "i-0123456789abcdef0"
	body := fmt.Sprintf(`{"version": "0", "source": "aws.ec2", "detail-type": "EC2 Spot Instance Interruption Warning",
		"time": "2026-12-01T12:00:00Z", "detail": {"instance-id": %q, "instance-action": "terminate"}}`, id)
	_, err = a.SQS.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: created.QueueUrl, MessageBody: &body})
	require.NoError(t, err)

	queue, err := events.Open(ctx, a.SQS, "events")
	require.NoError(t, err)
	messages, err := queue.Receive(ctx)
	require.NoError(t, err)
	require.Len(t, messages, 1)
	notices, err := events.Parse(messages[0].Body)
	require.NoError(t, err)
	require.Len(t, notices, 1)
	assert.Equal(t, id, notices[0].InstanceID)

	require.NoError(t, queue.Delete(ctx, messages[0]))
	const inFlight = "ApproximateNumberOfMessagesNotVisible"
	attributes, err := a.SQS.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: created.QueueUrl, AttributeNames: []sqstypes.QueueAttributeName{inFlight}})
	require.NoError(t, err)
	assert.Equal(t, "0", attributes.Attributes[inFlight])
}

package policy_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/fleet"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim/awssimtest"
)

func TestThePolicyKeepsTheControllerToItsOwnCluster(t *testing.T) {
	account, ctx := awssimtest.StartUnrestricted(t, awssim.Config{Behavior: awssim.Behavior{NoSpotRole: true}}), t.Context()
	scope := example()
	scope.NodeRoles = []string{awssim.NodeRole}
	require.NoError(t, account.EnforcePolicy([]byte(document(t, scope))))
	account.AddRole("administrator", false)
	controller, admin := aws.NewClients(account.Config), aws.NewClients(account.Admin)
	image, subnet := account.AddImage(awssim.Image{}), account.Subnets()[0]

	owner := func(cluster string) map[string]string { return map[string]string{v1.TagCluster: cluster} }
	refused := func(_ any, err error) string {
		action, denied := aws.Denied(err)
		if !denied {
			require.NoError(t, err)
		}
		return action
	}
	template := func(c *aws.Clients, cluster string) string {
		return refused(c.EC2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
			LaunchTemplateName: &cluster,
			LaunchTemplateData: &ec2types.RequestLaunchTemplateData{
				IamInstanceProfile: &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: new(awssim.NodeProfile)},
			},
			TagSpecifications: []ec2types.TagSpecification{{ResourceType: "launch-template", Tags: aws.EC2Tags(owner(cluster))}},
		}))
	}
	launch := func(c *aws.Clients, from, cluster string) (ids []string) {
		result, err := fleet.Launcher{EC2: c.EC2}.Launch(ctx, fleet.Request{
			Token: from + cluster + string(rune('a'+account.Launched())), Count: 1, CapacityType: v1.CapacitySpot, Tags: owner(cluster),
			Options: []fleet.Option{{Template: from, Type: "m5.large", Zone: subnet.Zone, SubnetID: subnet.ID, ImageID: image.ID}},
		})
		require.NoError(t, err)
		for _, i := range result.Instances {
			ids = append(ids, i.ID)
		}
		return ids
	}
	retag := func(ids []string, tags map[string]string) string {
		return refused(controller.EC2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: aws.EC2Tags(tags)}))
	}

	require.Empty(t, template(controller, "prod"))
	assert.Equal(t, "ec2:CreateLaunchTemplate", template(controller, "staging"))
	require.Empty(t, template(admin, "staging"))

	ours, theirs := launch(controller, "prod", "prod"), launch(admin, "staging", "staging")
	require.Len(t, ours, 1)
	require.Len(t, theirs, 1)
	assert.Empty(t, launch(controller, "staging", "prod"), "from another cluster's template")
	assert.Empty(t, launch(controller, "prod", "staging"), "with another cluster's tag")

	assert.Empty(t, retag(ours, map[string]string{"team": "ml"}))
	assert.Equal(t, "ec2:CreateTags", retag(theirs, owner("prod")), "taking an instance over")
	assert.Equal(t, "ec2:CreateTags", retag(ours, owner("staging")), "giving one away")
	assert.Equal(t, "ec2:TerminateInstances", refused(controller.EC2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: theirs})))
	assert.Empty(t, refused(controller.EC2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: ours})))
	assert.Equal(t, "ec2:DeleteLaunchTemplate", refused(controller.EC2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateName: new("staging")})))

	tags := []iamtypes.Tag{{Key: new(v1.TagCluster), Value: new("prod")}}
	assert.Empty(t, refused(controller.IAM.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: new("ours"), Tags: tags})))
	assert.Equal(t, "iam:PassRole", refused(controller.IAM.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{
		InstanceProfileName: new("ours"), RoleName: new("administrator"),
	})))
	assert.Equal(t, "iam:TagInstanceProfile", refused(controller.IAM.TagInstanceProfile(ctx, &iam.TagInstanceProfileInput{
		InstanceProfileName: new(awssim.NodeProfile), Tags: tags,
	})))
	assert.Equal(t, "iam:DeleteInstanceProfile", refused(controller.IAM.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: new(awssim.NodeProfile)})))
}

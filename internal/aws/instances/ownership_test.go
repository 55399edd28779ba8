package instances_test

import (
	"maps"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/fleet"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim/awssimtest"
)

// launch returns the ID of a new instance with the tags.
func launch(t *testing.T, account *awssimtest.Account, name string, tags map[string]string) string {
	t.Helper()
	admin, subnet := aws.NewClients(account.Admin).EC2, account.Subnets()[0]
	_, err := admin.CreateLaunchTemplate(t.Context(), &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &name, LaunchTemplateData: &ec2types.RequestLaunchTemplateData{ImageId: new(account.AddImage(awssim.Image{}).ID)},
	})
	require.NoError(t, err)
	result, err := fleet.Launcher{EC2: admin}.Launch(t.Context(), fleet.Request{
		Token: name, Count: 1, CapacityType: v1.CapacityOnDemand, Tags: tags,
		Options: []fleet.Option{{Template: name, Type: "m5.large", Zone: subnet.Zone, SubnetID: subnet.ID, ImageID: account.AddImage(awssim.Image{}).ID}},
	})
	require.NoError(t, err)
	require.Len(t, result.Instances, 1, "%v", result.Errors)
	return result.Instances[0].ID
}

func TestOnlyAnInstanceThatIsTaggedForTheClusterIsTaggedOrTerminated(t *testing.T) {
	account, ctx := awssimtest.Start(t, awssim.Config{}), t.Context()
	ours := aws.Identity{Name: awssim.ClusterName, Endpoint: "https://ours.invalid", UID: "ours"}
	rebuilt, copied := ours, ours
	rebuilt.UID, copied.Endpoint = "rebuilt", "https://copy.invalid"
	// IAM would let the controller end each of these.
	nameOnly := map[string]string{v1.TagCluster: ours.Name}
	owned := launch(t, account, "owned", ours.Tags())
	refusals := map[string]error{
		launch(t, account, "rebuilt", rebuilt.Tags()): instances.ErrNotOwned,
		launch(t, account, "copied", copied.Tags()):   instances.ErrNotOwned,
		launch(t, account, "tags-lagging", nameOnly):  instances.ErrNotFound,
		"i-0000000000000dead":                         instances.ErrNotFound,
	}
	service, ids := instances.New(aws.NewClients(account.Config), ours), []string{owned}
	for id, want := range refusals {
		ids = append(ids, id)
		require.ErrorIs(t, service.Tag(ctx, []string{id}, map[string]string{"team": "a"}, nil), want)
		assert.NotContains(t, account.Tags(id), "team")
	}

	lift := account.Inject(awssim.Fault{Kind: awssim.Denied, Action: "ec2:DescribeInstances"})
	assert.Len(t, service.TerminateAll(ctx, ids), len(ids), "nothing ends unread")
	lift()

	before := maps.Clone(account.CallCounts())
	failed := service.TerminateAll(ctx, ids)
	require.Len(t, failed, len(refusals))
	for id, want := range refusals {
		assert.ErrorIs(t, failed[id], want)
	}
	for _, instance := range account.AllInstances() {
		assert.Equal(t, instance.ID != owned, instance.Alive(), instance.ID)
	}
	for _, action := range []string{"ec2:DescribeInstances", "ec2:TerminateInstances"} {
		assert.Equal(t, before[action]+1, account.CallCounts()[action], action)
	}
}

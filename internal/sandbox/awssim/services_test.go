package awssim_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim/awssimtest"
)

func TestProfileLifeAndPropagation(t *testing.T) {
	f := start(t, awssim.Behavior{ProfileLag: 30 * time.Second})
	f.AddRole("stranger", false)
	client, ctx, name, role := iam.NewFromConfig(f.Config), t.Context(), new("nodes"), new("stranger")
	create := &iam.CreateInstanceProfileInput{InstanceProfileName: name, Path: new("/team/"), Tags: []iamtypes.Tag{{Key: new("a"), Value: new("b")}}}
	add := &iam.AddRoleToInstanceProfileInput{InstanceProfileName: name, RoleName: role}
	remove := &iam.DeleteInstanceProfileInput{InstanceProfileName: name}
	assert.Equal(t, []string{"NoSuchEntity", "", "EntityAlreadyExists", "", "LimitExceeded", "DeleteConflict"}, []string{
		code(client.AddRoleToInstanceProfile(ctx, add)),
		code(client.CreateInstanceProfile(ctx, create)), code(client.CreateInstanceProfile(ctx, create)),
		code(client.AddRoleToInstanceProfile(ctx, add)), code(client.AddRoleToInstanceProfile(ctx, add)),
		code(client.DeleteInstanceProfile(ctx, remove)),
	})
	got, err := client.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: name})
	require.NoError(t, err)
	assert.Equal(t, create.Tags, got.InstanceProfile.Tags)
	listed, err := client.ListInstanceProfiles(ctx, &iam.ListInstanceProfilesInput{PathPrefix: new("/team")})
	require.NoError(t, err)
	require.Len(t, listed.InstanceProfiles, 1)
	assert.Equal(t, role, listed.InstanceProfiles[0].Roles[0].RoleName)
	assert.Empty(t, listed.InstanceProfiles[0].Tags)

	f.template("profiled", types.RequestLaunchTemplateData{IamInstanceProfile: &types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: name}})
	_, codes := f.launch(f.fleet("profiled", 1))
	assert.Contains(t, codes, "InvalidParameterValue")
	f.clock.Step(30 * time.Second)
	f.launch(f.fleet("profiled", 1))
	assert.False(t, f.Instances()[0].MayJoin)

	assert.Empty(t, code(client.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: name, RoleName: role})))
	assert.Empty(t, code(client.DeleteInstanceProfile(ctx, remove)))
	assert.Empty(t, f.InstanceProfiles())
}

func TestImageParameters(t *testing.T) {
	f := start(t, awssim.Behavior{})
	resolve := func(path string) string {
		out, err := ssm.NewFromConfig(f.Config).GetParameter(t.Context(), &ssm.GetParameterInput{Name: new("/aws/service/" + path + "/image_id")})
		if err != nil {
			return code(out, err)
		}
		images, err := f.ec2.DescribeImages(t.Context(), &ec2.DescribeImagesInput{ImageIds: []string{*out.Parameter.Value}})
		require.NoError(t, err)
		return *images.Images[0].Name
	}
	const latest = "eks/optimized-ami/1.37/amazon-linux-2023/arm64/nvidia/recommended"
	for path, want := range map[string]string{
		latest: "amazon-eks-node-al2023-arm64-nvidia-1.37-v20261101",
		"eks/optimized-ami/1.33/amazon-linux-2023/x86_64/neuron/amazon-eks-node-al2023-x86_64-neuron-1.33-v20260901": "neuron-1.33-v20260901",
		"eks/optimized-ami/1.32/amazon-linux-2-gpu/recommended":                                                      "amazon-eks-gpu-node-1.32-v20261101",
		"eks/optimized-ami/1.33/amazon-linux-2/recommended":                                                          "ParameterNotFound",
		"bottlerocket/aws-k8s-1.38-fips/arm64/latest":                                                                "bottlerocket-aws-k8s-1.38-fips-aarch64-v1.52.0-",
		"bottlerocket/aws-k8s-1.38/x86_64/1.51.0":                                                                    "ParameterNotFound",
		"ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.37":                                     "EKS_Optimized-1.37-2026.11.01",
	} {
		assert.Contains(t, resolve(path), want, path)
	}
	assert.Equal(t, "v20261201", f.PublishImage(awssim.ImageFault{}).Version)
	assert.Equal(t, "v20261202", f.PublishImage(awssim.ImageFault{NeverJoins: true}).Version)
	assert.Contains(t, resolve(latest), "v20261202")
}

func TestParseImageFault(t *testing.T) {
	fault, err := awssim.ParseImageFault("fails-after=30s")
	require.NoError(t, err)
	assert.Equal(t, awssim.ImageFault{FailsAfter: 30 * time.Second}, fault)
	for _, bad := range []string{"fails-after", "fails-after=-1s", "explodes"} {
		_, err := awssim.ParseImageFault(bad)
		assert.ErrorContains(t, err, "use never-joins")
	}
}

func TestClusterAndAccounts(t *testing.T) {
	f := start(t, awssim.Behavior{})
	require.NoError(t, f.SetVersion("1.38"))
	out, err := eks.NewFromConfig(f.Config).DescribeCluster(t.Context(), &eks.DescribeClusterInput{Name: new(awssim.ClusterName)})
	require.NoError(t, err)
	assert.Equal(t, []string{"1.38", "10.100.0.0/16"}, []string{*out.Cluster.Version, *out.Cluster.KubernetesNetworkConfig.ServiceIpv4Cidr})
	assert.Equal(t, "ResourceNotFoundException", code(eks.NewFromConfig(f.Config).DescribeCluster(t.Context(), &eks.DescribeClusterInput{Name: new("prod")})))

	ids, _ := f.launch(f.fleet("plain", 1))
	other := awssimtest.Config(*f.Config.BaseEndpoint, awssim.OtherAccessKey)
	caller, err := sts.NewFromConfig(other).GetCallerIdentity(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, awssim.OtherAccount, *caller.Account)
	assert.Equal(t, "InvalidInstanceID.NotFound", code(ec2.NewFromConfig(other).DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{InstanceIds: ids})))
}

func (f *fixture) receive(wait int32) []sqstypes.Message {
	out, err := sqs.NewFromConfig(f.Config).ReceiveMessage(f.t.Context(), &sqs.ReceiveMessageInput{
		QueueUrl: new("https://sqs/1/" + awssim.Queue), MaxNumberOfMessages: 10, WaitTimeSeconds: wait,
	})
	require.NoError(f.t, err)
	return out.Messages
}

func TestEvents(t *testing.T) {
	f := start(t, awssim.Behavior{})
	ids, _ := f.launch(spot(f.fleet("plain", 2)))
	require.Len(t, f.receive(0), 4, "pending and running")
	require.NoError(t, f.RecommendRebalance(ids[0]))
	require.NoError(t, f.Reclaim(ids[0], 10*time.Second))
	f.ScheduleRetirement(f.clock.Now().Add(20*time.Second), ids[1])
	f.clock.Step(20 * time.Second)

	var got []string
	for _, m := range f.receive(0) {
		var event struct {
			Kind   string `json:"detail-type"`
			Detail struct{ State, StartTime string }
		}
		require.NoError(t, json.Unmarshal([]byte(*m.Body), &event))
		got = append(got, event.Kind+"|"+event.Detail.State+event.Detail.StartTime)
	}
	const change = "EC2 Instance State-change Notification|"
	assert.Equal(t, []string{
		"EC2 Instance Rebalance Recommendation|", "EC2 Spot Instance Interruption Warning|", "AWS Health Event|Tue, 01 Dec 2026 12:00:20 GMT",
		change + "shutting-down", change + "terminated", change + "stopping", change + "stopped",
	}, got)
}

func TestQueueRules(t *testing.T) {
	f := start(t, awssim.Behavior{})
	client := sqs.NewFromConfig(f.Config)
	_, err := client.GetQueueUrl(t.Context(), &sqs.GetQueueUrlInput{QueueName: new("none")})
	var missing *sqstypes.QueueDoesNotExist
	require.ErrorAs(t, err, &missing)
	assert.Equal(t, "AWS.SimpleQueueService.NonExistentQueue", missing.ErrorCode())
	queue, err := client.GetQueueUrl(t.Context(), &sqs.GetQueueUrlInput{QueueName: new(awssim.Queue)})
	require.NoError(t, err)

	time.AfterFunc(20*time.Millisecond, func() { f.SendMessage("late") })
	first := f.receive(20)
	require.Len(t, first, 1)
	assert.Empty(t, f.receive(0))
	f.clock.Step(30 * time.Second)
	second := f.receive(0)
	for handle, left := range []sqstypes.Message{first[0], second[0]} {
		assert.Empty(t, code(client.DeleteMessage(t.Context(), &sqs.DeleteMessageInput{QueueUrl: queue.QueueUrl, ReceiptHandle: left.ReceiptHandle})))
		assert.Len(t, f.Messages(), 1-handle, "only the newest handle deletes")
	}

	f.Behave(func(b *awssim.Behavior) { b.DuplicateEvents = true })
	f.SendMessage("twice")
	assert.Len(t, f.receive(0), 2)
}

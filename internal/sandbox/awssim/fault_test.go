package awssim_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

func TestFaultKinds(t *testing.T) {
	for kind, want := range map[awssim.FaultKind]string{
		awssim.ServerError: "InternalError", awssim.Throttled: "RequestLimitExceeded", awssim.Denied: "UnauthorizedOperation", awssim.Rejected: "InvalidRequest",
	} {
		t.Run(string(kind), func(t *testing.T) {
			f := start(t, awssim.Behavior{})
			f.Inject(awssim.Fault{Kind: kind, Mentions: "another team"})
			f.Inject(awssim.Fault{Kind: kind, Action: "ec2:Create*", Mentions: "m5.large", Times: 1})
			assert.Equal(t, want, code(f.ec2.CreateFleet(t.Context(), f.fleet("plain", 1))))
			f.launch(f.fleet("plain", 1))
			assert.Equal(t, 1, f.Launched())
			assert.Equal(t, map[string]int{"ec2:CreateFleet": 2}, f.CallCounts())
			assert.True(t, f.Calls()[0].Faulted)
		})
	}
}

func TestASeedRepeatsItsFaults(t *testing.T) {
	var runs [2][]string
	t.Cleanup(func() {
		assert.Equal(t, runs[0], runs[1])
		assert.Contains(t, runs[0], "")
		assert.Contains(t, runs[0], "InternalError")
	})
	for i := range runs {
		t.Run("run", func(t *testing.T) {
			f := start(t, awssim.Behavior{})
			f.Inject(awssim.Fault{Kind: awssim.ServerError, Rate: 0.5})
			for range 20 {
				runs[i] = append(runs[i], code(f.ec2.DescribeAvailabilityZones(t.Context(), nil)))
			}
		})
	}
}

func TestPolicyEnforcement(t *testing.T) {
	f := start(t, awssim.Behavior{NoSpotRole: true})
	require.NoError(t, f.EnforcePolicy([]byte(`{"Statement": [
		{"Effect": "Allow", "Action": ["ec2:CreateFleet", "ec2:RunInstances"], "Resource": "*"},
		{"Effect": "Allow", "Action": "ec2:CreateTags", "Resource": "*", "Condition": {"StringEquals": {"aws:RequestTag/team": "ml"}}},
		{"Effect": "Allow", "Action": "ec2:Terminate*", "Resource": "arn:aws:ec2:*:instance/*", "Condition": {"StringLike": {"aws:ResourceTag/team": "m*"}}},
		{"Effect": "Deny", "Action": "*", "Resource": "*", "Condition": {"Null": {"aws:ResourceTag/keep": "false"}}}]}`)))
	ids, _ := f.launch(f.fleet("plain", 3))
	require.NoError(t, f.EditInstance(ids[1], func(i *awssim.Instance) { i.Tags["team"] = "web" }))
	require.NoError(t, f.EditInstance(ids[2], func(i *awssim.Instance) { i.Tags["keep"] = "" }))
	for i, want := range []string{"", "UnauthorizedOperation", "UnauthorizedOperation"} {
		assert.Equal(t, want, code(f.ec2.TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: ids[i : i+1]})))
	}
	assert.Equal(t, "UnauthorizedOperation", code(f.ec2.DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{DryRun: new(true)})))
	assert.Empty(t, code(ec2.NewFromConfig(f.Admin).DescribeSubnets(t.Context(), nil)))

	_, codes := f.launch(spot(f.fleet("plain", 1)))
	assert.Contains(t, codes, "AuthFailure.ServiceLinkedRoleCreationNotPermitted")
	f.template("profiled", types.RequestLaunchTemplateData{IamInstanceProfile: &types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: new(awssim.NodeProfile)}})
	_, codes = f.launch(f.fleet("profiled", 1))
	assert.Contains(t, codes, "UnauthorizedOperation")

	violations := f.PolicyViolations()
	require.Len(t, violations, 4)
	assert.Equal(t, "iam:PassRole on arn:aws:iam::111122223333:role/sandbox-node", violations[3].Violation)

	assert.ErrorContains(t, f.EnforcePolicy([]byte(`{"Statement": [{"NotAction": "*"}]}`)), "NotAction")
	assert.ErrorContains(t, f.EnforcePolicy([]byte(`{"Statement": [{"Condition": {"IpAddress": {}}}]}`)), "IpAddress")
}

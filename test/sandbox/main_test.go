// Package sandbox_test tests the sandbox itself, with no controller in it.
package sandbox_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/controlplane"
	"github.com/tenon-sh/tenon/test/harness"
)

var suite = harness.Shared(harness.Options{})

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

// launch describes instances. Its zero value is one m5.large that joins as a node of the test.
type launch struct {
	count        int32
	instanceType string
	image        awssim.Image
	tags         map[string]string
	noProfile    bool
	editUserData *strings.Replacer
}

func (l launch) userData(h *harness.Test) string {
	text := fmt.Sprintf(`apiVersion: node.eks.aws/v1alpha1
kind: NodeConfig
spec:
  cluster: {name: sandbox, apiServerEndpoint: %q, certificateAuthority: %s, cidr: %s}
  kubelet:
    flags: ["--node-labels=%s=%s"]
`, h.ControlPlane.Endpoint, base64.StdEncoding.EncodeToString(h.ControlPlane.CA), controlplane.ServiceCIDR, harness.TestLabel, h.Name)
	if l.editUserData != nil {
		text = l.editUserData.Replace(text)
	}
	return base64.StdEncoding.EncodeToString([]byte(text))
}

func (l launch) start(h *harness.Test) []string {
	h.T.Helper()
	client, image := ec2.NewFromConfig(h.AWSConfigAs(awssim.AdminAccessKey)), h.AWS.AddImage(l.image)
	data := &ec2types.RequestLaunchTemplateData{ImageId: &image.ID, UserData: new(l.userData(h)), InstanceType: "m5.large"}
	if l.instanceType != "" {
		data.InstanceType = ec2types.InstanceType(l.instanceType)
	}
	if !l.noProfile {
		data.IamInstanceProfile = &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: new(awssim.NodeProfile)}
	}
	_, err := client.CreateLaunchTemplate(h.T.Context(), &ec2.CreateLaunchTemplateInput{LaunchTemplateName: &image.ID, LaunchTemplateData: data})
	require.NoError(h.T, err)
	tags := []ec2types.Tag{{Key: new("Name"), Value: &h.Name}}
	for key, value := range l.tags {
		tags = append(tags, ec2types.Tag{Key: &key, Value: &value})
	}
	fleet, err := client.CreateFleet(h.T.Context(), &ec2.CreateFleetInput{
		Type: ec2types.FleetTypeInstant,
		LaunchTemplateConfigs: []ec2types.FleetLaunchTemplateConfigRequest{{
			LaunchTemplateSpecification: &ec2types.FleetLaunchTemplateSpecificationRequest{LaunchTemplateName: &image.ID, Version: new("$Latest")},
			Overrides:                   []ec2types.FleetLaunchTemplateOverridesRequest{{SubnetId: &h.AWS.Subnets()[0].ID, InstanceType: data.InstanceType}},
		}},
		TargetCapacitySpecification: &ec2types.TargetCapacitySpecificationRequest{TotalTargetCapacity: new(max(l.count, 1)), DefaultTargetCapacityType: "on-demand"},
		TagSpecifications:           []ec2types.TagSpecification{{ResourceType: ec2types.ResourceTypeInstance, Tags: tags}},
	})
	require.NoError(h.T, err)
	require.Empty(h.T, fleet.Errors)
	return fleet.Instances[0].InstanceIds
}

// join launches one instance and waits for its Node.
func (l launch) join(h *harness.Test) (id string, node *corev1.Node) {
	h.T.Helper()
	id = l.start(h)[0]
	node = nodeOf(h, id)
	h.WaitFor(node, "registered", func() bool { return true })
	return id, node
}

func nodeOf(h *harness.Test, id string) *corev1.Node {
	instance, _ := h.AWS.Instance(id)
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: instance.PrivateDNSName}}
}

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

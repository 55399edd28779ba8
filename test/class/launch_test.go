package class_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/sandbox"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/controlplane"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/harness"
)

func TestEveryFamilyJoinsAsEstimated(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		alias                 v1.AMIAlias
		instanceType, variant string
		userData              string
		raid                  bool
	}{
		"AL2023 compressed":   {"al2023@v20261101", "m5d.large", "standard", "#!/bin/sh\n" + strings.Repeat("echo again\n", 3000), true},
		"AL2023 arm64":        {"al2023@v20261101", "m6g.large", "standard", "", false},
		"AL2023 NVIDIA":       {"al2023@v20261101", "g5.xlarge", "nvidia", "", false},
		"AL2023 arm64 NVIDIA": {"al2023@v20261101", "g5g.xlarge", "nvidia", "", false},
		"AL2023 Neuron":       {"al2023@v20261101", "inf2.xlarge", "neuron", "", false},
		"Bottlerocket":        {"bottlerocket@v1.52.0", "m6gd.large", "standard", "[settings.kubernetes]\nmax-pods = 3", true},
		"Bottlerocket NVIDIA": {"bottlerocket@v1.52.0", "g4dn.xlarge", "nvidia", "", false},
		"Windows":             {"windows2022@latest", "m5.large", "2022", "Write-Host hello", false},
		"AL2":                 {"", "m5d.large", "standard", "#!/bin/sh\ndate", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			class, pool := h.Class(), oneNodePool(h, tc.instanceType)
			class.Spec.AMISelectorTerms, class.Spec.UserData = []v1.AMISelectorTerm{{Alias: tc.alias}}, tc.userData
			if tc.alias == "" {
				// AWS publishes no AL2 for the sandbox's version.
				class.Spec.AMIFamily, class.Spec.AMISelectorTerms = v1.FamilyAL2, []v1.AMISelectorTerm{{ID: h.AWS.AddImage(awssim.Image{Family: awssim.AL2}).ID}}
			}
			if tc.raid {
				class.Spec.InstanceStorePolicy = v1.InstanceStoreRAID0
				class.Spec.Kubelet = &v1.KubeletConfiguration{MaxPods: new(int32(60)), KubeReserved: corev1.ResourceList{"cpu": resource.MustParse("200m")}}
			}
			pool.Spec.Template.Metadata.Labels["node-role.kubernetes.io/worker"] = ""
			pool.Spec.Template.Spec.Taints = []v1.Taint{{Key: "team", Value: "ml", Effect: "NoSchedule"}, {Key: "example.com/no.value", Effect: "NoExecute"}}
			h.Create(class, pool)

			claim, node, instance := onlyNode(h)
			assert.Equal(t, tc.variant, instance.Image.Variant)
			assert.Subset(t, node.Labels, claim.Status.Instance.Labels)
			assert.Contains(t, node.Labels, "node-role.kubernetes.io/worker")
			for _, taint := range v1.CoreTaints(pool.Spec.Template.Spec.Taints) {
				assert.Contains(t, node.Spec.Taints, taint)
			}
			for _, name := range []corev1.ResourceName{"cpu", "memory", "pods", "ephemeral-storage"} {
				estimated, actual := claim.Status.Instance.Allocatable[name], node.Status.Allocatable[name]
				assert.LessOrEqual(t, estimated.Cmp(actual), 0, "%s: estimated %s, and the node has %s", name, &estimated, &actual)
				assert.InEpsilon(t, actual.AsApproximateFloat64(), estimated.AsApproximateFloat64(), 0.07, name)
			}
		})
	}
}

func TestCustomUserDataIsPassedUntouched(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	class := h.Class()
	h.Create(class)
	h.WaitCondition(class, v1.ConditionReady, metav1.ConditionTrue)
	c := class.Status.Resolved.Cluster
	own := "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  cluster: {name: " + c.Name + ", apiServerEndpoint: '" + c.Endpoint +
		"', certificateAuthority: " + c.CertificateAuthority + ", cidr: " + c.ServiceCIDR + "}\n" +
		"  kubelet: {config: {registerWithTaints: [{key: karpenter.sh/unregistered, effect: NoExecute}]}}\n"
	h.Update(class, func() { class.Spec.AMIFamily, class.Spec.UserData = v1.FamilyCustom, own })
	h.Create(oneNodePool(h, "m5.large"))

	_, node, instance := onlyNode(h)
	assert.Equal(t, own, string(instance.UserData))
	assert.Equal(t, h.Name, node.Labels[harness.TestLabel])
}

func TestALaunchTemplateIsTheBaseAndANewVersionIsDrift(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	admin := ec2.NewFromConfig(h.AWSConfigAs(awssim.AdminAccessKey))
	group := h.AWS.AddSecurityGroup(h.Name, nil)
	data := &ec2types.RequestLaunchTemplateData{
		ImageId: new(h.AWS.AddImage(awssim.Image{Arch: "arm64"}).ID), InstanceType: "t3.micro", SecurityGroupIds: []string{group},
		IamInstanceProfile:    &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: new(awssim.NodeProfile)},
		UserData:              new(base64.StdEncoding.EncodeToString([]byte("#!/bin/sh\nharden"))),
		DisableApiTermination: new(true),
		BlockDeviceMappings:   []ec2types.LaunchTemplateBlockDeviceMappingRequest{{DeviceName: new("/dev/xvda"), Ebs: &ec2types.LaunchTemplateEbsBlockDeviceRequest{VolumeSize: new(int32(200))}}},
		TagSpecifications:     []ec2types.LaunchTemplateTagSpecificationRequest{{ResourceType: "instance", Tags: aws.EC2Tags(map[string]string{"cost": "7", "team": "base"})}},
	}
	_, err := admin.CreateLaunchTemplate(t.Context(), &ec2.CreateLaunchTemplateInput{LaunchTemplateName: &h.Name, LaunchTemplateData: data})
	require.NoError(t, err)

	class, pool, web := h.Class(), h.Pool("m5.large", "m6g.large"), h.Deployment("web", 1, "1")
	class.Spec = v1.EC2NodeClassSpec{
		SubnetSelectorTerms: class.Spec.SubnetSelectorTerms, AMIFamily: v1.FamilyAL2023, Tags: map[string]string{"team": "class"},
		LaunchTemplate: &v1.LaunchTemplateReference{Name: h.Name, Version: "$Latest"},
	}
	pool.Spec.Rollout.Strategy = "Immediate"
	web.Spec.Template.Spec.Containers[0].Resources.Requests[corev1.ResourceEphemeralStorage] = resource.MustParse("150Gi")
	h.Create(class, pool, web)
	h.WaitAvailable(web)
	first, _, instance := onlyNode(h)
	assert.Equal(t, []string{"m6g.large", awssim.NodeProfile, group}, append([]string{instance.Type, instance.Profile}, instance.SecurityGroups...))
	assert.Subset(t, instance.Tags, map[string]string{"cost": "7", "team": "class"})
	assert.Contains(t, string(instance.UserData), "harden")

	data.BlockDeviceMappings[0].Ebs.VolumeSize = new(int32(300))
	_, err = admin.CreateLaunchTemplateVersion(t.Context(), &ec2.CreateLaunchTemplateVersionInput{LaunchTemplateName: &h.Name, LaunchTemplateData: data})
	require.NoError(t, err)
	h.Annotate(class, "example.com/look", "now")
	h.WaitGone(&first)
	_, _, instance = onlyNode(h)
	assert.EqualValues(t, 300, instance.Disks[0].SizeGiB)
}

func TestReservationsComeFirst(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	id := h.AWS.AddReservation(awssim.Reservation{Type: "r6i.large", Zone: "us-east-1b", Count: 1})
	class, pool, web := h.Class(), h.Pool("r6i.large"), h.Deployment("web", 2, "1500m")
	class.Spec.CapacityReservationSelectorTerms = []v1.CapacityReservationSelectorTerm{{ID: id}}
	harness.Require(pool, harness.In(v1.LabelCapacityType, v1.CapacityReserved, v1.CapacityOnDemand))
	h.Create(class, pool, web)
	h.WaitAvailable(web)

	bought := map[string]string{}
	for _, claim := range h.WaitClaims(h.Name, 2) {
		instance, _ := h.AWS.Instance(claim.Status.Instance.ID)
		bought[claim.Status.Instance.CapacityType] = instance.ReservationID
	}
	assert.Equal(t, map[string]string{v1.CapacityReserved: id, v1.CapacityOnDemand: ""}, bought)
}

func TestTenancyPartitionAndEFAFollowThePod(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	class, pool, job := h.Class(), h.Pool("c5n.18xlarge"), h.Deployment("job", 1, "1")
	class.Spec.PlacementGroupSelector = &v1.PlacementGroupSelector{ID: h.AWS.AddPlacementGroup(h.Name, "partition")}
	harness.Require(pool, v1.Requirement{Key: v1.LabelTenancy, Operator: v1.OpExists}, v1.Requirement{Key: v1.LabelPlacementGroupPartition, Operator: v1.OpExists})
	spec := &job.Spec.Template.Spec
	spec.NodeSelector[v1.LabelTenancy], spec.NodeSelector[v1.LabelPlacementGroupPartition] = v1.TenancyDedicated, "2"
	spec.Containers[0].Resources.Limits = corev1.ResourceList{"vpc.amazonaws.com/efa": resource.MustParse("1")}
	h.Create(class, pool, job)
	h.WaitAvailable(job)

	_, _, instance := onlyNode(h)
	assert.Equal(t, []any{"dedicated", 2, 1}, []any{instance.Tenancy, instance.Partition, instance.EFAInterfaces})
}

func TestAnImageThatHidesMemoryWastesOneLaunch(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	class, pool, web := h.Class(), h.Pool("m5.large", "m5a.large", "m6i.large", "m5.xlarge"), h.Deployment("web", 1, "1")
	h.UseNewImage(class, awssim.ImageFault{})
	class.Spec.Tags = map[string]string{kubelet.TagHiddenMemory: "2Gi"}
	pool.Spec.Disruption.ConsolidateAfter = v1.Never
	web.Spec.Template.Spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse("6Gi")
	h.Create(class, pool, web)
	h.WaitAvailable(web)
	assert.Len(t, h.Instances(h.Name), 2)
}

func TestNodesJoinAnIPv6Cluster(t *testing.T) {
	t.Parallel()
	h := harness.New(t, harness.Options{Controller: true, Sandbox: sandbox.Config{IPv6: true}})
	for i, alias := range []v1.AMIAlias{harness.Image, "bottlerocket@v1.52.0"} {
		class, pool := h.Class(), h.Pool("m4.large", "m5.xlarge")
		class.Name, class.Spec.AMISelectorTerms = fmt.Sprint("v6-", i), []v1.AMISelectorTerm{{Alias: alias}}
		pool.Name, pool.Spec.Template.Spec.NodeClassRef.Name, pool.Spec.MinNodes = class.Name, class.Name, 1
		h.Create(class, pool)
		instance, _ := h.AWS.Instance(h.WaitClaims(pool.Name, 1)[0].Status.Instance.ID)
		assert.NotEmpty(t, instance.IPv6, alias)
		assert.Equal(t, "m5.xlarge", instance.Type, "the cheaper type is not on Nitro")
	}
}

func TestNodesJoinAClusterThatEKSDoesNotKnow(t *testing.T) {
	t.Parallel()
	h := harness.New(t, harness.Options{CRDs: true})
	h.AWS.Inject(awssim.Fault{Kind: awssim.Rejected, Action: "eks:*", Code: "ResourceNotFoundException"})
	settings := &v1.ClusterSettings{ObjectMeta: metav1.ObjectMeta{Name: v1.ClusterSettingsName}}
	settings.Spec.Cluster = v1.ClusterOverrides{
		Endpoint: h.ControlPlane.Endpoint, CertificateAuthority: base64.StdEncoding.EncodeToString(h.ControlPlane.CA),
		ServiceCIDR: controlplane.ServiceCIDR, KubernetesVersion: v1.MinorVersion(h.ControlPlane.Version),
	}
	h.Create(settings, h.Class(), oneNodePool(h, "m5.large"))
	first := h.StartController()
	_, _, instance := onlyNode(h)
	assert.Equal(t, h.ControlPlane.Endpoint, instance.Tags[v1.TagClusterEndpoint])

	// Under another endpoint a host would let go of the instance, which would then run for ever.
	require.NoError(t, first.Stop())
	h.Update(settings, func() { settings.Spec.Cluster.Endpoint = "https://moved.invalid" })
	second := h.StartController()
	h.Until("the host to give up", func() bool { return strings.Contains(h.ControllerLog(), "change the field back") })
	assert.ErrorContains(t, second.Stop(), v1.TagClusterEndpoint+"="+h.ControlPlane.Endpoint)
	assert.Len(t, h.Claims(h.Name), 1)
}

func TestLaunchOptionsReachTheInstance(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	class, pool := h.Class(), oneNodePool(h, "m5.xlarge")
	harness.Require(pool, harness.In(corev1.LabelInstanceTypeStable, "m4.large", "m5.xlarge"))
	class.Spec.Context, class.Spec.AssociatePublicIPAddress = "agreement-7", new(true)
	class.Spec.MetadataOptions = &v1.MetadataOptions{HTTPEndpoint: "disabled"}
	class.Spec.ConnectionTracking = &v1.ConnectionTracking{TCPEstablishedTimeout: new(int32(600))}
	h.Create(class, pool)
	_, _, instance := onlyNode(h)
	assert.Equal(t, "agreement-7", instance.FleetContext)
	assert.True(t, instance.PublicIP)
	assert.Equal(t, "disabled", instance.MetadataOptions["HttpEndpoint"])
	assert.Equal(t, "600", instance.LaunchedWith("NetworkInterface.1.ConnectionTrackingSpecification.TcpEstablishedTimeout"))
	assert.Equal(t, "m5.xlarge", instance.Type, "only Nitro types track connections")
}

func TestMinImageAgeHoldsBackAFreshImage(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	tags := map[string]string{"for": h.Name}
	old := h.AWS.AddImage(awssim.Image{Tags: tags, CreatedAt: time.Now().Add(-48 * time.Hour)})
	fresh := h.AWS.AddImage(awssim.Image{Tags: tags, CreatedAt: time.Now().Add(-time.Hour)})
	class := h.Class()
	class.Spec.AMIFamily, class.Spec.AMISelectorTerms, class.Spec.MinImageAge = v1.FamilyAL2023, []v1.AMISelectorTerm{{Tags: tags}}, "24h"
	h.Create(class, oneNodePool(h, "m5.large"))
	first, _, instance := onlyNode(h)
	assert.Equal(t, old.ID, instance.Image.ID)

	h.Update(class, func() { class.Spec.MinImageAge = "30m" })
	h.WaitGone(&first)
	_, _, instance = onlyNode(h)
	assert.Equal(t, fresh.ID, instance.Image.ID)
}

package templates_test

import (
	"encoding/base64"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/templates"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/catalog/builtin"
	"github.com/tenon-sh/tenon/internal/core/catalog/offline"
	"github.com/tenon-sh/tenon/internal/core/resolve"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim/awssimtest"
)

type fixture struct {
	*awssimtest.Account
	t       *testing.T
	admin   *ec2.Client
	service *templates.Service
}

func start(t *testing.T) *fixture {
	t.Parallel()
	account := awssimtest.Start(t, awssim.Config{Behavior: awssim.Behavior{ShortPages: true}})
	f := &fixture{Account: account, t: t, admin: ec2.NewFromConfig(account.Admin)}
	f.service = f.serviceOf("uid")
	return f
}

func (f *fixture) serviceOf(uid string) *templates.Service {
	return templates.New(aws.NewClients(f.Config), aws.Identity{Name: awssim.ClusterName, Endpoint: "https://sandbox.invalid", UID: uid})
}

func revision(name string, alias v1.AMIAlias) *v1.NodePoolRevision {
	rev := &v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: name + "-1"}, Spec: v1.NodePoolRevisionSpec{
		NodePool: name, Class: v1.EC2NodeClassSpec{InstanceProfile: "nodes", AMISelectorTerms: []v1.AMISelectorTerm{{Alias: alias}}},
	}}
	rev.Spec.Resolved = resolve.Offline(&rev.Spec.Class, awssim.Zones(), "1.37", nil)
	return rev
}

func variant(rev *v1.NodePoolRevision, instanceType string) templates.Variant {
	shape, _ := builtin.Shape(instanceType)
	market := offline.OnDemand([]catalog.Shape{shape}, map[string]float64{instanceType: 1}, awssim.Zones())
	return templates.Variant{Type: catalog.Types(market, &rev.Spec, nil, nil)[0], CapacityType: v1.CapacityOnDemand}
}

// derived returns what EC2 holds of the template for a variant, and its user data.
func (f *fixture) derived(rev *v1.NodePoolRevision, v templates.Variant) (*ec2types.ResponseLaunchTemplateData, string) {
	f.t.Helper()
	name, err := f.service.Ensure(f.t.Context(), rev, v)
	require.NoError(f.t, err)
	out, err := f.admin.DescribeLaunchTemplateVersions(f.t.Context(), &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateName: &name, Versions: []string{"1"}})
	require.NoError(f.t, err)
	data := out.LaunchTemplateVersions[0].LaunchTemplateData
	userData, err := base64.StdEncoding.DecodeString(*data.UserData)
	require.NoError(f.t, err)
	return data, string(userData)
}

func (f *fixture) base(name string, data *ec2types.RequestLaunchTemplateData) (*templates.Base, error) {
	_, err := f.admin.CreateLaunchTemplate(f.t.Context(), &ec2.CreateLaunchTemplateInput{LaunchTemplateName: &name, LaunchTemplateData: data})
	require.NoError(f.t, err)
	return templates.ReadBase(f.t.Context(), f.admin, v1.LaunchTemplateReference{Name: name})
}

func TestTemplatesAreSharedAndSurviveRestartsAndDeletion(t *testing.T) {
	f, rev := start(t), revision("a", "al2023@latest")
	var group sync.WaitGroup
	for _, instanceType := range []string{"m5.large", "c5.large", "m6g.large", "m5.xlarge"} {
		for _, capacityType := range []string{v1.CapacitySpot, v1.CapacityOnDemand} {
			group.Go(func() {
				_, err := f.service.Ensure(t.Context(), rev, templates.Variant{Type: variant(rev, instanceType).Type, CapacityType: capacityType})
				assert.NoError(t, err)
			})
		}
	}
	group.Wait()
	restarted := f.serviceOf("uid")
	name, err := restarted.Ensure(t.Context(), rev, variant(rev, "m5.large"))
	require.NoError(t, err)
	assert.Equal(t, 2, f.CallCounts()["ec2:CreateLaunchTemplate"], "one for each pod limit")

	for _, template := range f.LaunchTemplates() {
		f.DeleteLaunchTemplate(template.ID)
	}
	for range 2 {
		restarted.Forget(name)
		_, err = restarted.Ensure(t.Context(), rev, variant(rev, "m5.large"))
		require.NoError(t, err)
		assert.Len(t, f.LaunchTemplates(), 1)
	}
}

func TestDeletePoolSparesOtherPoolsAndClusters(t *testing.T) {
	f := start(t)
	a, b := revision("a", "al2023@latest"), revision("b", "al2023@latest")
	f.derived(a, variant(a, "m5.large"))
	f.derived(b, variant(b, "m5.large"))
	_, err := f.serviceOf("rebuilt").Ensure(t.Context(), a, variant(a, "m5.large"))
	require.NoError(t, err)

	require.NoError(t, f.service.DeletePool(t.Context(), "a"))
	var left []string
	for _, template := range f.LaunchTemplates() {
		left = append(left, template.Tags[v1.TagClusterUID]+"/"+template.Tags[v1.TagNodePool])
	}
	assert.ElementsMatch(t, []string{"uid/b", "rebuilt/a"}, left)
	f.derived(a, variant(a, "m5.large"))
}

func TestDefaultsAreSafe(t *testing.T) {
	f, rev := start(t), revision("a", "bottlerocket@latest")
	data, _ := f.derived(rev, variant(rev, "m5.large"))
	assert.EqualValues(t, "required", data.MetadataOptions.HttpTokens)
	assert.EqualValues(t, 1, *data.MetadataOptions.HttpPutResponseHopLimit)
	assert.Nil(t, data.NetworkInterfaces[0].AssociatePublicIpAddress)
	require.Len(t, data.BlockDeviceMappings, 2)
	for _, disk := range data.BlockDeviceMappings {
		assert.True(t, *disk.Ebs.Encrypted && *disk.Ebs.DeleteOnTermination && disk.Ebs.VolumeType == "gp3")
	}
}

func TestDeclaredVolumesAreEncryptedUnlessTheySayOtherwise(t *testing.T) {
	f, rev := start(t), revision("a", "al2023@latest")
	size := new(resource.MustParse("100Gi"))
	rev.Spec.Class.BlockDeviceMappings = []v1.BlockDeviceMapping{
		{DeviceName: "/dev/xvda", EBS: v1.BlockDevice{VolumeSize: size}},
		{DeviceName: "/dev/xvdb", EBS: v1.BlockDevice{VolumeSize: size, Encrypted: new(false)}},
		{DeviceName: "/dev/xvdc", EBS: v1.BlockDevice{SnapshotID: "snap-1"}},
	}
	data, _ := f.derived(rev, variant(rev, "m5.large"))
	var encrypted []*bool
	for _, disk := range data.BlockDeviceMappings {
		encrypted = append(encrypted, disk.Ebs.Encrypted)
	}
	assert.Equal(t, []*bool{new(true), new(false), nil}, encrypted)
	assert.Nil(t, rev.Spec.Class.BlockDeviceMappings[0].EBS.Encrypted, "the revision stays as it is, so no node drifts")
}

func TestEveryOptionReachesEC2(t *testing.T) {
	f, rev := start(t), revision("a", "al2@latest")
	class := &rev.Spec.Class
	class.BlockDeviceMappings = []v1.BlockDeviceMapping{{DeviceName: "/dev/xvda", EBS: v1.BlockDevice{
		VolumeSize: new(resource.MustParse("100G")), VolumeType: "gp3", IOPS: new(int32(4000)), Throughput: new(int32(200)),
		KMSKeyID: "alias/k", SnapshotID: "snap-1", VolumeInitializationRate: new(int32(150)), Encrypted: new(true), DeleteOnTermination: new(false),
	}}}
	class.MetadataOptions = &v1.MetadataOptions{HTTPPutResponseHopLimit: 2}
	class.DetailedMonitoring, class.AssociatePublicIPAddress, class.IPPrefixCount = new(true), new(true), new(int32(2))
	class.CPUOptions = &v1.CPUOptions{NestedVirtualization: "enabled"}
	class.ConnectionTracking = &v1.ConnectionTracking{UDPTimeout: new(int32(45))}
	class.CapacityReservationSelectorTerms = []v1.CapacityReservationSelectorTerm{{ID: "cr-1"}}
	class.Kubelet = &v1.KubeletConfiguration{KubeReserved: corev1.ResourceList{"cpu": resource.MustParse("1")}}
	rev.Spec.Resolved.Cluster.ServiceCIDR = "fd00::/108"
	rev.Spec.Resolved.PlacementGroup = &v1.PlacementGroup{ID: "pg-1", Strategy: "partition", Partitions: 3}

	v := variant(rev, "m5.large")
	data, userData := f.derived(rev, v)
	assert.Equal(t, &ec2types.LaunchTemplateEbsBlockDevice{
		VolumeSize: new(int32(94)), VolumeType: "gp3", Iops: new(int32(4000)), Throughput: new(int32(200)), KmsKeyId: new("alias/k"),
		SnapshotId: new("snap-1"), VolumeInitializationRate: new(int32(150)), Encrypted: new(true), DeleteOnTermination: new(false),
	}, data.BlockDeviceMappings[0].Ebs)
	assert.Equal(t, []ec2types.LaunchTemplateInstanceNetworkInterfaceSpecification{{
		DeviceIndex: new(int32(0)), Groups: []string{"sg-offline"}, DeleteOnTermination: new(true), AssociatePublicIpAddress: new(true),
		PrimaryIpv6: new(true), Ipv6AddressCount: new(int32(1)), Ipv6PrefixCount: new(int32(2)),
		ConnectionTrackingSpecification: &ec2types.ConnectionTrackingSpecification{UdpTimeout: new(int32(45))},
	}}, data.NetworkInterfaces)
	assert.EqualValues(t, 2, *data.MetadataOptions.HttpPutResponseHopLimit)
	assert.True(t, *data.Monitoring.Enabled)
	assert.EqualValues(t, "enabled", data.CpuOptions.NestedVirtualization)
	assert.EqualValues(t, "none", data.CapacityReservationSpecification.CapacityReservationPreference)
	assert.Contains(t, userData, "--kube-reserved=cpu=1,ephemeral-storage=1Gi,memory=574Mi", "the flag replaces all of the image's amounts")

	v.CapacityType, v.ReservationID, v.Tenancy, v.Partition = v1.CapacityReserved, "cr-1", v1.TenancyDedicated, "2"
	data, _ = f.derived(rev, v)
	assert.Equal(t, &ec2types.LaunchTemplatePlacement{GroupId: new("pg-1"), PartitionNumber: new(int32(2)), Tenancy: "dedicated"}, data.Placement)
	assert.EqualValues(t, "capacity-reservations-only", data.CapacityReservationSpecification.CapacityReservationPreference)
	assert.Equal(t, "cr-1", *data.CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId)
}

func TestEFAVariantsGetEveryEFAInterface(t *testing.T) {
	f, rev := start(t), revision("a", "al2023@latest")
	v := variant(rev, "p4d.24xlarge")
	v.EFA = true
	data, _ := f.derived(rev, v)
	require.Len(t, data.NetworkInterfaces, 4)
	last := data.NetworkInterfaces[3]
	assert.Equal(t, []any{"efa", int32(3), int32(1), []string{"sg-offline"}}, []any{*last.InterfaceType, *last.NetworkCardIndex, *last.DeviceIndex, last.Groups})

	rev.Spec.Class.NetworkInterfaces = []v1.NetworkInterface{{DeviceIndex: 1, InterfaceType: v1.InterfaceEFAOnly}, {InterfaceType: v1.InterfaceStandard}}
	rev.Name = "a-2"
	data, _ = f.derived(rev, v)
	require.Len(t, data.NetworkInterfaces, 2)
	assert.Equal(t, v1.InterfaceEFAOnly, *data.NetworkInterfaces[1].InterfaceType)

	rev.Spec.Class.AssociatePublicIPAddress = new(true)
	assert.ErrorContains(t, new(templates.Base).Check(&rev.Spec.Class, &rev.Spec.Resolved), "spec.associatePublicIPAddress")
}

func TestTheClassWinsOverItsBase(t *testing.T) {
	f := start(t)
	disk := func(device string) ec2types.LaunchTemplateBlockDeviceMappingRequest {
		return ec2types.LaunchTemplateBlockDeviceMappingRequest{DeviceName: &device, Ebs: &ec2types.LaunchTemplateEbsBlockDeviceRequest{VolumeSize: new(int32(70))}}
	}
	base, err := f.base("corp", &ec2types.RequestLaunchTemplateData{
		ImageId: new("resolve:ssm:/corp/image"), InstanceType: "t3.micro", KeyName: new("ops"), DisableApiTermination: new(true),
		UserData:            new(base64.StdEncoding.EncodeToString([]byte("#!/bin/sh\nharden"))),
		IamInstanceProfile:  &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Arn: new("arn:aws:iam::111122223333:instance-profile/a/corp")},
		NetworkInterfaces:   []ec2types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{{DeviceIndex: new(int32(0)), Groups: []string{"sg-1"}, SubnetId: new("subnet-1"), AssociatePublicIpAddress: new(false)}},
		BlockDeviceMappings: []ec2types.LaunchTemplateBlockDeviceMappingRequest{disk("/dev/xvda"), disk("/dev/xvdf")},
		MetadataOptions:     &ec2types.LaunchTemplateInstanceMetadataOptionsRequest{HttpTokens: "optional", HttpPutResponseHopLimit: new(int32(3))},
		CreditSpecification: &ec2types.CreditSpecificationRequest{CpuCredits: new("standard")},
		TagSpecifications: []ec2types.LaunchTemplateTagSpecificationRequest{
			{ResourceType: "instance", Tags: aws.EC2Tags(map[string]string{"cost": "7", "team": "base", "karpenter.sh/nodepool": "x"})},
			{ResourceType: "spot-instances-request", Tags: aws.EC2Tags(map[string]string{"cost": "7"})},
		},
	})
	require.NoError(t, err)
	assert.Equal(t, v1.EC2NodeClassSpec{
		AMISelectorTerms: []v1.AMISelectorTerm{{SSMParameter: "/corp/image"}}, SecurityGroupSelectorTerms: []v1.SecurityGroupSelectorTerm{{ID: "sg-1"}},
		InstanceProfile: "corp", UserData: "#!/bin/sh\nharden",
	}, base.Fill(v1.EC2NodeClassSpec{}))

	rev := revision("a", "al2023@latest")
	class := &rev.Spec.Class
	class.Tags, class.MetadataOptions = map[string]string{"team": "class"}, &v1.MetadataOptions{HTTPTokens: "required"}
	class.BlockDeviceMappings = []v1.BlockDeviceMapping{{DeviceName: "/dev/xvda", EBS: v1.BlockDevice{VolumeSize: new(resource.MustParse("30Gi"))}}}
	rev.Spec.Resolved.LaunchTemplate = base.Summary()
	data, userData := f.derived(rev, variant(rev, "m5.large"))
	assert.Regexp(t, `(?s)harden.*kind: NodeConfig`, userData)
	assert.Equal(t, "ops", *data.KeyName)
	assert.Equal(t, &ec2types.LaunchTemplateIamInstanceProfileSpecification{Name: new("nodes")}, data.IamInstanceProfile)
	assert.Equal(t, []any{ec2types.LaunchTemplateHttpTokensStateRequired, int32(3)}, []any{data.MetadataOptions.HttpTokens, *data.MetadataOptions.HttpPutResponseHopLimit})
	assert.Equal(t, []int32{70, 30}, []int32{*data.BlockDeviceMappings[0].Ebs.VolumeSize, *data.BlockDeviceMappings[1].Ebs.VolumeSize})
	assert.False(t, *data.NetworkInterfaces[0].AssociatePublicIpAddress)
	require.Len(t, data.TagSpecifications, 1)
	assert.Equal(t, map[string]string{"cost": "7"}, aws.TagMap(data.TagSpecifications[0].Tags))
	for _, cleared := range []any{data.ImageId, data.InstanceType, data.DisableApiTermination, data.CreditSpecification, data.NetworkInterfaces[0].SubnetId} {
		assert.Empty(t, cleared)
	}
	data, _ = f.derived(rev, variant(rev, "t3.large"))
	assert.NotNil(t, data.CreditSpecification)
}

func TestUnusableBaseTemplatesAreRefused(t *testing.T) {
	f := start(t)
	for want, data := range map[string]*ec2types.RequestLaunchTemplateData{
		"address":     {NetworkInterfaces: []ec2types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{{NetworkInterfaceId: new("eni-1")}}},
		"thread":      {CpuOptions: &ec2types.LaunchTemplateCpuOptionsRequest{CoreCount: new(int32(2)), ThreadsPerCore: new(int32(1))}},
		"metadata":    {MetadataOptions: &ec2types.LaunchTemplateInstanceMetadataOptionsRequest{InstanceMetadataTags: "enabled"}},
		"dedicated":   {Placement: &ec2types.LaunchTemplatePlacementRequest{Tenancy: "host"}},
		"reservation": {CapacityReservationSpecification: &ec2types.LaunchTemplateCapacityReservationSpecificationRequest{CapacityReservationTarget: &ec2types.CapacityReservationTarget{CapacityReservationId: new("cr-1")}}},
	} {
		_, err := f.base("corp-"+want[:2], data)
		assert.Regexp(t, `^spec\.launchTemplate: version 1 of corp-.* .*`+want, err)
	}
}

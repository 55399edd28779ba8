package templates

import (
	"cmp"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/bootstrap"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

type (
	templateData     = ec2types.RequestLaunchTemplateData
	networkInterface = ec2types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest
	deviceMapping    = ec2types.LaunchTemplateBlockDeviceMappingRequest
	reservationSpec  = ec2types.LaunchTemplateCapacityReservationSpecificationRequest
)

// derive returns the launch template data for a revision: the user's base template, overridden by the class. It
// changes base, which must not be used again.
func derive(base *Base, rev *v1.NodePoolRevisionSpec, p templateParams) (*templateData, error) {
	data := &base.data
	class := &rev.Class
	clearManagedSettings(data, class, p)

	node := bootstrap.For(rev)
	node.UserData = cmp.Or(node.UserData, base.userData)
	node.MaxPods = p.MaxPods
	if p.KubeReserved != nil {
		node.Kubelet.KubeReserved = p.KubeReserved
	}
	userData, err := bootstrap.Render(node)
	if err != nil {
		return nil, err
	}
	data.UserData = nonZero(base64.StdEncoding.EncodeToString(userData))

	data.IamInstanceProfile = &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: &rev.Resolved.InstanceProfile}
	data.BlockDeviceMappings = withDisks(data.BlockDeviceMappings, p.Disks)
	data.MetadataOptions = withMetadata(data.MetadataOptions, class.MetadataOptions)
	data.Placement = placementRequest(rev.Resolved.PlacementGroup, p)
	data.CapacityReservationSpecification = reservationRequest(data.CapacityReservationSpecification, class, p)
	if p.ReservationKind != "" {
		data.InstanceMarketOptions = &ec2types.LaunchTemplateInstanceMarketOptionsRequest{MarketType: ec2types.MarketType(p.ReservationKind)}
	}
	if class.DetailedMonitoring != nil {
		data.Monitoring = &ec2types.LaunchTemplatesMonitoringRequest{Enabled: class.DetailedMonitoring}
	}
	if class.CPUOptions != nil && class.CPUOptions.NestedVirtualization != "" {
		data.CpuOptions = cmp.Or(data.CpuOptions, &ec2types.LaunchTemplateCpuOptionsRequest{})
		data.CpuOptions.NestedVirtualization = ec2types.NestedVirtualizationSpecification(class.CPUOptions.NestedVirtualization)
	}
	data.NetworkInterfaces, err = withInterfaces(data.NetworkInterfaces, rev, p)
	return data, err
}

// clearManagedSettings clears what CreateFleet sets for each launch, and what would keep Tenon from terminating an
// instance.
func clearManagedSettings(data *templateData, class *v1.EC2NodeClassSpec, p templateParams) {
	data.ImageId, data.InstanceType, data.InstanceRequirements, data.InstanceMarketOptions = nil, "", nil, nil
	data.DisableApiTermination, data.DisableApiStop, data.Operator = nil, nil, nil
	// EC2 wants security groups inside the interfaces, once there are any.
	data.SecurityGroupIds, data.SecurityGroups = nil, nil
	if !p.Burstable {
		data.CreditSpecification = nil
	}
	for i := range data.TagSpecifications {
		spec := &data.TagSpecifications[i]
		spec.Tags = slices.DeleteFunc(spec.Tags, func(t ec2types.Tag) bool {
			key := awssdk.ToString(t.Key)
			_, overridden := class.Tags[key]
			return overridden || claimsOwnership(key)
		})
	}
	data.TagSpecifications = slices.DeleteFunc(data.TagSpecifications, func(s ec2types.LaunchTemplateTagSpecificationRequest) bool {
		// Tags for spot requests make on-demand launches fail.
		return len(s.Tags) == 0 || s.ResourceType == ec2types.ResourceTypeSpotInstancesRequest
	})
}

// claimsOwnership reports whether a tag would make some controller take an instance for its own.
func claimsOwnership(key string) bool {
	return strings.HasPrefix(key, "tenon.sh/") || strings.HasPrefix(key, "kubernetes.io/cluster/") ||
		slices.Contains([]string{"karpenter.sh/nodepool", "karpenter.sh/nodeclaim", "karpenter.k8s.aws/ec2nodeclass", "eks:eks-cluster-name", "eks:nodegroup-name"}, key)
}

// withDisks replaces the base's mappings device by device.
func withDisks(mappings []deviceMapping, disks []v1.BlockDeviceMapping) []deviceMapping {
	for _, disk := range disks {
		mappings = slices.DeleteFunc(mappings, func(m deviceMapping) bool { return awssdk.ToString(m.DeviceName) == disk.DeviceName })
		mappings = append(mappings, deviceMapping{DeviceName: &disk.DeviceName, Ebs: &ec2types.LaunchTemplateEbsBlockDeviceRequest{
			VolumeSize:               nonZero(int32(disk.EBS.SizeGiB())),
			VolumeType:               ec2types.VolumeType(disk.EBS.VolumeType),
			SnapshotId:               nonZero(disk.EBS.SnapshotID),
			VolumeInitializationRate: disk.EBS.VolumeInitializationRate,
			Iops:                     disk.EBS.IOPS,
			Throughput:               disk.EBS.Throughput,
			Encrypted:                disk.EBS.Encrypted,
			KmsKeyId:                 nonZero(disk.EBS.KMSKeyID),
			DeleteOnTermination:      cmp.Or(disk.EBS.DeleteOnTermination, new(true)),
		}})
	}
	return mappings
}

func withMetadata(base *ec2types.LaunchTemplateInstanceMetadataOptionsRequest, declared *v1.MetadataOptions) *ec2types.LaunchTemplateInstanceMetadataOptionsRequest {
	inherited := cmp.Or(metadataOptionsOf(base), &v1.MetadataOptions{})
	declared = cmp.Or(declared, &v1.MetadataOptions{})
	merged := (&v1.MetadataOptions{
		HTTPEndpoint:            cmp.Or(declared.HTTPEndpoint, inherited.HTTPEndpoint),
		HTTPProtocolIPv6:        cmp.Or(declared.HTTPProtocolIPv6, inherited.HTTPProtocolIPv6),
		HTTPPutResponseHopLimit: cmp.Or(declared.HTTPPutResponseHopLimit, inherited.HTTPPutResponseHopLimit),
		HTTPTokens:              cmp.Or(declared.HTTPTokens, inherited.HTTPTokens),
	}).OrDefault()
	return &ec2types.LaunchTemplateInstanceMetadataOptionsRequest{
		HttpEndpoint:            ec2types.LaunchTemplateInstanceMetadataEndpointState(merged.HTTPEndpoint),
		HttpProtocolIpv6:        ec2types.LaunchTemplateInstanceMetadataProtocolIpv6(merged.HTTPProtocolIPv6),
		HttpPutResponseHopLimit: &merged.HTTPPutResponseHopLimit,
		HttpTokens:              ec2types.LaunchTemplateHttpTokensState(merged.HTTPTokens),
		// An account can turn these on by default, and EC2 then refuses tag keys that hold a slash.
		InstanceMetadataTags: ec2types.LaunchTemplateInstanceMetadataTagsStateDisabled,
	}
}

func placementRequest(group *v1.PlacementGroup, p templateParams) *ec2types.LaunchTemplatePlacementRequest {
	if group == nil && !p.Dedicated {
		return nil
	}
	request := &ec2types.LaunchTemplatePlacementRequest{}
	if p.Dedicated {
		request.Tenancy = ec2types.TenancyDedicated
	}
	if group != nil {
		request.GroupId = &group.ID
		request.PartitionNumber = nonZero(p.Partition)
	}
	return request
}

func reservationRequest(base *reservationSpec, class *v1.EC2NodeClassSpec, p templateParams) *reservationSpec {
	target := &ec2types.CapacityReservationTarget{CapacityReservationId: &p.ReservationID}
	switch {
	case p.ReservationKind != "":
		// Its market type already rules out any other capacity.
		return &reservationSpec{CapacityReservationTarget: target}
	case p.ReservationID != "":
		return &reservationSpec{CapacityReservationTarget: target, CapacityReservationPreference: ec2types.CapacityReservationPreferenceCapacityReservationsOnly}
	case len(class.CapacityReservationSelectorTerms) > 0:
		// An open reservation would otherwise absorb an instance that is labelled and priced as on-demand.
		return &reservationSpec{CapacityReservationPreference: ec2types.CapacityReservationPreferenceNone}
	}
	return base
}

var errPublicAddress = errors.New("spec.associatePublicIPAddress: EC2 gives no public address to an instance with several network interfaces; remove it")

func withInterfaces(base []networkInterface, rev *v1.NodePoolRevisionSpec, p templateParams) ([]networkInterface, error) {
	class := &rev.Class
	interfaces := interfaceLayout(base, class.NetworkInterfaces, p.EFAInterfaces)
	for i := range interfaces {
		n := &interfaces[i]
		n.SubnetId = nil
		n.DeleteOnTermination = new(true)
		if isPrimary(*n) || len(n.Groups) == 0 {
			n.Groups = rev.Resolved.SecurityGroupIDs
		}
		if t := class.ConnectionTracking; t != nil && awssdk.ToString(n.InterfaceType) != v1.InterfaceEFAOnly {
			n.ConnectionTrackingSpecification = &ec2types.ConnectionTrackingSpecificationRequest{
				TcpEstablishedTimeout: t.TCPEstablishedTimeout, UdpStreamTimeout: t.UDPStreamTimeout, UdpTimeout: t.UDPTimeout,
			}
		}
	}
	primary := &interfaces[slices.IndexFunc(interfaces, isPrimary)]
	primary.AssociatePublicIpAddress = cmp.Or(class.AssociatePublicIPAddress, primary.AssociatePublicIpAddress)
	if len(interfaces) > 1 && awssdk.ToBool(primary.AssociatePublicIpAddress) {
		return nil, errPublicAddress
	}
	prefixes := &primary.Ipv4PrefixCount
	if catalog.IPv6(rev.Resolved.Cluster) {
		primary.PrimaryIpv6 = new(true)
		primary.Ipv6AddressCount = cmp.Or(primary.Ipv6AddressCount, new(int32(1)))
		prefixes = &primary.Ipv6PrefixCount
	}
	if class.IPPrefixCount != nil {
		*prefixes = nonZero(*class.IPPrefixCount)
	}
	return interfaces, nil
}

// interfaceLayout returns the interfaces of an instance. The primary one is always there, and keeps the base's settings.
func interfaceLayout(base []networkInterface, declared []v1.NetworkInterface, efa int64) []networkInterface {
	primary := networkInterface{DeviceIndex: new(int32(0))}
	if i := slices.IndexFunc(base, isPrimary); i >= 0 {
		primary = base[i]
		primary.DeviceIndex = new(int32(0))
	}
	others := slices.DeleteFunc(base, isPrimary)
	switch {
	case len(declared) > 0:
		primary.InterfaceType = nil
		others = nil
		for _, d := range declared {
			n := networkInterface{NetworkCardIndex: &d.NetworkCardIndex, DeviceIndex: &d.DeviceIndex, InterfaceType: &d.InterfaceType}
			if !isPrimary(n) {
				others = append(others, n)
			}
		}
	case efa > 0:
		primary.InterfaceType = new("efa")
		others = nil
		for card := int32(1); int64(card) < efa; card++ {
			others = append(others, networkInterface{NetworkCardIndex: new(card), DeviceIndex: new(int32(1)), InterfaceType: new("efa")})
		}
	}
	return append([]networkInterface{primary}, others...)
}

func isPrimary(n networkInterface) bool {
	return awssdk.ToInt32(n.NetworkCardIndex) == 0 && awssdk.ToInt32(n.DeviceIndex) == 0
}

// nonZero returns a pointer to the value, or nil for the zero value, which the SDK then leaves out of the request.
func nonZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

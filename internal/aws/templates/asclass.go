package templates

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
)

// AsClass returns a class that launches what the template does without referring to it,
// and the template's settings that a class cannot hold, by their names in EC2's API.
// The class has no subnets unless the template names one.
func (b *Base) AsClass() (class v1.EC2NodeClassSpec, unsupported []string) {
	class = b.Fill(v1.EC2NodeClassSpec{AMIFamily: v1.FamilyCustom})
	// Each setting that the class takes is cleared from a copy. Whatever remains is reported, even an option that
	// EC2 adds later.
	d := b.data
	d.UserData, d.ImageId, d.SecurityGroupIds, d.SecurityGroups, d.IamInstanceProfile = nil, nil, nil, nil, nil
	if d.Placement != nil {
		d.Placement = new(*d.Placement)
		d.Placement.GroupId, d.Placement.GroupName = nil, nil
	}
	if d.Monitoring != nil {
		class.DetailedMonitoring = d.Monitoring.Enabled
		d.Monitoring = nil
	}
	class.MetadataOptions = metadataOptionsOf(d.MetadataOptions)
	d.MetadataOptions = nil
	class.BlockDeviceMappings, d.BlockDeviceMappings = disksOf(d.BlockDeviceMappings)
	d.TagSpecifications = nil
	for _, t := range b.data.TagSpecifications {
		if t.ResourceType == ec2types.ResourceTypeInstance {
			class.Tags = aws.TagMap(t.Tags)
		} else {
			d.TagSpecifications = append(d.TagSpecifications, t)
		}
	}
	d.NetworkInterfaces = slices.Clone(d.NetworkInterfaces)
	if i := slices.IndexFunc(d.NetworkInterfaces, isPrimary); i >= 0 {
		primary := &d.NetworkInterfaces[i]
		if primary.SubnetId != nil {
			class.SubnetSelectorTerms = []v1.SubnetSelectorTerm{{ID: *primary.SubnetId}}
		}
		class.AssociatePublicIPAddress = primary.AssociatePublicIpAddress
		class.IPPrefixCount = primary.Ipv4PrefixCount
		primary.SubnetId, primary.AssociatePublicIpAddress, primary.Ipv4PrefixCount = nil, nil, nil
		primary.Groups, primary.DeviceIndex, primary.NetworkCardIndex, primary.DeleteOnTermination = nil, nil, nil, nil
	}
	return class, nonZeroFields(reflect.ValueOf(d), "")
}

func metadataOptionsOf(in *ec2types.LaunchTemplateInstanceMetadataOptionsRequest) *v1.MetadataOptions {
	if in == nil {
		return nil
	}
	return &v1.MetadataOptions{
		HTTPEndpoint: string(in.HttpEndpoint), HTTPProtocolIPv6: string(in.HttpProtocolIpv6),
		HTTPPutResponseHopLimit: awssdk.ToInt32(in.HttpPutResponseHopLimit), HTTPTokens: string(in.HttpTokens),
	}
}

// disksOf returns the EBS volumes as a class has them, and the other mappings.
func disksOf(mappings []deviceMapping) (disks []v1.BlockDeviceMapping, others []deviceMapping) {
	for _, m := range mappings {
		ebs := cmp.Or(m.Ebs, &ec2types.LaunchTemplateEbsBlockDeviceRequest{})
		if ebs.VolumeSize == nil && ebs.SnapshotId == nil {
			others = append(others, m)
			continue
		}
		disk := v1.BlockDeviceMapping{DeviceName: awssdk.ToString(m.DeviceName), EBS: v1.BlockDevice{
			VolumeType: string(ebs.VolumeType), SnapshotID: awssdk.ToString(ebs.SnapshotId), KMSKeyID: awssdk.ToString(ebs.KmsKeyId),
			IOPS: ebs.Iops, Throughput: ebs.Throughput, VolumeInitializationRate: ebs.VolumeInitializationRate,
			Encrypted: ebs.Encrypted, DeleteOnTermination: ebs.DeleteOnTermination,
		}}
		if ebs.VolumeSize != nil {
			disk.EBS.VolumeSize = resource.NewQuantity(int64(*ebs.VolumeSize)<<30, resource.BinarySI)
		}
		disks = append(disks, disk)
	}
	return disks, others
}

// nonZeroFields returns the paths of the fields that hold a value, down to the second level.
func nonZeroFields(v reflect.Value, path string) (paths []string) {
	switch {
	case v.IsZero():
		return nil
	case v.Kind() == reflect.Pointer && v.Elem().Kind() == reflect.Struct:
		return nonZeroFields(v.Elem(), path)
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			paths = append(paths, nonZeroFields(v.Index(i), path+"[]")...)
		}
	case v.Kind() == reflect.Struct && !strings.Contains(path, "."):
		for field, value := range v.Fields() {
			if field.IsExported() {
				paths = append(paths, nonZeroFields(value, strings.TrimPrefix(path+"."+field.Name, "."))...)
			}
		}
	default:
		return []string{path}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

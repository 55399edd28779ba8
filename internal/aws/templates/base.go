package templates

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/core/resolve"
)

// maxUserData bounds what a template's compressed user data may expand to.
const maxUserData = 1 << 20

// maxVolumeGiB is the largest volume that EBS allows.
const maxVolumeGiB = 64 * 1024

// Base is one version of a user's launch template. The zero value is an empty template.
type Base struct {
	id       string
	version  int64
	data     templateData
	userData string
}

// ReadBase reads a user's template. A missing or unusable one is a *resolve.Problem.
func ReadBase(ctx context.Context, client ec2.DescribeLaunchTemplateVersionsAPIClient, ref v1.LaunchTemplateReference) (*Base, error) {
	version := cmp.Or(ref.Version, "$Default")
	out, err := client.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{
		LaunchTemplateId: nonZero(ref.ID), LaunchTemplateName: nonZero(ref.Name), Versions: []string{version},
	})
	empty := err == nil && len(out.LaunchTemplateVersions) == 0
	if empty || isNotFound(err) {
		return nil, resolve.Problemf(resolve.ReasonLaunchTemplateNotFound,
			"spec.launchTemplate: this region has no version %s of launch template %s; create it, or name another", version, cmp.Or(ref.ID, ref.Name))
	}
	if err != nil {
		return nil, fmt.Errorf("read launch template: %w", err)
	}
	found := out.LaunchTemplateVersions[0]
	base := &Base{id: awssdk.ToString(found.LaunchTemplateId), version: awssdk.ToInt64(found.VersionNumber)}
	if err := base.load(found.LaunchTemplateData); err != nil {
		return nil, resolve.Problemf(resolve.ReasonInvalid, "spec.launchTemplate: version %d of %s %v", base.version, cmp.Or(ref.ID, ref.Name), err)
	}
	return base, nil
}

// load goes through JSON because the SDK's request and response types differ in name only.
// Options that EC2 adds are then carried over without a change here.
func (b *Base) load(response *ec2types.ResponseLaunchTemplateData) error {
	encoded, err := json.Marshal(response)
	if err == nil {
		err = json.Unmarshal(encoded, &b.data)
	}
	if err != nil {
		return fmt.Errorf("cannot be copied: %w", err)
	}
	if b.userData, err = decodeUserData(awssdk.ToString(b.data.UserData)); err != nil {
		return errors.New("has user data that cannot be decoded; store it as base64 of plain or gzipped text")
	}
	return b.validate()
}

func decodeUserData(encoded string) (string, error) {
	const gzipMagic = "\x1f\x8b"
	raw, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !bytes.HasPrefix(raw, []byte(gzipMagic)) {
		return string(raw), err
	}
	r, err := gzip.NewReader(bytes.NewReader(raw))
	if err != nil {
		return "", err
	}
	raw, err = io.ReadAll(io.LimitReader(r, maxUserData+1))
	if len(raw) > maxUserData {
		return "", errors.New("too large")
	}
	return string(raw), err
}

// validate refuses settings that Tenon could neither honour nor drop without changing what the user meant.
func (b *Base) validate() error {
	d := &b.data
	fixedAddress := func(n networkInterface) bool {
		return n.NetworkInterfaceId != nil || n.PrivateIpAddress != nil || len(n.PrivateIpAddresses) > 0 || len(n.Ipv6Addresses) > 0
	}
	cpu := ptr.Deref(d.CpuOptions, ec2types.LaunchTemplateCpuOptionsRequest{})
	placement := ptr.Deref(d.Placement, ec2types.LaunchTemplatePlacementRequest{})
	switch {
	case slices.ContainsFunc(d.NetworkInterfaces, fixedAddress):
		return errors.New("names a network interface or an address, which only one instance can have; remove it")
	case cpu.CoreCount != nil || cpu.ThreadsPerCore != nil:
		return errors.New("sets a core or thread count, which fits only some instance types and changes their capacity; remove it")
	case d.MetadataOptions != nil && d.MetadataOptions.InstanceMetadataTags == ec2types.LaunchTemplateInstanceMetadataTagsStateEnabled:
		return errors.New("exposes tags in instance metadata, where EC2 refuses keys such as kubernetes.io/cluster; turn that off")
	case placement.Tenancy == ec2types.TenancyHost || placement.HostId != nil || placement.HostResourceGroupArn != nil:
		return errors.New("asks for a dedicated host, which EC2 Fleet does not launch onto; remove it")
	case d.CapacityReservationSpecification != nil && d.CapacityReservationSpecification.CapacityReservationTarget != nil:
		return errors.New("targets a capacity reservation; remove it, and select the reservation in spec.capacityReservationSelectorTerms")
	}
	return nil
}

// Fill returns the class with the template's image, security groups, instance profile,
// placement group and user data, wherever the class sets none.
func (b *Base) Fill(class v1.EC2NodeClassSpec) v1.EC2NodeClassSpec {
	d := &b.data
	class.UserData = cmp.Or(class.UserData, b.userData)
	if image := awssdk.ToString(d.ImageId); len(class.AMISelectorTerms) == 0 && image != "" {
		class.AMISelectorTerms = []v1.AMISelectorTerm{{ID: image}}
		if parameter, ok := strings.CutPrefix(image, "resolve:ssm:"); ok {
			class.AMISelectorTerms = []v1.AMISelectorTerm{{SSMParameter: parameter}}
		}
	}
	if len(class.SecurityGroupSelectorTerms) == 0 {
		class.SecurityGroupSelectorTerms = b.securityGroups()
	}
	if p := d.IamInstanceProfile; class.Role == "" && class.InstanceProfile == "" && p != nil {
		_, class.InstanceProfile = path.Split(cmp.Or(awssdk.ToString(p.Name), awssdk.ToString(p.Arn)))
	}
	if p := d.Placement; class.PlacementGroupSelector == nil && p != nil {
		if group := (v1.PlacementGroupSelector{ID: awssdk.ToString(p.GroupId), Name: awssdk.ToString(p.GroupName)}); group != (v1.PlacementGroupSelector{}) {
			class.PlacementGroupSelector = &group
		}
	}
	return class
}

func (b *Base) securityGroups() []v1.SecurityGroupSelectorTerm {
	ids := b.data.SecurityGroupIds
	if i := slices.IndexFunc(b.data.NetworkInterfaces, isPrimary); i >= 0 {
		ids = slices.Concat(ids, b.data.NetworkInterfaces[i].Groups)
	}
	var terms []v1.SecurityGroupSelectorTerm
	for _, id := range ids {
		terms = append(terms, v1.SecurityGroupSelectorTerm{ID: id})
	}
	for _, name := range b.data.SecurityGroups {
		terms = append(terms, v1.SecurityGroupSelectorTerm{Name: name})
	}
	return terms
}

// Summary returns what a revision records of the template.
func (b *Base) Summary() *v1.BaseTemplate {
	summary := &v1.BaseTemplate{ID: b.id, Version: b.version}
	for _, m := range b.data.BlockDeviceMappings {
		if m.Ebs == nil {
			continue
		}
		if summary.VolumeGiB == nil {
			summary.VolumeGiB = map[string]int64{}
		}
		summary.VolumeGiB[awssdk.ToString(m.DeviceName)] = int64(awssdk.ToInt32(m.Ebs.VolumeSize))
	}
	if b.data.Placement != nil {
		summary.Tenancy = string(b.data.Placement.Tenancy)
	}
	return summary
}

// Check reports what would keep a template from being derived for the class, whichever pool uses it.
func (b *Base) Check(class *v1.EC2NodeClassSpec, resolved *v1.ResolvedClass) error {
	trial := Base{userData: b.userData}
	trial.data.NetworkInterfaces = slices.Clone(b.data.NetworkInterfaces)
	for _, disk := range class.BlockDeviceMappings {
		if disk.EBS.SizeGiB() > maxVolumeGiB {
			return resolve.Problemf(resolve.ReasonInvalid, "spec.blockDeviceMappings: %s is larger than the 64Ti that EBS allows; lower its volumeSize", disk.DeviceName)
		}
	}
	rev := &v1.NodePoolRevision{Spec: v1.NodePoolRevisionSpec{Class: *class, Resolved: *resolved}}
	if _, err := derive(&trial, &rev.Spec, templateParams{}); err != nil {
		return resolve.Problemf(resolve.ReasonInvalid, "%v", err)
	}
	return b.checkTags(aws.Identity{}.InstanceTags(rev, ""))
}

// checkTags reports a resource that would get too many tags from the template and the launch together.
func (b *Base) checkTags(launch map[string]string) error {
	for _, spec := range b.data.TagSpecifications {
		if spec.ResourceType == ec2types.ResourceTypeSpotInstancesRequest {
			continue
		}
		tags := aws.TagMap(spec.Tags)
		maps.DeleteFunc(tags, func(key, _ string) bool { return claimsOwnership(key) })
		maps.Copy(tags, launch)
		if len(tags) > aws.MaxTags {
			return resolve.Problemf(resolve.ReasonInvalid,
				"spec.tags: with those of spec.launchTemplate and Tenon's own, each %s would have %d tags, and EC2 allows %d; remove %d from either",
				spec.ResourceType, len(tags), aws.MaxTags, len(tags)-aws.MaxTags)
		}
	}
	return nil
}

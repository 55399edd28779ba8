package discovery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/core/resolve"
)

func (r *resolution) images(ctx context.Context, controlPlane string) ([]v1.AMI, error) {
	minor, err := resolve.NodeVersion(&r.spec, controlPlane)
	if err != nil {
		return nil, err
	}
	choice := resolve.ImageChoice{Class: &r.spec, ControlPlane: controlPlane, Previous: r.previous.AMIs, Unchanged: r.unchanged, IsStable: r.isStable, Now: r.now}
	for i, term := range r.spec.AMISelectorTerms {
		found, err := r.selectImages(ctx, term, minor)
		if err != nil {
			return nil, fmt.Errorf("spec.amiSelectorTerms[%d]: %w", i, err)
		}
		if len(found) == 0 && term.Alias == "" {
			r.warnings = append(r.warnings, fmt.Sprintf("spec.amiSelectorTerms[%d] matches no available image in %s", i, r.clients.Region))
		}
		for _, image := range found {
			image.Term = term
			choice.Candidates = append(choice.Candidates, image)
		}
	}
	chosen, warnings, err := choice.Choose()
	r.warnings = append(r.warnings, warnings...)
	return chosen, err
}

func (r *resolution) selectImages(ctx context.Context, term v1.AMISelectorTerm, minor string) ([]resolve.Image, error) {
	switch {
	case term.Alias != "":
		return r.aliasImages(ctx, term.Alias, minor)
	case term.ID != "":
		return r.describeImages(ctx, "", aws.Filter("image-id", term.ID))
	case term.SSMParameter != "":
		id, err := r.imageIDFromSSM(ctx, term.SSMParameter)
		if id == "" {
			return nil, err
		}
		return r.describeImages(ctx, "", aws.Filter("image-id", id))
	}
	search := toFilters(term.Tags, map[string]string{"name": term.Name})
	if len(search) == 0 {
		return nil, resolve.Problemf(resolve.ReasonInvalid, "spec.amiSelectorTerms has an empty term; give it an alias, id, name, tags or ssmParameter")
	}
	owners := term.Owner
	if term.Name != "" {
		// Anyone can publish an image under any name.
		owners = cmp.Or(owners, "self amazon")
	}
	return r.describeImages(ctx, owners, search[0], search[1:]...)
}

// aliasImages returns an alias's images for a minor version, or else for the newest older one that the control plane supports.
func (r *resolution) aliasImages(ctx context.Context, alias v1.AMIAlias, minor string) ([]resolve.Image, error) {
	steps := resolve.MaxSkew
	if r.spec.KubernetesVersion != "" {
		steps = 0
	}
	for step := 0; step <= steps; step++ {
		images, err := r.releasedImages(ctx, alias, resolve.OlderMinor(minor, step))
		if err != nil || len(images) > 0 {
			return images, err
		}
	}
	return nil, nil
}

func (r *resolution) releasedImages(ctx context.Context, alias v1.AMIAlias, minor string) ([]resolve.Image, error) {
	var ids []string
	serves := map[string][]resolve.Hardware{}
	for _, p := range resolve.AliasParameters(alias, minor) {
		id, err := r.imageIDFromSSM(ctx, p.Name)
		if err != nil {
			return nil, err
		}
		if id != "" {
			ids = append(ids, id)
			serves[id] = append(serves[id], p.Serves...)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	current, err := r.describeImages(ctx, "", aws.Filter("image-id", ids[0], ids[1:]...))
	if err != nil {
		return nil, err
	}
	if len(current) == 0 {
		return nil, fmt.Errorf("SSM names image %s for %s, and EC2 does not list it yet", ids[0], alias)
	}
	var images []resolve.Image
	for _, image := range current {
		releases, err := r.withPredecessors(ctx, alias, image)
		if err != nil {
			return nil, err
		}
		for _, release := range releases {
			release.Serves = serves[image.ID]
			release.Minor = minor
			images = append(images, release)
		}
	}
	return images, nil
}

// withPredecessors returns the latest image, with its earlier releases if it is too new or deprecated. Keeping the
// previous choice would not be enough: where releases come faster than minImageAge, the latest is never old enough.
func (r *resolution) withPredecessors(ctx context.Context, alias v1.AMIAlias, latest resolve.Image) ([]resolve.Image, error) {
	minAge := r.spec.MinImageAge.Or(0)
	series := latest.Series()
	tooFresh := minAge > 0 && r.now.Sub(latest.Created) < minAge
	usable := !tooFresh && !latest.DeprecatedBy(r.now)
	if usable || alias.Release() != v1.LatestRelease || series == "" || latest.Owner == "" {
		return []resolve.Image{latest}, nil
	}
	all, err := r.describeImages(ctx, latest.Owner, ec2types.Filter{Name: new("name"), Values: []string{series + "*"}})
	earlier := slices.DeleteFunc(slices.Clone(all), func(i resolve.Image) bool { return !i.Created.Before(latest.Created) || i.Series() != series })
	return append(earlier, latest), err
}

// imageIDFromSSM returns the image ID in an SSM parameter, or "" if there is no such parameter.
func (r *resolution) imageIDFromSSM(ctx context.Context, name string) (string, error) {
	return cachedCall(r, "parameter", name, func() (string, error) {
		out, err := r.clients.SSM.GetParameter(ctx, &ssm.GetParameterInput{Name: &name})
		empty := err == nil && out.Parameter == nil
		if code := aws.Code(err); empty || code == "ParameterNotFound" || code == "ParameterVersionNotFound" {
			return "", nil
		}
		if err != nil {
			return "", err
		}
		id := strings.TrimSpace(awssdk.ToString(out.Parameter.Value))
		if !strings.HasPrefix(id, "ami-") {
			return "", resolve.Problemf(resolve.ReasonInvalid, "spec.amiSelectorTerms: SSM parameter %s does not hold an image ID; name one that does", name)
		}
		return id, nil
	})
}

// describeImages returns the available images that pass the filters. It takes at least one filter,
// since EC2 would otherwise list every public image. Owners are separated by spaces.
func (r *resolution) describeImages(ctx context.Context, owners string, filter ec2types.Filter, more ...ec2types.Filter) ([]resolve.Image, error) {
	input := &ec2.DescribeImagesInput{Filters: append([]ec2types.Filter{filter}, more...), IncludeDeprecated: new(true), MaxResults: new(aws.PageSize)}
	if owners != "" {
		input.Owners = strings.Fields(owners)
	}
	return cachedCall(r, "images", input, func() ([]resolve.Image, error) {
		return aws.Collect(ctx, ec2.NewDescribeImagesPaginator(r.clients.EC2, input), func(p *ec2.DescribeImagesOutput) (images []resolve.Image) {
			for i := range p.Images {
				if p.Images[i].State == ec2types.ImageStateAvailable {
					images = append(images, imageFrom(&p.Images[i]))
				}
			}
			return images
		})
	})
}

func imageFrom(i *ec2types.Image) resolve.Image {
	// An image without a date counts as the oldest.
	created, _ := time.Parse(time.RFC3339, awssdk.ToString(i.CreationDate))
	deprecated, _ := time.Parse(time.RFC3339, awssdk.ToString(i.DeprecationTime))
	image := resolve.Image{
		ID: awssdk.ToString(i.ImageId), Name: awssdk.ToString(i.Name), Owner: awssdk.ToString(i.OwnerId),
		Architecture:   string(i.Architecture),
		Windows:        strings.EqualFold(string(i.Platform), string(ec2types.PlatformValuesWindows)),
		Created:        created,
		Deprecated:     deprecated,
		RootDeviceName: awssdk.ToString(i.RootDeviceName),
	}
	if i.Architecture == ec2types.ArchitectureValuesX8664 {
		image.Architecture = "amd64"
	}
	for _, m := range i.BlockDeviceMappings {
		if m.Ebs != nil && awssdk.ToString(m.DeviceName) == image.RootDeviceName {
			image.RootVolumeGiB = int64(awssdk.ToInt32(m.Ebs.VolumeSize))
		}
	}
	return image
}

// Package sweep finds and deletes what clusters have left in a region. It goes by tags alone,
// so it works when the cluster is gone. Start with Find.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/aws/profiles"
	"github.com/tenon-sh/tenon/internal/aws/templates"
)

// Cluster is what one cluster owns in the region.
type Cluster struct {
	Name     string `json:"name"`
	UID      string `json:"uid"`
	Endpoint string `json:"endpoint"`
	// InEKS is true while EKS has a cluster of this name at this endpoint.
	InEKS            bool     `json:"inEKS"`
	Instances        []string `json:"instances"`
	LaunchTemplates  []string `json:"launchTemplates"`
	InstanceProfiles []string `json:"instanceProfiles"`
}

type clusterKey struct{ endpoint, uid string }

// inventory collects the clusters that own something.
type inventory map[clusterKey]*Cluster

// clusterFor returns the cluster that the tags name, adding it if it is new. If they name none, it returns a
// throwaway that is not in the inventory.
func (inv inventory) clusterFor(tags map[string]string) *Cluster {
	key := clusterKey{tags[v1.TagClusterEndpoint], tags[v1.TagClusterUID]}
	if key.endpoint == "" || key.uid == "" {
		return &Cluster{}
	}
	if inv[key] == nil {
		inv[key] = &Cluster{Endpoint: key.endpoint, UID: key.uid, Instances: []string{}, LaunchTemplates: []string{}, InstanceProfiles: []string{}}
	}
	inv[key].Name = cmp.Or(inv[key].Name, tags[v1.TagCluster])
	return inv[key]
}

// Find returns every cluster that owns something in the region, by name. It changes nothing.
func Find(ctx context.Context, clients *aws.Clients) ([]*Cluster, error) {
	inv := inventory{}
	for _, add := range []func(context.Context, *aws.Clients) error{inv.addInstances, inv.addTemplates, inv.addProfiles} {
		if err := add(ctx, clients); err != nil {
			return nil, err
		}
	}
	clusters := slices.AppendSeq([]*Cluster{}, maps.Values(inv))
	slices.SortFunc(clusters, func(a, b *Cluster) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID), cmp.Compare(a.Endpoint, b.Endpoint))
	})
	for _, c := range clusters {
		slices.Sort(c.Instances)
		slices.Sort(c.LaunchTemplates)
		slices.Sort(c.InstanceProfiles)
		if c.Name == "" {
			continue
		}
		out, err := clients.EKS.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &c.Name})
		if err != nil && aws.Code(err) != "ResourceNotFoundException" {
			return nil, fmt.Errorf("find out whether cluster %s exists: %w", c.Name, err)
		}
		c.InEKS = err == nil && out.Cluster != nil && awssdk.ToString(out.Cluster.Endpoint) == c.Endpoint
	}
	return clusters, nil
}

func (inv inventory) addInstances(ctx context.Context, clients *aws.Clients) error {
	found, err := instances.Describe(ctx, clients.EC2, aws.Filter("tag-key", v1.TagClusterUID), instances.NotTerminated())
	for _, instance := range found {
		if !instance.Ended() {
			c := inv.clusterFor(instance.Tags)
			c.Instances = append(c.Instances, instance.ID)
		}
	}
	return err
}

func (inv inventory) addTemplates(ctx context.Context, clients *aws.Clients) error {
	input := &ec2.DescribeLaunchTemplatesInput{Filters: []ec2types.Filter{aws.Filter("tag-key", v1.TagClusterUID)}}
	pages := ec2.NewDescribeLaunchTemplatesPaginator(clients.EC2, input)
	listed, err := aws.Collect(ctx, pages, func(p *ec2.DescribeLaunchTemplatesOutput) []ec2types.LaunchTemplate { return p.LaunchTemplates })
	if err != nil {
		return fmt.Errorf("list launch templates: %w", err)
	}
	for _, template := range listed {
		c := inv.clusterFor(aws.TagMap(template.Tags))
		c.LaunchTemplates = append(c.LaunchTemplates, awssdk.ToString(template.LaunchTemplateId))
	}
	return nil
}

// addProfiles reads each profile, since IAM's lists leave out tags.
func (inv inventory) addProfiles(ctx context.Context, clients *aws.Clients) error {
	input := &iam.ListInstanceProfilesInput{PathPrefix: new("/tenon/" + clients.Region + "/")}
	for pages := iam.NewListInstanceProfilesPaginator(clients.IAM, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("list instance profiles: %w", err)
		}
		for _, listed := range page.InstanceProfiles {
			name := awssdk.ToString(listed.InstanceProfileName)
			out, err := clients.IAM.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
			if aws.Code(err) == "NoSuchEntity" {
				continue
			}
			if err != nil {
				return fmt.Errorf("read instance profile %s: %w", name, err)
			}
			c := inv.clusterFor(profiles.Tags(out.InstanceProfile))
			c.InstanceProfiles = append(c.InstanceProfiles, name)
		}
	}
	return nil
}

// Delete terminates a cluster's instances and deletes its templates and profiles. It refuses a cluster that EKS still runs.
func Delete(ctx context.Context, clients *aws.Clients, c *Cluster) error {
	if c.InEKS {
		return fmt.Errorf("EKS still runs cluster %s; remove its nodes with 'tenon teardown', which drains them", c.Name)
	}
	id := aws.Identity{Name: c.Name, Endpoint: c.Endpoint, UID: c.UID, Region: clients.Region}
	// An instance that cannot be terminated keeps its profile.
	if failed := instances.New(clients, id).TerminateAll(ctx, c.Instances); len(failed) > 0 {
		return errors.Join(slices.Collect(maps.Values(failed))...)
	}
	return errors.Join(
		templates.New(clients, id).Prune(ctx, func(templates.Owner) bool { return false }),
		profiles.New(clients, id).Prune(ctx, func(string, string) bool { return false }),
	)
}

// Package instances reads, tags and terminates the instances of one cluster.
// Start with Service, and with ownership.go for the check that keeps it off other clusters' instances.
package instances

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
)

// VisibilityLag is how long EC2's reads may miss a new instance. Until it has
// passed, absence does not prove that an instance is gone.
const VisibilityLag = 5 * time.Minute

// Instance is what Tenon needs to know of an EC2 instance.
type Instance struct {
	ID    string
	State ec2types.InstanceStateName
	// StateReason says why it stopped or ended.
	StateReason      string
	Type             string
	Zone             string
	CapacityType     string
	ImageID          string
	SubnetID         string
	SecurityGroupIDs []string
	// Profile is the name of its instance profile.
	Profile string
	// Attached are the IDs of the volumes and network interfaces that end with it.
	Attached      []string
	ReservationID string
	LaunchedAt    time.Time
	Tags          map[string]string
}

// Ended reports whether the instance is terminated or shutting down for good.
func (i Instance) Ended() bool {
	return i.State == ec2types.InstanceStateNameTerminated || i.State == ec2types.InstanceStateNameShuttingDown
}

// Down reports whether the instance has ended or is being stopped.
func (i Instance) Down() bool {
	return i.Ended() || i.State == ec2types.InstanceStateNameStopping || i.State == ec2types.InstanceStateNameStopped
}

// Terminated reports whether nothing can still be running on the instance, now or later.
func (i Instance) Terminated() bool {
	return i.State == ec2types.InstanceStateNameTerminated
}

// Service acts on one cluster's instances.
type Service struct {
	ec2      *ec2.Client
	identity aws.Identity
	batcher  terminateBatcher
}

// New returns the service for the cluster with this identity.
func New(clients *aws.Clients, identity aws.Identity) *Service {
	return &Service{ec2: clients.EC2, identity: identity}
}

// List returns the cluster's instances that are not terminated.
func (s *Service) List(ctx context.Context) ([]Instance, error) {
	return s.describeOwned(ctx, NotTerminated())
}

// NotTerminated is the filter that leaves out terminated instances, which EC2 lists for about an hour.
func NotTerminated() ec2types.Filter {
	return aws.Filter("instance-state-name", "pending", "running", "shutting-down", "stopping", "stopped")
}

// Get returns, by ID, those of the instances that EC2 lists as this cluster's, terminated ones included.
func (s *Service) Get(ctx context.Context, ids ...string) (map[string]Instance, error) {
	o, err := s.Lookup(ctx, ids...)
	return o.Owned, err
}

// OfLaunch returns the instances that a launch created, terminated ones included.
func (s *Service) OfLaunch(ctx context.Context, launchID string) ([]Instance, error) {
	return s.describeOwned(ctx, aws.Filter("tag:"+v1.TagLaunch, launchID))
}

func (s *Service) describeOwned(ctx context.Context, filter ec2types.Filter) ([]Instance, error) {
	found, err := Describe(ctx, s.ec2, filter, s.identity.Filters()...)
	return slices.DeleteFunc(found, func(i Instance) bool { return !s.identity.Owns(i.Tags) }), err
}

// Describe returns the instances that pass every filter, whichever cluster they belong to.
func Describe(ctx context.Context, client *ec2.Client, filter ec2types.Filter, more ...ec2types.Filter) ([]Instance, error) {
	var found []Instance
	pages := ec2.NewDescribeInstancesPaginator(client, &ec2.DescribeInstancesInput{
		Filters:    append([]ec2types.Filter{filter}, more...),
		MaxResults: new(aws.PageSize),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("describe instances: %w", err)
		}
		for _, reservation := range page.Reservations {
			for i := range reservation.Instances {
				found = append(found, fromSDK(&reservation.Instances[i]))
			}
		}
	}
	return found, nil
}

func fromSDK(in *ec2types.Instance) Instance {
	out := Instance{
		ID:            awssdk.ToString(in.InstanceId),
		Type:          string(in.InstanceType),
		CapacityType:  v1.CapacityOnDemand,
		ImageID:       awssdk.ToString(in.ImageId),
		SubnetID:      awssdk.ToString(in.SubnetId),
		ReservationID: awssdk.ToString(in.CapacityReservationId),
		LaunchedAt:    awssdk.ToTime(in.LaunchTime),
		Tags:          aws.TagMap(in.Tags),
	}
	switch {
	case in.InstanceLifecycle == ec2types.InstanceLifecycleTypeSpot:
		out.CapacityType = v1.CapacitySpot
	case out.ReservationID != "":
		out.CapacityType = v1.CapacityReserved
	}
	if in.State != nil {
		out.State = in.State.Name
	}
	if in.StateReason != nil {
		out.StateReason = awssdk.ToString(in.StateReason.Message)
	}
	if in.Placement != nil {
		out.Zone = awssdk.ToString(in.Placement.AvailabilityZone)
	}
	if in.IamInstanceProfile != nil {
		out.Profile = path.Base(awssdk.ToString(in.IamInstanceProfile.Arn))
	}
	for _, group := range in.SecurityGroups {
		out.SecurityGroupIDs = append(out.SecurityGroupIDs, awssdk.ToString(group.GroupId))
	}
	slices.Sort(out.SecurityGroupIDs)
	out.Attached = attachedResources(in)
	return out
}

// attachedResources returns the volumes and the network interface that the instance was launched with. It leaves out
// what others attached later, such as persistent volumes and the CNI's interfaces.
func attachedResources(in *ec2types.Instance) []string {
	var ids []string
	for _, device := range in.BlockDeviceMappings {
		if device.Ebs != nil && awssdk.ToBool(device.Ebs.DeleteOnTermination) {
			ids = append(ids, awssdk.ToString(device.Ebs.VolumeId))
		}
	}
	for _, eni := range in.NetworkInterfaces {
		if eni.Attachment != nil && awssdk.ToInt32(eni.Attachment.DeviceIndex) == 0 {
			ids = append(ids, awssdk.ToString(eni.NetworkInterfaceId))
		}
	}
	return ids
}

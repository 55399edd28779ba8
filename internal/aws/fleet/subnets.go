package fleet

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
)

// addressCountTTL is how long a count of free addresses is used. EC2's counts lag
// launches, so in between it is lowered by what has been launched.
const addressCountTTL = time.Minute

// Subnets chooses among the subnets of a zone by their free addresses.
type Subnets struct {
	ec2 *ec2.Client

	mu     sync.Mutex
	counts map[string]addressCount
}

type addressCount struct {
	free   int
	readAt time.Time
}

// NewSubnets returns a chooser that knows no counts yet.
func NewSubnets(client *ec2.Client) *Subnets {
	return &Subnets{ec2: client, counts: map[string]addressCount{}}
}

// MostFreeByZone returns, by zone, the subnet with the most free addresses. It asks
// EC2 only about zones that have several.
func (s *Subnets) MostFreeByZone(ctx context.Context, subnets []v1.Subnet, now time.Time) (map[string]string, error) {
	// The lock is not held during the call, which would make every pool wait for it.
	for chunk := range slices.Chunk(s.staleIDs(subnets, now), aws.MaxFilterValues) {
		if err := s.refreshCounts(ctx, chunk, now); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	best := map[string]string{}
	for _, subnet := range subnets {
		if other, ok := best[subnet.Zone]; !ok || s.counts[subnet.ID].free > s.counts[other].free {
			best[subnet.Zone] = subnet.ID
		}
	}
	return best, nil
}

// staleIDs returns the subnets that share their zone with another, and whose count is too old to choose by.
func (s *Subnets) staleIDs(subnets []v1.Subnet, now time.Time) []string {
	perZone := map[string]int{}
	for _, subnet := range subnets {
		perZone[subnet.Zone]++
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var stale []string
	for _, subnet := range subnets {
		if perZone[subnet.Zone] > 1 && now.Sub(s.counts[subnet.ID].readAt) > addressCountTTL {
			stale = append(stale, subnet.ID)
		}
	}
	return stale
}

// Use subtracts from a subnet's count the addresses that a new node and its pods will take.
func (s *Subnets) Use(subnetID string, addresses int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if count, ok := s.counts[subnetID]; ok {
		count.free -= addresses
		s.counts[subnetID] = count
	}
}

func (s *Subnets) refreshCounts(ctx context.Context, ids []string, now time.Time) error {
	pages := ec2.NewDescribeSubnetsPaginator(s.ec2, &ec2.DescribeSubnetsInput{
		Filters: []ec2types.Filter{aws.Filter("subnet-id", ids[0], ids[1:]...)}, MaxResults: new(aws.PageSize),
	})
	subnets, err := aws.Collect(ctx, pages, func(p *ec2.DescribeSubnetsOutput) []ec2types.Subnet { return p.Subnets })
	if err != nil {
		return fmt.Errorf("count free addresses: %w", err)
	}
	free := map[string]int{}
	for _, subnet := range subnets {
		free[awssdk.ToString(subnet.SubnetId)] = int(awssdk.ToInt32(subnet.AvailableIpAddressCount))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		// Another launch may have read the count meanwhile, and lowered it since.
		if now.Sub(s.counts[id].readAt) > addressCountTTL {
			s.counts[id] = addressCount{free: free[id], readAt: now}
		}
	}
	return nil
}

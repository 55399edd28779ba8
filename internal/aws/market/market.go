// Package market keeps a current view of what a region sells: instance types, zones, prices and free reservation slots.
// Start with Service.Get.
package market

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"
	"k8s.io/utils/clock"

	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/prices"
	"github.com/tenon-sh/tenon/internal/aws/shapes"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

const (
	// instanceTypesTTL is long, because a region gains a type or a zone only now and then.
	instanceTypesTTL = time.Hour
	// reservationsTTL is short, because any launch in the account can take a reservation's free slots.
	reservationsTTL = 15 * time.Second
	// initialRetryDelay doubles up to maxRetryDelay while the instance types cannot be listed. It starts low because
	// nothing launches until the first list has been read.
	initialRetryDelay = time.Second
	maxRetryDelay     = time.Minute
)

// Service caches the market, and calls AWS again for the parts that are stale. It is safe for concurrent use.
type Service struct {
	clients *aws.Clients
	clock   clock.PassiveClock
	prices  *prices.Service

	mu                    sync.Mutex
	market                *catalog.Market
	priceTable            *prices.Table
	typesRefreshAt        time.Time
	typesErr              error
	retryDelay            time.Duration
	reservationsRefreshAt time.Time
}

// New returns a service that has made no call yet.
func New(clients *aws.Clients, clk clock.PassiveClock) *Service {
	return &Service{clients: clients, clock: clk, prices: prices.New(clients, clk), market: &catalog.Market{Region: clients.Region}}
}

// Get returns the market, as the same pointer while nothing in it changes, with the free slots of at
// least the given reservations. Once it has succeeded it never fails: a failed or empty answer leaves the last one.
func (s *Service) Get(ctx context.Context, reservationIDs ...string) (*catalog.Market, error) {
	table := s.prices.Get(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()

	next := *s.market
	typesChanged, err := s.refreshInstanceTypes(ctx, &next)
	if next.Shapes == nil {
		return nil, err
	}
	reservationsChanged := s.refreshReservations(ctx, &next, reservationIDs)
	if !typesChanged && !reservationsChanged && table == s.priceTable {
		return s.market, nil
	}
	next.OnDemand = table.OnDemand
	next.Dedicated = table.Dedicated
	next.Spot = table.Spot
	next.Sources = table.Sources
	if next.Spot == nil {
		next.Spot = next.EstimateSpot()
	}
	s.market = &next
	s.priceTable = table
	return s.market, nil
}

// refreshInstanceTypes refreshes the types and their zones, and reports whether they changed.
func (s *Service) refreshInstanceTypes(ctx context.Context, m *catalog.Market) (bool, error) {
	now := s.clock.Now()
	if now.Before(s.typesRefreshAt) {
		return false, s.typesErr
	}
	described, zones, err := s.describeInstanceTypes(ctx)
	if err != nil {
		if ctx.Err() == nil {
			s.retryDelay = min(max(2*s.retryDelay, initialRetryDelay), maxRetryDelay)
			s.typesRefreshAt = now.Add(s.retryDelay)
			s.typesErr = err
		}
		return false, err
	}
	s.typesRefreshAt = now.Add(instanceTypesTTL)
	s.typesErr = nil
	s.retryDelay = 0
	if reflect.DeepEqual(described, m.Shapes) && maps.EqualFunc(zones, m.Zones, slices.Equal) {
		return false, nil
	}
	m.Shapes, m.Zones = described, zones
	return true, nil
}

func (s *Service) describeInstanceTypes(ctx context.Context) (described []catalog.Shape, zones map[string][]string, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		described, err = shapes.Describe(ctx, s.clients.EC2)
		return err
	})
	group.Go(func() (err error) {
		zones, err = s.describeZones(ctx)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	if len(described) == 0 || len(zones) == 0 {
		return nil, nil, errors.New("EC2 lists no instance types in this region")
	}
	return described, zones, nil
}

func (s *Service) describeZones(ctx context.Context) (map[string][]string, error) {
	pages := ec2.NewDescribeInstanceTypeOfferingsPaginator(s.clients.EC2, &ec2.DescribeInstanceTypeOfferingsInput{
		LocationType: ec2types.LocationTypeAvailabilityZone, MaxResults: new(aws.PageSize),
	})
	offerings, err := aws.Collect(ctx, pages, func(p *ec2.DescribeInstanceTypeOfferingsOutput) []ec2types.InstanceTypeOffering {
		return p.InstanceTypeOfferings
	})
	if err != nil {
		return nil, fmt.Errorf("list instance type offerings: %w", err)
	}
	zones := map[string][]string{}
	for _, o := range offerings {
		zones[string(o.InstanceType)] = append(zones[string(o.InstanceType)], awssdk.ToString(o.Location))
	}
	for _, list := range zones {
		slices.Sort(list)
	}
	return zones, nil
}

// refreshReservations refreshes the free slots and the Capacity Blocks' deadlines, and reports whether they changed.
// It drops errors, because the class that selects a reservation makes the same call and shows the error in its status.
func (s *Service) refreshReservations(ctx context.Context, m *catalog.Market, ids []string) bool {
	unknown := func(id string) bool { _, ok := m.ReservationSlots[id]; return !ok }
	fresh := s.clock.Now().Before(s.reservationsRefreshAt) && !slices.ContainsFunc(ids, unknown)
	if len(ids) == 0 || fresh {
		return false
	}
	s.reservationsRefreshAt = s.clock.Now().Add(reservationsTTL)
	free, ending, err := s.describeReservations(ctx)
	if err != nil {
		free, ending = m.ReservationSlots, m.BlockDeadlines
	}
	slots, deadlines := map[string]int{}, map[string]time.Time{}
	for _, id := range slices.AppendSeq(slices.Clone(ids), maps.Keys(m.ReservationSlots)) {
		slots[id] = free[id]
		if deadline, block := ending[id]; block {
			deadlines[id] = deadline
			if deadline.Sub(s.clock.Now()) <= catalog.BlockNotice {
				slots[id] = 0
			}
		}
	}
	changed := !maps.Equal(slots, m.ReservationSlots) || !maps.EqualFunc(deadlines, m.BlockDeadlines, time.Time.Equal)
	m.ReservationSlots, m.BlockDeadlines = slots, deadlines
	return changed
}

// describeReservations asks by state and not by ID, since one ID that EC2 has forgotten would fail the whole call.
func (s *Service) describeReservations(ctx context.Context) (free map[string]int, deadlines map[string]time.Time, _ error) {
	free, deadlines = map[string]int{}, map[string]time.Time{}
	pages := ec2.NewDescribeCapacityReservationsPaginator(s.clients.EC2, &ec2.DescribeCapacityReservationsInput{
		Filters: []ec2types.Filter{aws.Filter("state", string(ec2types.CapacityReservationStateActive))}, MaxResults: new(aws.PageSize),
	})
	active, err := aws.Collect(ctx, pages, func(p *ec2.DescribeCapacityReservationsOutput) []ec2types.CapacityReservation {
		return p.CapacityReservations
	})
	for _, r := range active {
		id := awssdk.ToString(r.CapacityReservationId)
		free[id] = int(awssdk.ToInt32(r.AvailableInstanceCount))
		if r.ReservationType == ec2types.CapacityReservationTypeCapacityBlock && r.EndDate != nil {
			deadlines[id] = r.EndDate.Add(-blockTerminationLead(awssdk.ToString(r.InstanceType)))
		}
	}
	return free, deadlines, err
}

// blockTerminationLead is how long before a Capacity Block ends EC2 starts to terminate its instances. UltraServers take longer.
func blockTerminationLead(instanceType string) time.Duration {
	if strings.HasPrefix(instanceType, "p6e-") || strings.HasPrefix(instanceType, "trn2u.") {
		return time.Hour
	}
	return 30 * time.Minute
}

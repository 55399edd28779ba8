// Package market keeps a current view of what a region sells: instance types, zones, prices and free reservation slots.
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
	stockLifetime = time.Hour
	slotsLifetime = 15 * time.Second
	firstRetry    = time.Second
	lastRetry     = time.Minute
	pageSize      = 1000
)

// Service answers from memory, and asks AWS again when an answer is old. It is safe for concurrent use.
type Service struct {
	clients *aws.Clients
	clock   clock.PassiveClock
	prices  *prices.Service

	mu       sync.Mutex
	market   *catalog.Market
	table    *prices.Table
	stockDue time.Time
	stockErr error
	retry    time.Duration
	slotsDue time.Time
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
	restocked, err := s.restock(ctx, &next)
	if next.Shapes == nil {
		return nil, err
	}
	if recounted := s.recount(ctx, &next, reservationIDs); !restocked && !recounted && table == s.table {
		return s.market, nil
	}
	next.OnDemand, next.Dedicated, next.Spot, next.Sources = table.OnDemand, table.Dedicated, table.Spot, table.Sources
	if next.Spot == nil {
		next.Spot = next.EstimateSpot()
	}
	s.market, s.table = &next, table
	return s.market, nil
}

// restock refreshes the types and their zones, and reports whether they changed.
func (s *Service) restock(ctx context.Context, m *catalog.Market) (bool, error) {
	now := s.clock.Now()
	if now.Before(s.stockDue) {
		return false, s.stockErr
	}
	described, zones, err := s.stock(ctx)
	if err != nil {
		if ctx.Err() == nil {
			s.retry = min(max(2*s.retry, firstRetry), lastRetry)
			s.stockDue, s.stockErr = now.Add(s.retry), err
		}
		return false, err
	}
	s.stockDue, s.stockErr, s.retry = now.Add(stockLifetime), nil, 0
	if reflect.DeepEqual(described, m.Shapes) && maps.EqualFunc(zones, m.Zones, slices.Equal) {
		return false, nil
	}
	m.Shapes, m.Zones = described, zones
	return true, nil
}

func (s *Service) stock(ctx context.Context) (described []catalog.Shape, zones map[string][]string, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { described, err = shapes.Describe(ctx, s.clients.EC2); return err })
	group.Go(func() (err error) { zones, err = s.zones(ctx); return err })
	if err = group.Wait(); err == nil && (len(described) == 0 || len(zones) == 0) {
		err = errors.New("EC2 lists no instance types in this region")
	}
	return described, zones, err
}

func (s *Service) zones(ctx context.Context) (map[string][]string, error) {
	zones := map[string][]string{}
	pages := ec2.NewDescribeInstanceTypeOfferingsPaginator(s.clients.EC2, &ec2.DescribeInstanceTypeOfferingsInput{
		LocationType: ec2types.LocationTypeAvailabilityZone, MaxResults: new(int32(pageSize)),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("list instance type offerings: %w", err)
		}
		for _, o := range page.InstanceTypeOfferings {
			zones[string(o.InstanceType)] = append(zones[string(o.InstanceType)], awssdk.ToString(o.Location))
		}
	}
	for _, list := range zones {
		slices.Sort(list)
	}
	return zones, nil
}

// recount refreshes the free slots and the deadlines, and reports whether they changed. A failure shows in the
// status of the class that selects the reservation, which makes the same call.
func (s *Service) recount(ctx context.Context, m *catalog.Market, ids []string) bool {
	unknown := func(id string) bool { _, ok := m.ReservationSlots[id]; return !ok }
	if len(ids) == 0 || s.clock.Now().Before(s.slotsDue) && !slices.ContainsFunc(ids, unknown) {
		return false
	}
	s.slotsDue = s.clock.Now().Add(slotsLifetime)
	free, ending, err := s.reservations(ctx)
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

// reservations asks by state and not by ID, since one ID that EC2 has forgotten would fail the whole call.
func (s *Service) reservations(ctx context.Context) (free map[string]int, deadlines map[string]time.Time, _ error) {
	free, deadlines = map[string]int{}, map[string]time.Time{}
	pages := ec2.NewDescribeCapacityReservationsPaginator(s.clients.EC2, &ec2.DescribeCapacityReservationsInput{
		Filters: []ec2types.Filter{aws.Filter("state", string(ec2types.CapacityReservationStateActive))}, MaxResults: new(int32(pageSize)),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, nil, err
		}
		for _, r := range page.CapacityReservations {
			id := awssdk.ToString(r.CapacityReservationId)
			free[id] = int(awssdk.ToInt32(r.AvailableInstanceCount))
			if r.ReservationType == ec2types.CapacityReservationTypeCapacityBlock && r.EndDate != nil {
				deadlines[id] = r.EndDate.Add(-blockCleanUp(awssdk.ToString(r.InstanceType)))
			}
		}
	}
	return free, deadlines, nil
}

// blockCleanUp is how long before a Capacity Block ends EC2 starts to terminate its instances. UltraServers take longer.
func blockCleanUp(instanceType string) time.Duration {
	if strings.HasPrefix(instanceType, "p6e-") || strings.HasPrefix(instanceType, "trn2u.") {
		return time.Hour
	}
	return 30 * time.Minute
}

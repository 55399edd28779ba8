// Package prices keeps a region's on-demand and spot prices current, and falls
// back to the built-in rates where AWS cannot be reached. Start with Service.Get.
package prices

import (
	"context"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/clock"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/core/catalog/builtin"
)

const (
	// onDemandTTL is long, because list prices rarely change and reading them takes many calls.
	onDemandTTL = 12 * time.Hour
	// spotTTL is shorter, because spot prices drift through the day.
	spotTTL = time.Hour
	// retryDelay can be minutes, because the last prices serve meanwhile.
	retryDelay = 5 * time.Minute
	// fetchTimeout covers all pages of one refresh.
	fetchTimeout = 2 * time.Minute
	// firstFetchWait is how long the first callers wait for live prices. In an isolated
	// VPC the Pricing API never answers, and launches must not wait for that.
	firstFetchWait = 5 * time.Second
)

// yuanPerDollar converts the prices of the China regions, so that they compare with built-in
// ones. It need not be exact: live prices all scale alike.
const yuanPerDollar = 7

// Table holds prices in dollars an hour. It is never changed once returned.
type Table struct {
	// OnDemand is by type. The live list replaces the built-in one whole: the
	// built-in rates are those of us-east-1, so a mixture would misrank types.
	OnDemand map[string]float64
	// Dedicated is by type too. It is nil until the live list has been read.
	Dedicated map[string]float64
	// Spot is by type and zone. It is nil until the spot price history has been read.
	Spot    map[string]map[string]float64
	Sources v1.PriceSources
}

// Service caches prices. It is safe for concurrent use.
type Service struct {
	clock   clock.PassiveClock
	sources []*source

	firstFetch sync.Once
	// ready is closed when the first refresh has ended or firstFetchWait is up.
	ready chan struct{}

	mu    sync.Mutex
	table *Table
}

// source is one API that gives prices. Each is refreshed on its own schedule.
type source struct {
	ttl time.Duration
	// fetch returns the change to make to the table.
	fetch func(context.Context) (func(*Table), error)

	refreshAt  time.Time
	refreshing bool
	lastError  string
}

// New returns a service that knows the built-in rates and has not asked AWS yet.
func New(clients *aws.Clients, clk clock.PassiveClock) *Service {
	s := &Service{clock: clk, ready: make(chan struct{}), table: &Table{
		OnDemand: builtin.Prices(),
		Sources:  v1.PriceSources{OnDemand: v1.PricesBuiltIn, Spot: v1.PricesBuiltIn},
	}}
	if hasPricingAPI(clients.Region) {
		s.sources = append(s.sources, &source{ttl: onDemandTTL, fetch: func(ctx context.Context) (func(*Table), error) {
			shared, dedicated, err := fetchOnDemand(ctx, clients.Pricing, clients.Region)
			return func(t *Table) {
				t.OnDemand, t.Dedicated = shared, dedicated
				t.Sources.OnDemand = v1.PricesLive
			}, err
		}})
	}
	s.sources = append(s.sources, &source{ttl: spotTTL, fetch: func(ctx context.Context) (func(*Table), error) {
		prices, err := fetchSpot(ctx, clients.EC2, clients.Region, clk.Now())
		return func(t *Table) {
			t.Spot = prices
			t.Sources.Spot = v1.PricesLive
		}, err
	}})
	return s
}

// Get returns the best prices known, as the same pointer until a refresh changes something.
// It refreshes stale prices in the background. Only the first callers wait, and briefly.
// After a failed refresh the last prices stay, and Sources.Message says why.
func (s *Service) Get(ctx context.Context) *Table {
	s.firstFetch.Do(func() {
		markReady := sync.OnceFunc(func() { close(s.ready) })
		timer := time.AfterFunc(firstFetchWait, markReady)
		first := s.refreshStale(ctx)
		go func() {
			first.Wait()
			timer.Stop()
			markReady()
		}()
	})
	select {
	case <-s.ready:
	case <-ctx.Done():
	}
	s.refreshStale(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.table
}

// refreshStale starts a refresh of each source that is due, and returns a group to wait for those.
func (s *Service) refreshStale(ctx context.Context) *sync.WaitGroup {
	s.mu.Lock()
	defer s.mu.Unlock()
	var started sync.WaitGroup
	for _, src := range s.sources {
		if !src.refreshing && !s.clock.Now().Before(src.refreshAt) {
			src.refreshing = true
			started.Go(func() { s.refresh(ctx, src) })
		}
	}
	return &started
}

func (s *Service) refresh(ctx context.Context, src *source) {
	// The refresh serves later callers too, so it outlives the one that started it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
	defer cancel()
	update, err := src.fetch(ctx)

	s.mu.Lock()
	defer s.mu.Unlock()
	next := *s.table
	src.refreshing = false
	if err != nil {
		src.refreshAt = s.clock.Now().Add(retryDelay)
		src.lastError = aws.Explain(err)
	} else {
		src.refreshAt = s.clock.Now().Add(src.ttl)
		src.lastError = ""
		update(&next)
	}
	next.Sources.Message = s.errorMessage()
	if err == nil || next.Sources != s.table.Sources {
		s.table = &next
	}
}

func (s *Service) errorMessage() string {
	var problems []string
	for _, src := range s.sources {
		if src.lastError != "" {
			problems = append(problems, src.lastError)
		}
	}
	return strings.Join(problems, "; ")
}

// hasPricingAPI is false in GovCloud and the isolated partitions.
func hasPricingAPI(region string) bool {
	return !strings.Contains(region, "-gov-") && !strings.Contains(region, "-iso")
}

// Package prices keeps a region's on-demand and spot prices current, and falls
// back to the built-in rates where AWS cannot be asked.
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
	onDemandLife = 12 * time.Hour
	spotLife     = time.Hour
	retryAfter   = 5 * time.Minute
	fetchTimeout = 2 * time.Minute
	// firstWait is how long the first callers wait for live prices. In an isolated
	// VPC the Pricing API never answers, and launches must not wait for that.
	firstWait = 5 * time.Second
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
	clock clock.PassiveClock
	feeds []*feed

	begin sync.Once
	// settled is closed when the first refresh has ended or firstWait is up.
	settled chan struct{}

	mu    sync.Mutex
	table *Table
}

// feed is one source of prices, refreshed apart from the other.
type feed struct {
	life time.Duration
	// fetch returns the change to make to the table.
	fetch func(context.Context) (func(*Table), error)

	due     time.Time
	busy    bool
	problem string
}

// New returns a service that knows the built-in rates and has not asked AWS yet.
func New(clients *aws.Clients, clk clock.PassiveClock) *Service {
	s := &Service{clock: clk, settled: make(chan struct{}), table: &Table{
		OnDemand: builtin.Prices(),
		Sources:  v1.PriceSources{OnDemand: v1.PricesBuiltIn, Spot: v1.PricesBuiltIn},
	}}
	if hasPricingAPI(clients.Region) {
		s.feeds = append(s.feeds, &feed{life: onDemandLife, fetch: func(ctx context.Context) (func(*Table), error) {
			shared, dedicated, err := onDemand(ctx, clients.Pricing, clients.Region)
			return func(t *Table) { t.OnDemand, t.Dedicated, t.Sources.OnDemand = shared, dedicated, v1.PricesLive }, err
		}})
	}
	s.feeds = append(s.feeds, &feed{life: spotLife, fetch: func(ctx context.Context) (func(*Table), error) {
		prices, err := spot(ctx, clients.EC2, clients.Region, clk.Now())
		return func(t *Table) { t.Spot, t.Sources.Spot = prices, v1.PricesLive }, err
	}})
	return s
}

// Get returns the best prices known, as the same pointer until a refresh brings news.
// It refreshes stale prices in the background. Only the first callers wait, and briefly.
// After a failed refresh the last prices stay, and Sources.Message says why.
func (s *Service) Get(ctx context.Context) *Table {
	s.begin.Do(func() {
		settle := sync.OnceFunc(func() { close(s.settled) })
		timer := time.AfterFunc(firstWait, settle)
		first := s.refreshStale(ctx)
		go func() {
			first.Wait()
			timer.Stop()
			settle()
		}()
	})
	select {
	case <-s.settled:
	case <-ctx.Done():
	}
	s.refreshStale(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.table
}

func (s *Service) refreshStale(ctx context.Context) *sync.WaitGroup {
	s.mu.Lock()
	defer s.mu.Unlock()
	var started sync.WaitGroup
	for _, f := range s.feeds {
		if !f.busy && !s.clock.Now().Before(f.due) {
			f.busy = true
			started.Go(func() { s.refresh(ctx, f) })
		}
	}
	return &started
}

func (s *Service) refresh(ctx context.Context, f *feed) {
	// The refresh serves later callers too, so it outlives the one that started it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
	defer cancel()
	update, err := f.fetch(ctx)

	s.mu.Lock()
	defer s.mu.Unlock()
	next := *s.table
	if f.busy = false; err != nil {
		f.due, f.problem = s.clock.Now().Add(retryAfter), aws.Explain(err)
	} else {
		f.due, f.problem = s.clock.Now().Add(f.life), ""
		update(&next)
	}
	next.Sources.Message = s.problems()
	if err == nil || next.Sources != s.table.Sources {
		s.table = &next
	}
}

func (s *Service) problems() string {
	var problems []string
	for _, f := range s.feeds {
		if f.problem != "" {
			problems = append(problems, f.problem)
		}
	}
	return strings.Join(problems, "; ")
}

// hasPricingAPI is false in GovCloud and the isolated partitions.
func hasPricingAPI(region string) bool {
	return !strings.Contains(region, "-gov-") && !strings.Contains(region, "-iso")
}

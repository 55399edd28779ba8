package prices

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/core/catalog/builtin"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim/awssimtest"
)

func start(t *testing.T) (*awssimtest.Account, *Service, *clocktesting.FakeClock) {
	t.Parallel()
	clock := clocktesting.NewFakeClock(time.Now())
	account := awssimtest.Start(t, awssim.Config{Clock: clock})
	return account, New(aws.NewClients(account.Config), clock), clock
}

// current returns the table once no refresh is due or running.
func current(t *testing.T, s *Service) *Table {
	t.Helper()
	s.Get(t.Context())
	require.Eventually(t, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return !s.sources[0].refreshing && !s.sources[len(s.sources)-1].refreshing
	}, time.Minute, time.Millisecond)
	return s.Get(t.Context())
}

func TestLivePricesAreReadOnceAndRefreshedApart(t *testing.T) {
	account, s, clock := start(t)
	account.Behave(func(b *awssim.Behavior) { b.ShortPages = true })
	account.SetPrice("m5.large", 0.5)
	account.SetPrice("c5.large", 0)
	account.SetSpotPrice("m5.large", "us-east-1b", 0.01)

	first := current(t, s)
	want := builtin.Prices()
	want["m5.large"] = 0.5
	delete(want, "c5.large")
	assert.Equal(t, want, first.OnDemand, "metal included, zeros skipped, nothing mixed in")
	assert.InDelta(t, 0.53, first.Dedicated["m5.large"], 1e-9)
	assert.InDelta(t, 0.01, first.Spot["m5.large"]["us-east-1b"], 0)
	assert.Len(t, first.Spot["t2.micro"], 3, "listed under the VPC product")
	assert.Equal(t, v1.PriceSources{OnDemand: v1.PricesLive, Spot: v1.PricesLive}, first.Sources)

	calls := account.CallCounts()
	assert.Same(t, first, current(t, s))
	assert.Equal(t, calls, account.CallCounts())

	account.SetSpotPrice("m5.large", "us-east-1b", 0.02)
	clock.Step(spotTTL)
	assert.InDelta(t, 0.02, current(t, s).Spot["m5.large"]["us-east-1b"], 0)
	assert.InDelta(t, 0.01, first.Spot["m5.large"]["us-east-1b"], 0, "a table never changes")
	assert.Equal(t, calls["pricing:GetProducts"], account.CallCounts()["pricing:GetProducts"])
}

func TestFailuresKeepTheLastPricesAndSayWhy(t *testing.T) {
	account, s, clock := start(t)
	account.SetPrice("m5.large", 0.5)
	deny := awssim.Fault{Kind: awssim.Denied, Action: "pricing:*"}
	allow := account.Inject(deny)

	fallback := current(t, s)
	assert.InDelta(t, 0.096, fallback.OnDemand["m5.large"], 0)
	assert.Equal(t, v1.PriceSources{OnDemand: v1.PricesBuiltIn, Spot: v1.PricesLive, Message: aws.DenialAdvice("pricing:GetProducts")}, fallback.Sources)
	clock.Step(retryDelay)
	assert.Same(t, fallback, current(t, s), "the same failure is no news")

	allow()
	clock.Step(retryDelay)
	assert.Equal(t, v1.PriceSources{OnDemand: v1.PricesLive, Spot: v1.PricesLive}, current(t, s).Sources)

	account.Inject(deny)
	clock.Step(onDemandTTL)
	stale := current(t, s)
	assert.InDelta(t, 0.5, stale.OnDemand["m5.large"], 0)
	assert.Contains(t, stale.Sources.Message, "pricing:GetProducts")
}

func TestAnEmptyAnswerIsNoPriceList(t *testing.T) {
	account, _, clock := start(t)
	_, _, err := fetchOnDemand(t.Context(), aws.NewClients(account.Config).Pricing, "xx-new-1")
	assert.ErrorContains(t, err, "no prices for xx-new-1")
	account.Withdraw("*", "*")
	_, err = fetchSpot(t.Context(), ec2.NewFromConfig(account.Config), awssim.Region, clock.Now())
	assert.ErrorContains(t, err, "empty")
}

func TestTheNewestSpotPriceWinsInAnyOrder(t *testing.T) {
	account, _, clock := start(t)
	account.Behave(func(b *awssim.Behavior) { b.ShortPages = true })
	client := ec2.NewFromConfig(account.Config)
	inForce, err := fetchSpot(t.Context(), client, awssim.Region, clock.Now())
	require.NoError(t, err)
	withHistory, err := fetchSpot(t.Context(), client, awssim.Region, clock.Now().AddDate(0, 0, -2))
	require.NoError(t, err)
	assert.Equal(t, inForce, withHistory)
}

func TestGetDoesNotWaitLongForASilentPricingAPI(t *testing.T) {
	t.Parallel()
	answer := make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-answer }))
	defer silent.Close()
	defer close(answer)
	s := New(aws.NewClients(awssimtest.Config(silent.URL, "key")), clocktesting.NewFakeClock(time.Now()))

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Equal(t, v1.PricesBuiltIn, s.Get(cancelled).Sources.OnDemand)
	assert.Equal(t, v1.PricesBuiltIn, s.Get(t.Context()).Sources.OnDemand)
}

func TestGovCloudDoesNotAskThePricingAPI(t *testing.T) {
	account, _, clock := start(t)
	account.Config.Region = "us-gov-west-1"
	assert.Equal(t, v1.PricesBuiltIn, current(t, New(aws.NewClients(account.Config), clock)).Sources.OnDemand)
	assert.Zero(t, account.CallCounts()["pricing:GetProducts"])
}

func TestSpotPricesInYuanBecomeDollars(t *testing.T) {
	account, _, clock := start(t)
	account.SetSpotPrice("m5.large", "us-east-1a", 0.21)
	prices, err := fetchSpot(t.Context(), ec2.NewFromConfig(account.Config), "cn-north-1", clock.Now())
	require.NoError(t, err)
	assert.InDelta(t, 0.03, prices["m5.large"]["us-east-1a"], 1e-9)
}

func TestReadProductFindsTheHourlyPrice(t *testing.T) {
	product := func(perUnit string) string {
		return `{"product": {"attributes": {"instanceType": "m5.large"}}, "terms": {"OnDemand": {"a": {"priceDimensions": {"b": {"pricePerUnit": ` + perUnit + `}}}}}}`
	}
	for document, want := range map[string]float64{
		product(`{"USD": "0.0960000000"}`): 0.096,
		product(`{"CNY": "3.5"}`):          0.5,
		product(`{"USD": "NaN"}`):          0,
		product(`{"USD": "Inf"}`):          0,
		product(`{"USD": "-1"}`):           0,
		product(`7`):                       0,
		"{":                                0,
	} {
		_, got := readProduct(document)
		assert.InDelta(t, want, got, 0, document)
	}
}

package market_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/market"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim/awssimtest"
)

func TestMarketOutlastsFailures(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Now())
	account := awssimtest.Start(t, awssim.Config{})
	service := market.New(aws.NewClients(account.Config), clock)
	get := func(reservations ...string) *catalog.Market {
		m, err := service.Get(t.Context(), reservations...)
		require.NoError(t, err)
		return m
	}
	const offerings = "ec2:DescribeInstanceTypeOfferings"
	account.Inject(awssim.Fault{Kind: awssim.Denied, Action: "pricing:*"})
	account.Inject(awssim.Fault{Kind: awssim.Denied, Action: "ec2:DescribeSpotPriceHistory"})
	account.Withdraw("m5.large", "us-east-1b")

	lift := account.Inject(awssim.Fault{Kind: awssim.Denied, Action: offerings})
	for range 3 {
		_, err := service.Get(t.Context())
		action, _ := aws.Denied(err)
		assert.Equal(t, offerings, action)
	}
	assert.Equal(t, 1, account.CallCounts()[offerings], "it backs off")
	lift()
	clock.Step(time.Second)

	first := get()
	assert.Equal(t, []string{"us-east-1a", "us-east-1c"}, first.Zones["m5.large"])
	assert.Equal(t, []string{v1.PricesBuiltIn, v1.PricesBuiltIn}, []string{first.Sources.OnDemand, first.Sources.Spot})
	assert.InDelta(t, 0.048, first.Spot["m5.large"]["us-east-1a"], 1e-9)
	calls := len(account.Calls())
	assert.Same(t, first, get())
	assert.Len(t, account.Calls(), calls)

	id := account.AddReservation(awssim.Reservation{Type: "m5.large", Zone: "us-east-1a", Count: 3})
	assert.Equal(t, map[string]int{id: 3}, get(id).ReservationSlots)
	assert.Empty(t, first.ReservationSlots, "a shared market never changes")

	lift = account.Inject(awssim.Fault{Kind: awssim.Denied, Action: "ec2:*"})
	clock.Step(2 * time.Hour)
	assert.Equal(t, first.Zones, get(id).Zones)
	assert.Equal(t, 3, get(id).ReservationSlots[id])

	lift()
	account.CancelReservation(id)
	account.Withdraw("m5.large", "us-east-1a")
	clock.Step(time.Minute)
	assert.Equal(t, []string{"us-east-1c"}, get(id).Zones["m5.large"])
	assert.Zero(t, get(id).ReservationSlots[id])
}

func TestACapacityBlockClosesBeforeEC2EmptiesIt(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC))
	account := awssimtest.Start(t, awssim.Config{Clock: clock})
	service, end := market.New(aws.NewClients(account.Config), clock), clock.Now().Add(2*time.Hour)
	block := account.AddReservation(awssim.Reservation{Type: "p5.48xlarge", Count: 2, Block: true, End: end})
	ultra := account.AddReservation(awssim.Reservation{Type: "p6e-gb200.36xlarge", Count: 2, Block: true, End: end})
	plain := account.AddReservation(awssim.Reservation{Type: "p5.48xlarge", Count: 2, End: end})
	after := func(d time.Duration) *catalog.Market {
		clock.Step(d)
		m, err := service.Get(t.Context(), block, ultra, plain)
		require.NoError(t, err)
		return m
	}
	m := after(79 * time.Minute)
	assert.Equal(t, map[string]time.Time{block: end.Add(-30 * time.Minute), ultra: end.Add(-time.Hour)}, m.BlockDeadlines)
	assert.Equal(t, map[string]int{block: 2, ultra: 0, plain: 2}, m.ReservationSlots)
	assert.Equal(t, map[string]int{block: 0, ultra: 0, plain: 2}, after(time.Minute).ReservationSlots)

	account.EndReservationAt(block, end.Add(24*time.Hour))
	assert.Equal(t, 2, after(time.Minute).ReservationSlots[block], "an extension opens it again")
}

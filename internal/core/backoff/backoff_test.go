package backoff_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

func offered() (*v1.NodePoolRevision, []*catalog.InstanceType) {
	rev := &v1.NodePoolRevision{}
	rev.Name = "pool-1"
	rev.Spec.Resolved.Subnets = []v1.Subnet{{ID: "a1", Zone: "a"}, {ID: "a2", Zone: "a"}, {ID: "b1", Zone: "b"}}
	shape := func(name string, vcpus int64) *catalog.InstanceType {
		return &catalog.InstanceType{Shape: &catalog.Shape{Name: name, VCPUs: vcpus}, Offerings: []catalog.Offering{
			{Zone: "a", CapacityType: "spot"}, {Zone: "b", CapacityType: "on-demand"},
		}}
	}
	types := []*catalog.InstanceType{shape("m5.large", 2), shape("c6g.xlarge", 4), shape("inf2.xlarge", 4)}
	types[0].Offerings = append(types[0].Offerings, catalog.Offering{Zone: "a", CapacityType: "reserved", ReservationID: "cr-1"})
	return rev, types
}

func unavailable(types []*catalog.InstanceType) []string {
	var names []string
	for _, it := range types {
		for _, o := range it.Offerings {
			if o.Unavailable {
				names = append(names, it.Shape.Name+" "+o.CapacityType)
			}
		}
	}
	return names
}

func TestShortagesCoverOnlyWhatFailed(t *testing.T) {
	for name, tc := range map[string]struct {
		add  func(*backoff.Shortages)
		want []string
	}{
		"an offering": {func(s *backoff.Shortages) { s.AddOffering("m5.large", "a", "spot") }, []string{"m5.large spot"}},
		"a quota spares smaller types and other groups": {
			func(s *backoff.Shortages) { s.AddQuota(&catalog.Shape{Name: "r5.xlarge", VCPUs: 4}, "spot") }, []string{"c6g.xlarge spot"},
		},
		"one of a zone's two subnets": {func(s *backoff.Shortages) { s.AddSubnet("a1") }, nil},
		"a zone's only subnet": {
			func(s *backoff.Shortages) { s.AddSubnet("b1") }, []string{"m5.large on-demand", "c6g.xlarge on-demand", "inf2.xlarge on-demand"},
		},
		"a reservation":              {func(s *backoff.Shortages) { s.AddReservation("cr-1") }, []string{"m5.large reserved"}},
		"all spot":                   {func(s *backoff.Shortages) { s.AddCapacityType("spot") }, []string{"m5.large spot", "c6g.xlarge spot", "inf2.xlarge spot"}},
		"unfit for this revision":    {func(s *backoff.Shortages) { s.AddUnsupported("pool-1", "m5.large", "a", "spot") }, []string{"m5.large spot"}},
		"unfit for another revision": {func(s *backoff.Shortages) { s.AddUnsupported("pool-2", "m5.large", "a", "spot") }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			clock := clocktesting.NewFakePassiveClock(time.Unix(0, 0))
			s := backoff.NewShortages(clock, func() {})
			rev, types := offered()
			tc.add(s)
			assert.Equal(t, tc.want, unavailable(s.Apply(rev, types)))
			assert.Empty(t, unavailable(types), "shared types must not change")

			version := s.Version()
			clock.SetTime(clock.Now().Add(2 * time.Hour))
			assert.NotEqual(t, version, s.Version())
			assert.Empty(t, unavailable(s.Apply(rev, types)))
		})
	}
}

func TestLaunchDelaysDoubleUntilANodeStarts(t *testing.T) {
	clock := clocktesting.NewFakePassiveClock(time.Unix(0, 0))
	f := backoff.NewFailures(clock, func() {})
	for _, want := range []int{5, 10, 20, 40, 80, 160, 180, 180} {
		for range 5 {
			f.Add("pool", backoff.Failure{Revision: "pool-1", Message: "refused"})
		}
		last, until, ok := f.Failing("pool", "pool-1")
		require.True(t, ok)
		assert.Equal(t, "refused", last.Message)
		assert.Equal(t, time.Duration(want)*time.Second, until.Sub(clock.Now()), "the claims of one launch count once")
		clock.SetTime(until)
	}
	_, _, ok := f.Failing("pool", "pool-2")
	assert.False(t, ok, "another revision is not failing")

	f.Succeeded("pool", "pool-1")
	_, _, ok = f.Failing("pool", "pool-1")
	assert.False(t, ok)
	assert.Len(t, f.Of("pool"), 20, "the evidence stays, bounded")

	f.Add("pool", backoff.Failure{Revision: "pool-1"})
	f.Succeeded("pool", "pool-1")
	f.Add("pool", backoff.Failure{Revision: "pool-1"})
	_, _, ok = f.Failing("pool", "pool-1")
	assert.True(t, ok, "a failure just after a success starts a new pause")

	clock.SetTime(clock.Now().Add(2 * time.Hour))
	assert.Empty(t, f.Of("pool"))
}

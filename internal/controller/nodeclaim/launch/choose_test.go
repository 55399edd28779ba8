package launch

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/fleet"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

func TestChoose(t *testing.T) {
	onDemand := catalog.Offering{Zone: "a", CapacityType: v1.CapacityOnDemand, Price: 1}
	spot := catalog.Offering{Zone: "a", CapacityType: v1.CapacitySpot, Price: 0.4}
	reserved := catalog.Offering{Zone: "a", CapacityType: v1.CapacityReserved, ReservationID: "cr-1", ReservationSlots: 1}
	with := func(o catalog.Offering, edit func(*catalog.Offering)) catalog.Offering {
		edit(&o)
		return o
	}
	inB := func(o catalog.Offering) catalog.Offering { return with(o, func(o *catalog.Offering) { o.Zone = "b" }) }
	lent := with(reserved, func(o *catalog.Offering) { o.Labels = map[string]string{v1.LabelReservationInterruptible: "true"} })
	block := with(reserved, func(o *catalog.Offering) { o.Labels = map[string]string{v1.LabelReservationType: "capacity-block"} })
	tenancy := func(name string, price float64) catalog.Offering {
		return with(onDemand, func(o *catalog.Offering) { o.Price, o.Labels = price, map[string]string{v1.LabelTenancy: name} })
	}
	for name, tc := range map[string]struct {
		offerings []catalog.Offering
		labels    map[string]string
		want      []catalog.Offering
	}{
		"a reservation comes first": {offerings: []catalog.Offering{onDemand, spot, reserved}, want: []catalog.Offering{reserved}},
		"spot when it is full": {
			offerings: []catalog.Offering{onDemand, spot, with(reserved, func(o *catalog.Offering) { o.ReservationSlots = 0 })},
			want:      []catalog.Offering{spot},
		},
		"on-demand when spot is sold out": {
			offerings: []catalog.Offering{onDemand, with(spot, func(o *catalog.Offering) { o.Unavailable = true })}, want: []catalog.Offering{onDemand},
		},
		"on-demand when spot costs more": {
			offerings: []catalog.Offering{onDemand, with(spot, func(o *catalog.Offering) { o.Price = 1.1 })}, want: []catalog.Offering{onDemand},
		},
		"one reservation for a type and zone": {
			offerings: []catalog.Offering{reserved, with(reserved, func(o *catalog.Offering) { o.ReservationID = "cr-2" })}, want: []catalog.Offering{reserved},
		},
		"one kind of reservation":    {offerings: []catalog.Offering{reserved, inB(lent)}, want: []catalog.Offering{reserved}},
		"several interruptible ones": {offerings: []catalog.Offering{lent, inB(lent)}, want: []catalog.Offering{lent, inB(lent)}},
		"one Capacity Block":         {offerings: []catalog.Offering{block, inB(block)}, want: []catalog.Offering{block}},
		"the tenancy that was chosen": {
			offerings: []catalog.Offering{tenancy("default", 1), tenancy("dedicated", 2)},
			labels:    map[string]string{v1.LabelTenancy: "dedicated"}, want: []catalog.Offering{tenancy("dedicated", 2)},
		},
		"nothing outside the claim's zones": {offerings: []catalog.Offering{with(onDemand, func(o *catalog.Offering) { o.Zone = "c" })}},
	} {
		t.Run(name, func(t *testing.T) {
			spec := &v1.NodeClaimSpec{
				InstanceTypes: []string{"m"}, Zones: []string{"a", "b"}, Labels: tc.labels,
				CapacityTypes: []string{v1.CapacityOnDemand, v1.CapacitySpot, v1.CapacityReserved},
			}
			var got []catalog.Offering
			for _, c := range choose(spec, []*catalog.InstanceType{{Shape: &catalog.Shape{Name: "m"}, Offerings: tc.offerings}}) {
				got = append(got, c.offering)
			}
			assert.Equal(t, tc.want, got)
		})
	}
}

func TestARequestHoldsTheSixtyCheapestTypes(t *testing.T) {
	spec := &v1.NodeClaimSpec{Zones: []string{"a"}, CapacityTypes: []string{v1.CapacityOnDemand}}
	var types []*catalog.InstanceType
	for price := 100; price > 0; price-- {
		name := fmt.Sprint("t", price)
		spec.InstanceTypes = append(spec.InstanceTypes, name)
		types = append(types, &catalog.InstanceType{
			Shape: &catalog.Shape{Name: name}, Offerings: []catalog.Offering{{Zone: "a", CapacityType: v1.CapacityOnDemand, Price: float64(price)}},
		})
	}
	choices := choose(spec, types)
	assert.Len(t, choices, 60)
	assert.Equal(t, "t60", choices[59].instanceType.Shape.Name)
}

func TestBatchesJoinLikeClaimsUpToACap(t *testing.T) {
	var claims []*v1.NodeClaim
	for i := range 250 {
		spec := v1.NodeClaimSpec{Revision: "r", InstanceTypes: []string{"m", "c"}, Zones: []string{"a"}, Pods: []string{fmt.Sprint(i)}}
		if i%5 == 1 {
			spec.Zones = []string{"b"}
		} else if i%2 == 0 {
			spec.InstanceTypes = []string{"c", "m"}
		}
		claims = append(claims, &v1.NodeClaim{Spec: spec})
	}
	var sizes []int
	for _, batch := range batches(claims) {
		sizes = append(sizes, len(batch))
	}
	assert.Equal(t, []int{100, 50, 100}, sizes)
}

func TestJudge(t *testing.T) {
	unfulfillable, soldOut := fleet.Error{Code: "UnfulfillableCapacity"}, fleet.Error{Code: "InsufficientInstanceCapacity"}
	profile := fleet.Error{Code: "InvalidParameterValue", Message: "Value (x) for parameter iamInstanceProfile.name is invalid"}
	for name, tc := range map[string]struct {
		errs  []fleet.Error
		want  verdict
		cause string
	}{
		"a shortage":                      {[]fleet.Error{unfulfillable, soldOut}, tryOthers, soldOut.Code},
		"only unfulfillable":              {[]fleet.Error{unfulfillable}, tryOthers, unfulfillable.Code},
		"a fault beside unfulfillable":    {[]fleet.Error{unfulfillable, {Code: "InvalidAMIID.NotFound"}}, giveUp, "InvalidAMIID.NotFound"},
		"a profile still propagating":     {[]fleet.Error{unfulfillable, profile}, tryLater, profile.Code},
		"another invalid parameter":       {[]fleet.Error{{Code: "InvalidParameterValue", Message: "volume size"}}, giveUp, profile.Code},
		"a code that nobody has seen yet": {[]fleet.Error{{Code: "Novel"}}, giveUp, "Novel"},
		"throttling":                      {[]fleet.Error{{Code: "RequestLimitExceeded"}}, tryLater, "RequestLimitExceeded"},
		"no error at all":                 {nil, tryLater, "NoInstance"},
	} {
		t.Run(name, func(t *testing.T) {
			got, cause := judge(tc.errs)
			assert.Equal(t, tc.want, got)
			assert.Equal(t, tc.cause, cause.Code)
		})
	}
}

func TestDefinite(t *testing.T) {
	one, errs := make([]instances.Instance, 1), []fleet.Error{{Code: "InsufficientInstanceCapacity"}}
	for name, tc := range map[string]struct {
		result fleet.Result
		first  bool
		age    time.Duration
		want   bool
	}{
		"a first refusal":                     {result: fleet.Result{Errors: errs, Refused: true}, first: true, want: true},
		"a replay that finds all":             {result: fleet.Result{Instances: make([]instances.Instance, 2)}, want: true},
		"a replay that explains what is left": {result: fleet.Result{Instances: one, Errors: errs}, want: true},
		"a silent replay":                     {result: fleet.Result{Instances: one}},
		"a refused replay":                    {result: fleet.Result{Errors: errs, Refused: true}},
		"while the last replay may not show":  {age: 6 * time.Minute},
		"once reads have caught up":           {age: 12 * time.Minute, want: true},
	} {
		t.Run(name, func(t *testing.T) {
			attempt := replay
			if tc.first {
				attempt = firstCall
			}
			assert.Equal(t, tc.want, isDefinite(record{Request: fleet.Request{Count: 2}}, tc.result, attempt, tc.age))
		})
	}
}

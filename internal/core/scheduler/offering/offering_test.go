package offering_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
	"github.com/tenon-sh/tenon/internal/core/scheduler/schedulertest"
)

func targetsOf(p *offering.Pool) []*offering.Target { return p.Templates[0].Targets(nil) }

func TestTypeSetOperations(t *testing.T) {
	template := &offering.Template{Types: make([]offering.InstanceType, 130)}
	for name, tc := range map[string]struct{ a, b, and, or, without []int }{
		"overlapping sets":      {a: []int{1, 64}, b: []int{64, 129}, and: []int{64}, or: []int{1, 64, 129}, without: []int{1}},
		"a subset and its set":  {a: []int{70}, b: []int{2, 70}, and: []int{70}, or: []int{2, 70}},
		"a set and its subset":  {a: []int{2, 70}, b: []int{70}, and: []int{70}, or: []int{2, 70}, without: []int{2}},
		"a set and the nil set": {a: []int{3}, or: []int{3}, without: []int{3}},
	} {
		t.Run(name, func(t *testing.T) {
			a := template.SetOf(tc.a)
			var b offering.TypeSet
			if tc.b != nil {
				b = template.SetOf(tc.b)
			}
			assert.Equal(t, tc.and, slices.Collect(a.And(b).All()))
			assert.Equal(t, tc.or, slices.Collect(a.Or(b).All()))
			assert.Equal(t, tc.without, slices.Collect(a.Without(b).All()))
			assert.Equal(t, tc.a, slices.Collect(a.All()), "an operand has changed")
		})
	}
}

func TestTargetsFollowThePoolsRequirementsAndDaemons(t *testing.T) {
	for name, tc := range map[string]struct {
		requirements []v1.Requirement
		daemons      []*corev1.Pod
		targets      int
		viable       []string
	}{
		"each zone has a target":           {targets: 3, viable: []string{"S", "M", "L"}},
		"a zone requirement drops targets": {requirements: []v1.Requirement{ct.Require(corev1.LabelTopologyZone, v1.OpIn, ct.ZoneB)}, targets: 1, viable: []string{"S", "M", "L"}},
		"a type requirement drops types":   {requirements: []v1.Requirement{ct.Require(v1.LabelInstanceCPU, v1.OpLt, "8")}, targets: 3, viable: []string{"S", "M"}},
		"a daemon overfills small types":   {daemons: []*corev1.Pod{ct.Pod("agent", "3")}, targets: 3, viable: []string{"M", "L"}},
		"minValues wants more zones than there are": {
			requirements: []v1.Requirement{{Key: corev1.LabelTopologyZone, Operator: v1.OpExists, MinValues: new(int32(4))}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := ct.New()
			c.Pool("default", tc.requirements...)
			targets := targetsOf(schedulertest.Pool(c, tc.daemons...))
			assert.Len(t, targets, tc.targets)
			for _, target := range targets {
				assert.Equal(t, tc.viable, schedulertest.TypeNames(target, target.Viable.All()))
			}
		})
	}
}

func TestMinValuesAddsFallbacksThatBoundRoomAndCharge(t *testing.T) {
	for name, tc := range map[string]struct {
		minValues            int32
		fallbacks            []string
		roomCPUs, chargeCPUs int64
		impossible           bool
	}{
		"one value needs no fallback":          {minValues: 1, roomCPUs: 4, chargeCPUs: 4},
		"a larger type is the first fallback":  {minValues: 2, fallbacks: []string{"L"}, roomCPUs: 4, chargeCPUs: 8},
		"a smaller fallback lowers the room":   {minValues: 3, fallbacks: []string{"L", "S"}, roomCPUs: 2, chargeCPUs: 8},
		"too few types leave no option at all": {minValues: 4, impossible: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := ct.New()
			c.Pool("default", v1.Requirement{Key: corev1.LabelInstanceTypeStable, Operator: v1.OpExists, MinValues: &tc.minValues})
			target := targetsOf(schedulertest.Pool(c))[0]
			medium := target.Meeting(ct.Require(corev1.LabelInstanceTypeStable, v1.OpIn, "M")).First()
			o, ok := target.Option(medium, target.Viable)
			require.Equal(t, tc.impossible, !ok)
			if ok {
				assert.Equal(t, tc.fallbacks, schedulertest.TypeNames(target, slices.Values(o.RequiredFallbacks())))
				assert.Equal(t, tc.roomCPUs*1000, o.Room.CPU)
				assert.Equal(t, tc.chargeCPUs*1000, o.Charge.CPU)
			}
		})
	}
}

func TestLimitsAllowASecondNodeOfFourCPUs(t *testing.T) {
	for name, tc := range map[string]struct {
		pool, cluster         corev1.ResourceList
		leaving, surge, allow bool
	}{
		"without limits":                            {allow: true},
		"up to the pool's limit":                    {pool: ct.List("cpu", "8"), allow: true},
		"not beyond the pool's limit":               {pool: ct.List("cpu", "7")},
		"not beyond the cluster's limit on nodes":   {cluster: ct.List("nodes", "1")},
		"whatever the limit on a resource it lacks": {pool: ct.List("nvidia.com/gpu", "0"), allow: true},
		"not while the first is only leaving":       {pool: ct.List("cpu", "4"), leaving: true},
		"with surge while the first is leaving":     {pool: ct.List("cpu", "4"), leaving: true, surge: true, allow: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := ct.New()
			c.Pool("default").Spec.Limits = tc.pool
			pool, usage, capacity := schedulertest.Pool(c), offering.NewUsage(tc.cluster), &cluster.Resources{CPU: 4000}
			usage.Charge(pool, capacity, 1)
			if tc.leaving {
				usage.MarkLeaving(pool, capacity, 1)
			}
			assert.Equal(t, tc.allow, usage.Allows(pool, capacity, tc.surge))
		})
	}
}

package catalog_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/catalog/offline"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

func TestTypesCarryTheWellKnownLabels(t *testing.T) {
	for name, want := range map[string]map[string]string{
		"g5.xlarge": {
			corev1.LabelInstanceTypeStable: "g5.xlarge", corev1.LabelArchStable: "amd64", corev1.LabelOSStable: "linux",
			v1.LabelInstanceFamily: "g5", v1.LabelInstanceSize: "xlarge", v1.LabelInstanceCategory: "g", v1.LabelInstanceGeneration: "5",
			v1.LabelInstanceFlex: "false", v1.LabelInstanceCPU: "4", v1.LabelInstanceMemory: "16384", v1.LabelInstanceCPUManufacturer: "amd",
			v1.LabelInstanceCPUClock: "3300", v1.LabelInstanceHypervisor: "nitro", v1.LabelInstanceEncryptionInTransit: "true",
			v1.LabelInstanceLocalNVMe: "250", v1.LabelInstanceNetworkBandwidth: "2500", v1.LabelInstanceEBSBandwidth: "3500",
			v1.LabelInstanceGPUName: "a10g", v1.LabelInstanceGPUManufacturer: "nvidia", v1.LabelInstanceGPUCount: "1",
		},
		"inf2.xlarge":     {v1.LabelInstanceCategory: "inf", v1.LabelInstanceGeneration: "2", v1.LabelInstanceAcceleratorName: "inferentia2", v1.LabelInstanceAcceleratorManufacturer: "aws", v1.LabelInstanceAcceleratorCount: "1"},
		"u-6tb1.56xlarge": {v1.LabelInstanceCategory: "u", v1.LabelInstanceGeneration: "1"},
		"m7i-flex.large":  {v1.LabelInstanceFlex: "true", v1.LabelInstanceFamily: "m7i-flex", v1.LabelInstanceGeneration: "7"},
		"m6g.metal":       {v1.LabelInstanceHypervisor: "", corev1.LabelArchStable: "arm64"},
		"g4ad.xlarge":     {v1.LabelInstanceGPUName: "radeon-pro-v520"},
		"c7i.metal-24xl":  {v1.LabelInstanceSize: "metal-24xl"},
	} {
		assert.Subset(t, typeOf(t, name, revisionOf("al2023@latest")).Labels, want, name)
	}
	assert.Subset(t, typeOf(t, "m5.large", revisionOf("windows2019@latest")).Labels,
		map[string]string{corev1.LabelOSStable: "windows", corev1.LabelWindowsBuild: "10.0.17763"})
}

func TestEveryTypeIsWellFormed(t *testing.T) {
	types := catalog.Types(offline.Builtin(zones), revisionOf("al2023@latest"), nil, nil)
	require.Greater(t, len(types), 700)
	for _, it := range types {
		for key, value := range it.Labels {
			require.Empty(t, validation.IsValidLabelValue(value), "%s of %s", key, it.Shape.Name)
			require.True(t, requirement.OfType(key), key)
		}
		for key := range it.Offerings[0].Labels {
			require.True(t, requirement.OfOffering(key), key)
		}
		for name, amount := range it.Allocatable {
			require.True(t, amount.Sign() > 0 && amount.Cmp(it.Capacity[name]) <= 0, "%s of %s", name, it.Shape.Name)
		}
	}
}

func TestWhichTypesAClassLaunches(t *testing.T) {
	market := marketOf(t, "r4.large", "t3.nano", "m5.large", "m6g.large", "g5.xlarge", "inf2.xlarge", "p5.48xlarge")
	for name, tc := range map[string]struct {
		rev  *revision
		want []string
	}{
		"all":                         {revisionOf("al2023@latest"), []string{"r4.large", "t3.nano", "m5.large", "m6g.large", "g5.xlarge", "inf2.xlarge", "p5.48xlarge"}},
		"Windows has plain x86 alone": {revisionOf("windows2022@latest"), []string{"r4.large", "m5.large"}},
		"IPv6 needs Nitro":            {revisionOf("windows2022@latest", func(r *revision) { r.Resolved.Cluster.ServiceCIDR = "fd00::/108" }), []string{"m5.large"}},
		"no memory left":              {revisionOf("windows2022@latest", kubelet(v1.KubeletConfiguration{SystemReserved: list("memory", "1Gi")})), []string{"r4.large", "m5.large"}},
		"no interface left":           {revisionOf("al2023@latest", func(r *revision) { r.Resolved.Networking.ReservedInterfaces = 3 }), []string{"g5.xlarge", "inf2.xlarge"}},
		"a cluster placement group":   {revisionOf("windows2022@latest", func(r *revision) { r.Resolved.PlacementGroup = &v1.PlacementGroup{ID: "pg-1", Strategy: "cluster"} }), []string{"r4.large", "m5.large"}},
		"an EFA layout": {revisionOf("al2023@latest", func(r *revision) {
			r.Class.NetworkInterfaces = []v1.NetworkInterface{{InterfaceType: v1.InterfaceStandard}, {NetworkCardIndex: 1, InterfaceType: v1.InterfaceEFAOnly}}
		}), []string{"p5.48xlarge"}},
	} {
		var got []string
		for _, it := range catalog.Types(market, tc.rev, nil, nil) {
			got = append(got, it.Shape.Name)
		}
		assert.Equal(t, tc.want, got, name)
	}
}

func TestEachTypeGetsTheImageForItsHardware(t *testing.T) {
	for name, want := range map[string]string{
		"m5.large": "ami-amd64standard", "m6g.large": "ami-arm64standard", "g5.xlarge": "ami-amd64nvidia",
		"g5g.xlarge": "ami-arm64nvidia", "trn1.2xlarge": "ami-amd64neuron", "g4ad.xlarge": "ami-amd64standard",
	} {
		assert.Equal(t, want, typeOf(t, name, revisionOf("al2023@latest")).ImageID, name)
	}
}

func TestOfferingsFollowTheMarketAndTheClass(t *testing.T) {
	market := marketOf(t, "m5.large")
	market.Zones["m5.large"] = []string{"us-east-1a", "us-east-1f"}
	market.ReservationSlots = map[string]int{"cr-1": 3}
	offered := func(edits ...func(*revision)) (all []string) {
		for _, o := range catalog.Types(market, revisionOf("al2023@latest", edits...), nil, nil)[0].Offerings {
			all = append(all, fmt.Sprintf("%s %s %s%s $%g %s/%d", o.Labels[v1.LabelZoneID], o.CapacityType, o.Labels[v1.LabelTenancy],
				o.Labels[v1.LabelPlacementGroupPartition], o.Price, o.Labels[v1.LabelReservationID], o.ReservationSlots))
		}
		return all
	}
	mention := func(key string) func(*revision) {
		return func(r *revision) { r.Template.Spec.Requirements = []v1.Requirement{{Key: key, Operator: v1.OpExists}} }
	}
	usual := []string{"use1-az1 spot default $0.5 /0", "use1-az1 on-demand default $1 /0"}
	assert.Equal(t, usual, offered(), "only where the type is sold and the class has a subnet")
	assert.Equal(t, append(usual, "use1-az1 on-demand dedicated $1.1 /0"), offered(mention(v1.LabelTenancy)))
	market.Dedicated = map[string]float64{"m5.large": 1.06}
	assert.Equal(t, []string{"use1-az1 on-demand dedicated $1.06 /0"}, offered(func(r *revision) { r.Resolved.LaunchTemplate = &v1.BaseTemplate{Tenancy: "dedicated"} }))
	assert.Equal(t, append([]string{"use1-az1 reserved default $1e-07 cr-1/3"}, usual...), offered(func(r *revision) {
		r.Resolved.CapacityReservations = []v1.CapacityReservation{
			{ID: "cr-1", InstanceType: "m5.large", Zone: "us-east-1a", Tenancy: "default"},
			{ID: "cr-2", InstanceType: "m5.xlarge", Zone: "us-east-1a", Tenancy: "default"},
			{ID: "cr-3", InstanceType: "m5.large", Zone: "us-east-1f", Tenancy: "default"},
		}
	}))
	partitioned := func(r *revision) {
		r.Resolved.PlacementGroup = &v1.PlacementGroup{ID: "pg-1", Strategy: "partition", Partitions: 2}
	}
	assert.Equal(t, usual, offered(partitioned))
	assert.Contains(t, offered(partitioned, mention(v1.LabelPlacementGroupPartition)), "use1-az1 spot default2 $0.5 /0")
}

func TestOverlaysAdjustPricesAndCapacity(t *testing.T) {
	in := func(key string, values ...string) []v1.Requirement {
		return []v1.Requirement{{Key: key, Operator: v1.OpIn, Values: values}}
	}
	settings := &v1.ClusterSettingsSpec{AWSSettings: v1.AWSSettings{Overlays: []v1.Overlay{
		{Name: "savings-plan", Requirements: in(v1.LabelCapacityType, "on-demand"), PriceAdjustment: "-25%"},
		{Name: "b-licence", Weight: 5, Requirements: in(v1.LabelInstanceFamily, "c5"), PriceAdjustment: "+0.25"},
		{Name: "c-loses-by-name", Weight: 5, Requirements: in(v1.LabelInstanceFamily, "c5"), Price: "9"},
		{Name: "credit", Weight: 5, Requirements: in(v1.LabelInstanceFamily, "r5"), PriceAdjustment: "-0.75"},
		{Name: "contract", Weight: 2, Requirements: in(v1.LabelInstanceFamily, "g5"), Price: "0.125", Capacity: list("nvidia.com/gpu", "2", "example.com/fuse", "1")},
		{Name: "slices", Weight: 9, Requirements: in("example.com/slices", "4"), Capacity: list("nvidia.com/gpu", "4")},
	}}}
	market := marketOf(t, "m5.large", "c5.large", "r5.large", "g5.xlarge")
	types := catalog.Types(market, revisionOf("al2023@latest"), settings, nil)
	for name, want := range map[string][2]float64{"m5.large": {0.5, 0.75}, "c5.large": {0.75, 1.25}, "r5.large": {0, 0.25}, "g5.xlarge": {0.125, 0.125}} {
		o := named(t, types, name).Offerings
		assert.Equal(t, want, [2]float64{o[0].Price, o[1].Price}, "spot and on-demand prices of %s", name)
	}
	assert.Equal(t, "2", named(t, types, "g5.xlarge").Allocatable.Name(catalog.ResourceNVIDIAGPU, "").String())
	assert.ElementsMatch(t, []corev1.ResourceName{"cpu", "memory", "pods", "ephemeral-storage"}, slices.Collect(maps.Keys(named(t, types, "m5.large").Capacity)))

	sliced := named(t, catalog.Types(market, revisionOf("al2023@latest", func(r *revision) {
		r.Template.Metadata.Labels = map[string]v1.LabelValue{"example.com/slices": "4"}
	}), settings, nil), "g5.xlarge")
	assert.Equal(t, "4", sliced.Allocatable.Name(catalog.ResourceNVIDIAGPU, "").String())
	assert.Equal(t, "1", sliced.Allocatable.Name("example.com/fuse", "").String(), "each resource has its own winner")
}

func BenchmarkTypes(b *testing.B) {
	market, rev := offline.Builtin(zones), revisionOf("al2023@latest")
	b.ReportAllocs()
	for b.Loop() {
		catalog.Types(market, rev, nil, nil)
	}
}

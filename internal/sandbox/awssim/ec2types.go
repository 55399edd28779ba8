package awssim

import (
	"slices"
	"sync"

	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/catalog/builtin"
)

// instanceType is a shape with its price and its XML, which are too costly to work out on every call.
type instanceType struct {
	catalog.Shape
	// price is on-demand, or zero for a type that has no list price.
	price    float64
	rendered func() markup
}

// offering is a type in a zone.
type offering struct {
	// key is such as "m5.large us-east-1a".
	key  string
	typ  *instanceType
	zone string
}

// typeCatalog holds the instance types that the region sells.
type typeCatalog struct {
	types     []*instanceType
	byName    map[string]*instanceType
	offerings []offering
}

func newTypeCatalog(only []string) *typeCatalog {
	s := &typeCatalog{byName: map[string]*instanceType{}}
	for _, shape := range builtin.Shapes() {
		if len(only) > 0 && !slices.Contains(only, shape.Name) {
			continue
		}
		t := &instanceType{Shape: shape}
		t.price, _ = builtin.Price(t.Name)
		t.rendered = sync.OnceValue(t.render)
		s.types = append(s.types, t)
		s.byName[t.Name] = t
		for _, zone := range Zones() {
			s.offerings = append(s.offerings, offering{key: t.Name + " " + zone, typ: t, zone: zone})
		}
	}
	return s
}

// Withdraw stops selling types, which may be a wildcard, in a zone. The returned function sells them again.
func (c *Cloud) Withdraw(types, zone string) (lift func()) {
	defer c.lock()()
	return register(c, &c.withdrawn, types+" "+zone)
}

func (c *Cloud) offered() []offering {
	return slices.DeleteFunc(slices.Clone(c.catalog.offerings), func(o offering) bool { return matchesAnyGlob(c.withdrawn, o.key) })
}

func (c *Cloud) describeInstanceTypes(r *request) (markup, *apiError) {
	name := func(t *instanceType) string { return t.Name }
	l := listing[*instanceType]{
		set: "instanceTypeSet", idParam: "InstanceType", notFound: "InvalidInstanceType", id: name, minPage: 5, maxPage: 100, alwaysPaged: true,
		fields: map[string]func(*instanceType) string{
			"instance-type":                         name,
			"supported-virtualization-type":         func(*instanceType) string { return "hvm" },
			"processor-info.supported-architecture": func(t *instanceType) string { return ec2Arch(t.Arch) },
		},
		render: func(t *instanceType) markup { return t.rendered() },
	}
	return l.describe(c, r, c.catalog.types)
}

func (c *Cloud) describeOfferings(r *request) (markup, *apiError) {
	offerings := c.offered()
	kind := r.str("LocationType")
	location := func(o offering) string { return o.zone }
	switch kind {
	case "availability-zone":
	case "availability-zone-id":
		location = func(o offering) string { return zoneID(o.zone) }
	default:
		kind = "region"
		location = func(offering) string { return Region }
		offerings = slices.CompactFunc(offerings, func(a, b offering) bool { return a.typ == b.typ })
	}
	l := listing[offering]{
		set: "instanceTypeOfferingSet", id: func(o offering) string { return o.key }, minPage: 5, maxPage: 1000, alwaysPaged: true,
		fields: map[string]func(offering) string{"location": location, "instance-type": func(o offering) string { return o.typ.Name }},
		render: func(o offering) markup {
			return join(text("instanceType", o.typ.Name), text("locationType", kind), text("location", location(o)))
		},
	}
	return l.describe(c, r, offerings)
}

func (t *instanceType) render() markup {
	usage := []string{"on-demand"}
	if t.Spot {
		usage = append(usage, "spot")
	}
	nvme := "unsupported"
	if t.InstanceStoreNVMe {
		nvme = "required"
	}
	return join(
		text("instanceType", t.Name), set("supportedUsageClasses", usage, escape), text("hypervisor", t.Hypervisor),
		scalar("bareMetal", t.BareMetal), scalar("burstablePerformanceSupported", t.Burstable),
		el("processorInfo", set("supportedArchitectures", []string{ec2Arch(t.Arch)}, escape), text("manufacturer", t.CPUManufacturer),
			when(t.ClockMHz > 0, scalar("sustainedClockSpeedInGhz", float64(t.ClockMHz)/1000))),
		el("vCpuInfo", scalar("defaultVCpus", t.VCPUs)), el("memoryInfo", scalar("sizeInMiB", t.MemoryMiB)),
		when(t.InstanceStoreGB > 0, el("instanceStorageInfo", scalar("totalSizeInGB", t.InstanceStoreGB), text("nvmeSupport", nvme))),
		when(t.EBSMbps > 0, el("ebsInfo", text("ebsOptimizedSupport", "default"), el("ebsOptimizedInfo", scalar("maximumBandwidthInMbps", t.EBSMbps)))),
		el("placementGroupInfo", set("supportedStrategies", t.PlacementStrategies, escape)),
		t.renderNetwork(), t.renderDevices(),
	)
}

// renderNetwork gives every card the default card's limit, so that the top-level limit misleads as it does in EC2.
func (t *instanceType) renderNetwork() markup {
	cards := make([]markup, max(1, t.NetworkCards))
	for i := range cards {
		cards[i] = el("item", scalar("networkCardIndex", i), scalar("maximumNetworkInterfaces", t.Interfaces),
			when(i == 0, scalar("baselineBandwidthInGbps", float64(t.NetworkMbps)/1000)))
	}
	return el("networkInfo",
		scalar("maximumNetworkInterfaces", t.Interfaces*int64(len(cards))), scalar("maximumNetworkCards", t.NetworkCards),
		scalar("defaultNetworkCardIndex", 0), el("networkCards", cards...), scalar("ipv4AddressesPerInterface", t.IPv4PerInterface),
		scalar("ipv6Supported", t.IPv6), scalar("encryptionInTransitSupported", t.EncryptionInTransit),
		scalar("efaSupported", t.EFAInterfaces > 0), when(t.EFAInterfaces > 0, el("efaInfo", scalar("maximumEfaInterfaces", t.EFAInterfaces))),
	)
}

func (t *instanceType) renderDevices() markup {
	device := func(d catalog.Device) markup {
		return join(text("name", d.Name), text("manufacturer", d.Manufacturer), scalar("count", d.Count), el("memoryInfo", scalar("sizeInMiB", d.MemoryMiB)))
	}
	acc := t.Accelerator
	return join(
		when(t.GPU.Count > 0, el("gpuInfo", el("gpus", el("item", device(t.GPU))))),
		when(acc.Cores > 0, el("neuronInfo", el("neuronDevices", el("item", device(acc), el("coreInfo", scalar("count", acc.Cores)))))),
		when(acc.Count > 0 && acc.Cores == 0, el("inferenceAcceleratorInfo", el("accelerators", el("member", device(acc))))),
	)
}

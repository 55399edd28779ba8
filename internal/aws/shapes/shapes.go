// Package shapes reads the hardware of instance types from EC2.
package shapes

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// pageSize is the most that DescribeInstanceTypes accepts.
const pageSize = 100

// Describe lists the region's instance types that can be Kubernetes nodes, sorted by name.
func Describe(ctx context.Context, client ec2.DescribeInstanceTypesAPIClient) ([]catalog.Shape, error) {
	var all []catalog.Shape
	pages := ec2.NewDescribeInstanceTypesPaginator(client, &ec2.DescribeInstanceTypesInput{MaxResults: aws.Int32(pageSize)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("describe instance types: %w", err)
		}
		for i := range page.InstanceTypes {
			if s, ok := From(&page.InstanceTypes[i]); ok {
				all = append(all, s)
			}
		}
	}
	slices.SortFunc(all, func(a, b catalog.Shape) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b catalog.Shape) bool { return a.Name == b.Name }), nil
}

// From converts EC2's description of a type. It reports false for a type that
// cannot be a node: a Mac, or one described without processor, memory or network.
func From(t *types.InstanceTypeInfo) (catalog.Shape, bool) {
	if t.ProcessorInfo == nil || t.VCpuInfo == nil || t.MemoryInfo == nil || t.NetworkInfo == nil {
		return catalog.Shape{}, false
	}
	s := catalog.Shape{
		Name:            string(t.InstanceType),
		Arch:            arch(t.ProcessorInfo.SupportedArchitectures),
		VCPUs:           count(t.VCpuInfo.DefaultVCpus),
		MemoryMiB:       aws.ToInt64(t.MemoryInfo.SizeInMiB),
		CPUManufacturer: aws.ToString(t.ProcessorInfo.Manufacturer),
		ClockMHz:        thousandths(t.ProcessorInfo.SustainedClockSpeedInGhz),
		Hypervisor:      string(t.Hypervisor),
		BareMetal:       aws.ToBool(t.BareMetal),
		Burstable:       aws.ToBool(t.BurstablePerformanceSupported),
		Spot:            slices.Contains(t.SupportedUsageClasses, types.UsageClassTypeSpot),
		EBSMbps:         ebsMbps(t.EbsInfo),
		GPU:             gpu(t.GpuInfo),
		Accelerator:     accelerator(t),
	}
	setNetwork(&s, t.NetworkInfo)
	if store := t.InstanceStorageInfo; store != nil {
		s.InstanceStoreGB = aws.ToInt64(store.TotalSizeInGB)
		s.InstanceStoreNVMe = store.NvmeSupport != "" && store.NvmeSupport != types.EphemeralNvmeSupportUnsupported
	}
	if t.PlacementGroupInfo != nil {
		for _, strategy := range t.PlacementGroupInfo.SupportedStrategies {
			s.PlacementStrategies = append(s.PlacementStrategies, string(strategy))
		}
		slices.Sort(s.PlacementStrategies)
	}
	return s, s.Arch != "" && s.VCPUs > 0 && s.MemoryMiB > 0
}

func arch(supported []types.ArchitectureType) string {
	switch {
	case slices.Contains(supported, types.ArchitectureTypeX8664):
		return "amd64"
	case slices.Contains(supported, types.ArchitectureTypeArm64):
		return "arm64"
	}
	return ""
}

func setNetwork(s *catalog.Shape, n *types.NetworkInfo) {
	s.Interfaces = count(n.MaximumNetworkInterfaces)
	s.IPv4PerInterface = count(n.Ipv4AddressesPerInterface)
	s.NetworkCards = count(n.MaximumNetworkCards)
	s.IPv6 = aws.ToBool(n.Ipv6Supported)
	s.EncryptionInTransit = aws.ToBool(n.EncryptionInTransitSupported)
	if n.EfaInfo != nil {
		s.EFAInterfaces = count(n.EfaInfo.MaximumEfaInterfaces)
	}
	for _, card := range n.NetworkCards {
		s.NetworkMbps += thousandths(card.BaselineBandwidthInGbps)
		// The top-level limit counts every card, and pods get addresses from one.
		if count(card.NetworkCardIndex) == count(n.DefaultNetworkCardIndex) && card.MaximumNetworkInterfaces != nil {
			s.Interfaces = count(card.MaximumNetworkInterfaces)
		}
	}
}

func ebsMbps(e *types.EbsInfo) int64 {
	if e == nil || e.EbsOptimizedInfo == nil || e.EbsOptimizedSupport != types.EbsOptimizedSupportDefault {
		return 0
	}
	return count(e.EbsOptimizedInfo.MaximumBandwidthInMbps)
}

func gpu(info *types.GpuInfo) catalog.Device {
	if info == nil || len(info.Gpus) == 0 {
		return catalog.Device{}
	}
	g := info.Gpus[0]
	// EC2 counts a fraction of a GPU as zero; the device plugin advertises it as one.
	d := catalog.Device{Name: aws.ToString(g.Name), Manufacturer: aws.ToString(g.Manufacturer), Count: max(1, count(g.Count))}
	if g.MemoryInfo != nil {
		d.MemoryMiB = count(g.MemoryInfo.SizeInMiB)
	}
	return d
}

func accelerator(t *types.InstanceTypeInfo) catalog.Device {
	if t.NeuronInfo != nil && len(t.NeuronInfo.NeuronDevices) > 0 {
		n := t.NeuronInfo.NeuronDevices[0]
		d := catalog.Device{Name: aws.ToString(n.Name), Manufacturer: "AWS", Count: count(n.Count)}
		if n.MemoryInfo != nil {
			d.MemoryMiB = count(n.MemoryInfo.SizeInMiB)
		}
		if n.CoreInfo != nil {
			d.Cores = count(n.CoreInfo.Count)
		}
		return d
	}
	if t.InferenceAcceleratorInfo == nil || len(t.InferenceAcceleratorInfo.Accelerators) != 1 {
		return catalog.Device{}
	}
	a := t.InferenceAcceleratorInfo.Accelerators[0]
	d := catalog.Device{Name: aws.ToString(a.Name), Manufacturer: aws.ToString(a.Manufacturer), Count: count(a.Count)}
	if a.MemoryInfo != nil {
		d.MemoryMiB = count(a.MemoryInfo.SizeInMiB)
	}
	return d
}

func count(n *int32) int64 { return int64(aws.ToInt32(n)) }

func thousandths(f *float64) int64 { return int64(math.Round(aws.ToFloat64(f) * 1000)) }

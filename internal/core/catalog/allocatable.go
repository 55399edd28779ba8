package catalog

import (
	"cmp"
	"maps"
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Extended resources that follow from an instance type's hardware.
const (
	ResourceNVIDIAGPU      corev1.ResourceName = "nvidia.com/gpu"
	ResourceAMDGPU         corev1.ResourceName = "amd.com/gpu"
	ResourceGaudi          corev1.ResourceName = "habana.ai/gaudi"
	ResourceNeuron         corev1.ResourceName = "aws.amazon.com/neuron"
	ResourceNeuronCore     corev1.ResourceName = "aws.amazon.com/neuroncore"
	ResourceEFA            corev1.ResourceName = "vpc.amazonaws.com/efa"
	ResourceWindowsAddress corev1.ResourceName = "vpc.amazonaws.com/PrivateIPv4Address"
)

// estimate works out what a node will report. It errs on the low side, since a
// node that is smaller than planned is a wasted launch.
func estimate(shape *Shape, rev *v1.NodePoolRevisionSpec, image *v1.AMI) (capacity, allocatable corev1.ResourceList) {
	capacity = devices(shape, rev)
	capacity[corev1.ResourceCPU] = count(shape.VCPUs)
	capacity[corev1.ResourcePods] = count(MaxPods(shape, rev))
	capacity[corev1.ResourceMemory] = bytes(kernelMemoryMiB(shape) * mib)
	// Partitions and the filesystem's own records take under 1% of a device.
	capacity[corev1.ResourceEphemeralStorage] = bytes(podStorageBytes(shape, rev, image) / 100 * 99 / mib * mib)

	kubelet := cmp.Or(rev.Class.Kubelet, &v1.KubeletConfiguration{})
	allocatable = maps.Clone(capacity)
	for _, withheld := range []corev1.ResourceList{KubeReserved(shape, rev), kubelet.SystemReserved, evictionMargins(kubelet, capacity)} {
		for name, amount := range withheld {
			withhold(allocatable, name, amount)
		}
	}
	return capacity, allocatable
}

// withhold takes an amount from a resource that the list has, stopping at zero.
func withhold(list corev1.ResourceList, name corev1.ResourceName, amount resource.Quantity) {
	left, ok := list[name]
	switch {
	case !ok:
	case name == corev1.ResourceCPU:
		list[name] = *resource.NewMilliQuantity(max(left.MilliValue()-amount.MilliValue(), 0), resource.DecimalSI)
	default:
		list[name] = *resource.NewQuantity(max(left.Value()-amount.Value(), 0), left.Format)
	}
}

// kernelMemoryMiB takes from the advertised memory what firmware and the kernel keep: between
// 3% and 6.5% on the nodes that have been measured, and on Graviton a further 64 MiB.
func kernelMemoryMiB(shape *Shape) int64 {
	memory := shape.MemoryMiB
	if shape.Arch == "arm64" {
		memory -= 64
	}
	return memory - (memory*75+999)/1000
}

// windowsMemory is the least that AWS advises keeping from pods on Windows, which pages instead of killing them.
const windowsMemory = 2 * gib

// KubeReserved returns what a node sets aside for the kubelet: the class's amounts over those of EKS's images.
func KubeReserved(shape *Shape, rev *v1.NodePoolRevisionSpec) corev1.ResourceList {
	// 60m of the first core, 10m of the second, 5m of the next two and 2.5m of each further one.
	cores := func(from, to int64) int64 { return max(min(shape.VCPUs, to)-from, 0) }
	milli := 60*cores(0, 1) + 10*cores(1, 2) + 5*cores(2, 4) + (5*cores(4, shape.VCPUs)+1)/2
	kubelet := cmp.Or(rev.Class.Kubelet, &v1.KubeletConfiguration{})
	memory := (255 + 11*podsReservedFor(shape, rev)) * mib
	if rev.Class.Family().Windows() {
		memory = max(memory, windowsMemory-kubelet.SystemReserved.Memory().Value())
	}
	reserved := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(milli, resource.DecimalSI),
		corev1.ResourceMemory:           bytes(memory),
		corev1.ResourceEphemeralStorage: bytes(gib),
	}
	maps.Copy(reserved, kubelet.KubeReserved)
	return reserved
}

// evictionMargins returns the hard eviction thresholds. Soft ones do not lower allocatable.
func evictionMargins(kubelet *v1.KubeletConfiguration, capacity corev1.ResourceList) corev1.ResourceList {
	margin := func(signal string, fallback v1.EvictionThreshold, of *resource.Quantity) resource.Quantity {
		threshold, ok := kubelet.EvictionHard[signal]
		if !ok {
			threshold = fallback
		}
		if digits, relative := strings.CutSuffix(string(threshold), "%"); relative {
			percent, _ := strconv.ParseFloat(digits, 64)
			// The kubelet takes 100% to mean that the signal is off.
			return bytes(int64(math.Ceil(float64(of.Value()) * math.Mod(percent, 100) / 100)))
		}
		amount, _ := resource.ParseQuantity(string(threshold))
		return amount
	}
	return corev1.ResourceList{
		corev1.ResourceMemory:           margin("memory.available", "100Mi", capacity.Memory()),
		corev1.ResourceEphemeralStorage: margin("nodefs.available", "10%", capacity.StorageEphemeral()),
	}
}

// devices returns the extended resources that the usual device plugins report on a shape.
func devices(shape *Shape, rev *v1.NodePoolRevisionSpec) corev1.ResourceList {
	list := corev1.ResourceList{}
	add := func(name corev1.ResourceName, n int64) {
		if n > 0 {
			list[name] = count(n)
		}
	}
	switch slug(shape.GPU.Manufacturer) {
	case "nvidia":
		add(ResourceNVIDIAGPU, shape.GPU.Count)
	case "amd":
		add(ResourceAMDGPU, shape.GPU.Count)
	case "habana":
		add(ResourceGaudi, shape.GPU.Count)
	}
	if slug(shape.Accelerator.Manufacturer) == "aws" {
		add(ResourceNeuron, shape.Accelerator.Count)
		add(ResourceNeuronCore, shape.Accelerator.Count*shape.Accelerator.Cores)
	}
	if rev.Class.Family().Windows() {
		add(ResourceWindowsAddress, podAddresses(shape, rev))
	} else {
		add(ResourceEFA, efaInterfaces(shape, rev.Class.NetworkInterfaces))
	}
	return list
}

func efaInterfaces(shape *Shape, declared []v1.NetworkInterface) int64 {
	if len(declared) == 0 {
		return shape.EFAInterfaces
	}
	var n int64
	for _, i := range declared {
		if i.InterfaceType == v1.InterfaceEFAOnly {
			n++
		}
	}
	return n
}

func count(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.DecimalSI) }

func bytes(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.BinarySI) }
